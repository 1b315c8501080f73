//! Ctrl-C: temporary files go when it ends the process, and a command that runs until then can end in good order.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use tempfile::NamedTempFile;

use crate::ops::Error;

/// As a shell reports a command that was interrupted.
const INTERRUPTED: i32 = 130;

static TEMPORARY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// In a call from another program, Ctrl-C is that program's to handle.
pub(super) static OWNS_PROCESS: AtomicBool = AtomicBool::new(false);

fn temporary() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn temporary_file(directory: &Path) -> io::Result<NamedTempFile> {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
        if !OWNS_PROCESS.load(Ordering::Relaxed) {
            return;
        }
        // It fails where a signal is ignored, as under `nohup`, and that must stay so.
        let _ = ctrlc::try_set_handler(|| {
            let paths = temporary();
            paths.iter().for_each(|path| drop(fs::remove_file(path)));
            std::process::exit(INTERRUPTED);
        });
    });
    // The lock is held meanwhile, so that no file exists unlisted.
    let mut paths = temporary();
    let file = tempfile::Builder::new().prefix(".poolcast").make_in(directory, |path| File::create_new(path))?;
    paths.push(file.path().to_owned());
    Ok(file)
}

/// Whether the user has asked to stop. A second Ctrl-C ends the process at once.
pub(super) struct Stop(Arc<AtomicBool>);

impl Stop {
    /// It must come before any temporary file. Unlike their handler, it also works in the background of a script,
    /// where Ctrl-C is ignored, and it leaves `nohup` alone.
    pub(super) fn listen() -> Result<Self, Error> {
        let is_asked = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM] {
            flag::register_conditional_shutdown(signal, INTERRUPTED, is_asked.clone())
                .and_then(|_| flag::register(signal, is_asked.clone()))
                .map_err(|error| Error::usage(format!("cannot listen for Ctrl-C: {error}")))?;
        }
        Ok(Self(is_asked))
    }

    pub(super) fn flag(&self) -> Arc<AtomicBool> {
        self.0.clone()
    }

    pub(super) fn comes_within(&self, time: Duration) -> bool {
        let start = Instant::now();
        while !self.0.load(Ordering::Relaxed) && start.elapsed() < time {
            std::thread::sleep(time.saturating_sub(start.elapsed()).min(Duration::from_millis(50)));
        }
        self.0.load(Ordering::Relaxed)
    }
}
