//! The results of a run, read from its registers only when asked for.

use std::collections::BTreeMap;
use std::fmt;

use super::machine::{Ending, Scratch};
use crate::base::NodeKind;
use crate::formula::program::Program;
use crate::formula::syntax::NodeId;
use crate::formula::types::{Place, Type};
use crate::formula::{DeallocationOption, Targets, Value};
use crate::metrics::History;

/// The results of a successful evaluation. It prints as Azure's results string.
#[derive(Clone, Copy)]
pub struct Outcome<'a> {
    program: &'a Program,
    scratch: &'a Scratch,
    history: &'a History,
    ending: Ending,
}

impl<'a> Outcome<'a> {
    #[inline]
    pub(super) fn new(program: &'a Program, scratch: &'a Scratch, history: &'a History, ending: Ending) -> Self {
        Self { program, scratch, history, ending }
    }

    /// The targets, truncated to whole nodes.
    #[inline]
    pub fn targets(&self) -> Targets {
        self.ending.targets
    }

    /// How nodes are to be removed.
    pub fn deallocation_option(&self) -> DeallocationOption {
        self.ending.option(self.program, self.scratch)
    }

    /// The last value of one of the formula's own variables, named as it is written.
    pub fn variable(&self, name: &str) -> Option<Value> {
        self.assigned().get(name).map(|&id| value(self.program, self.scratch, self.history, id))
    }

    /// A target before it is truncated.
    pub(crate) fn exact_target(&self, kind: NodeKind) -> f64 {
        self.scratch.double(self.ending.exit.targets[kind as usize])
    }

    fn assigned(&self) -> BTreeMap<&'a str, NodeId> {
        let done = self.program.tree.assignments().take_while(|&(id, ..)| id < self.ending.exit.node.into());
        let variables = done.filter_map(|(_, place, value)| match place {
            Place::Variable(name) => Some((name.as_str(), value)),
            _ => None,
        });
        variables.collect()
    }
}

pub(super) fn value(program: &Program, scratch: &Scratch, history: &History, id: NodeId) -> Value {
    let register = program.homes[id];
    match program.tree.nodes[id].ty {
        Type::Double | Type::Never => Value::Double(scratch.double(register)),
        Type::Vector => Value::Vector(scratch.vector(register).values(scratch, history).to_vec()),
        Type::String => Value::String(program.words[scratch.bits(register) as usize].text.clone()),
        Type::Timestamp => Value::Timestamp(scratch.instant(register).date_time()),
        Type::Interval => Value::interval(scratch.length(register)),
    }
}

fn service_variables(targets: Targets, option: DeallocationOption) -> String {
    let [dedicated, spot] = NodeKind::BOTH.map(|kind| format!("{}={}", kind.target_variable(), targets.of(kind)));
    format!("{dedicated};{spot};{}={option}", DeallocationOption::VARIABLE)
}

/// The results string that goes with an error.
pub(crate) fn results_of_failure(existing: Targets) -> String {
    service_variables(existing, DeallocationOption::default())
}

impl fmt::Display for Outcome<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&service_variables(self.targets(), self.deallocation_option()))?;
        for (name, id) in self.assigned() {
            write!(f, ";{name}={}", value(self.program, self.scratch, self.history, id))?;
        }
        Ok(())
    }
}

impl fmt::Debug for Outcome<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Outcome({self})")
    }
}
