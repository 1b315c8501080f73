use clap::{Args, ValueEnum};

use crate::base::NodeKind;
use crate::base::words::{counted, excerpt, suggestion_or_list};
use crate::cli::Ending;
use crate::cli::console::{Console, Failure};
use crate::cli::formulas::{self, Formulas, Loaded, Place};
use crate::cli::options::{PoolFile, PoolOptions};
use crate::lint::{self, Severity};
use crate::report::check::{self as text, Checked};
use crate::report::json;

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    Csv,
    Sarif,
}

/// Find a formula's mistakes, with no pool and no samples
#[derive(Args)]
#[command(after_help = "Example:\n  poolcast check examples/*.formula --deny warnings")]
pub(crate) struct Check {
    #[command(flatten)]
    formulas: Formulas,
    /// Exit with 1 on warnings too
    #[arg(long, value_name = "WHAT", value_parser = ["warnings"])]
    deny: Option<String>,
    /// Describe a rule, or all of them, and check nothing
    #[arg(long, value_name = "RULE|all")]
    explain: Option<String>,
    /// How to print the results
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    format: Format,
    #[command(flatten)]
    pool: PoolOptions,
}

/// The arguments that make `eval` take a formula, and that formula.
type Selected = (Vec<String>, Loaded);

impl Check {
    pub(in crate::cli) fn run(&self, console: &mut Console) -> Ending {
        if let Some(name) = &self.explain {
            console.print(&explanation(name)?);
            return Ok(true);
        }
        self.formulas.require_some()?;
        let pool_files = self.pool.read_pool_files(console)?;
        // One file that cannot be read does not hide the mistakes in the others.
        let (mut selected, mut unreadable, mut has_skipped) = (Vec::new(), 0, false);
        for place in &self.formulas.0 {
            match self.select(place, &mut has_skipped, console) {
                Ok(formulas) => selected.extend(formulas),
                Err(failure) if self.formulas.0.len() == 1 => return Err(failure),
                Err(failure) => {
                    console.fail(failure);
                    unreadable += 1;
                }
            }
        }
        formulas::refuse_unused_values(selected.iter().map(|(_, loaded)| loaded), &pool_files, &self.pool)?;
        let checked: Vec<Checked> =
            selected.into_iter().map(|formula| self.check(formula, &pool_files, console)).collect::<Result<_, _>>()?;
        if checked.is_empty() {
            return Err(Failure::usage("no formula was found to check"));
        }
        match self.format {
            Format::Text => console.print_styled(&text::text(&checked)),
            Format::Json => console.print(&json(&text::to_json(&checked))),
            Format::Csv => console.print(&text::csv(&checked)),
            Format::Sarif => console.print(&json(&text::sarif(&checked))),
        }
        if unreadable > 0 {
            return Err(Failure::usage(format!("{} could not be read", counted(unreadable, "file"))));
        }
        let denied = if self.deny.is_some() { Severity::Warning } else { Severity::Error };
        let severities = checked.iter().flat_map(|formula| &formula.diagnostics).map(|diagnostic| diagnostic.severity);
        Ok(severities.chain(has_skipped.then_some(Severity::Warning)).all(|severity| severity > denied))
    }

    /// Every formula in a file, or those of the pool that was asked for.
    fn select(&self, place: &Place, has_skipped: &mut bool, console: &mut Console) -> Result<Vec<Selected>, Failure> {
        let (file, mut pools) = place.read(&self.pool, console)?;
        let (count, wanted) = (pools.len(), self.pool.pool_id.as_deref());
        // Names can repeat within a file, but the last one, a pool's position, cannot.
        let shared: Vec<bool> = pools
            .iter()
            .map(|pool| {
                pool.names.first().is_some_and(|name| pools.iter().filter(|other| other.answers_to(name)).count() > 1)
            })
            .collect();
        pools.iter_mut().zip(shared).filter(|(_, is_shared)| *is_shared).for_each(|(pool, _)| pool.names.reverse());
        pools.retain(|pool| pool.names.is_empty() || wanted.is_none_or(|id| pool.answers_to(id)));
        if pools.is_empty() {
            console.note(wanted.map_or_else(
                || formulas::no_formula_in(&file),
                |id| format!("{file}: no pool called `{}` has a formula", excerpt(id)),
            ));
        }
        let mut selected = Vec::new();
        for found in pools {
            match Loaded::new(&file, found, &self.pool) {
                Ok(loaded) => selected.push((self.selector(place, &loaded, count > 1), loaded)),
                Err(complaint) => {
                    console.warn(format!("not checked: {complaint}"));
                    *has_skipped = true;
                }
            }
        }
        Ok(selected)
    }

    fn selector(&self, place: &Place, loaded: &Loaded, is_one_of_several: bool) -> Vec<String> {
        let pool_id = loaded.host.found.names.first().filter(|_| is_one_of_several).or(self.pool.pool_id.as_ref());
        let mut words = match place.path() {
            Some(path) => vec![path.display().to_string()],
            None => vec!["-e".to_owned(), loaded.source.text().to_owned()],
        };
        let mut add = |flag: &str, value: String| words.extend([flag.to_owned(), value]);
        if place.path().is_some() {
            pool_id.into_iter().for_each(|id| add("--pool-id", id.clone()));
            loaded.values(&self.pool).for_each(|(name, value)| add("--set", format!("{name}={value}")));
        }
        self.pool.pools.iter().for_each(|path| add("--pool", path.display().to_string()));
        words
    }

    fn check(
        &self,
        (selector, loaded): Selected,
        pool_files: &[PoolFile],
        console: &mut Console,
    ) -> Result<Checked, Failure> {
        let description = self.pool.describe([&loaded.host].into_iter().chain(pool_files), console)?;
        let mut diagnostics = lint::check_source(&loaded.source, &description.pool);
        // A witness means a pool whose targets are 0 unless it says otherwise, whatever the file has.
        for witness in diagnostics.iter_mut().flat_map(|diagnostic| &mut diagnostic.witnesses) {
            for name in NodeKind::BOTH
                .into_iter()
                .filter(|&kind| description.targets.of(kind) > 0)
                .map(|kind| &kind.target_variable()[1..])
            {
                if !witness.arguments.iter().any(|argument| argument.starts_with(name)) {
                    witness.arguments.extend(["--metric".to_owned(), format!("{name}=0")]);
                }
            }
        }
        Ok(Checked { file: loaded.host.file, source: loaded.source, selector, diagnostics })
    }
}

fn explanation(name: &str) -> Result<String, Failure> {
    let names: Vec<&str> = lint::all_rules().map(|rule| rule.name).collect();
    match lint::all_rules().find(|rule| rule.name.eq_ignore_ascii_case(&name.replace('_', "-"))) {
        Some(rule) => Ok(text::rule_page(rule)),
        None if name == "all" => Ok(text::all_rule_pages()),
        None => Err(Failure::usage(format!(
            "there is no rule `{}`{}",
            excerpt(name),
            suggestion_or_list(name, &names, "rules")
        ))),
    }
}
