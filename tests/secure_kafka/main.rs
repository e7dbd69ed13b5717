//! Kafka with TLS, SASL, Kerberos and ACLs on a real broker; secrets; `check`; and where writes can go.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, reason = "a panic is how a test fails")]

#[path = "../support/mod.rs"]
mod support;

mod broker;
mod check;
mod containment;
mod kerberos;
mod logins;
mod permissions;
mod replies;
mod secrets;

use support::fixture;
