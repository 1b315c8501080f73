//! Commands for a user to paste.

/// A `poolcast` command with these arguments.
pub(super) fn command(arguments: &[String]) -> String {
    arguments.iter().fold("poolcast".to_owned(), |command, word| command + " " + &quoted(word))
}

/// A value that begins with `-` would be taken for another flag, unless `=` joins it to its own.
pub(super) fn option_words(flag: &str, value: &str) -> Vec<String> {
    if value.starts_with('-') && value != "-" {
        vec![format!("{flag}={value}")]
    } else {
        vec![flag.to_owned(), value.to_owned()]
    }
}

pub(super) fn option(flag: &str, value: &str) -> String {
    option_words(flag, value).iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" ")
}

/// In quotes only if it needs them. An escape code is spelt out, as bash and zsh take it.
pub(crate) fn quoted(word: &str) -> String {
    let is_code = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,".contains(c)) {
        return word.to_owned();
    } else if !word.contains(is_code) {
        return shlex::try_quote(word).unwrap_or_default().into_owned();
    }
    let spelt = |c: char| match c {
        _ if is_code(c) || matches!(c, '\'' | '\\') => {
            c.to_string().bytes().map(|byte| format!("\\x{byte:02x}")).collect()
        }
        _ => c.to_string(),
    };
    format!("$'{}'", word.chars().map(spelt).collect::<String>())
}
