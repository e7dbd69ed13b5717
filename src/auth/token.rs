//! The delegation tokens that YARN hands a task, in both formats of Hadoop's credentials file.

use prost::Message;

use super::identity::KerberosIdentity;
use crate::error::{Error, Result};
use crate::hadoop::Reader;

pub const TOKEN_FILE: &str = "HADOOP_TOKEN_FILE_LOCATION";

#[derive(Clone, PartialEq, Message)]
#[prost(skip_debug)]
pub struct Token {
    #[prost(bytes = "vec", tag = "1")]
    pub(super) identifier: Vec<u8>,
    #[prost(bytes = "vec", tag = "2")]
    pub(super) password: Vec<u8>,
    #[prost(string, tag = "3")]
    kind: String,
    #[prost(string, tag = "4")]
    pub service: String,
}

#[derive(Message)]
#[prost(skip_debug)]
struct Credentials {
    #[prost(message, repeated, tag = "1")]
    entries: Vec<Entry>,
}

#[derive(Message)]
#[prost(skip_debug)]
struct Entry {
    #[prost(message, tag = "2")]
    token: Option<Token>,
}

impl Token {
    /// Those of one kind. A stated keytab or principal beats them.
    pub fn of_task(kind: &str) -> Result<Vec<Self>> {
        let file =
            std::env::var_os(TOKEN_FILE).filter(|file| !file.is_empty() && !KerberosIdentity::current().is_stated());
        let Some(file) = file else { return Ok(Vec::new()) };
        let unreadable = || {
            Error::usage(format!("cannot read the tokens in {}", file.display()))
                .next(format!("check {TOKEN_FILE}, or unset it"))
        };
        let content = match std::fs::read(&file) {
            Err(_) if file.as_encoded_bytes().contains(&b',') => {
                return Err(unreadable().because("it lists several files; join them with `hadoop dtutil append`"));
            }
            // Hadoop passes over it too.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(Vec::new()),
            content => content.map_err(|error| unreadable().because(error))?,
        };
        let tokens =
            parse(&content).ok_or_else(|| unreadable().because("it is cut short, or is no file of Hadoop's tokens"))?;
        Ok(tokens.into_iter().filter(|token| token.kind == kind).collect())
    }

    /// The principal or user for whom it was made.
    pub fn owner(&self) -> Option<String> {
        text(&mut Reader::new("a token", self.identifier.strip_prefix(&[0])?))
    }
}

fn parse(content: &[u8]) -> Option<Vec<Token>> {
    let (format, rest) = content.strip_prefix(b"HDTS")?.split_first()?;
    let reader = &mut Reader::new("the file", rest);
    match format {
        0 => (0..reader.variable_length().ok()?)
            .map(|_| {
                let _alias = reader.text().ok()?;
                let (identifier, password) = (reader.text().ok()?.into(), reader.text().ok()?.into());
                Some(Token { identifier, password, kind: text(reader)?, service: text(reader)? })
            })
            .collect(),
        1 => {
            Some(Credentials::decode_length_delimited(rest).ok()?.entries.into_iter().flat_map(|it| it.token).collect())
        }
        _ => None,
    }
}

fn text(reader: &mut Reader) -> Option<String> {
    reader.text().ok().map(|bytes| String::from_utf8_lossy(bytes).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_file_gives_no_panic_and_a_short_one_no_tokens() {
        let whole = [&b"HDTS\0\x01\x01a\x04\0\x02me\x8f\xc8"[..], &[7; 200], b"\x01k\x01s"].concat();
        let [token] = &parse(&whole).unwrap()[..] else { panic!("not one token") };
        assert_eq!((token.owner().unwrap(), token.password.len(), &*token.service), ("me".into(), 200, "s"));
        assert!((0..whole.len()).all(|end| parse(&whole[..end]).is_none()));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut damaged = whole.clone();
            (0..3).for_each(|_| damaged[random.usize(4..16)] = random.u8(..));
            assert!(parse(&damaged).is_none_or(|tokens| tokens.len() < whole.len()));
        }
    }
}
