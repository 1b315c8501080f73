#![no_main]

use poolcast::ops::{Context, FormulaInput, Input, check};

// The first line is the file's name, which gives its language.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let Some((name, text)) = text.split_once('\n') else { return };
    let formulas = vec![FormulaInput::File(Input { path: Some(name.into()), ..Input::new(name, text) })];
    if let Ok(response) = check::run(check::CheckRequest { formulas, ..Default::default() }, &mut Context::default()) {
        poolcast::report::check::text(&response);
        poolcast::report::check::sarif(&response);
    }
});
