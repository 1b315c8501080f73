//! Temporary files, which go even when Ctrl-C ends the process.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tempfile::NamedTempFile;

/// As a shell reports a command that was interrupted.
const INTERRUPTED: i32 = 130;

static TEMPORARY: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn temporary() -> MutexGuard<'static, Vec<PathBuf>> {
    TEMPORARY.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn temporary_file(directory: &Path) -> io::Result<NamedTempFile> {
    static HANDLER: Once = Once::new();
    HANDLER.call_once(|| {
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
