//! The warnings and notes, a file each, in the order of the manual.

mod assumed_rule;
mod constant_condition;
mod demand_counted_twice;
mod empty_samples;
mod fractional_target;
mod growth_never_starts;
mod ignores_running_tasks;
mod ignores_task_slots;
mod kills_running_tasks;
mod never_zero;
mod no_target;
mod not_portable;
mod percent_scale;
mod reads_other_target;
mod unbounded_target;
mod unguarded_sample;
mod unknown_rule;
mod unused_variable;
mod window_too_short;

pub(super) static ALL: &[&super::Rule] = &[
    &unguarded_sample::RULE,
    &empty_samples::RULE,
    &ignores_running_tasks::RULE,
    &kills_running_tasks::RULE,
    &fractional_target::RULE,
    &growth_never_starts::RULE,
    &demand_counted_twice::RULE,
    &ignores_task_slots::RULE,
    &unbounded_target::RULE,
    &constant_condition::RULE,
    &percent_scale::RULE,
    &reads_other_target::RULE,
    &window_too_short::RULE,
    &no_target::RULE,
    &not_portable::RULE,
    &unused_variable::RULE,
    &assumed_rule::RULE,
    &never_zero::RULE,
    &unknown_rule::RULE,
];
