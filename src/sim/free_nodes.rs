//! Nodes that can take a task, indexed by their free slots, so that placing one scans no nodes.

use crate::pool::Fill;

/// A set of small integers whose least member is quick to find: 64 members to a word.
#[derive(Clone, Default)]
struct Members {
    /// Each word that is not empty, after its number. The lowest, which changes most, is last.
    words: Vec<(u32, u64)>,
    count: u32,
}

impl Members {
    #[inline]
    fn find(&self, node: u32) -> Result<usize, usize> {
        self.words.binary_search_by(|(word, _)| (node / 64).cmp(word))
    }
}

pub(super) struct FreeNodes {
    /// The nodes with each number of free slots. Lower numbers are older nodes.
    levels: Vec<Members>,
    /// No level above this has a node.
    highest: u32,
}

impl FreeNodes {
    pub(super) fn new(slots: u32) -> Self {
        Self { levels: vec![Members::default(); slots as usize + 1], highest: 0 }
    }

    #[inline]
    pub(super) fn insert(&mut self, node: u32, free: u32) {
        if free > 0 {
            let level = &mut self.levels[free as usize];
            match level.find(node) {
                Ok(position) => level.words[position].1 |= 1 << (node % 64),
                Err(position) => level.words.insert(position, (node / 64, 1 << (node % 64))),
            }
            level.count += 1;
            self.highest = self.highest.max(free);
        }
    }

    #[inline]
    pub(super) fn remove(&mut self, node: u32, free: u32) {
        let level = &mut self.levels[free as usize];
        if let Ok(position) = level.find(node) {
            level.words[position].1 &= !(1 << (node % 64));
            if level.words[position].1 == 0 {
                level.words.remove(position);
            }
            level.count -= 1;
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

    /// The oldest node with the most free slots, or with the fewest that are enough.
    #[inline]
    pub(super) fn choose(&mut self, slots: u32, fill: Fill) -> Option<u32> {
        let most = self.most_free();
        let level = match fill {
            Fill::Spread => most,
            Fill::Pack => (slots..most).find(|&level| self.levels[level as usize].count > 0).unwrap_or(most),
        };
        let (word, bits) = self.levels[level as usize].words.last().filter(|_| level >= slots)?;
        Some(word * 64 + bits.trailing_zeros())
    }
}
