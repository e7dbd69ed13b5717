//! What a metastore's faults and refusals mean to the user.

use super::address::{Address, Options};
use super::fault::Fault;
use crate::catalog::metastore::wire::ServerException;
use crate::error::Error;
use crate::net::{TlsFault, Trust};
use crate::quoting::shell_word;

const CHECK_TRANSPORT: &str = "check that this is the metastore's port (usually 9083), and that the address has \
                               ?transport=framed or ?protocol=compact exactly if the server does";

/// How Java says that the metastore itself cannot reach HDFS or its database.
const OUTAGE_SIGNS: [&str; 18] = [
    "ConnectException",
    "ConnectTimeoutException",
    "SocketTimeoutException",
    "NoRouteToHostException",
    "UnknownHostException",
    "EOFException",
    "Connection refused",
    "failed on local exception",
    "SafeModeException",
    "is in safe mode",
    "StandbyException",
    "RetriableException",
    "JDOFatalDataStoreException",
    "TransientConnectionException",
    "SQLRecoverableException",
    "Communications link failure",
    "Connection is not available",
    "Unable to open a test connection",
];

/// How Derby, MySQL, PostgreSQL and SQL Server say that a transaction was undone for another's sake.
const DEADLOCK_SIGNS: [&str; 7] = [
    "TransactionRollbackException",
    "A lock could not be obtained",
    "Deadlock found",
    "Lock wait timeout exceeded",
    "deadlock detected",
    "could not serialize access",
    "deadlock victim",
];

/// How MySQL and PostgreSQL say that a column's character set lacks a character.
const UNSTORABLE_SIGNS: [&str; 2] = ["Incorrect string value", "has no equivalent in encoding"];

/// Names every address. Its source is a fault whose remedy is known, or else the last.
pub fn connect_failure(mut faults: Vec<(&Address, Fault)>) -> Error {
    let all = |test: fn(&Fault) -> bool| faults.iter().all(|(_, fault)| test(fault));
    let (is_usage, next_step) = if faults.iter().any(|(_, fault)| matches!(fault, Fault::NoCatalog { .. })) {
        (true, "name another catalog in --metastore, or none".into())
    } else if all(|fault| matches!(fault, Fault::Garbled(_) | Fault::UnknownMethod(_) | Fault::Tls(_))) {
        (true, CHECK_TRANSPORT.into())
    } else if all(|fault| matches!(fault, Fault::Unreachable(_))) {
        (false, "check --metastore or hive-site.xml, and that the metastore is running".into())
    } else {
        (false, format!("if the metastore is up, {CHECK_TRANSPORT}"))
    };
    faults.sort_by_key(|(_, fault)| matches!(fault, Fault::Explained(_)));
    let causes = Vec::from_iter(faults.iter().map(|(address, fault)| format!("{address}: {fault}")));
    let all = causes.join("; nor at ");
    let error = if is_usage {
        Error::usage(format!("cannot use the metastore at {all}"))
    } else {
        Error::unavailable(format!("cannot reach the metastore at {all}"))
    };
    match faults.pop() {
        Some((address, Fault::Explained(error))) => {
            let others = String::from_iter(causes[..faults.len()].iter().map(|cause| format!("{cause}; nor at ")));
            error.context(format!("cannot use the metastore at {others}{address}"))
        }
        Some((_, fault)) => error.because(fault).next(next_step),
        None => error,
    }
}

pub fn call_failure(address: &Address, method: &str, fault: Fault) -> Error {
    let what = format!("the metastore at {address} failed during `{method}`");
    let error = match fault {
        Fault::Explained(error) => return error.context(what),
        Fault::Garbled(_) => Error::failed(what).next("see the metastore's log"),
        Fault::Silent | Fault::Stalled => Error::unavailable(what)
            .next("check the metastore, its database and HDFS; if it is only slow, add ?timeout=5m to its address"),
        _ => Error::unavailable(what).next("check that the metastore is running, then run again"),
    };
    error.because(fault)
}

pub fn too_old(method: &str) -> Error {
    Error::usage(format!("the metastore is not supported: it has no `{method}` call"))
        .next("use a metastore of Hive 2.3, the oldest supported, or later")
}

pub fn bad_certificate(flaw: TlsFault, options: &Options) -> Error {
    let unread_store = || options.java_trust_store.as_ref().filter(|it| Trust::of_java_store(it.as_ref()).is_none());
    let next_step = match flaw {
        TlsFault::WrongHost(_) => {
            "use one of the certificate's subject alternative names in the metastore's address".into()
        }
        TlsFault::OutOfDate(_) => "renew that certificate, or set this machine's clock".into(),
        _ if let Some(store) = unread_store() => format!(
            "the trust store of hive-site.xml is no readable JKS file: \
             run `keytool -list -rfc -keystore {} > ca.pem`, and add --metastore-ca ca.pem",
            shell_word(store)
        ),
        _ => "name its root authority's PEM file with --metastore-ca".into(),
    };
    Error::usage(&flaw).because(flaw).next(next_step)
}

/// Goes by the text alone, since Hive wraps such trouble in any of its exceptions, even "no such object".
pub fn is_outage(thrown: &ServerException) -> bool {
    OUTAGE_SIGNS.iter().any(|sign| thrown.message.contains(sign))
}

pub fn outage(address: &Address, thrown: ServerException) -> Error {
    Error::unavailable(format!("the metastore at {address} cannot reach HDFS or its database"))
        .because(thrown)
        .next("check those services and the metastore's log, then run again")
}

pub fn is_deadlock(thrown: &ServerException) -> bool {
    DEADLOCK_SIGNS.iter().any(|sign| thrown.message.contains(sign))
}

pub fn deadlock(address: &Address, thrown: ServerException) -> Error {
    Error::unavailable(format!("the database of the metastore at {address} keeps undoing a call"))
        .because(thrown)
        .next("look for what holds locks in that database, then run again")
}

/// The error for a refusal that the caller has no better answer to. `action` follows "refused to".
pub fn refusal(action: &str, thrown: ServerException) -> Error {
    if UNSTORABLE_SIGNS.iter().any(|sign| thrown.message.contains(sign)) {
        let message =
            format!("the metastore refused to {action}, since its database cannot store one of the characters");
        return Error::usage(message).noting(&thrown).because(thrown).next(
            "keep the table's location and properties to ASCII, or have that column of the database hold all of Unicode",
        );
    }
    let is_denial = ["AccessControlException", "Permission denied"].iter().any(|sign| thrown.message.contains(sign));
    Error::failed(format!("the metastore refused to {action}")).because(thrown).next(match is_denial {
        true => "give this user access, or name another in HADOOP_USER_NAME or --principal",
        false => "fix what it names; the metastore's log has more",
    })
}
