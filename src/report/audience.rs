//! Who reads a message, and what that reader calls each option.
//!
//! `ops` says what happened and names no option. The same note then tells a user of the command to "pass `--slots N`",
//! and a visitor of the playground to fill in a field. Advice that the reader could not follow is left out.

use std::fmt;

/// Who reads a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Audience {
    CommandLine,
    Python,
    /// The author of a formula's test file.
    TestFile,
    Playground,
}

/// Something that a user can state.
#[derive(Clone, Copy)]
pub(super) struct UserOption<'a> {
    /// Its keyword in Python, which is its flag with underscores.
    keyword: &'a str,
    /// `None` where a test file cannot state it.
    test_key: Option<&'a str>,
    /// `None` where the playground has no field for it.
    field_label: Option<&'a str>,
    /// A value to show with it.
    value: Option<&'a str>,
}

pub(super) const ALL: UserOption = UserOption::new("all");
pub(super) const ARRIVALS: UserOption = UserOption::new("arrivals");
pub(super) const AT: UserOption = UserOption::new("at").in_tests_as("at").labelled("Time, UTC");
pub(super) const CUSTOM_METRIC: UserOption = UserOption::new("custom_metric").in_tests_as("custom_metrics");
pub(super) const DURATION: UserOption = UserOption::new("duration").labelled("Run for");
pub(super) const EMBEDDED: UserOption = UserOption::new("embedded");
pub(super) const EVENTS: UserOption = UserOption::new("events");
pub(super) const HOLDOUT: UserOption = UserOption::new("holdout");
pub(super) const INSTANCES: UserOption = UserOption::new("instances");
pub(super) const METRIC: UserOption = UserOption::new("metric").in_tests_as("metrics");

pub(super) const NO_JITTER: UserOption = UserOption::new("no_jitter");
pub(super) const POOL: UserOption = UserOption::new("pool");
pub(super) const POOL_ID: UserOption = UserOption::new("pool_id").in_tests_as("pool_id");
pub(super) const PRICES: UserOption = UserOption::new("prices");
pub(super) const RUNS: UserOption = UserOption::new("runs");
pub(super) const SAMPLES: UserOption = UserOption::new("samples").in_tests_as("samples");
pub(super) const SET: UserOption = UserOption::new("set").in_tests_as("set");
pub(super) const SKIP_BAD_ROWS: UserOption = UserOption::new("skip_bad_rows");
pub(super) const SPEED: UserOption = UserOption::new("speed");
pub(super) const START: UserOption = UserOption::new("start");
pub(super) const TASKS: UserOption = UserOption::new("tasks").in_tests_as("tasks");
pub(super) const VAR_FILE: UserOption = UserOption::new("var_file").in_tests_as("var_files");
pub(super) const VARY: UserOption = UserOption::new("vary");
pub(super) const WORKLOAD: UserOption = UserOption::new("workload");

pub(super) const NODE_MEMORY: UserOption = UserOption::of_pool("node_memory");
pub(super) const PREEMPTION_RATE: UserOption = UserOption::of_pool("preemption_rate").labelled("Preemptions per hour");
pub(super) const PRICE: UserOption = UserOption::of_pool("price").labelled("Price per hour");
pub(super) const SLOTS: UserOption = UserOption::of_pool("slots").labelled("Slots per node");
pub(super) const SPOT_PRICE: UserOption = UserOption::of_pool("spot_price").labelled("Spot price");
pub(super) const UNSCHEDULABLE: UserOption = UserOption::of_pool("unschedulable").labelled("Tasks that can never run");
pub(super) const VM_SIZE: UserOption = UserOption::of_pool("vm_size").labelled("VM size");
const BOOT_TIME: UserOption = UserOption::of_pool("boot_time").labelled("Boot time");
const INTERVAL: UserOption = UserOption::of_pool("interval").labelled("Interval");

impl<'a> UserOption<'a> {
    const fn new(keyword: &'a str) -> Self {
        Self { keyword, test_key: None, field_label: None, value: None }
    }

    /// A test file takes every key of pool TOML.
    const fn of_pool(key: &'a str) -> Self {
        Self::new(key).in_tests_as(key)
    }

    const fn in_tests_as(self, key: &'a str) -> Self {
        Self { test_key: Some(key), ..self }
    }

