//! Public data sets, which are kept outside the repository.

use std::io::Write;
use std::path::{Path, PathBuf};

/// The path of `name` in `../shared/data`, or in `$PUBLIC_DATA`. If it is absent, says that the test is skipped.
pub fn public_data(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("PUBLIC_DATA")
        .map_or_else(|| Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data"), PathBuf::from);
    let path = folder.join(name);
    if path.exists() {
        return Some(path);
    }
    let thread = std::thread::current();
    // Not `eprintln!`, whose output the harness hides for a test that passes.
    writeln!(std::io::stderr().lock(), "SKIPPED {}: {} is absent", thread.name().unwrap_or("a test"), path.display())
        .unwrap();
    None
}
