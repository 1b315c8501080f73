//! What a task does, by the words of its command line. Nothing is ever run.

use crate::base::time::{DAY, HOUR, Length, MINUTE, SECOND, YEAR};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Script {
    pub(super) run_time: Length,
    pub(super) exit_code: i32,
}

impl Script {
    /// It ends with the first `exit N` that it is sure to reach, and lasts for every `sleep N` before that, or else a minute.
    pub(super) fn read(command_line: &str) -> Self {
        let mut run_time = None::<Length>;

        let mut has_branched = false;
        for statement in command_line.split([';', '\n']) {
            // In `a || exit 1` and `a && exit 1` it all depends on `a`, which is not run.
            let mut is_sure = !statement.contains("||");
            for command in statement.split("&&") {
                let words: Vec<&str> = command.split(['|', '&']).flat_map(words_before_printed_text).collect();
                has_branched |= words.iter().any(|word| BRANCHES.contains(word)) || command.contains("() {");
                // `/bin/sleep 5` and `time.sleep(5)` count too.
                let argument_of = |name: &str| {
                    let is_call = |pair: &&[&str]| pair[0].rsplit(['/', '.']).next() == Some(name);
                    Vec::from_iter(words.windows(2).filter(is_call).map(|pair| pair[1]))
                };
                let pauses = Vec::from_iter(argument_of("sleep").into_iter().filter_map(pause));
                for &length in &pauses {
                    run_time = Some((run_time.unwrap_or_default() + length).min(YEAR));
                }
                let code = argument_of("exit").into_iter().find_map(|code| code.parse().ok());
                if let Some(code) = code.filter(|_| is_sure && !has_branched) {
                    return Self { run_time: run_time.unwrap_or(MINUTE), exit_code: code };
                }
                let prints = words.last().is_some_and(|word| PRINTS.contains(word));
                is_sure &= !pauses.is_empty() || prints || is_only("true", &words);
            }
        }
        let last = command_line.rsplit([';', '\n']).map(words_before_printed_text).find(|words| !words.is_empty());
        let fails = !has_branched && last.is_some_and(|words| is_only("false", &words));
        Self { run_time: run_time.unwrap_or(MINUTE), exit_code: i32::from(fails) }
    }
}

/// What follows one of these words is text, whatever it says.
const PRINTS: [&str; 3] = ["echo", "printf", "print"];

fn words_before_printed_text(command: &str) -> Vec<&str> {
    let is_separator = |character: char| !character.is_alphanumeric() && !"._-/".contains(character);
    let mut words: Vec<&str> = command.split(is_separator).filter(|word| !word.is_empty()).collect();
    if let Some(index) = words.iter().position(|word| PRINTS.contains(word)) {
        words.truncate(index + 1);
    }
    words
}

/// Whether the words are this program, alone or as the argument of a shell's `-c`.
fn is_only(program: &str, words: &[&str]) -> bool {
    let path = match words {
        [path] => path,
        [shell, "-c", path] if shell.ends_with("sh") => path,
        _ => return false,
    };
    path.rsplit('/').next() == Some(program)
}

/// After one of these words, of a shell or of Python, an `exit` may not be reached.
const BRANCHES: [&str; 9] = ["if", "case", "while", "until", "for", "trap", "function", "except", "def"];

/// As coreutils' `sleep` takes it, `infinity` too.
fn pause(word: &str) -> Option<Length> {
    let units = [("s", SECOND), ("m", MINUTE), ("h", HOUR), ("d", DAY), ("", SECOND)];
    let (number, unit) = units.into_iter().find_map(|(suffix, unit)| Some((word.strip_suffix(suffix)?, unit)))?;
    let count = number.parse::<f64>().ok().filter(|count| *count >= 0.0)?;
    Some(Length::from_seconds((count * unit.seconds()).min(YEAR.seconds())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_line_gives_a_run_time_and_an_exit_code() {
        for (line, seconds, exit_code) in [
            ("echo hello", 60.0, 0),
            ("sleep 90", 90.0, 0),
            ("/bin/bash -c 'sleep 2m; exit 3'", 120.0, 3),
            ("/bin/sleep 0.5&&sleep 1h", 3_600.5, 0),
            ("python -c \"import sys, time; time.sleep(7); sys.exit(2)\"", 7.0, 2),
            ("sleep 0", 0.0, 0),
            ("x || exit 1; sleep 9", 9.0, 0),
            ("test -f done && exit 1", 60.0, 0),
            ("sleep 5 && echo no && exit 4", 5.0, 4),
            ("if [ -z $A ]; then exit 2; fi; sleep 5", 5.0, 0),
            ("x || exit 1; exit 7", 60.0, 7),
            ("echo \"sleep 500, then exit 1\"", 60.0, 0),
            ("echo waiting for data; exit 3", 60.0, 3),
            ("echo go & sleep 8", 8.0, 0),
            ("true && exit 2", 60.0, 2),
            ("render --preview true && exit 2", 60.0, 0),
            ("/bin/false", 60.0, 1),
            ("/bin/sh -c 'sleep 5; false'", 5.0, 1),
            ("bash -c false", 60.0, 1),
            ("render --preview false", 60.0, 0),
            ("false; sleep 5", 5.0, 0),
            ("sleep 5; exit 1; sleep 100; exit 2", 5.0, 1),
            ("sleep infinity; sleep 1e300", 365.0 * 86_400.0, 0),
            ("sleep -5; sleep nan; sleep $N; nosleep 3; exit code", 60.0, 0),
        ] {
            assert_eq!(Script::read(line), Script { run_time: Length::from_seconds(seconds), exit_code }, "{line}");
        }
    }
}
