//! SASL's DIGEST-MD5 mechanism (RFC 2831), by which the metastore takes a delegation token.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use md5::{Digest as _, Md5};
use rc4::{Rc4, StreamCipher};

use super::sasl::{Mechanism, Protection, forged};
use super::token::Token;
use crate::error::{Error, Result};

/// Hive names no protocol, and Java prints that as `null`.
const HIVE_SERVICE: &str = "null/default";
const LEVEL_NAMES: [&str; 3] = ["auth", "auth-int", "auth-conf"];
const SIGNATURE_BYTES: usize = 10;
const LAYER_VERSION: [u8; 2] = [0, 1];

pub struct Digest {
    user: String,
    password: String,
    service: &'static str,
    own_nonce: String,
    wanted: Vec<Protection>,
    /// What the server must say to prove that it knows the password.
    proof: Option<String>,
    is_complete: bool,
    /// For sending and for receiving.
    guards: Option<[SecurityLayer; 2]>,
}

impl Digest {
    pub fn new(token: &Token, wanted: &[Protection]) -> Result<Self> {
        let mut nonce = [0; 24];
        getrandom::fill(&mut nonce).map_err(|error| Error::failed("cannot get a random nonce").because(error))?;
        let [user, password, own_nonce] =
            [&token.identifier, &token.password, &nonce[..]].map(|it| BASE64_STANDARD.encode(it));
        Ok(Self {
            user,
            password,
            service: HIVE_SERVICE,
            own_nonce,
            wanted: wanted.into(),
            proof: None,
            is_complete: false,
            guards: None,
        })
    }

    pub fn offers(challenge: &str, level: Protection) -> bool {
        lists(challenge, "qop", LEVEL_NAMES[level as usize])
    }

    fn respond(&mut self, challenge: &str) -> Result<String> {
        let Self { user, password, service, own_nonce, .. } = &*self;
        let level = Protection::choose(&self.wanted, |level| {
            Self::offers(challenge, level) && (level != Protection::Privacy || lists(challenge, "cipher", "rc4"))
        })?;
        let (realm, level_name) = (directive(challenge, "realm").unwrap_or_default(), LEVEL_NAMES[level as usize]);
        let nonce = directive(challenge, "nonce").ok_or_else(|| forged("challenge"))?;
        let secret = md5(&[
            &md5(&[format!("{user}:{realm}:{password}").as_bytes()]),
            format!(":{nonce}:{own_nonce}").as_bytes(),
        ]);
        let padding = if level == Protection::Authentication { String::new() } else { format!(":{:032}", 0) };
        let [response, proof] = ["AUTHENTICATE", ""].map(|method| {
            let request = hex(md5(&[format!("{method}:{service}{padding}").as_bytes()]));
            hex(md5(&[format!("{}:{nonce}:00000001:{own_nonce}:{level_name}:{request}", hex(secret)).as_bytes()]))
        });
        let cipher = if level == Protection::Privacy { ",cipher=\"rc4\"" } else { "" };
        let answer = format!(
            "charset=utf-8,username=\"{user}\",realm=\"{realm}\",nonce=\"{nonce}\",nc=00000001,cnonce=\"{own_nonce}\",\
             digest-uri=\"{service}\",maxbuf=16777215,response={response},qop={level_name}{cipher}"
        );
        if level != Protection::Authentication {
            self.guards = Some([
                SecurityLayer::new(&secret, "client-to-server", level)?,
                SecurityLayer::new(&secret, "server-to-client", level)?,
            ]);
        }
        self.proof = Some(proof);
        Ok(answer)
    }
}

impl Mechanism for Digest {
    fn name(&self) -> &'static str {
        "DIGEST-MD5"
    }

    fn step(&mut self, challenge: &[u8]) -> Result<Vec<u8>> {
        let challenge = String::from_utf8_lossy(challenge);
        match &self.proof {
            None if challenge.is_empty() => {}
            None => return self.respond(&challenge).map(String::into_bytes),
            Some(proof) if directive(&challenge, "rspauth") == Some(proof) => self.is_complete = true,
            Some(_) => return Err(forged("proof that it knows the token")),
        }
        Ok(Vec::new())
    }

    fn is_complete(&self) -> bool {
        self.is_complete
    }

    fn seal(&mut self, message: Vec<u8>) -> Result<Vec<u8>> {
        Ok(if let Some([sending, _]) = &mut self.guards { sending.seal(message) } else { message })
    }

    fn unseal(&mut self, message: Vec<u8>) -> Result<Vec<u8>> {
        let Some([_, receiving]) = &mut self.guards else { return Ok(message) };
        receiving.unseal(message).ok_or_else(|| forged("answer"))
    }
}

/// Signs the messages of one direction, and for privacy encrypts them.
struct SecurityLayer {
    signer: Hmac<Md5>,
    cipher: Option<Rc4>,
    count: u32,
}

