//! Kafka with TLS, SASL, Kerberos and ACLs on a real broker; secrets; `check`; and where writes can go.

mod broker;
mod check;
mod containment;
mod kerberos;
mod logins;
mod permissions;
mod replies;
mod secrets;
