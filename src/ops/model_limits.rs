//! Pools and tasks whose simulation would give wrong figures, and which the user can describe better.

use indexmap::IndexSet;

use super::error::{Cause, Error};
use super::load::ready::ReadyDeployment;
use crate::base::NodeKind;
use crate::formula::Formula;
use crate::formula::types::Place;
use crate::input::pools::Description;
use crate::input::sizes::Catalog;
use crate::pool::{Bucket, CPUS, Workload};
use crate::sim::Arrivals;

/// Without end times nothing shows which step of a pipeline waited for which, so a slower pool would not delay any.
pub(super) fn of_workload(workload: &Workload, arrivals: Option<Arrivals>) -> Result<(), Error> {
    let of_nextflow = || workload.tasks().iter().filter(|task| task.labels().directives.is_some());
    if arrivals == Some(Arrivals::Recorded) || of_nextflow().any(|task| task.end().is_some()) {
        return Ok(());
    }
    let Some(first) = of_nextflow().next() else { return Ok(()) };
    let has_several_steps = of_nextflow().any(|task| task.labels().process != first.labels().process);
    let earliest_end = of_nextflow().filter_map(|task| Some(task.submit + task.run_length()?)).min();
    let may_have_waited = earliest_end.is_some_and(|end| of_nextflow().any(|task| task.submit >= end));
    if has_several_steps && may_have_waited {
        return Err(Cause::PipelineWithoutEnds.into());
    }
    Ok(())
}

pub(super) fn of_model(ready: &ReadyDeployment, catalog: &Catalog) -> Result<(), Error> {
    let pools = &ready.setup.pools;
    for (formula, description) in ready.formulas.iter().zip(pools) {
        of_node_arrays(&description.pool.buckets)?;
        of_spot_price(formula, description, catalog)?;
        if description.pool.core_quota.is_some() && description.pool.cores.is_none() {
            return Err(Cause::CoreQuotaNeedsASize.into());
        }
    }
    of_shared_price(pools)
}

/// A simulated pool has one size of node.
fn of_node_arrays(buckets: &[Bucket]) -> Result<(), Error> {
    let Some(first) = buckets.first() else { return Ok(()) };
    let differs = |other: &Bucket| other.resources.get(CPUS) != first.resources.get(CPUS);
    if !buckets.iter().any(differs) {
        return Ok(());
    }
    let distinct =
        |name: fn(&Bucket) -> &String| Vec::from_iter(IndexSet::<_>::from_iter(buckets.iter().map(name).cloned()));
    let arrays = distinct(|bucket| &bucket.node_array);
    if arrays.len() > 1 {
        return Err(Cause::NodeArraysDiffer { arrays }.into());
    }
    Err(Cause::BucketsDiffer { vm_sizes: distinct(|bucket| &bucket.vm_size) }.into())
}

fn of_spot_price(formula: &Formula, description: &Description, catalog: &Catalog) -> Result<(), Error> {
    let Some(size) = &description.pool.vm_size else { return Ok(()) };
    let tree = formula.tree();
    let asks_for_spot = |(_, place, value): (_, &Place, _)| {
        *place == Place::Target(NodeKind::LowPriority) && tree.double(value) != Some(0.0)
    };
    // With a preemption rate, a search tries spot nodes whatever the formula is.
    let may_use_spot = tree.assignments().any(asks_for_spot) || description.is_stated("preemption_rate");
    if may_use_spot && catalog.is_doubtful_spot_price(size, description.pool.spot_price) {
        return Err(Cause::DoubtfulSpotPrice { vm_size: size.clone() }.into());
    }
    Ok(())
}

fn of_shared_price(pools: &[Description]) -> Result<(), Error> {
    let first = &pools[0].pool;
    let shares_price =
        |other: &Description| other.pool.price == first.price && other.pool.node_size() != first.node_size();
    if first.price.is_some() && pools[0].is_stated("price") && pools.iter().any(shares_price) {
        return Err(Cause::OnePriceForSeveralSizes.into());
    }
    Ok(())
}
