//! The settings that say how records are read.

use super::given::Given;
use super::secrets::password;
use super::values::{self, character, choice, number, text};
use crate::model::csv::Escape;
use crate::model::{CsvOptions, Decoding, Framing, InputFormat};
use crate::schemas::Access;

const NONE: &str = "none";

pub fn read(given: &mut Given) -> (Decoding, Access) {
    use {Framing::*, InputFormat::*};
    let inputs = [
        ("json", Json),
        ("csv", Csv),
        ("tsv", Tsv),
        ("avro", Avro),
        ("protobuf", Protobuf),
        ("text", Text),
        ("whole-file", WholeFile),
    ];
    let framings = [
        ("plain", Plain),
        ("confluent", Confluent),
        ("camus", Camus),
        ("single-object", SingleObject),
        ("connect", Connect),
    ];
    let (registry, in_url) = given.optional("schema-registry", registry).unzip();
    let (user, password) = (given.optional("registry-user", text), password(given, "registry-password"));
    let decoding = Decoding {
        input: given.optional("input", |value| choice(value, &inputs)),
        framing: given.optional("framing", |value| choice(value, &framings)),
        schema: given.optional("schema", values::location),
        registry,
        message: given.optional("proto-message", text),
        csv: CsvOptions {
            delimiter: given.optional("csv-delimiter", character),
            header: given.optional("csv-header", |names| names.split(',').map(|name| text(name.trim())).collect()),
            skip: given.optional("csv-skip", |value| number(value, 0..=1000)),
            null: given.optional("csv-null", text),
            decimal_mark: given.optional("csv-decimal", |value| {
                choice(value, &[("point", b'.'), ("comma", b','), (".", b'.'), (",", b',')])
            }),
            escape: given.optional("csv-escape", |value| choice(value, &Escape::NAMES)),
        },
        record_path: given.optional("record-path", |path| if path == NONE { Ok(String::new()) } else { text(path) }),
        rename: list(given, "rename", |pair| {
            let (from, to) = pair.rsplit_once('=').ok_or_else(|| format!("`{pair}` is not FIELD=NAME"))?;
            Ok((text(from.trim())?, text(to.trim())?))
        }),
        include: list(given, "include", text),
        exclude: list(given, "exclude", text),
    };
    let credentials = user.map(|user| format!("{user}:{}", password.unwrap_or_default().1)).or(in_url.flatten());
    (decoding, Access { credentials, authorities: given.optional("registry-ca", text) })
}

fn list<T>(given: &mut Given, name: &str, item: impl Fn(&str) -> Result<T, String>) -> Option<Vec<T>> {
    let lists = given.all(name, |items| {
        items.split(',').filter(|_| items != NONE).map(|it| item(it.trim())).collect::<Result<Vec<_>, _>>()
    });
    (!lists.is_empty()).then(|| lists.into_iter().flatten().collect())
}

/// The URLs, and the credentials that were in them. No message quotes the value, which may hold a password.
fn registry(value: &str) -> Result<(Vec<String>, Option<String>), String> {
    let (mut urls, mut credentials) = (Vec::new(), None);
    for written in value.split(',').filter(|_| value != NONE) {
        let wrong = || {
            "it is not http://HOST:PORT or https://HOST:PORT; give a password as BEEKEEP_REGISTRY_PASSWORD".to_owned()
        };
        let mut url = url::Url::parse(written.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && url.query().is_none())
            .ok_or_else(wrong)?;
        if !url.username().is_empty() {
            let both = format!("{}:{}", url.username(), url.password().unwrap_or_default());
            credentials = Some(percent_encoding::percent_decode_str(&both).decode_utf8_lossy().into_owned());
        }
        url.set_username("")
            .and(url.set_password(None))
            .ok()
            .filter(|()| !url.as_str().contains('@'))
            .ok_or_else(wrong)?;
        urls.push(url.as_str().trim_end_matches('/').to_owned());
    }
    Ok((urls, credentials))
}
