//! The one origin that a client talks to.

use std::fmt;
use std::net::IpAddr;

use http::Uri;

use crate::base::words::excerpt;

/// It prints as a URL without a final slash.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    is_secure: bool,
    /// In lower case.
    pub(super) host: String,
    /// `None` for that of the scheme.
    port: Option<u16>,
}

impl Endpoint {
    /// Without a scheme, as `az batch account show` prints it, it is https. An error is a clause, and never repeats
    /// the text, in which a secret may have landed.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let has_scheme = text.contains("://");
        let text = if has_scheme { text.trim().to_owned() } else { format!("https://{}", text.trim()) };
        let url: Uri = text.parse().map_err(|_| "is no URL such as https://ACCOUNT.REGION.batch.azure.com")?;
        let endpoint = Self::origin_of(&url)?;
        if url.path() != "/" || url.query().is_some() {
            return Err("must end after its host and port");
        }
        if !has_scheme && endpoint.is_loopback() {
            return Err("must begin with http:// or https://; `poolcast serve` speaks http");
        }
        if !endpoint.is_secure && !endpoint.is_loopback() {
            return Err("must be https, unless it is on this machine's loopback address");
        }
        Ok(endpoint)
    }

    fn origin_of(url: &Uri) -> Result<Self, &'static str> {
        let (is_secure, usual_port) = match url.scheme_str().map(str::to_lowercase).as_deref() {
            Some("https") => (true, 443),
            Some("http") => (false, 80),
            _ => return Err("must begin with https://"),
        };
        let (authority, host) = url.authority().zip(url.host()).ok_or("has no host")?;
        if authority.as_str().contains('@') {
            return Err("may not hold a user name or a password");
        }
        if authority.as_str() != host && url.port_u16().is_none() {
            return Err("has no port number after its `:`");
        }
        Ok(Self { is_secure, host: host.to_lowercase(), port: url.port_u16().filter(|&port| port != usual_port) })
    }

    pub(super) fn is_loopback(&self) -> bool {
        let address = self.host.trim_matches(['[', ']']).parse::<IpAddr>();
        self.host == "localhost" || address.is_ok_and(|address| address.is_loopback())
    }

    /// The URL of a next page, which must be ours.
    pub(super) fn follow(&self, link: &str) -> Result<String, String> {
        let url: Uri = link.replace(' ', "%20").parse().map_err(|_| "the link to the list's next page is no URL")?;
        match (Self::origin_of(&url), url.path_and_query()) {
            (Ok(origin), Some(rest)) if origin == *self => Ok(format!("{self}{rest}")),
            _ => Err(format!(
                "the list's next page is at another origin ({}), which gets no request",
                excerpt(url.host().unwrap_or("none"))
            )),
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "http{}://{}", if self.is_secure { "s" } else { "" }, self.host)?;
        self.port.map_or(Ok(()), |port| write!(f, ":{port}"))
    }
}
