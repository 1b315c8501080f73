//! A warmed-up evaluation allocates nothing. The counting allocator needs a binary of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use chrono::{DateTime, TimeDelta};
use poolcast::{Formula, History, Metric, Targets};

thread_local!(static ALLOCATIONS: Cell<u64> = const { Cell::new(0) });

struct Counting;

// SAFETY: every call is passed on to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[test]
fn a_warm_evaluation_allocates_nothing() {
    let at = |sample: i64| DateTime::UNIX_EPOCH + TimeDelta::seconds(30 * sample);
    let mut history = History::new();
    (0..200).for_each(|sample| history.record(Metric::PendingTasks, at(sample), 6.0).unwrap());
    let computed =
        "v = $PendingTasks.GetSample(20) * 2; $TargetDedicatedNodes = percentile(v, 50) / 2 + std(lg(v)) * rand()";
    for text in [include_str!("cases/oversized-task/pending.formula"), computed] {
        let at_first = ALLOCATIONS.get();
        let mut evaluator = Formula::compile(text).unwrap().evaluator();
        evaluator.evaluate(&history, at(199), Targets::default()).unwrap();
        let when_warm = ALLOCATIONS.get();
        for sample in 0..200 {
            assert_eq!(evaluator.evaluate(&history, at(sample), Targets::default()).unwrap().targets().dedicated, 6);
        }
        assert!(when_warm > at_first && ALLOCATIONS.get() == when_warm);
    }
}
