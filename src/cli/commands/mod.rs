//! A file for each command.

pub(super) mod audit;
pub(super) mod check;
pub(super) mod compare;
pub(super) mod eval;
pub(super) mod probe;
pub(super) mod recommend;
pub(super) mod replay;
pub(super) mod simulate;
pub(super) mod test;
pub(super) mod tune;
pub(super) mod why;
