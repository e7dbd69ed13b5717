//! Gets the schemas that records name, from a registry or from files, and keeps them for the run.

mod files;
mod http;
mod registry;
mod supplied;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::files::SchemaFiles;
pub use self::files::read_schema;
use self::http::Http;
pub use self::http::RegistryAuth;
pub use self::supplied::SuppliedSchemas;
use crate::error::Result;
use crate::model::{Decoding, Framing, Location, SchemaKey, SchemaText, Schemas};

/// What was not found, or was read from a file, is looked up again after this.
const FRESH: Duration = Duration::from_secs(5);
const MOST_KEPT: usize = 2000;

pub struct SchemaStore {
    http: Http,
    /// Held during a look-up, so that workers ask once between them.
    cache: Mutex<Cache>,
}

/// The registry, the topic and the key.
type CacheKey = (String, String, SchemaKey);

#[derive(Default)]
struct Cache {
    registered: HashMap<CacheKey, (Option<Arc<SchemaText>>, Instant)>,
    files: HashMap<Location, (SchemaFiles, Instant)>,
}

impl SchemaStore {
    /// The credentials in `access` go only to the registries in `given`, the settings of this run.
    pub fn new(access: RegistryAuth, given: &Decoding) -> Self {
        Self { http: Http::new(access, given.registry.clone().unwrap_or_default()), cache: Mutex::default() }
    }

    /// The id that the registry at `urls` has, or now gives, for an Avro schema of the topic's values.
    pub fn register(&self, urls: &[String], topic: &str, schema: &str) -> Result<u32> {
        registry::Registry { http: &self.http, urls }.register(topic, schema)
    }
}

impl Schemas for SchemaStore {
    fn find(&self, decoding: &Decoding, topic: &str, key: SchemaKey) -> Result<Option<Arc<SchemaText>>> {
        let mut cache = self.cache.lock();
        if let Some(location) = &decoding.schema {
            if cache.files.get(location).is_none_or(|(_, read)| read.elapsed() > FRESH) {
                cache.files.insert(location.clone(), (SchemaFiles::read(location)?, Instant::now()));
            }
            let files = &cache.files[location].0;
            let is_for_the_registry = matches!(key, SchemaKey::Id(_)) && files.is_single() && decoding.has_registry();
            if !is_for_the_registry && let found @ Some(_) = files.find(topic, key) {
                return Ok(found);
            }
        }
        let Some(urls) = decoding.registry.as_ref().filter(|urls| !urls.is_empty()) else { return Ok(None) };
        let name = (urls.join(","), topic.to_owned(), key);
        if let Some((found, _)) =
            cache.registered.get(&name).filter(|(found, asked)| found.is_some() || asked.elapsed() < FRESH)
        {
            return Ok(found.clone());
        }
        let registry = registry::Registry { http: &self.http, urls };
        let found = match (key, decoding.framing) {
            (SchemaKey::Id(id), Some(Framing::IdPerTopic)) => registry.in_schema_repo(topic, id)?,
            (SchemaKey::Id(id), _) => registry.by_id(topic, id)?,
            (SchemaKey::Implied, _) => registry.latest(topic)?,
            (SchemaKey::Fingerprint(_), _) => None,
        };
        if cache.registered.len() >= MOST_KEPT {
            cache.registered.clear();
        }
        let found = found.map(Arc::new);
        cache.registered.insert(name, (found.clone(), Instant::now()));
        Ok(found)
    }
}