    const fn labelled(self, label: &'a str) -> Self {
        Self { field_label: Some(label), ..self }
    }

    /// The option for a key of pool TOML.
    pub(super) fn for_key(key: &'a str) -> Self {
        let typed_on_the_page = [BOOT_TIME, INTERVAL, PREEMPTION_RATE, PRICE, SLOTS, SPOT_PRICE, VM_SIZE];
        typed_on_the_page.into_iter().find(|option| option.keyword == key).unwrap_or(Self::of_pool(key))
    }

    pub(super) fn with(self, value: &'a str) -> Self {
        Self { value: Some(value), ..self }
    }
}

impl Audience {
    /// The option as this reader would write it, with its value if it has one.
    pub(super) fn name(self, option: UserOption<'_>) -> String {
        let key = self.key(option);
        match (self, option.value) {
            (Audience::Playground, None) => key,
            (_, None) => format!("`{key}`"),
            (Audience::CommandLine, Some(value)) => format!("`{key} {value}`"),
            (Audience::Python, Some(value)) => format!("`{key}={}`", literal(value)),
            (Audience::TestFile, Some(value)) => format!("`{key} = {}`", literal(value)),
            (Audience::Playground, Some(value)) if is_placeholder(value) => key,
            (Audience::Playground, Some(value)) => format!("`{value}` for {key}"),
        }
    }

    /// The option's name alone, not marked as code.
    pub(super) fn key(self, option: UserOption<'_>) -> String {
        match self {
            Audience::CommandLine => format!("--{}", option.keyword.replace('_', "-")),
            Audience::Python => option.keyword.to_owned(),
            Audience::TestFile => option.test_key.unwrap_or(option.keyword).to_owned(),
            Audience::Playground => format!("“{}”", option.field_label.unwrap_or(option.keyword)),
        }
    }

    pub(super) fn can_give(self, option: UserOption<'_>) -> bool {
        match self {
            Audience::CommandLine | Audience::Python => true,
            Audience::TestFile => option.test_key.is_some(),
            Audience::Playground => option.field_label.is_some(),
        }
    }

    /// Those of the options that this reader can give, joined by "or". `None` if there is none.
    pub(super) fn any_of(self, options: &[UserOption<'_>]) -> Option<String> {
        let offered = options.iter().filter(|&&option| self.can_give(option));
        let names: Vec<String> = offered.map(|&option| self.name(option)).collect();
        (!names.is_empty()).then(|| names.join(" or "))
    }

    /// Begins a message with what happened.
    pub(super) fn say(self, statement: impl Into<String>) -> Message {
        Message { audience: self, statement: statement.into(), advice: Vec::new() }
    }
}

/// Such as `N` or `FILE`.
fn is_placeholder(value: &str) -> bool {
    !value.is_empty() && value.chars().all(|letter| letter.is_ascii_uppercase())
}

/// As Python and TOML write a value.
fn literal(value: &str) -> String {
    if is_placeholder(value) || value.parse::<f64>().is_ok() { value.to_owned() } else { format!("\"{value}\"") }
}

/// What happened, and the things that its reader can do about it.
pub(super) struct Message {
    audience: Audience,
    statement: String,
    advice: Vec<String>,
}

impl Message {
    /// Adds advice that any reader can follow.
    pub(super) fn advise(mut self, advice: impl Into<String>) -> Self {
        self.advice.push(advice.into());
        self
    }

    /// Adds advice about an option, if the reader has that option. `advice` is given the option's name.
    pub(super) fn advise_on(self, option: UserOption<'_>, advice: impl FnOnce(String) -> String) -> Self {
        match self.audience.any_of(&[option]) {
            Some(name) => self.advise(advice(name)),
            None => self,
        }
    }

    /// Advises to give any of these options that the reader has.
    pub(super) fn ask_for(self, options: &[UserOption<'_>]) -> Self {
        let verb = match self.audience {
            Audience::CommandLine | Audience::Python => "pass",
            Audience::TestFile => "add",
            Audience::Playground => "fill in",
        };
        match self.audience.any_of(options) {
            Some(names) => self.advise(format!("{verb} {names}")),
            None => self,
        }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.statement)?;
        if !self.advice.is_empty() {
            write!(f, "; {}", self.advice.join(", or "))?;
        }
        Ok(())
    }
}
