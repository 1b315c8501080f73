//! Expands a resource into what it deploys, and finds the pools among that.

use std::rc::Rc;

use super::arm;
use super::eval::Evaluator;
use super::expr::Resource;
use super::overrides::Blocks;
use super::scope::Env;
use super::value::{Object, Value};
use crate::formula::diagnostic::Span;
use crate::input::InputError;
use crate::input::spec::{Copies, Host};

pub(in crate::input) const MAX_POOLS: usize = 1_000;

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

pub(in crate::input) fn too_many_pools() -> InputError {
    InputError::new("there are more than 1,000 pools, which is the limit")
}

/// What is known of a pool from what holds it.
#[derive(Clone)]
pub(super) struct Surroundings {
    /// The values that may name it, best first.
    pub(super) names: Vec<Value>,
    /// Those of its resource, and of the modules that lead to it.
    pub(super) labels: Vec<String>,
    pub(super) copies: Copies,
    /// That of its outermost resource.
    pub(super) span: Span,
    pub(super) host: Host,
}

pub(super) struct PoolObject {
    pub(super) object: Rc<Object>,
    pub(super) around: Surroundings,
}

fn is_pool_type(kind: &str) -> bool {
    let kind = kind.split('@').next().unwrap_or_default().to_lowercase();
    ["azurerm_batch_pool", "microsoft.batch/batchaccounts/pools"].contains(&kind.as_str())
}

/// The resources of other services are not worked out, however much that would take.
fn may_hold_pool(kind: &str) -> bool {
    let is_of_other_service = kind.starts_with("microsoft.") || (kind.contains('_') && !kind.starts_with("azapi"));
    kind.contains("batch") || kind.contains("deployment") || !is_of_other_service
}

impl Evaluator<'_> {
    pub(super) fn pools_of(&mut self, resource: &Resource, env: Env<'_>) -> Vec<PoolObject> {
        let (names, labels, mut pools) = Default::default();
        let outer = Surroundings {
            names,
            labels,
            copies: Copies::One,
            span: resource.span.clone(),
            host: env.scope.module.host,
        };
        self.expand(resource, env, &outer, &mut pools);
        pools
    }

    /// One that is deployed no times, or an unknown number of times, is still looked at once.
    fn expand(&mut self, resource: &Resource, env: Env<'_>, outer: &Surroundings, pools: &mut Vec<PoolObject>) {
        if !may_hold_pool(&resource.kind) {
            return;
        }
        let mut around = Surroundings { host: env.scope.module.host, ..outer.clone() };
        around.labels.insert(0, resource.label.clone());
        let Some(head) = Blocks::of(resource, env.scope).repeat() else {
            return self.instance(resource, env, around, pools);
        };
        let (turns, copies) = match self.turns(head, around.host == Host::Terraform, env) {
            Ok(turns) if turns.is_empty() => (vec![head.unknown_turn()], Copies::Zero),
            Ok(turns) => (turns, Copies::One),
            Err(_) => (vec![head.unknown_turn()], Copies::Unsettled),
        };
        around.copies = around.copies.max(copies);
        for turn in turns {
            self.instance(resource, env.with(&head.bind(turn)), around.clone(), pools);
        }
    }

    fn instance(&mut self, resource: &Resource, env: Env<'_>, mut around: Surroundings, pools: &mut Vec<PoolObject>) {
        let copies = match resource.condition.as_ref().map_or(Ok(true), |condition| self.truth(condition, env)) {
            Ok(true) => Copies::One,
            Ok(false) => Copies::Zero,
            Err(_) => Copies::Unsettled,
        };
        around.copies = around.copies.max(copies);
        let blocks = Blocks::of(resource, env.scope);
        let body = blocks.body(self, env);
        let before = pools.len();
        if let Some(scope) = blocks.module().and_then(|source| self.enter(source, &body, env.scope)) {
            for inner in &scope.module.resources {
                self.descend(|this| this.expand(inner, scope.env(), &around, pools));
            }
        }
        // The arguments of a module that cannot be read may show its pools too.
        if pools.len() == before {
            let copies = if resource.is_existing { Copies::Zero } else { around.copies };
            self.find_pools(&body, is_pool_type(&resource.kind), &Surroundings { copies, ..around.clone() }, pools);
        }
        for child in &resource.children {
            self.descend(|this| this.expand(child, env, &around, pools));
        }
    }

    fn find_pools(&mut self, value: &Value, is_typed: bool, outer: &Surroundings, pools: &mut Vec<PoolObject>) {
        if pools.len() > MAX_POOLS {
            self.fail(too_many_pools());
        }
        let object = match value {
            _ if !self.spend(1) => return,
            Value::Object(object) => object,
            Value::List(list) => return list.items.iter().for_each(|item| self.find_pools(item, false, outer, pools)),
            _ => return,
        };
        let mut around = outer.clone();
        let names: Vec<Value> = ["name", "id"].iter().filter_map(|key| object.setting(key)).cloned().collect();
        if !names.is_empty() {
            around.names = names;
        }
        let is_bare = outer.names.is_empty() && object.setting("id").and(object.setting("vmSize")).is_some();
        let before = pools.len();
        if !is_bare && MARKS.iter().all(|key| object.setting(key).is_none()) {
            for (key, inner) in &object.members {
                // The AzAPI provider also takes its body as a text.
                let decoded =
                    if let (Value::Text(text), "body") = (inner, key.as_str()) { arm::decode(text) } else { None };
                self.find_pools(decoded.as_ref().unwrap_or(inner), false, &around, pools);
            }
            let is_typed = is_typed || object.setting("type").and_then(Value::as_str).is_some_and(is_pool_type);
            if !is_typed || pools.len() > before {
                return;
            }
        }
        pools.push(PoolObject { object: object.clone(), around });
    }
}
