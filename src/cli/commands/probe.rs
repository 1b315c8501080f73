use clap::Args;

use crate::base::time::Length;
use crate::cli::Ending;
use crate::cli::console::{Console, Failure};
use crate::cli::options::parse_duration;
use crate::input::samples::probe;
use crate::metrics::{FULL_HISTORY, Metric, PERIOD};

const METRICS: [Metric; 10] = {
    use Metric::*;
    [
        ActiveTasks,
        RunningTasks,
        PendingTasks,
        SucceededTasks,
        FailedTasks,
        CurrentDedicatedNodes,
        CurrentLowPriorityNodes,
        PreemptedNodeCount,
        UsableNodeCount,
        CpuPercent,
    ]
};

const STEPS: &str = "
Save this formula, and have Azure evaluate it. That changes nothing; the pool must have autoscaling on.
  poolcast probe > probe.formula
  az batch pool autoscale evaluate --pool-id POOL --auto-scale-formula \"$(cat probe.formula)\" > samples.json
  poolcast replay FORMULA --samples samples.json
";

/// Print a formula that makes Azure return a pool's samples, and how to run it
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast probe --duration 6h > probe.formula")]
pub(crate) struct Probe {
    /// How far back to ask for samples
    #[arg(long, value_name = "D", value_parser = parse_duration, default_value = "2h")]
    duration: Length,
}

impl Probe {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        if !(PERIOD..=FULL_HISTORY).contains(&self.duration) {
            return Err(Failure::usage("`--duration` must be from 30 seconds to 7 days"));
        }
        console.print(&probe::formula(&METRICS, self.duration));
        console.tell(STEPS);
        Ok(true)
    }
}
