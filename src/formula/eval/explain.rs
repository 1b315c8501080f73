//! What a traced run did, statement by statement. In a traced program each node has its own register, so every
//! value is still there after the run.

use super::machine::Machine;
use super::outcome::value;
use super::window::Interval;
use crate::base::time::Instant;
use crate::formula::Value;
use crate::formula::diagnostic::Span;
use crate::formula::program::{Milestone, NOW, Program};
use crate::formula::syntax::ExprId;
use crate::formula::types::{Kind, Place};
use crate::metrics::History;

pub(crate) struct ExplainedStatement {
    pub(crate) span: Span,
    pub(crate) text: String,
    pub(crate) details: Vec<Detail>,
    /// `None` when the run stopped or failed in this statement.
    pub(crate) value: Option<Value>,
    /// The value went to an alias, and the long name wins.
    pub(crate) is_overruled: bool,
}

pub(crate) enum Detail {
    Branch { condition: String, holds: bool, taken: String },
    Window { call: String, after: Instant, through: Instant, present: usize, expected: u64 },
    Newest { call: String, present: usize, asked: f64 },
}

pub(super) fn explain(program: &Program, machine: &Machine, history: &History) -> Vec<ExplainedStatement> {
    let tree = &program.tree;
    let mut steps = machine.trace.iter().map(|&(step, address)| (step, program.origins[address]));
    let mut explained = Vec::new();
    for &root in &tree.statements {
        let mut statement = ExplainedStatement {
            span: tree.nodes[root].span.clone(),
            text: tree.quote(root),
            details: Vec::new(),
            value: None,
            is_overruled: tree.nodes[root].kind == Kind::Assign(Place::Nowhere),
        };
        for (step, id) in steps.by_ref() {
            match step {
                Milestone::Condition => statement.details.extend(branch(program, machine, id)),
                Milestone::Samples => statement.details.extend(samples(program, machine, history, id)),
                Milestone::Statement => {
                    statement.value = Some(value(program, machine, history, id));
                    break;
                }
            }
        }
        let is_last = statement.value.is_none();
        explained.push(statement);
        if is_last {
            break;
        }
    }
    explained
}

fn branch(program: &Program, machine: &Machine, condition: ExprId) -> Option<Detail> {
    let tree = &program.tree;
    let holds = machine.registers.double(program.value_registers[condition]) != 0.0;
    let taken = tree.nodes[tree.nodes[condition].parent?].operands[if holds { 1 } else { 2 }];
    Some(Detail::Branch { condition: tree.quote(condition), holds, taken: tree.quote(taken) })
}

fn samples(program: &Program, machine: &Machine, history: &History, id: ExprId) -> Option<Detail> {
    let (tree, call) = (&program.tree, program.tree.quote(id));
    let Kind::Method(_, metric) = tree.nodes[id].kind else { return None };
    let visible = machine.registers.instant(NOW) - machine.delay;
    let Some(window) = tree.window(id) else {
        let asked = machine.registers.double(program.value_registers[tree.nodes[id].operands[0]]).trunc();
        return Some(Detail::Newest {
            call,
            present: history.series(metric).newest(asked as usize, visible).len(),
            asked,
        });
    };
    let window = Interval::new(&machine.registers, program.extent(window));
    Some(Detail::Window {
        call,
        after: window.after,
        through: window.through,
        present: window.samples(history.series(metric), visible).len(),
        expected: window.expected(),
    })
}
