//! The commands, each on threads of its own while Python waits for it or for Ctrl-C.

use std::ffi::OsString;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::time::Duration;

use poolcast::cli::{self, Call, UnknownFlag};
use pyo3::exceptions::{PyRuntimeError, PyTypeError};
use pyo3::prelude::*;

use crate::errors;

/// As much as a process's main thread has, on which the limits of nesting were set.
const STACK_SIZE: usize = 8 << 20;
const BETWEEN_LOOKS_FOR_SIGNALS: Duration = Duration::from_millis(50);

#[pyclass(frozen, get_all, module = "poolcast._native")]
pub(crate) struct Answer {
    output: String,
    text: String,
    report: Option<String>,
    notes: Vec<String>,
    warnings: Vec<String>,
    has_held: bool,
    has_finished: bool,
    error: Option<Py<PyAny>>,
}

#[pyfunction]
pub(crate) fn run(py: Python<'_>, arguments: Vec<OsString>, texts: Vec<(String, String)>) -> PyResult<Answer> {
    let (call, (sender, receiver)) = (Arc::new(Call::default()), mpsc::channel());
    // Rayon's global threads would be missing in a process that `multiprocessing` has forked, and it would hang.
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE).build();
    let threads = threads.map_err(|error| PyRuntimeError::new_err(error.to_string()))?;
    let running = call.clone();
    threads.spawn(move || {
        // After Ctrl-C it unwinds, and nobody waits for it.
        sender.send(panic::catch_unwind(AssertUnwindSafe(|| running.run(arguments, texts)))).ok();
    });

    let receiver = Mutex::new(receiver);
    let wait = || receiver.lock().unwrap_or_else(PoisonError::into_inner).recv_timeout(BETWEEN_LOOKS_FOR_SIGNALS);
    let result = loop {
        if let Ok(result) = py.detach(wait) {
            break result.unwrap_or_else(|cause| panic::resume_unwind(cause));
        }
        py.check_signals().inspect_err(|_| call.cancel())?;
    };
    let cli::Answer { output, text, report, notes, warnings, has_held, has_finished, failure } =
        result.map_err(unknown_keyword)?;
    let error = failure.map(|failure| errors::of_failure(failure).into_value(py).into_any());
    Ok(Answer { output, text, report, notes, warnings, has_held, has_finished, error })
}

fn unknown_keyword(UnknownFlag { flag, similar }: UnknownFlag) -> PyErr {
    let keyword = |flag: &str| flag.trim_start_matches('-').replace('-', "_");
    let hint = similar.map(|similar| format!("; did you mean '{}'?", keyword(&similar))).unwrap_or_default();
    PyTypeError::new_err(format!("unexpected keyword argument '{}'{hint}", keyword(&flag)))
}

/// The `poolcast` command. It gives the exit status.
#[pyfunction]
pub(crate) fn main(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cli::run_as_process(&arguments))
}
