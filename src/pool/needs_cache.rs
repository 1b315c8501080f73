//! Answers about needs, kept for the many tasks that share theirs.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::needs::Needs;

/// Answers are forgotten past this many, so that neither a long life nor a large workload fills memory.
pub(crate) const REMEMBERED: usize = 65_536;

/// The address of the request, the slots and the instances: cheap to hash, and equal for clones.
type Identity = (usize, u32, u32);

/// Each entry holds on to its needs, so that no other request can come to have their address.
#[derive(Clone, Debug)]
pub(crate) struct NeedsCache<T>(FxHashMap<Identity, (Needs, T)>);

impl<T: Clone> NeedsCache<T> {
    pub(crate) fn new() -> Self {
        Self(FxHashMap::default())
    }

    pub(crate) fn get(&self, needs: &Needs) -> Option<T> {
        self.0.get(&identity(needs)).map(|(_, answer)| answer.clone())
    }

    pub(crate) fn insert(&mut self, needs: &Needs, answer: T) {
        let is_unshared = needs.request.as_ref().is_some_and(|request| Arc::strong_count(request) == 1);
        if is_unshared {
            return;
        }
        if self.0.len() == REMEMBERED {
            self.0.clear();
        }
        self.0.insert(identity(needs), (needs.clone(), answer));
    }

    pub(crate) fn get_or_insert_with(&mut self, needs: &Needs, work_out: impl FnOnce() -> T) -> T {
        if let Some(answer) = self.get(needs) {
            return answer;
        }
        let answer = work_out();
        self.insert(needs, answer.clone());
        answer
    }
}

fn identity(needs: &Needs) -> Identity {
    (needs.request.as_ref().map_or(0, |request| Arc::as_ptr(request).addr()), needs.slots, needs.instances)
}
