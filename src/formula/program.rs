//! The compiled form of a formula: flat instructions over one register for each node.

use super::DeallocationOption;
use super::builtins::{Aggregate, Field, Unary};
use super::syntax::{Arithmetic, Comparison, NodeId};
use super::types::{Tree, Type, Window};
use crate::base::time::Instant;
use crate::metrics::{Metric, Reach};

/// The size limit keeps the number of nodes, and of instructions, within 16 bits.
pub(super) type Register = u16;
pub(super) type Address = u16;

/// The registers before those of the nodes. The first two hold the existing targets.
pub(super) const NOW: Register = 2;
pub(super) const DEFAULT_OPTION: Register = 3;
pub(super) const DEFAULT_DEMAND: Register = 4;
pub(super) const FIRST_NODE: Register = 5;

#[derive(Clone, Copy, Debug)]
pub(super) struct Argument {
    pub(super) register: Register,
    pub(super) is_vector: bool,
}

/// A run of `Program::arguments`.
#[derive(Clone, Copy, Debug)]
pub(super) struct List {
    pub(super) start: u16,
    pub(super) end: u16,
}

/// One end of a window: a timestamp, or an interval before now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bound {
    pub(super) register: Register,
    pub(super) is_age: bool,
}

/// The registers that hold a run's results when it ends at some point.
#[derive(Clone, Copy, Debug)]
pub(super) struct Exit {
    pub(super) targets: [Register; 2],
    pub(super) option: Register,
    /// Assignments before this node have run.
    pub(super) node: u16,
}

/// What the node behind a `Trace` instruction is to the explanation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Condition,
    Samples,
    Statement,
}

/// `to` is the register written; other registers are read.
#[derive(Clone, Copy, Debug)]
#[repr(align(16))]
pub(super) enum Op {
    Add {
        to: Register,
        left: Register,
        right: Register,
    },
    Subtract {
        to: Register,
        left: Register,
        right: Register,
    },
    Multiply {
        to: Register,
        left: Register,
        right: Register,
    },
    Divide {
        to: Register,
        left: Register,
        right: Register,
    },
    Lesser {
        to: Register,
        left: Register,
        right: Register,
    },
    Greater {
        to: Register,
        left: Register,
        right: Register,
    },
    Negate {
        to: Register,
        from: Register,
    },
    Unary {
        function: Unary,
        to: Register,
        from: Register,
    },
    Truth {
        negated: bool,
        to: Register,
        from: Register,
    },
    Compare {
        operator: Comparison,
        to: Register,
        left: Register,
        right: Register,
    },
    /// Times, and strings, which are numbered in sorted order.
    CompareIntegers {
        operator: Comparison,
        to: Register,
        left: Register,
        right: Register,
    },
    Move {
        to: Register,
        from: Register,
    },
    MoveAndJump {
        to: Register,
        from: Register,
        next: Address,
    },
    JumpIf {
        condition: Register,
        is: bool,
        next: Address,
    },
    JumpUnless {
        operator: Comparison,
        left: Register,
        right: Register,
        next: Address,
    },

    Scale {
        operator: Arithmetic,
        to: Register,
        length: Register,
        factor: Register,
    },
    Shift {
        operator: Arithmetic,
        gives_timestamp: bool,
        to: Register,
        left: Register,
        right: Register,
    },
    NegateInterval {
        to: Register,
        from: Register,
    },
    Field {
        field: Field,
        to: Register,
        from: Register,
    },
    ParseTime {
        to: Register,
        from: Register,
    },
    CheckOption {
        from: Register,
    },
    Random {
        to: Register,
    },

    Aggregate {
        function: Aggregate,
        to: Register,
        list: List,
    },
    AggregateVector {
        function: Aggregate,
        to: Register,
        from: Register,
    },
    /// `min` or `max` of a double and a vector, in that order.
    Extend {
        is_max: bool,
        to: Register,
        first: Register,
        vector: Register,
    },
    /// Flattens a list, applying a function to each element if there is one.
    Collect {
        function: Option<Unary>,
        to: Register,
        list: List,
    },
    Wrap {
        to: Register,
        from: Register,
    },
    Elementwise {
        operator: Arithmetic,
        to: Register,
        left: Register,
        right: Argument,
    },
    Percentile {
        to: Register,
        vector: Register,
        percent: Register,
    },
    Element {
        to: Register,
        vector: Register,
        index: Register,
    },

    Present {
        metric: Metric,
        to: Register,
    },
    Newest {
        metric: Metric,
        to: Register,
        count: Register,
    },
    Window {
        metric: Metric,
        to: Register,
        bounds: [Bound; 2],
        demand: Register,
    },
    Percent {
        metric: Metric,
        to: Register,
        bounds: [Bound; 2],
    },
    Count {
        metric: Metric,
        to: Register,
    },
    FirstTime {
        metric: Metric,
        to: Register,
    },

    /// Notes a step of the run for `--explain`.
    Trace(Step),
    Fail {
        problem: u16,
    },
    Exit(Exit),
}

/// A string that the formula spells, with what it means as a time and as an option.
#[derive(Debug)]
pub(super) struct Word {
    pub(super) text: String,
    pub(super) time: Option<Instant>,
    pub(super) option: Option<DeallocationOption>,
}

#[derive(Debug)]
pub(super) struct Program {
    pub(super) tree: Tree,
    pub(super) ops: Vec<Op>,
    /// The node, and so the span, behind each instruction.
    pub(super) origins: Vec<NodeId>,
    pub(super) arguments: Vec<Argument>,
    /// The register that holds each node's value.
    pub(super) homes: Vec<Register>,
    /// The registers before a run, constants in place.
    pub(super) registers: Vec<u64>,
    pub(super) words: Vec<Word>,
    pub(super) reads: Vec<(Metric, Reach)>,
}

impl Program {
    #[inline]
    pub(super) fn list(&self, list: List) -> &[Argument] {
        &self.arguments[list.start.into()..list.end.into()]
    }

    pub(super) fn bounds(&self, window: Window) -> [Bound; 2] {
        let bound = |id: NodeId| Bound { register: self.homes[id], is_age: self.tree.nodes[id].ty == Type::Interval };
        [bound(window.first), window.second.map_or(Bound { register: NOW, is_age: false }, bound)]
    }
}
