//! Commands for a user to paste.

/// A `poolcast` command with these arguments, each quoted if it needs to be.
pub(super) fn command(arguments: &[String]) -> String {
    let mut command = "poolcast".to_owned();
    for word in arguments {
        let is_plain = !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,".contains(c));
        command += " ";
        command += &if is_plain { word.into() } else { shlex::try_quote(word).unwrap_or_default() };
    }
    command
}
