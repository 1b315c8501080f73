//! What every floor needs: integer time, typed indexes, wording and seeded chance.

pub(crate) mod chance;
pub(crate) mod keyed;
mod node_kind;
pub(crate) mod time;
pub(crate) mod words;

pub use node_kind::NodeKind;
pub(crate) use node_kind::PerKind;
