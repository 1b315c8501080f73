//! Decodes a host's string so that each character still knows where it was written.

use crate::formula::diagnostic::Span;
use crate::formula::source::Mapped;

/// `escape` is given the rest of the string, and returns what its start stands for and how long that is.
pub(super) fn decoded(host: &str, span: Span, escape: impl Fn(&str) -> Option<(String, usize)>) -> Mapped {
    let (mut text, mut plain_from, mut at) = (Mapped::default(), span.start, span.start);
    while let Some(next) = host[at..span.end].chars().next() {
        let Some((meaning, length)) = escape(&host[at..span.end]) else {
            at += next.len_utf8();
            continue;
        };
        text.push(Mapped::verbatim(host, plain_from..at));
        let meaning = Mapped::standing_for(&meaning, at..at + length);
        // An escaped `${` is one that the host's own tool will not fill.
        text.push(if meaning.text().starts_with('$') { meaning.sealed() } else { meaning });
        at += length;
        plain_from = at;
    }
    text.push(Mapped::verbatim(host, plain_from..span.end));
    text
}

/// The backslash escapes that JSON, Terraform and Bicep have between them.
pub(super) fn backslash(rest: &str) -> Option<(String, usize)> {
    let letter = rest.strip_prefix('\\')?.chars().next()?;
    let code_point = |digits: &str| char::from_u32(u32::from_str_radix(digits, 16).ok()?);
    let (character, length) = match letter {
        'n' => ('\n', 2),
        'r' => ('\r', 2),
        't' => ('\t', 2),
        'f' | 'b' => (' ', 2),
        'u' if rest[2..].starts_with('{')
            && let Some(end) = rest.bytes().take(10).position(|byte| byte == b'}') =>
        {
            (code_point(&rest[3..end])?, end + 1)
        }
        'u' => (code_point(rest.get(2..6)?).unwrap_or(char::REPLACEMENT_CHARACTER), 6),
        other => (other, 1 + other.len_utf8()),
    };
    Some((character.to_string(), length))
}
