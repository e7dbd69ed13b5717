//! What HDFS's errors mean.

use std::time::Duration;

use hdfs_native::HdfsError;

use crate::auth::service_failure;
use crate::error::{Error, ErrorCode};
use crate::hadoop::SiteFiles;
use crate::model::Location;
use crate::storage::file_system::CLEAR_THE_WAY;

const CHECK_SERVERS: &str = "check the address, and that the NameNode and DataNodes are up (`hdfs dfsadmin -report`); \
                             a name service needs HADOOP_CONF_DIR";
const POLICY_STEP: &str = "a NameNode also hangs up on a user whom hadoop-policy.xml refuses, and logs that";
const DATA_SASL_STEP: &str = "if the DataNodes set dfs.data.transfer.protection, set it in this hdfs-site.xml too";

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// What the library or the server says, which a caller may expect.
    #[error("{}", summary(.0))]
    Hdfs(HdfsError),
    /// Silence, or a client that could not be made.
    #[error(transparent)]
    Other(#[from] Error),
}

fn summary(error: &HdfsError) -> String {
    let whole = error.to_string();
    let line = exception(error).map_or(whole.lines().next().unwrap_or_default(), |(_, message)| message);
    // What follows is a dump of the library's records of those DataNodes.
    line.split(": [DatanodeInfoProto").next().unwrap_or(line).into()
}

/// A DataNode that wants SASL hangs up on such a client without a word.
fn skips_data_sasl() -> bool {
    SiteFiles::read().is_ok_and(|site| site.has_kerberos() && site.get(&["dfs.data.transfer.protection"]).is_none())
}

pub fn silence(location: &Location, waited: Duration) -> Error {
    Error::unavailable(format!("HDFS gave no answer about {location} in {} seconds", waited.as_secs()))
        .with_code(ErrorCode::NoAnswer)
        .next(CHECK_SERVERS)
}

/// The Java exception's name without its package, and its message without the stack trace.
fn exception(error: &HdfsError) -> Option<(&str, &str)> {
    let (HdfsError::RPCError(class, message) | HdfsError::FatalRPCError(class, message)) = error else { return None };
    Some((class.rsplit('.').next()?, message.lines().next().unwrap_or_default()))
}

impl Fault {
    pub fn is(&self, name: &str) -> bool {
        matches!(self, Self::Hdfs(error) if exception(error).is_some_and(|(class, _)| class == name))
    }

    /// Whether it is an exception with these words in its message.
    pub fn says(&self, words: &str) -> bool {
        matches!(self, Self::Hdfs(error) if exception(error).is_some_and(|(_, message)| message.contains(words)))
    }

    pub fn is_not_found(&self) -> bool {
        matches!(self, Self::Hdfs(HdfsError::FileNotFound(_))) || self.is("FileNotFoundException")
    }
}

pub fn found<T>(result: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match result {
        Err(fault) if fault.is_not_found() || fault.is("ParentNotDirectoryException") => Ok(None),
        // When asked about a path that leads through a file, the NameNode reports denied access.
        Err(fault) if fault.says("is not a directory") => Ok(None),
        result => result.map(Some),
    }
}

pub fn failure(action: &str, location: &Location) -> impl Fn(Fault) -> Error {
    move |fault| {
        let what = format!("cannot {action} {location}");
        match &fault {
            Fault::Other(error) => error.clone(),
            Fault::Hdfs(HdfsError::GSSAPIError(.., cause)) => service_failure(cause).context(what),
            Fault::Hdfs(HdfsError::OperationFailed(cause)) if cause.contains("libgssapi") => {
                service_failure(cause).context(what)
            }
            Fault::Hdfs(error) => explain(&what, error).because(fault),
        }
    }
}

