//! Passwords, which come from a variable or a file. No message quotes one, nor what was given as its file.

use std::io::Read;

use url::Url;

use super::given::Given;
use super::setting::Setting;
use crate::options::parse::text;
use crate::quoting::shell_word;

const LONGEST: u64 = 64 << 10;
/// Each setting, and the property of librdkafka that it fills.
const FOR_KAFKA: [(&str, &str); 2] = [("kafka-password", "sasl.password"), ("kafka-key-password", "ssl.key.password")];

fn password_in(path: &str) -> Result<String, String> {
    let content = std::fs::File::open(path).and_then(|file| std::io::read_to_string(file.take(LONGEST + 1)));
    let content = content.map_err(|error| format!("cannot read that file: {error}"))?;
    match content.trim_start_matches('\u{FEFF}').trim_end_matches(['\r', '\n']) {
        "" => Err("that file is empty".into()),
        line if content.len() as u64 > LONGEST || line.contains(['\n', '\0']) => {
            Err("that file must hold just the password, as one line of UTF-8".into())
        }
        line => Ok(line.into()),
    }
}

/// The value of `name` or the content of `name`-file, with its layer. Within one layer, the file wins.
pub fn password(given: &mut Given, name: &str) -> Option<(usize, String)> {
    let (files, file_setting) = (given.password_files.clone(), format!("{name}-file"));
    let stated = given.layered(name, text).pop();
    let file_layer = given.layered(&file_setting, |_| Ok(())).pop().map(|(layer, ())| layer);
    match stated {
        Some((layer, _)) if Some(layer) > file_layer => stated,
        _ => given
            .layered(&file_setting, |path| files.lock().entry(path.into()).or_insert_with(|| password_in(path)).clone())
            .pop(),
    }
}

/// The `-X` pairs and the passwords, those that win last.
pub fn kafka_properties(given: &mut Given) -> Vec<(String, String)> {
    let mut properties = given.layered("kafka-property", property);
    for (name, key) in FOR_KAFKA {
        properties.extend(password(given, name).map(|(layer, value)| (layer, (key.into(), value))));
    }
    properties.sort_by_key(|(layer, _)| *layer);
    properties.into_iter().map(|(_, pair)| pair).collect()
}

/// Messages name a key, so it must not be `sasl.password hunter2` of `sasl.password hunter2==`.
fn property(pair: &str) -> Result<(String, String), String> {
    let is_key = |key: &str| key.trim().bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    let (key, value) = pair.split_once('=').filter(|(key, _)| is_key(key)).ok_or("one of them is not KEY=VALUE")?;
    Ok((key.trim().into(), value.into()))
}

/// They are shown in messages, and kept in the table's log.
pub fn brokers(list: &str) -> Result<String, String> {
    match list.contains(['@', '?', '=']) {
        true => Err("it takes only HOST:PORT; give -X sasl.username=NAME and BEEKEEP_KAFKA_PASSWORD".into()),
        false => text(list),
    }
}

/// The URLs, and the credentials that were in them. No message quotes the value, which may hold a password.
pub fn registry(value: &str) -> Result<(Vec<String>, Option<String>), String> {
    let wrong = "it is not http://HOST:PORT or https://HOST:PORT; give a password as BEEKEEP_REGISTRY_PASSWORD";
    let (mut urls, mut credentials) = (Vec::new(), None);
    for written in value.split(',').filter(|_| value != "none") {
        let is_plain = |url: &Url| matches!(url.scheme(), "http" | "https") && url.query().is_none();
        let mut url = Url::parse(written.trim()).ok().filter(is_plain).ok_or(wrong)?;
        if !url.username().is_empty() {
            let both = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            credentials = Some(percent_encoding::percent_decode_str(&both).decode_utf8_lossy().into_owned());
        }
        if url.set_username("").and(url.set_password(None)).is_err() || url.as_str().contains('@') {
            return Err(wrong.into());
        }
        urls.push(url.as_str().trim_end_matches('/').to_owned());
    }
    Ok((urls, credentials))
}

/// A flag as a shell takes it, without what may be secret.
pub fn shown_flag(setting: &Setting, value: &str) -> Option<String> {
    Some(match setting.name {
        // A password mostly comes from a variable, which a flag in the pasted command would hide.
        name if name.ends_with("-password") => return None,
        "kafka-property" => match value.split_once('=').unwrap_or_default() {
            (key, _) if may_be_secret(key.trim()) => format!("-X {}=...", shell_word(key)),
            _ => format!("-X {}", shell_word(value)),
        },
        name if value.contains("://") && value.contains('@') => format!("--{name} ..."),
        name if setting.value.is_some() => format!("--{name} {}", shell_word(value)),
        name if value == "true" => format!("--{name}"),
        name => format!("--{name}={}", shell_word(value)),
    })
}

fn may_be_secret(property: &str) -> bool {
    let is_public =
        ["protocol", "location", "mechanism", "mechanisms", "username"].iter().any(|end| property.ends_with(end));
    let is_tuning = ["client.", "fetch.", "max.", "queued.", "socket."].iter().any(|start| property.starts_with(start));
    !(is_public || is_tuning || property.ends_with(".ms") || property.ends_with(".bytes"))
}
