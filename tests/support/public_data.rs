//! Public data sets, which are kept outside the repository.

use std::path::PathBuf;

/// The path of `name` in `$PUBLIC_DATA`.
#[track_caller]
pub fn public_data(name: &str) -> PathBuf {
    let folder = std::env::var_os("PUBLIC_DATA").expect("PUBLIC_DATA is not set: run this with tests/public-data");
    let path = PathBuf::from(folder).join(name);
    assert!(path.exists(), "{} is absent: docs/development.md says where to get it", path.display());
    path
}
