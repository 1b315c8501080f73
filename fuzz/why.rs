#![no_main]

use std::io;

use poolcast::ops::{Context, Input, TaskInput, why};
use poolcast::report;

// The input is several files with a NUL between them: the tasks, and then each file that describes the pool.
libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut files = text.split('\0');
    let tasks = files.next().map(|text| TaskInput::file(Input::new("tasks", text)));
    let mut request = why::WhyRequest { tasks, ..Default::default() };
    request.pool.files.extend(files.map(|text| Input::new("pool", text)));

    if let Ok(response) = why::run(request, &mut Context::default()) {
        report::why::text(&response);
        report::why::write_json(&response, io::sink()).unwrap();
    }
});
