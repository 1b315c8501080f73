//! Files in which a formula lives: pool JSON, ARM templates, Terraform, Bicep and `nextflow.config`. Each is parsed
//! into one kind of tree. In all but the last, pools are then found in one way.

mod arm;
mod bicep;
mod groovy;
mod nextflow;
mod strings;
mod template;
mod terraform;

use std::sync::Arc;

use super::InputError;
use super::json::{self, is_same_key};
use super::spec::{Copies, Host, PoolSpec, TemplateInputs, WrittenSetting};
use crate::base::words::line_of;
use crate::formula::source::Source;
use template::{Resolver, Template, Term};

const MAX_POOLS: usize = 1_000;
/// A section may refer to itself, so the members of one pool are bounded.
const MAX_MEMBERS: usize = 10_000;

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
const SETTINGS: [(&str, &str); 13] = [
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
    ("vmSize", "vm_size"),
];

/// `None` if the text is none of these formats.
pub(super) fn read(text: &str, inputs: &TemplateInputs<'_>) -> Result<Option<Vec<PoolSpec>>, InputError> {
    let Some(mut pools) = read_pools(text, inputs)? else { return Ok(None) };
    let names: Vec<Vec<String>> = pools.iter().map(|pool| pool.given_names().to_vec()).collect();
    for pool in &mut pools {
        pool.siblings = names.iter().flatten().filter(|name| !pool.answers_to(name)).cloned().collect();
    }
    Ok(Some(pools))
}

fn too_many_pools() -> InputError {
    InputError::new("there are more than 1,000 pools, which is the limit")
}

fn read_pools(text: &str, inputs: &TemplateInputs<'_>) -> Result<Option<Vec<PoolSpec>>, InputError> {
    let (template, kind) = if json::is_json(text) {
        (arm::parse(text)?, if text.contains("\"properties\"") { Host::Arm } else { Host::PoolJson })
    } else if terraform::recognises(text) {
        (terraform::parse(text, inputs.neighbours)?, Host::Terraform)
    } else if bicep::recognises(text) {
        (bicep::parse(text)?, Host::Bicep)
    } else if nextflow::recognises(text) {
        return nextflow::read(text, inputs).map(Some);
    } else {
        return Ok(None);
    };
    let mut pools = Vec::new();
    find_pools(&template.body, &[], &[], &mut pools);
    if pools.len() > MAX_POOLS {
        return Err(too_many_pools());
    }
    let host: Arc<str> = text.into();
    let describe = |(pool, number): (&PoolObject<'_>, _)| PoolSpec {
        host: Some(kind),
        ..pool.describe(&host, &template, inputs, number)
    };
    Ok(Some(pools.iter().zip(1..).map(describe).collect()))
}

fn unsettled(key: &str, line: usize) -> String {
    format!("`{key}` on line {line} has no value that the file settles, so it is not used")
}

struct PoolObject<'a> {
    members: &'a [(String, Term)],
    /// The values that may name it, best first.
    names: Vec<&'a Term>,
    /// The conditions and counts on it, and on what holds it.
    gates: Vec<&'a Term>,
}

