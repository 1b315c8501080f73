//! Every test that needs no process of its own. One binary links faster than many.

mod audit;
mod autoscaler;
mod check;
mod counts;
mod custom_metrics;
mod engine;
mod eval;
mod examples;
mod fit;
mod floors;
mod formats;
mod hosts;
mod invariants;
mod language;
mod limits;
mod naive;
mod ops;
mod random_run;
mod reports;
mod scenarios;
mod stored;
mod support;
mod tune;
mod why;
mod workloads;
