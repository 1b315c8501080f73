//! A file for each command.

pub(super) mod audit;
pub(super) mod check;
pub(super) mod compare;
pub(super) mod conform;
pub(super) mod eval;
pub(super) mod guard;
pub(super) mod probe;
pub(super) mod pull;
pub(super) mod recommend;
pub(super) mod replay;
pub(super) mod serve;
pub(super) mod simulate;
pub(super) mod test;
pub(super) mod tune;
pub(super) mod why;
