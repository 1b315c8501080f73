//! Diagnostics as text, JSON, CSV and SARIF, and the rules' own documentation.

use serde_json::{Value as Json, json};

use super::snippet::{self, Remark};
use super::table::Table;
use super::wrapped;
use crate::base::words::counted;
use crate::formula::source::Source;
use crate::lint::{self, Diagnostic, Rule, Severity, Witness};

/// One formula and what was found in it.
pub(crate) struct Checked {
    pub(crate) file: String,
    pub(crate) source: Source,
    /// The arguments that make `eval` take this formula.
    pub(crate) selector: Vec<String>,
    pub(crate) diagnostics: Vec<Diagnostic>,
}

impl Checked {
    fn command(&self, witness: &Witness) -> String {
        shell_command(
            ["poolcast", "eval"].into_iter().chain(self.selector.iter().chain(&witness.arguments).map(String::as_str)),
        )
    }
}

pub(crate) fn shell_command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    let is_plain =
        |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:=,".contains(c));
    let quoted = |word: &'a str| if is_plain(word) { word.into() } else { shlex::try_quote(word).unwrap_or_default() };
    words.into_iter().map(quoted).collect::<Vec<_>>().join(" ")
}

fn each(formulas: &[Checked]) -> impl Iterator<Item = (&Checked, &Diagnostic)> {
    formulas.iter().flat_map(|formula| formula.diagnostics.iter().map(move |diagnostic| (formula, diagnostic)))
}

pub(crate) fn text(formulas: &[Checked]) -> String {
    let mut text = String::new();
    for (formula, Diagnostic { rule, severity, message, span, help, witnesses, .. }) in each(formulas) {
        text += &snippet::render(
            &formula.file,
            &formula.source,
            &Remark { severity: *severity, code: rule, message, span, help: help.as_deref() },
        );
        for (index, witness) in witnesses.iter().enumerate() {
            text += &format!(
                "{} {}:\n  {}\n",
                if index == 0 { "this" } else { "and this" },
                witness.claim,
                formula.command(witness)
            );
        }
        text += "\n";
    }
    let count = |severity: Severity| {
        counted(each(formulas).filter(|(_, diagnostic)| diagnostic.severity == severity).count(), &severity.to_string())
    };
    text + &format!(
        "{} checked: {}, {}, {}\n",
        counted(formulas.len(), "formula"),
        count(Severity::Error),
        count(Severity::Warning),
        count(Severity::Note)
    )
}

pub(crate) fn to_json(formulas: &[Checked]) -> Json {
    let of = |(formula, diagnostic): (&Checked, &Diagnostic)| {
        let Diagnostic { line, column, rule, severity, message, help, witnesses, .. } = diagnostic;
        let witnesses: Json = witnesses
            .iter()
            .map(|witness| json!({ "command": formula.command(witness), "result": witness.claim.to_string() }))
            .collect();
        json!({
            "file": formula.file,
            "line": line,
            "column": column,
            "rule": rule,
            "severity": severity.to_string(),
            "message": message,
            "help": help,
            "witnesses": witnesses,
        })
    };
    json!({ "diagnostics": each(formulas).map(of).collect::<Json>() })
}

pub(crate) fn csv(formulas: &[Checked]) -> String {
    let row = |(formula, found): (&Checked, &Diagnostic)| {
        [
            formula.file.clone(),
            found.line.to_string(),
            found.column.to_string(),
            found.rule.to_owned(),
            found.severity.to_string(),
            found.message.clone(),
        ]
    };
    Table::new(["file", "line", "column", "rule", "severity", "message"], each(formulas).map(row)).csv()
}

pub(crate) fn sarif(formulas: &[Checked]) -> Json {
    let rule = |rule: &Rule| {
        json!({
            "id": rule.name,
            "shortDescription": { "text": rule.summary },
            "fullDescription": { "text": rule.explanation },
            "help": { "text": rule_page(rule) },
            "defaultConfiguration": { "level": rule.severity.to_string() },
        })
    };
    let result = |(formula, found): (&Checked, &Diagnostic)| {
        let proofs = found.witnesses.iter().map(|witness| format!("`{}` {}", formula.command(witness), witness.claim));
        let message =
            [found.message.clone()].into_iter().chain(found.help.clone()).chain(proofs).collect::<Vec<_>>().join("\n");
        let place = json!({
            "artifactLocation": { "uri": uri(&formula.file) },
            "region": { "startLine": found.line, "startColumn": found.column },
        });
        json!({
            "ruleId": found.rule,
            "ruleIndex": lint::all_rules().position(|rule| rule.name == found.rule),
            "level": found.severity.to_string(),
            // In SARIF a single brace opens a placeholder.
            "message": { "text": message.replace('{', "{{").replace('}', "}}") },
            "locations": [{ "physicalLocation": place }],
        })
    };
    let driver = json!({
        "name": "poolcast",
        "version": env!("CARGO_PKG_VERSION"),
        "rules": lint::all_rules().map(rule).collect::<Json>(),
    });
    json!({
        "$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": driver },
            "columnKind": "unicodeCodePoints",
            "results": each(formulas).map(result).collect::<Json>(),
        }],
    })
}

fn uri(file: &str) -> String {
    let path = file.replace(std::path::MAIN_SEPARATOR, "/");
    let segments = path
        .trim_start_matches("./")
        .split('/')
        .map(|segment| percent_encoding::utf8_percent_encode(segment, RESERVED).to_string());
    let scheme = if path.starts_with('/') { "file://" } else { "" };
    scheme.to_owned() + &segments.collect::<Vec<_>>().join("/")
}

const RESERVED: &percent_encoding::AsciiSet =
    &percent_encoding::NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(crate) fn rule_page(rule: &Rule) -> String {
    let indented = |example: &str| example.lines().map(|line| format!("    {line}\n")).collect::<String>();
    let examples = match rule.examples {
        ["", _] => String::new(),
        [before, after] => format!("\nRaised by:\n\n{}\nBut not by:\n\n{}", indented(before), indented(after)),
    };
    format!(
        "## {} ({})\n\n{}{examples}",
        rule.name,
        rule.severity,
        wrapped(&format!("{} {}", rule.summary, rule.explanation), "")
    )
}

/// The manual's page of rules.
pub(crate) fn all_rule_pages() -> String {
    let pages: Vec<String> = lint::all_rules().map(rule_page).collect();
    format!(
        "# Rules\n\nThis is what `poolcast check --explain all` prints. The examples are for a pool with 4 slots a \
         node.\n\n{}",
        pages.join("\n")
    )
}
