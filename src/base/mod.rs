//! What every floor needs: integer time, wording and seeded chance.

pub(crate) mod chance;
pub(crate) mod time;
pub(crate) mod words;
