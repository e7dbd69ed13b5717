//! Passwords, which come from a variable or a file. No message quotes one, nor what was given as its file.

use std::collections::BTreeMap;
use std::io::Read;
use std::sync::Arc;

use parking_lot::Mutex;

use super::given::Given;
use super::values::text;

const LONGEST: u64 = 64 << 10;
/// Each setting, and the property of librdkafka that it fills.
const FOR_KAFKA: [(&str, &str); 2] = [("kafka-password", "sasl.password"), ("kafka-key-password", "ssl.key.password")];

/// Settings are read once for each table, and a pipe can be read only once.
#[derive(Clone, Default)]
pub struct PasswordFiles(Arc<Mutex<BTreeMap<String, Result<String, String>>>>);

impl PasswordFiles {
    fn read(&self, path: &str) -> Result<String, String> {
        let mut known = self.0.lock();
        known.entry(path.into()).or_insert_with(|| password_in(path)).clone()
    }
}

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
        _ => given.layered(&file_setting, |path| files.read(path)).pop(),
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
