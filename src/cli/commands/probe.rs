use clap::Args;

use crate::cli::console::Console;
use crate::ops::{Error, Length, parse, probe};

const STEPS: &str = "
Save this formula, and have Azure evaluate it. That changes nothing; the pool must have autoscaling on.
  poolcast probe > probe.formula
  az batch pool autoscale evaluate --pool-id POOL --auto-scale-formula \"$(cat probe.formula)\" > samples.json
  poolcast replay FORMULA --samples samples.json
`poolcast pull` does the first two steps, and saves the pool and its tasks too.
";

/// Print a formula that makes Azure return a pool's samples, and how to run it
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast probe --duration 6h > probe.formula")]
pub(crate) struct ProbeArgs {
    /// How far back to ask for samples
    #[arg(long, value_name = "D", value_parser = parse::duration, default_value = "2h")]
    duration: Length,
}

impl ProbeArgs {
    pub(in crate::cli) fn run(&self, console: &Console) -> Result<bool, Error> {
        console.print(&probe::run(self.duration)?);
        console.tell(STEPS);
        Ok(true)
    }
}
