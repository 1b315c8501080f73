//! Choices that proptest draws ahead. What may stand next in a formula depends on the types of all that came before,
//! which is far plainer as a recursive function than as a strategy. Smaller rolls choose earlier, simpler things, so a
//! failing formula still shrinks.

use proptest::prelude::*;

#[derive(Clone, Debug)]
pub(super) struct Dice(Vec<u16>);

/// Past so many rolls, every choice is the first.
pub(super) fn dice(rolls: usize) -> impl Strategy<Value = Dice> {
    prop::collection::vec(any::<u16>(), rolls).prop_map(Dice)
}

impl Dice {
    pub(super) fn below(&mut self, bound: u32) -> u32 {
        (u32::from(self.0.pop().unwrap_or(0)) * bound) >> 16
    }

    pub(super) fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == odds - 1
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u32) as usize].clone()
    }
}
