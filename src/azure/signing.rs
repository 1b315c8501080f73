//! Shared-key signatures, which the client makes and the stand-in checks.

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use http::Request;
use sha2::Sha256;

use super::header;

const SIGNED_HEADERS: [&str; 11] = [
    "content-encoding",
    "content-language",
    "content-length",
    "content-md5",
    "content-type",
    "date",
    "if-modified-since",
    "if-match",
    "if-none-match",
    "if-unmodified-since",
    "range",
];

/// An account's name and key. It has no `Debug`, so that no message can show the key.
#[derive(Clone)]
pub struct SharedKey {
    pub account: String,
    pub(crate) secret: String,
    mac: Hmac<Sha256>,
}

impl SharedKey {
    /// `secret` is in base64. An error is a clause, to follow the key's name.
    pub fn new(account: &str, secret: &str) -> Result<Self, &'static str> {
        const NO_KEY: &str = "is not in base64, as an account's key is";
        let bytes = BASE64_STANDARD.decode(secret).map_err(|_| NO_KEY)?;
        let mac = Hmac::new_from_slice(&bytes).map_err(|_| NO_KEY)?;
        Ok(Self { account: account.to_owned(), secret: secret.to_owned(), mac })
    }

    /// A new secret.
    pub fn make_up() -> Result<String, getrandom::Error> {
        let mut bytes = [0; 33];
        getrandom::fill(&mut bytes)?;
        Ok(BASE64_STANDARD.encode(bytes))
    }

    /// The value of the `Authorization` header.
    pub fn authorization<B>(&self, request: &Request<B>) -> String {
        let signature = self.mac_of(request, str::to_lowercase).finalize().into_bytes();
        format!("SharedKey {}:{}", self.account, BASE64_STANDARD.encode(signature))
    }

    /// The names in a query should be signed in lower case, but some of Microsoft's SDKs sign them as they are.
    pub(super) fn has_signed<B>(&self, request: &Request<B>, signature: &str) -> bool {
        let signature = BASE64_STANDARD.decode(signature).unwrap_or_default();
        let spellings: [fn(&str) -> String; 2] = [str::to_lowercase, str::to_owned];
        spellings.into_iter().any(|spell| self.mac_of(request, spell).verify_slice(&signature).is_ok())
    }

    /// Through their signatures, so that the time taken tells nothing.
    pub(super) fn is_secret(&self, text: &str) -> bool {
        let own = self.mac.clone().chain_update(&self.secret).finalize();
        self.mac.clone().chain_update(text).finalize() == own
    }

    fn mac_of<B>(&self, request: &Request<B>, spell: fn(&str) -> String) -> Hmac<Sha256> {
        let headers = request.headers();
        let mut lines = vec![request.method().to_string()];
        lines.extend(SIGNED_HEADERS.map(|name| header(headers, name).to_owned()));

        let mut own: Vec<&str> =
            headers.keys().map(|name| name.as_str()).filter(|name| name.starts_with("ocp-")).collect();
        own.sort_unstable();
        lines.extend(own.into_iter().map(|name| format!("{name}:{}", header(headers, name))));
        lines.push(format!("/{}{}", self.account, request.uri().path()));

        let query = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
        let mut pairs: Vec<_> = query.map(|(name, value)| (spell(&name), value)).collect();
        pairs.retain(|(_, value)| !value.is_empty());
        pairs.sort_unstable();
        lines.extend(pairs.into_iter().map(|(name, value)| format!("{name}:{value}")));
        self.mac.clone().chain_update(lines.join("\n"))
    }
}
