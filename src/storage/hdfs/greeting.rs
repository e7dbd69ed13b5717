//! Asks a NameNode which logins it takes, before the client library connects.
//!
//! That library believes any length that a server sends, and drops the refusal of a client without Kerberos.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::error::{Error, Result};
use crate::model::Location;

const TIME_LIMIT: Duration = Duration::from_secs(2);
const MAX_ANSWER_BYTES: u32 = 1 << 20;
/// Version 9 of Hadoop's RPC with SASL; then, after their length, the header of call -33 and the state NEGOTIATE.
const NEGOTIATE: &[u8] = b"hrpc\x09\0\xdf\0\0\0\x0e\x0a\x08\x02\x10\0\x18\x41\x22\0\x28\x01\x02\x10\x01";

/// A server that is down or silent passes, and is left to the call itself.
pub async fn check(authority: &str, location: &Location, has_kerberos: bool) -> Result<()> {
    let ask = async {
        let mut stream = TcpStream::connect(authority).await?;
        stream.write_all(NEGOTIATE).await?;
        let (length, mut answer) = (stream.read_u32().await?, Vec::new());
        if length <= MAX_ANSWER_BYTES {
            stream.take(length.into()).read_to_end(&mut answer).await?;
        }
        std::io::Result::Ok((length, answer))
    };
    let Ok(Ok((length, answer))) = tokio::time::timeout(TIME_LIMIT, ask).await else { return Ok(()) };
    let offers = |login: &[u8]| memchr::memmem::find(&answer, login).is_some();
    if length > MAX_ANSWER_BYTES {
        return Err(Error::unavailable(format!(
            "cannot use {location}: the server is no NameNode, since its answer claims {length} bytes"
        ))
        .next("give the NameNode's RPC port (usually 8020), not its web port"));
    }
    if !has_kerberos && offers(b"KERBEROS") && !offers(b"SIMPLE") {
        return Err(Error::usage(format!("cannot use {location}: the NameNode expects Kerberos"))
            .next("point HADOOP_CONF_DIR at the cluster's core-site.xml and hdfs-site.xml"));
    }
    Ok(())
}
