//! The two kinds of node, which formulas and pools both speak of.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::keyed::{EnumMap, Key};

/// The two kinds of node, each sized by its own target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeKind {
    /// Full price, and never taken away.
    Dedicated,
    /// Spot capacity, which can be preempted.
    LowPriority,
}

pub(crate) type PerKind<T> = EnumMap<NodeKind, T, 2>;

impl NodeKind {
    pub(crate) const BOTH: [NodeKind; 2] = [NodeKind::Dedicated, NodeKind::LowPriority];
}

impl Key for NodeKind {
    #[inline]
    fn index(self) -> usize {
        self as usize
    }

    #[inline]
    fn from_index(index: usize) -> Self {
        Self::BOTH[index]
    }
}

impl fmt::Display for NodeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            NodeKind::Dedicated => "dedicated",
            NodeKind::LowPriority => "spot",
        })
    }
}