fn find_pools<'a>(
    value: &'a Term,
    outer_names: &[&'a Term],
    outer_gates: &[&'a Term],
    pools: &mut Vec<PoolObject<'a>>,
) {
    let members = match value {
        Term::List(items) | Term::Call { arguments: items, .. } => {
            for item in items {
                find_pools(item, outer_names, outer_gates, pools);
            }
            return;
        }
        Term::Object(members) => members,
        _ => return,
    };
    let own: Vec<&Term> = ["name", "id", template::LABEL].iter().filter_map(|key| value.member(key)).collect();
    let names = if own.is_empty() { outer_names } else { &own };
    let mut gates = outer_gates.to_vec();
    // A pool may be declared within an account that exists already.
    let own_gates = members.iter().filter(|(key, _)| key == template::COPIES).map(|(_, gate)| gate);
    let is_account = |kind: &str| kind.to_lowercase().starts_with("microsoft.batch/batchaccounts@");
    if !value.member(template::KIND).and_then(Term::literal).is_some_and(is_account) {
        gates.extend(own_gates);
    }
    let is_typed = ["type", template::KIND].iter().filter_map(|key| value.member(key)?.literal()).any(|kind| {
        let kind = kind.to_lowercase();
        kind == "azurerm_batch_pool" || kind.split('@').next() == Some("microsoft.batch/batchaccounts/pools")
    });
    let is_bare = outer_names.is_empty() && value.member("id").and(value.member("vmSize")).is_some();
    if is_bare || MARKS.iter().any(|key| value.member(key).is_some()) {
        return pools.push(PoolObject { members, names: names.to_vec(), gates });
    }
    let before = pools.len();
    for (_, inner) in members {
        find_pools(inner, names, &gates, pools);
    }
    if is_typed && pools.len() == before {
        pools.push(PoolObject { members, names: names.to_vec(), gates });
    }
}

impl<'a> PoolObject<'a> {
    fn describe(
        &self,
        host: &Arc<str>,
        template: &'a Template,
        inputs: &TemplateInputs<'_>,
        number: usize,
    ) -> PoolSpec {
        let mut spec = PoolSpec::default();
        let mut resolver = Resolver::new(host, template, inputs.values);
        let mut members: Vec<&(String, Term)> = self.members.iter().collect();
        let mut index = 0;
        while let Some(&(key, value)) = members.get(index)
            && index < MAX_MEMBERS
        {
            index += 1;
            let line = || line_of(host, value.offset());
            if SECTIONS.iter().any(|section| is_same_key(section, key)) {
                match resolver.members(value) {
                    Some(inner) => members.extend(inner),
                    None if SECTIONS[..2].iter().any(|section| is_same_key(section, key)) => {
                        spec.opaque_formula = Some(line())
                    }
                    None => {}
                }
            } else if is_same_key(key, "formula") || is_same_key(key, "autoScaleFormula") {
                match Resolver::new(host, template, &[]).text(value) {
                    Some(formula) => {
                        spec.formula =
                            (!formula.text().trim().is_empty()).then(|| Source::within(host.clone(), formula))
                    }
                    None => spec.opaque_formula = Some(line()),
                }
            } else if let Some(&(_, setting)) = SETTINGS.iter().find(|(known, _)| is_same_key(known, key)) {
                match resolver.known_text(value) {
                    Some(value) if value.trim().is_empty() => {}
                    Some(value) => {
                        spec.settings.push(WrittenSetting { key: setting, written: key.clone(), value, line: line() })
                    }
                    None => {
                        spec.has_unsettled_size |= setting.starts_with("target_");
                        spec.unsettled.push(unsettled(key, line()));
                    }
                }
            }
        }
        // A Batch pool that does not mention its slots has one.
        if !members.iter().any(|(key, _)| SETTINGS[..2].iter().any(|(known, _)| is_same_key(known, key))) {
            spec.settings.push(WrittenSetting { key: "slots", written: String::new(), value: "1".to_owned(), line: 1 });
        }
        // Terraform's provider gives a fixed pool one dedicated node unless it says otherwise.
        let has = |name: &str| members.iter().any(|(key, _)| key == name);
        if has("fixed_scale") && !has("target_dedicated_nodes") && spec.formula.is_none() {
            let (written, value) = (String::new(), "1".to_owned());
            spec.settings.push(WrittenSetting { key: "target_dedicated", written, value, line: 1 });
        }
        for gate in &self.gates {
            match resolver.known_text(gate).as_deref() {
                Some("true" | "1") => {}
                Some("false" | "0") => spec.copies = Copies::Zero,
                _ if spec.copies == Copies::One => spec.copies = Copies::Other,
                _ => {}
            }
        }
        let last_part = |name: &Term| {
            resolver
                .text(name)?
                .text()
                .rsplit('/')
                .next()
                .filter(|name| !name.is_empty() && !name.contains("${"))
                .map(str::to_owned)
        };
        spec.names = self.names.iter().copied().filter_map(last_part).chain([number.to_string()]).collect();
        spec.used_values = resolver.used_values;
        spec
    }
}
