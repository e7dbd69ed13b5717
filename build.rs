//! Generates the metastore client from `idl/`.

fn main() {}
