//! Commands for a user to paste.

/// A `poolcast` command with these arguments.
pub(super) fn command(arguments: &[String]) -> String {
    let mut command = "poolcast".to_owned();
    for word in arguments {
        command += " ";
        command += &quoted(word);
    }
    command
}

/// In quotes only if it needs them.
pub(super) fn quoted(word: &str) -> String {
    let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,".contains(c));
    if is_plain { word.to_owned() } else { shlex::try_quote(word).unwrap_or_default().into_owned() }
}
