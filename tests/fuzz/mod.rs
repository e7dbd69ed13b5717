//! The fuzz targets. They are a module of the library's unit tests, since the parsers are private.
//!
//! `tests/fuzz/run` builds those tests with `--cfg fuzzing`, which puts libFuzzer in the place of the test harness.

mod targets;

use std::path::Path;

#[cfg(fuzzing)]
libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    use std::sync::LazyLock;

    static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| targets::named(&std::env::var("FUZZ_TARGET").unwrap()));
    TARGET(input)
});

#[test]
fn each_target_holds_for_its_seeds() {
    let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fuzz/seeds");
    for file in seeds.read_dir().unwrap().map(Result::unwrap) {
        let target = targets::named(file.file_name().to_str().unwrap());
        std::fs::read(file.path()).unwrap().split(|byte| *byte == b'\n').for_each(target);
    }
}
