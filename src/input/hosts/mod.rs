//! Files in which a formula lives: pool JSON, ARM templates, Terraform and Bicep. Each is parsed
//! into one kind of tree, in which pools are then found in one way.

mod arm;
mod bicep;
mod strings;
mod template;
mod terraform;

use std::sync::Arc;

use super::InputError;
use super::json::{self, is_same_key};
use super::pools::{Context, Found, Setting};
use crate::base::words::line_of;
use crate::formula::source::Source;
use template::{Resolver, Template, Value};

/// Deeper than any real template, and shallow enough for a small stack.
const MAX_DEPTH: usize = 48;
const MAX_POOLS: usize = 1_000;

/// An object with one of these keys describes a pool.
const MARKS: [&str; 8] = [
    "autoScaleFormula",
    "scaleSettings",
    "taskSlotsPerNode",
    "maxTasksPerNode",
    "enableAutoScale",
    "targetDedicatedNodes",
    "auto_scale",
    "fixed_scale",
];
/// Parts of a pool that hold further settings. The first two lead to its formula.
const SECTIONS: [&str; 5] = ["scaleSettings", "autoScale", "fixedScale", "taskSchedulingPolicy", "properties"];
const SETTINGS: [(&str, &str); 12] = [
    ("maxTasksPerNode", "slots"),
    ("taskSlotsPerNode", "slots"),
    ("autoScaleEvaluationInterval", "interval"),
    ("evaluationInterval", "interval"),
    ("nodeFillType", "fill"),
    ("enableInterNodeCommunication", "inter_node_communication"),
    ("interNodeCommunication", "inter_node_communication"),
    ("currentDedicatedNodes", "current_dedicated"),
    ("currentLowPriorityNodes", "current_spot"),
    ("targetDedicatedNodes", "target_dedicated"),
    ("targetLowPriorityNodes", "target_spot"),
    ("creationTime", "created"),
];

fn too_deep(text: &str, offset: usize) -> InputError {
    InputError::at(line_of(text, offset), format!("the file nests more than {MAX_DEPTH} deep, which is the limit"))
}

/// `None` if the text is none of these formats.
pub(super) fn read(text: &str, context: &Context<'_>) -> Result<Option<Vec<Found>>, InputError> {
    let template = match () {
        _ if json::is_json(text) => arm::parse(text)?,
        _ if terraform::recognises(text) => terraform::parse(text, context.neighbours)?,
        _ if bicep::recognises(text) => bicep::parse(text)?,
        _ => return Ok(None),
    };
    let mut pools = Vec::new();
    find_pools(&template.body, &[], &mut pools);
    if pools.len() > MAX_POOLS {
        return Err(InputError::new("there are more than 1,000 pools, which is the limit"));
    }
    let host: Arc<str> = text.into();
    Ok(Some(pools.iter().zip(1..).map(|(pool, number)| pool.describe(&host, &template, context, number)).collect()))
}

struct PoolObject<'a> {
    members: &'a [(String, Value)],
    /// The values that may name it, best first.
    names: Vec<&'a Value>,
}

fn find_pools<'a>(value: &'a Value, outer_names: &[&'a Value], pools: &mut Vec<PoolObject<'a>>) {
    let members = match value {
        Value::List(items) | Value::Call { arguments: items, .. } => {
            return items.iter().for_each(|item| find_pools(item, outer_names, pools));
        }
        Value::Object(members) => members,
        _ => return,
    };
    let own: Vec<&Value> = ["name", "id", template::LABEL].iter().filter_map(|key| value.member(key)).collect();
    let names = if own.is_empty() { outer_names } else { &own };
    let is_typed = ["type", template::KIND].iter().filter_map(|key| value.member(key)?.literal()).any(|kind| {
        let kind = kind.to_lowercase();
        kind == "azurerm_batch_pool" || kind.split('@').next() == Some("microsoft.batch/batchaccounts/pools")
    });
    let is_bare = outer_names.is_empty() && value.member("id").and(value.member("vmSize")).is_some();
    if is_bare || MARKS.iter().any(|key| value.member(key).is_some()) {
        return pools.push(PoolObject { members, names: names.to_vec() });
    }
    let before = pools.len();
    members.iter().for_each(|(_, inner)| find_pools(inner, names, pools));
    if is_typed && pools.len() == before {
        pools.push(PoolObject { members, names: names.to_vec() });
    }
}

impl<'a> PoolObject<'a> {
    fn describe(&self, host: &Arc<str>, template: &'a Template, context: &Context<'_>, number: usize) -> Found {
        let mut found = Found::default();
        let mut resolver = Resolver::new(host, template, context.values);
        let mut members: Vec<&(String, Value)> = self.members.iter().collect();
        let mut index = 0;
        while let Some(&(key, value)) = members.get(index).filter(|_| index < 10_000) {
            index += 1;
            let line = || line_of(host, value.offset());
            if SECTIONS.iter().any(|section| is_same_key(section, key)) {
                match resolver.members(value) {
                    Some(inner) => members.extend(inner),
                    None if SECTIONS[..2].iter().any(|section| is_same_key(section, key)) => {
                        found.opaque_formula = Some(line())
                    }
                    None => {}
                }
            } else if is_same_key(key, "formula") || is_same_key(key, "autoScaleFormula") {
                match Resolver::new(host, template, &[]).text(value) {
                    Some(formula) => {
                        found.formula =
                            (!formula.text().trim().is_empty()).then(|| Source::within(host.clone(), formula))
                    }
                    None => found.opaque_formula = Some(line()),
                }
            } else if let Some(&(_, setting)) = SETTINGS.iter().find(|(known, _)| is_same_key(known, key)) {
                match resolver.known_text(value) {
                    Some(value) if value.trim().is_empty() => {}
                    Some(value) => {
                        found.settings.push(Setting { key: setting, written: key.clone(), value, line: line() })
                    }
                    None => found.notes.push(format!(
                        "`{key}` on line {} has no value that the file settles, so it is not used; `--set` fills a \
                         variable",
                        line()
                    )),
                }
            }
        }
        // A Batch pool that does not mention its slots has one.
        if !members.iter().any(|(key, _)| SETTINGS[..2].iter().any(|(known, _)| is_same_key(known, key))) {
            found.settings.push(Setting { key: "slots", written: String::new(), value: "1".to_owned(), line: 1 });
        }
        let last_part = |name: &Value| {
            resolver
                .text(name)?
                .text()
                .rsplit('/')
                .next()
                .filter(|name| !name.is_empty() && !name.contains("${"))
                .map(str::to_owned)
        };
        found.names = self.names.iter().copied().filter_map(last_part).chain([number.to_string()]).collect();
        found.used_values = resolver.used_values;
        found
    }
}