impl SecurityLayer {
    fn new(secret: &[u8], direction: &str, level: Protection) -> Result<Self> {
        let key = |text: String| md5(&[secret, text.as_bytes()]);
        let signing = key(format!("Digest session key to {direction} signing key magic constant"));
        let sealing = key(format!("Digest H(A1) to {direction} sealing key magic constant"));
        let cipher = (level == Protection::Privacy).then(|| Rc4::new_from_slice(&sealing)).transpose();
        let unfit = |error| Error::failed("cannot guard the connection").because(error);
        let signer = Hmac::new_from_slice(&signing).map_err(unfit)?;
        Ok(Self { signer, cipher: cipher.map_err(unfit)?, count: 0 })
    }

    /// The next message's signer and number.
    fn advance(&mut self) -> (Hmac<Md5>, [u8; 4]) {
        let number = self.count.to_be_bytes();
        self.count = self.count.wrapping_add(1);
        (self.signer.clone().chain_update(number), number)
    }

    fn seal(&mut self, mut message: Vec<u8>) -> Vec<u8> {
        let (signer, number) = self.advance();
        let signature = signer.chain_update(&message).finalize().into_bytes();
        message.extend(&signature[..SIGNATURE_BYTES]);
        self.cipher.iter_mut().for_each(|cipher| cipher.apply_keystream(&mut message));
        message.extend(LAYER_VERSION.iter().chain(&number));
        message
    }

    fn unseal(&mut self, mut message: Vec<u8>) -> Option<Vec<u8>> {
        let (signer, number) = self.advance();
        message.truncate(message.strip_suffix(&number)?.strip_suffix(&LAYER_VERSION)?.len());
        self.cipher.iter_mut().for_each(|cipher| cipher.apply_keystream(&mut message));
        let signature = message.split_off(message.len().checked_sub(SIGNATURE_BYTES)?);
        signer.chain_update(&message).verify_truncated_left(&signature).ok().map(|()| message)
    }
}

/// The value of `key` in a list such as `a="x,y",b=z`.
fn directive<'a>(mut list: &'a str, key: &str) -> Option<&'a str> {
    loop {
        let (name, rest) = list.split_once('=')?;
        let value;
        (value, list) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_once(',').unwrap_or((rest, "")),
        };
        if name.trim_matches([',', ' ']) == key {
            return Some(value);
        }
    }
}

fn lists(challenge: &str, key: &str, item: &str) -> bool {
    directive(challenge, key).is_some_and(|list| list.split(',').any(|it| it.trim() == item))
}

fn md5(parts: &[&[u8]]) -> [u8; 16] {
    Md5::digest(parts.concat()).into()
}

fn hex(hash: [u8; 16]) -> String {
    format!("{:032x}", u128::from_be_bytes(hash))
}

#[cfg(test)]
mod tests {
    use super::*;

    const CHALLENGE: &[u8] = br#"realm="elwood.innosoft.com",nonce="OA6MG9tEQGm2hh",qop="auth",algorithm=md5-sess"#;

    fn example(level: Protection) -> Digest {
        let (user, password, own_nonce) = ("chris".into(), "secret".into(), "OA6MHXh6VqTrRk".into());
        let service = "imap/elwood.innosoft.com";
        Digest { user, password, own_nonce, service, ..Digest::new(&Token::default(), &[level]).unwrap() }
    }

    #[test]
    fn it_gives_the_answers_of_the_rfc_and_wants_the_servers_proof() {
        let mut digest = example(Protection::Authentication);
        let answer = String::from_utf8(digest.step(CHALLENGE).unwrap()).unwrap();
        assert_eq!(directive(&answer, "response"), Some("d388dad90d4bbd760a152321f2143af7"));
        assert!(digest.step(b"rspauth=00").is_err() && !digest.is_complete());
        digest.step(b"rspauth=ea40f60335c427b5527b84dbabcdfffd").unwrap();
        assert!(digest.is_complete());
        let weaker = example(Protection::Integrity).step(CHALLENGE).unwrap_err();
        assert!(weaker.message().contains("`authentication`, and not `integrity`"), "{weaker}");
    }

    #[test]
    fn a_changed_or_repeated_message_is_refused() {
        for level in [Protection::Integrity, Protection::Privacy] {
            let guard = || SecurityLayer::new(b"secret", "client-to-server", level).unwrap();
            let (sealed, mut receiver) = (guard().seal(b"rows".into()), guard());
            assert_eq!(sealed.starts_with(b"rows"), level == Protection::Integrity);
            assert_eq!(receiver.unseal(sealed.clone()).unwrap(), b"rows");
            assert_eq!(receiver.unseal(sealed.clone()), None);
            for at in 0..sealed.len() {
                let mut changed = sealed.clone();
                changed[at] ^= 1;
                assert_eq!((guard().unseal(changed), guard().unseal(sealed[at + 1..].into())), (None, None));
            }
        }
    }
}
