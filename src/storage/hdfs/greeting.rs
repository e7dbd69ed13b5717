//! Asks a NameNode which logins it takes, before the client library connects.
//!
//! That library believes any length that a server sends, takes any protection that is offered, waits for ever for a
//! host that is away, and drops the refusal of a client without Kerberos.

use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::auth::{Digest, Protection};
use crate::error::{Error, Result};
use crate::hadoop::SiteFiles;

const TIME_LIMIT: Duration = Duration::from_secs(3);
const MAX_ANSWER_BYTES: u32 = 1 << 20;
/// Version 9 of Hadoop's RPC with SASL; then, after their length, the header of call -33 and the state NEGOTIATE.
const NEGOTIATE: &[u8] = b"hrpc\x09\0\xdf\0\0\0\x0e\x0a\x08\x02\x10\0\x18\x41\x22\0\x28\x01\x02\x10\x01";
const FALLBACK: &str = "ipc.client.fallback-to-simple-auth-allowed";

/// Says whether it answers. A server that is down or silent is left to the call itself.
pub async fn greet(authority: &str, site: &SiteFiles) -> Result<bool> {
    let ask = async {
        let mut stream = TcpStream::connect(authority).await?;
        stream.write_all(NEGOTIATE).await?;
        let (length, mut answer) = (stream.read_u32().await?, Vec::new());
        if length <= MAX_ANSWER_BYTES {
            stream.take(length.into()).read_to_end(&mut answer).await?;
        }
        std::io::Result::Ok((length, answer))
    };
    let Ok(Ok((length, answer))) = tokio::time::timeout(TIME_LIMIT, ask).await else { return Ok(false) };
    if length > MAX_ANSWER_BYTES {
        return Err(Error::unavailable(format!("{authority} is no NameNode, since its answer claims {length} bytes"))
            .next("give the NameNode's RPC port (usually 8020), not its web port"));
    }
    check_logins(&String::from_utf8_lossy(&answer), site)
        .map_err(|error| error.context(format!("the NameNode at {authority} does not fit")))?;
    Ok(true)
}

pub fn may_fall_back(site: &SiteFiles) -> bool {
    site.get(&[FALLBACK]).is_some_and(|value| value.eq_ignore_ascii_case("true"))
}

fn check_logins(answer: &str, site: &SiteFiles) -> Result<()> {
    match (site.has_kerberos(), answer.contains("KERBEROS"), answer.contains("SIMPLE")) {
        (false, true, false) => Err(Error::usage("it expects Kerberos")
            .next("point HADOOP_CONF_DIR at the cluster's core-site.xml and hdfs-site.xml")),
        (true, false, true) if !may_fall_back(site) => {
            Err(Error::usage("it does not use Kerberos, and core-site.xml does")
                .next(format!("check the address; if it is right, set {FALLBACK} to true")))
        }
        // Its challenge for a token shows the levels, which are the same for Kerberos.
        (true, true, _) if let Some(start) = answer.find("qop=") => {
            Protection::choose(&Protection::of_site(site)?, |level| Digest::offers(&answer[start..], level)).map(drop)
        }
        _ => Ok(()),
    }
}
