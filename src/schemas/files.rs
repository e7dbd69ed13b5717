//! Schemas in a file, or in a folder where their names say which topic and id they are for.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::sync::{Arc, OnceLock};

use crate::avro::{Header, Schema, fingerprint};
use crate::error::{Error, Result};
use crate::model::{Location, SchemaKey, SchemaKind, SchemaText};
use crate::storage::{self, Storage, from_io};

const LARGEST: u64 = 16 << 20;
const DEEPEST: usize = 8;

pub struct SchemaFiles {
    /// By their paths below the folder. For a single file, those beside it are here too, for it to refer to.
    files: BTreeMap<String, (SchemaKind, Vec<u8>)>,
    single: Option<String>,
    by_fingerprint: OnceLock<HashMap<u64, String>>,
}

/// The name without its extension, and the kind that the extension stands for.
fn split(name: &str) -> Option<(&str, SchemaKind)> {
    let (stem, extension) = name.strip_suffix(".latest").unwrap_or(name).rsplit_once('.')?;
    match &*extension.to_lowercase() {
        "avsc" | "schema" => Some((stem, SchemaKind::Avro)),
        "proto" => Some((stem, SchemaKind::Protobuf)),
        "desc" | "dsc" | "pb" | "binpb" | "protoset" => Some((stem, SchemaKind::DescriptorSet)),
        _ => None,
    }
}

fn content(storage: &dyn Storage, file: &Location) -> Result<Vec<u8>> {
    let (mut bytes, missing) =
        (Vec::new(), || Error::usage(format!("there is no file or folder {file}")).next("check --schema"));
    storage.open(file)?.ok_or_else(missing)?.take(LARGEST + 1).read_to_end(&mut bytes).map_err(from_io)?;
    // An Avro container file stands for the schema in its header.
    if let Ok(header) = Header::read(&bytes) {
        return Ok(header.schema_text.into());
    }
    if bytes.len() as u64 > LARGEST {
        return Err(Error::usage(format!("{file} is larger than the {LARGEST} bytes that a schema may have"))
            .next("check --schema"));
    }
    Ok(bytes)
}

pub fn read_schema(file: &Location) -> Result<String> {
    content(&*storage::read_only(), file).map(|bytes| String::from_utf8_lossy(&bytes).into())
}

impl SchemaFiles {
    pub fn read(location: &Location) -> Result<Self> {
        let (storage, folder) = (storage::read_only(), location.parent().unwrap_or_else(|| location.clone()));
        let mut all = Self { files: BTreeMap::new(), single: None, by_fingerprint: OnceLock::new() };
        let beside = storage.list(&folder)?.unwrap_or_default();
        if beside.iter().any(|entry| entry.name == location.name() && entry.is_folder) {
            return all.add_folder(&*storage, location, "", 0).map(|()| all);
        }
        let (name, bytes) = (location.name(), content(&*storage, location)?);
        let is_json = serde_json::from_slice::<serde::de::IgnoredAny>(&bytes).is_ok();
        let kind =
            split(name).map_or(if is_json { SchemaKind::Avro } else { SchemaKind::DescriptorSet }, |(_, kind)| kind);
        match kind {
            SchemaKind::Protobuf => all.add_imports(&*storage, &folder, &bytes)?,
            SchemaKind::Avro if Schema::parse(&bytes, []).is_err() => {
                all.add_folder(&*storage, &folder, "", DEEPEST)?
            }
            _ => {}
        }
        all.files.insert(name.into(), (kind, bytes));
        Ok(Self { single: Some(name.into()), ..all })
    }

    fn add_folder(&mut self, storage: &dyn Storage, root: &Location, prefix: &str, depth: usize) -> Result<()> {
        for entry in storage.list(&root.join(prefix.trim_end_matches('/')))?.unwrap_or_default() {
            let path = format!("{prefix}{}", entry.name);
            match split(&entry.name) {
                _ if entry.name.starts_with('.') || (entry.is_folder && depth == DEEPEST) => {}
                _ if entry.is_folder => self.add_folder(storage, root, &(path + "/"), depth + 1)?,
                Some((_, kind)) if entry.size <= LARGEST => {
                    _ = self.files.insert(path.clone(), (kind, content(storage, &root.join(&path))?))
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// An import's path starts at the schema's folder, or at one above it.
    fn add_imports(&mut self, storage: &dyn Storage, folder: &Location, source: &[u8]) -> Result<()> {
        let source = String::from_utf8_lossy(source);
        for name in source.split(['"', '\'']).filter(|quoted| quoted.ends_with(".proto") && !quoted.contains("..")) {
            let mut places = std::iter::successors(Some(folder.clone()), Location::parent).map(|root| root.join(name));
            if !self.files.contains_key(name)
                && let Some(bytes) = places.find_map(|file| content(storage, &file).ok())
            {
                self.files.insert(name.into(), (SchemaKind::Protobuf, bytes.clone()));
                self.add_imports(storage, folder, &bytes)?;
            }
        }
        Ok(())
    }

    /// Whether it is one file, which stands for any id.
    pub fn is_single(&self) -> bool {
        self.single.is_some()
    }

    pub fn find(&self, topic: &str, key: SchemaKey) -> Option<Arc<SchemaText>> {
        let named = |stems: [String; 2]| {
            stems.iter().find_map(|stem| self.files.keys().find(|path| split(path).is_some_and(|it| it.0 == stem)))
        };
        let path = match key {
            SchemaKey::Fingerprint(wanted) => self.by_fingerprint.get_or_init(|| self.fingerprints()).get(&wanted),
            _ if self.single.is_some() => self.single.as_ref(),
            SchemaKey::Id(id) => named([format!("{topic}/{id}"), id.to_string()]),
            SchemaKey::Implied => named([topic.into(), format!("{topic}-value")]),
        }?;
        let (kind, content) = self.files[path].clone();
        let others = self
            .files
            .iter()
            .filter(|(other, (alike, _))| *other != path && *alike == kind && kind != SchemaKind::DescriptorSet);
        let is_whole = kind == SchemaKind::Avro && Schema::parse(&content, []).is_ok();
        let references =
            others.filter(|_| !is_whole).map(|(path, (_, content))| (path.clone(), content.clone())).collect();
        Some(Arc::new(SchemaText { kind, content, references, is_source: self.is_single() }))
    }

    fn fingerprints(&self) -> HashMap<u64, String> {
        let avro = || {
            self.files
                .iter()
                .filter(|(_, (kind, _))| *kind == SchemaKind::Avro)
                .map(|(path, (_, content))| (path, &content[..]))
        };
        let parse = |content| {
            Schema::parse(content, []).or_else(|_| Schema::parse(content, avro().map(|(_, other)| other))).ok()
        };
        avro().filter_map(|(path, content)| Some((fingerprint(&parse(content)?), path.clone()))).collect()
    }
}
