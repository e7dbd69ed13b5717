//! HDFS and the metastore with Kerberos, tokens, TLS and two NameNodes, as a machine's own configuration names them.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

#[path = "../support/mod.rs"]
mod support;

mod edge;
mod failover;
mod hdfs;
mod kerberos;
mod protection;
mod replies;
mod soak;
mod tls;
