//! What a traced run did, statement by statement. Each node has its own register, so every
//! value is still there after the run.

use super::machine::Scratch;
use super::outcome::value;
use crate::base::time::Instant;
use crate::formula::Value;
use crate::formula::diagnostic::Span;
use crate::formula::program::{Program, Step};
use crate::formula::syntax::NodeId;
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

pub(super) fn explain(program: &Program, scratch: &Scratch, history: &History) -> Vec<ExplainedStatement> {
    let tree = &program.tree;
    let mut steps = scratch.trace.iter().map(|&(step, address)| (step, program.origins[address]));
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
                Step::Condition => statement.details.extend(branch(program, scratch, id)),
                Step::Samples => statement.details.extend(samples(program, scratch, history, id)),
                Step::Statement => {
                    statement.value = Some(value(program, scratch, history, id));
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

fn branch(program: &Program, scratch: &Scratch, condition: NodeId) -> Option<Detail> {
    let tree = &program.tree;
    let holds = scratch.double(program.homes[condition]) != 0.0;
    let taken = tree.nodes[tree.nodes[condition].parent?].operands[if holds { 1 } else { 2 }];
    Some(Detail::Branch { condition: tree.quote(condition), holds, taken: tree.quote(taken) })
}

fn samples(program: &Program, scratch: &Scratch, history: &History, id: NodeId) -> Option<Detail> {
    let (tree, call) = (&program.tree, program.tree.quote(id));
    let Kind::Method(_, metric) = tree.nodes[id].kind else { return None };
    let Some(window) = tree.window(id) else {
        let asked = scratch.double(program.homes[tree.nodes[id].operands[0]]).trunc();
        return Some(Detail::Newest {
            call,
            present: history.series(metric).newest(asked as usize, scratch.visible()).len(),
            asked,
        });
    };
    let window = scratch.window(history, metric, program.bounds(window));
    Some(Detail::Window {
        call,
        after: window.after,
        through: window.through,
        present: window.samples.len(),
        expected: window.expected(),
    })
}
