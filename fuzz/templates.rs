#![no_main]

use std::io;
use std::path::{Path, PathBuf};

use poolcast::ops::{Context, Files, FormulaInput, Input, PoolOptions, check, eval};

/// Every file and every module is the input itself.
struct Mirror<'a>(&'a str);

impl Files for Mirror<'_> {
    fn list(&self, directory: &Path) -> Vec<PathBuf> {
        vec![directory.join("main.tf")]
    }

    fn read(&self, _: &Path) -> io::Result<String> {
        Ok(self.0.to_owned())
    }
}

libfuzzer_sys::fuzz_target!(|text: &str| {
    let name = if text.contains('\'') { "main.bicep" } else { "main.tf" };
    let formulas = vec![FormulaInput::File(Input { path: Some(name.into()), ..Input::new(name, text) })];
    let request = check::CheckRequest { formulas: formulas.clone(), ..Default::default() };
    if let Ok(response) = check::run(request, &mut Context::new(&Mirror(text), &())) {
        poolcast::report::check::text(&response);
    }
    let pool = PoolOptions { values: vec![("cap".to_owned(), "3".to_owned())], ..Default::default() };
    drop(eval::run(eval::EvalRequest { formulas, pool, ..Default::default() }, &mut Context::new(&Mirror(text), &())));
});
