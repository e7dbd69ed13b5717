//! librdkafka's log, as `tracing` events with the target `librdkafka`.

use rdkafka::ClientConfig;
use rdkafka::config::RDKafkaLogLevel::{self, Debug, Info, Notice};
use tracing::Level;

const TARGET: &str = "librdkafka";
/// `conf` and `security` are never on, nor `all`: they print the settings and the steps of a login.
const DEBUG_CONTEXTS: &str = "admin,broker,cgrp,consumer,eos,fetch,metadata,topic";
const TRACE_CONTEXTS: &str = "assignor,feature,msg,protocol,queue";

/// Has a client write the lines that someone listens to, whatever `-X debug` says.
pub(super) fn configure(settings: &mut ClientConfig) {
    if tracing::enabled!(target: TARGET, Level::TRACE) {
        settings.set_log_level(Debug).set("debug", format!("{DEBUG_CONTEXTS},{TRACE_CONTEXTS}"));
    } else if tracing::enabled!(target: TARGET, Level::DEBUG) {
        settings.set_log_level(Debug).set("debug", DEBUG_CONTEXTS);
    } else {
        // That a broker has hung up is told only in the log, at this level.
        settings.set_log_level(Info).remove("debug");
    }
}

/// For the `log` method of each client's context.
pub fn forward_log(level: RDKafkaLogLevel, facility: &str, line: &str) {
    match (level, facility) {
        // Consumers and producers share their settings, so each would warn of the other's.
        (Debug, _) | (_, "CONFWARN") => tracing::debug!(target: TARGET, facility, "{line}"),
        (Info | Notice, _) => tracing::info!(target: TARGET, facility, "{line}"),
        // Its errors too are only warnings, since it tries again.
        _ => tracing::warn!(target: TARGET, facility, "{line}"),
    }
}
