//! Runs the `console` examples of the README and the manual, in a scratch copy of `examples`.

use std::fs;
use std::path::Path;

fn copy(from: &Path, to: &Path) {
    fs::create_dir(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

#[test]
fn the_manuals_examples_print_what_it_shows() {
    let (root, scratch) = (Path::new(env!("CARGO_MANIFEST_DIR")), tempfile::tempdir().unwrap());
    copy(&root.join("examples"), &scratch.path().join("examples"));
    std::env::set_current_dir(&scratch).unwrap();
    let pages = fs::read_dir(root.join("docs"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let cases = trycmd::TestCases::new();
    cases.register_bin("poolcast", Path::new(env!("CARGO_BIN_EXE_poolcast"))).case(root.join("README.md"));
    pages.fold(&cases, |cases, page| cases.case(page)).run();
}