/// Gives the failure of `what` its kind and next step.
fn explain(what: &str, error: &HdfsError) -> Error {
    let (class, cause) = (exception(error).unwrap_or_default().0, summary(error));
    let failed = |next_step: &str| Error::failed(what).next(next_step);
    let transient = |next_step: &str| Error::unavailable(what).next(next_step);
    match (error, class) {
        _ if class == "SecretManager$InvalidToken" || (class == "SaslException" && cause.contains("DIGEST-MD5")) => {
            Error::failed(format!("{what}: the NameNode refuses the delegation token"))
                .next("start the job anew, or give --keytab and --principal")
        }
        (HdfsError::SASLError(_) | HdfsError::NoSASLMechanism, _)
        | (_, "SaslException" | "GSSException" | "AuthorizationException") => {
            failed("check that HADOOP_CONF_DIR has this cluster's files, and see the NameNode's log")
        }
        (HdfsError::UnsupportedFeature(_), _) if cause.contains("encryption zone") => {
            Error::usage(format!("{what}: it is in an encryption zone, which beekeep cannot use"))
                .next("choose a folder outside the zones that `hdfs crypto -listZones` lists")
        }
        (_, "SafeModeException") => {
            transient("wait for the NameNode to leave safe mode: `hdfs dfsadmin -safemode wait`")
        }
        (_, "StandbyException" | "ObserverRetryOnActiveException") => {
            transient("wait for a NameNode to become active, or name the name service")
        }
        // The library drops the NameNode's reason.
        (HdfsError::IOError(_), _) if cause.contains("RPC listener disconnected") => {
            transient(&format!("{CHECK_SERVERS}; {POLICY_STEP}"))
        }
        (HdfsError::IOError(_) | HdfsError::DataTransferError(_), _) if skips_data_sasl() => {
            transient(&format!("{CHECK_SERVERS}; {DATA_SASL_STEP}"))
        }
        (_, "RetriableException" | "NotReplicatedYetException" | "LeaseExpiredException")
        | (_, "FileNotFoundException" | "RecoveryInProgressException" | "RpcServerException")
        | (HdfsError::IOError(_) | HdfsError::DataTransferError(_) | HdfsError::OperationFailed(_), _)
        | (HdfsError::BlocksNotFound(_), _) => transient(CHECK_SERVERS),
        (_, "AccessControlException") => {
            failed("give this user access (`hdfs dfs -chmod`), or name another in HADOOP_USER_NAME or --principal")
        }
        (_, "DSQuotaExceededException" | "QuotaByStorageTypeExceededException") => failed(
            "free some space or raise the quota (`hdfs dfs -count -q`), then run again; \
             each open file takes a whole block for each replica",
        ),
        (_, "NSQuotaExceededException") => {
            failed("delete some files or raise the quota (`hdfs dfs -count -q`), then run again")
        }
        _ if cause.contains("There are 0 datanode(s) running") || cause.contains("still not started") => {
            transient(CHECK_SERVERS)
        }
        // The NameNode says the same whether the DataNodes are full, busy or just restarted.
        _ if cause.contains("could only be") => {
            transient("run again; if no DataNode has room (`hdfs dfsadmin -report`), free some space first")
        }
        (HdfsError::AlreadyExists(_), _) | (_, "ParentNotDirectoryException") => failed(CLEAR_THE_WAY),
        _ => failed("check that path, and see the NameNode's log"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ErrorKind::{Failed, Unavailable};

    #[test]
    fn passing_trouble_is_told_from_trouble_that_needs_a_person() {
        let location = "hdfs://nn:8020/t/f".parse().unwrap();
        let no_room = |nodes| format!("could only be written to 0 of the 1. There are {nodes} datanode(s) running");
        for (class, text, kind, next_step) in [
            ("a.SafeModeException", "Name node is in safe mode.", Unavailable, "safemode"),
            ("a.StandbyException", "not supported in state standby", Unavailable, "active"),
            ("a.AccessControlException", "Permission denied: user=x", Failed, "HADOOP_USER_NAME"),
            ("a.DSQuotaExceededException", "quota is exceeded", Failed, "quota"),
            ("java.io.IOException", &no_room(0), Unavailable, "are up"),
            ("java.io.IOException", &no_room(10), Unavailable, "free some space"),
        ] {
            let thrown = HdfsError::RPCError(class.into(), format!("{text}\n\tat a.B"));
            let error = failure("write", &location)(Fault::Hdfs(thrown));
            assert_eq!((error.kind(), error.message()), (kind, &*format!("cannot write {location}: {text}")));
            assert!(error.next_step().unwrap().contains(next_step), "{error}");
        }
    }
}
