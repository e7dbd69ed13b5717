//! Avro records from an encoder that shares no code with beekeep, the real schema registry, and one that has faults.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use apache_avro::Schema;
use apache_avro::types::Value as Avro;
use apache_avro::writer::datum::GenericDatumWriter;
use serde_json::{Value, json};

use super::names::unique_name;
use super::stack::Stack;

/// A record schema with a name of its own, since a registry takes equal texts for one schema.
pub fn record_schema(fields: Value) -> String {
    let fields = fields.as_array().unwrap().iter().map(|pair| json!({ "name": pair[0], "type": pair[1] }));
    json!({ "type": "record", "name": unique_name("r"), "fields": Vec::from_iter(fields) }).to_string()
}

pub fn datum(schema: &str, value: Value) -> Vec<u8> {
    let schema = Schema::parse_str(schema).unwrap();
    let value = Avro::try_from(value).unwrap().resolve(&schema).unwrap();
    GenericDatumWriter::builder(&schema).build().unwrap().write_value_to_vec(value).unwrap()
}

pub fn container(schema: &str, records: impl IntoIterator<Item = Value>) -> Vec<u8> {
    let schema = Schema::parse_str(schema).unwrap();
    let mut writer = apache_avro::Writer::new(&schema, Vec::new()).unwrap();
    for record in records {
        writer.append_value(Avro::try_from(record).unwrap().resolve(&schema).unwrap()).unwrap();
    }
    writer.into_inner().unwrap()
}

/// As Confluent's serializers and Camus frame it.
pub fn framed(id: u32, payload: impl AsRef<[u8]>) -> Vec<u8> {
    [&[0], &id.to_be_bytes()[..], payload.as_ref()].concat()
}

/// Registers a schema in the real registry, and gives its id. Each of `references` is a name and a subject.
pub fn register(subject: &str, kind: &str, schema: &str, references: &[(&str, &str)]) -> u32 {
    let references = references.iter().map(|(name, subject)| json!({ "name": name, "subject": subject, "version": 1 }));
    let body = json!({ "schema": schema, "schemaType": kind, "references": Vec::from_iter(references) });
    let url = format!("{}/subjects/{subject}/versions", Stack::shared().registry());
    let request = reqwest::blocking::Client::builder().no_proxy().build().unwrap().post(url).body(body.to_string());
    let reply = request.header("content-type", "application/vnd.schemaregistry.v1+json").send().unwrap();
    serde_json::from_reader::<_, Value>(reply).unwrap()["id"].as_u64().unwrap() as u32
}

/// An HTTP server on a loopback port.
pub struct MockRegistry {
    pub url: String,
    /// The certificate, in PEM, of one that speaks TLS.
    pub certificate: String,
    /// The head of each request so far.
    pub requests: Arc<Mutex<Vec<String>>>,
}

impl MockRegistry {
    /// `answer` gets the head of a request and its number from 0, and gives a status and a body.
    pub fn start(with_tls: bool, answer: impl Fn(&str, usize) -> (u16, String) + Send + 'static) -> Self {
        let (listener, requests) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<String>>>::default());
        let url = format!("{}://{}", if with_tls { "https" } else { "http" }, listener.local_addr().unwrap());
        let ((tls, certificate), seen) = (super::tls::self_signed("127.0.0.1"), requests.clone());
        let serve = move |stream: &mut dyn Duplex| {
            let lines = BufReader::new(&mut *stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
            let head = Vec::from_iter(lines).join("\n");
            let mut seen = seen.lock().unwrap();
            let (status, body) = answer(&head, seen.len());
            seen.push(head);
            let _ = write!(
                stream,
                "HTTP/1.1 {status} X\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}",
                body.len()
            );
        };
        std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten() {
                match with_tls {
                    true => tls.accept(socket).into_iter().for_each(|mut stream| serve(&mut stream)),
                    false => serve(&mut socket),
                }
            }
        });
        Self { url, certificate, requests }
    }
}

trait Duplex: Read + Write {}

impl<T: Read + Write> Duplex for T {}
