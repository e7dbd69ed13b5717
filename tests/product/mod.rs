//! What a user sees of beekeep beside the rows: metrics, logs, status, dry runs, the manual and old tables.

mod arrow;
mod dry_run;
mod logs;
mod manual;
mod metrics;
mod prometheus;
mod signals;
mod status;
mod stored_formats;

/// `name` is a path from the top of the project.
fn in_project(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join(name)
}

fn project_text(name: &str) -> String {
    std::fs::read_to_string(in_project(name)).unwrap()
}
