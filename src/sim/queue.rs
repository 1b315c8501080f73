//! Queued tasks, in one line for each size, so that finding the next to fit scans no tasks.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::plan::Size;

/// Priority above order of submission; the lowest goes first.
type Place = u64;

const NOBODY: Place = Place::MAX;

/// Most tasks join at the back. Only those that jump the line pay for a heap.
#[derive(Default)]
struct Line {
    in_order: VecDeque<Place>,
    out_of_order: BinaryHeap<Reverse<Place>>,
}

pub(super) struct Queue {
    lines: Vec<Line>,
    /// Each line's size and first task, side by side for the scan.
    heads: Vec<(Size, Place)>,
    length: u32,
}

impl Queue {
    pub(super) fn new(sizes: &[Size]) -> Self {
        Self {
            lines: sizes.iter().map(|_| Line::default()).collect(),
            heads: sizes.iter().map(|&size| (size, NOBODY)).collect(),
            length: 0,
        }
    }

    pub(super) fn len(&self) -> u32 {
        self.length
    }

    #[inline]
    pub(super) fn push(&mut self, line: u32, task: u32, priority: i32) {
        let place = u64::from(i32::MAX.abs_diff(priority)) << 32 | u64::from(task);
        let (head, line) = (&mut self.heads[line as usize].1, &mut self.lines[line as usize]);
        match line.in_order.back() {
            Some(&last) if last > place => line.out_of_order.push(Reverse(place)),
            _ => line.in_order.push_back(place),
        }
        *head = place.min(*head);
        self.length += 1;
    }

    /// Takes the first task that needs at most `slots` on one node, or at most `whole_nodes`.
    #[inline]
    pub(super) fn pop_fitting(&mut self, slots: u32, whole_nodes: u32) -> Option<(u32, Size)> {
        let (mut best, mut place) = (0, NOBODY);
        for (index, &(size, head)) in self.heads.iter().enumerate() {
            if head < place && size.slots <= slots && (size.instances == 1 || size.instances <= whole_nodes) {
                (best, place) = (index, head);
            }
        }
        if place == NOBODY {
            return None;
        }
        let line = &mut self.lines[best];
        if line.in_order.pop_front_if(|first| *first == place).is_none() {
            line.out_of_order.pop();
        }
        let first_in_order = line.in_order.front().copied().unwrap_or(NOBODY);
        self.heads[best].1 = first_in_order.min(line.out_of_order.peek().map_or(NOBODY, |first| first.0));
        self.length -= 1;
        Some((place as u32, self.heads[best].0))
    }
}
