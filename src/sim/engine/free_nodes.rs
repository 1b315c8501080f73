//! Nodes that can take a task, indexed by their free slots, so that placing one scans no nodes.

use super::event::NodeId;
use crate::base::keyed::Key;
use crate::pool::Fill;

/// A set of nodes whose oldest is quick to find: 64 nodes to a word.
#[derive(Clone, Default)]
struct NodeSet {
    /// Each word that is not empty, after its number. The lowest, which changes most, is last.
    words: Vec<(u32, u64)>,
    count: u32,
}

impl NodeSet {
    #[inline]
    fn find(&self, node: NodeId) -> Result<usize, usize> {
        self.words.binary_search_by(|(word, _)| (node.0 / 64).cmp(word))
    }

    #[inline]
    fn insert(&mut self, node: NodeId) {
        let bit = 1 << (node.0 % 64);
        match self.find(node) {
            Ok(position) => self.words[position].1 |= bit,
            Err(position) => self.words.insert(position, (node.0 / 64, bit)),
        }
        self.count += 1;
    }

    #[inline]
    fn remove(&mut self, node: NodeId) {
        let Ok(position) = self.find(node) else { return };
        self.words[position].1 &= !(1 << (node.0 % 64));
        if self.words[position].1 == 0 {
            self.words.remove(position);
        }
        self.count -= 1;
    }

    #[inline]
    fn oldest(&self) -> Option<NodeId> {
        self.words.last().map(|(word, bits)| NodeId(word * 64 + bits.trailing_zeros()))
    }
}

pub(super) struct FreeNodes {
    /// The nodes with each number of free slots. Those with none are in no set.
    levels: Vec<NodeSet>,
    /// The level of each node.
    listed: Vec<u32>,
    /// No level above this has a node.
    highest: u32,
}

impl FreeNodes {
    pub(super) fn new(slots: u32) -> Self {
        Self { levels: vec![NodeSet::default(); slots as usize + 1], listed: Vec::new(), highest: 0 }
    }

    /// A node that takes no task counts as having no free slot.
    #[inline]
    pub(super) fn set(&mut self, node: NodeId, free: u32) {
        if node.index() >= self.listed.len() {
            self.listed.resize(node.index() + 1, 0);
        }
        let before = std::mem::replace(&mut self.listed[node.index()], free);
        if before > 0 {
            self.levels[before as usize].remove(node);
        }
        if free > 0 {
            self.levels[free as usize].insert(node);
            self.highest = self.highest.max(free);
        }
    }

    #[inline]
    pub(super) fn most_free(&mut self) -> u32 {
        while self.highest > 0 && self.levels[self.highest as usize].count == 0 {
            self.highest -= 1;
        }
        self.highest
    }

    #[inline]
    pub(super) fn whole_nodes(&self) -> u32 {
        self.levels.last().map_or(0, |level| level.count)
    }

    /// Takes `slots` on the oldest node with the most free slots, or with the fewest that are enough.
    #[inline]
    pub(super) fn take(&mut self, slots: u32, fill: Fill) -> Option<NodeId> {
        let most = self.most_free();
        let level = match fill {
            Fill::Spread => most,
            Fill::Pack => (slots..most).find(|&level| self.levels[level as usize].count > 0).unwrap_or(most),
        };
        let left = level.checked_sub(slots)?;
        let node = self.levels[level as usize].oldest()?;
        self.set(node, left);
        Some(node)
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use proptest::prelude::*;

    use super::*;

    const SLOTS: u32 = 4;

    proptest! {
        #![proptest_config(crate::base::seeded(256))]

        /// Each step sets one node's free slots, and then may ask for some.
        #[test]
        fn it_chooses_what_a_scan_of_all_nodes_chooses(
            steps in prop::collection::vec((0..300_usize, 0..=SLOTS, prop::option::of((1..=SLOTS, any::<bool>()))), 0..300)
        ) {
            let (mut index, mut free) = (FreeNodes::new(SLOTS), [0; 300]);
            for (node, slots, request) in steps {
                index.set(NodeId::from_index(node), slots);
                free[node] = slots;
                prop_assert_eq!(index.most_free(), *free.iter().max().unwrap());
                prop_assert_eq!(index.whole_nodes() as usize, free.iter().filter(|&&free| free == SLOTS).count());
                let Some((needed, packs)) = request else { continue };
                let roomy = (0..free.len()).filter(|&node| free[node] >= needed);
                let (fill, chosen) = if packs {
                    (Fill::Pack, roomy.min_by_key(|&node| free[node]))
                } else {
                    (Fill::Spread, roomy.min_by_key(|&node| Reverse(free[node])))
                };
                prop_assert_eq!(index.take(needed, fill), chosen.map(NodeId::from_index));
                if let Some(node) = chosen {
                    free[node] -= needed;
                }
            }
        }
    }
}
