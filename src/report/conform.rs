//! What `conform` prints. The text is Markdown, to paste into a bug report.

use serde_json::{Value as Json, json};

use super::table::ResultTable;
use super::wording::wrapped;
use crate::base::words::{counted, grouped};
use crate::ops::conform::{Comparison, ConformResponse};

/// It names neither the account nor the pool.
pub fn text(response: &ConformResponse, api_version: &str) -> String {
    let [agree, differ, undecided] = [Some(true), Some(false), None].map(|agrees| grouped(response.count(agrees)));
    let mut text = format!(
        "poolcast {}, API version {api_version}: of {}, {agree} agree, {differ} differ and {undecided} are undecided\n",
        env!("CARGO_PKG_VERSION"),
        counted(response.rules.len(), "rule")
    );
    let mut reasons = indexmap::IndexMap::<&str, Vec<&str>>::new();
    for Comparison { name, formula, ours, theirs, agrees } in &response.rules {
        match agrees {
            Ok(true) => {}
            Ok(false) => {
                let theirs = theirs.as_deref().unwrap_or_default().replace(['\r', '\n'], " ");
                text += &format!(
                    "\n{name} differs:\n\n    formula   {formula}\n    poolcast  {ours}\n    service   {theirs}\n"
                );
            }
            Err(reason) => reasons.entry(reason).or_default().push(name),
        }
    }
    for (reason, names) in reasons {
        text += &format!("\nundecided, since {reason}:\n{}", wrapped(&names.join(", "), "  "));
    }
    text
}

pub fn to_json(response: &ConformResponse) -> Json {
    let of = |Comparison { name, formula, ours, theirs, agrees }: &Comparison| {
        let (agrees, reason) = (agrees.as_ref().ok(), agrees.as_ref().err());
        json!({ "name": name, "formula": formula, "ours": ours, "theirs": theirs, "agrees": agrees, "reason": reason })
    };
    json!({ "rules": response.rules.iter().map(of).collect::<Json>() })
}

pub fn csv(response: &ConformResponse) -> String {
    let row = |Comparison { name, formula, ours, theirs, agrees }: &Comparison| {
        let verdict = agrees.as_ref().map(bool::to_string).unwrap_or_default();
        [name.clone(), formula.clone(), ours.clone(), theirs.clone().unwrap_or_default(), verdict]
    };
    ResultTable::new(["name", "formula", "ours", "theirs", "agrees"], response.rules.iter().map(row)).csv()
}
