//! Whole objects of one bucket.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use object_store::{Attribute, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;

use super::client::S3Client;
use super::request::UNMET_CONDITION;
use super::settings::S3Settings;
use super::store::{client_error, object_store, path_of};
use crate::ambient::random_id;
use crate::error::{Error, ErrorKind, Result};
use crate::net::{Body, runtime};

/// Metadata that says which write made an object, for a writer whose reply was lost.
pub const WRITE_ID: &str = "x-amz-meta-beekeep-write";

pub struct Bucket {
    pub client: Arc<S3Client>,
    store: Box<dyn ObjectStore>,
    /// That of the probe.
    pub verdict: Mutex<Option<Result<()>>>,
}

pub struct Head {
    pub size: u64,
    pub write_id: Option<String>,
}

impl Bucket {
    pub fn new(settings: S3Settings) -> Result<Self> {
        let client = Arc::new(S3Client::new(settings)?);
        Ok(Self { store: object_store(client.clone())?, client, verdict: Mutex::default() })
    }

    /// None if there is no such object, or no longer the version that was asked for.
    fn wait<T>(
        &self,
        action: &str,
        key: &str,
        call: impl Future<Output = object_store::Result<T>>,
    ) -> Result<Option<T>> {
        match runtime()?.block_on(call) {
            Ok(answer) => Ok(Some(answer)),
            Err(object_store::Error::NotFound { .. } | object_store::Error::Precondition { .. }) => Ok(None),
            Err(error) => Err(client_error(&error).unwrap_or_else(|| self.client.garbled(action, key).because(error))),
        }
    }

    /// The bytes of `range` that the object has, if it still has the `tag`. From position 0 they may be all of it.
    pub fn get(&self, key: &str, range: Range<u64>, tag: Option<String>) -> Result<Option<(ObjectMeta, Bytes)>> {
        let (path, is_start) = (path_of(key), range.start == 0);
        let whole = GetOptions { if_match: tag, ..GetOptions::default() };
        self.wait("read", key, async {
            let found =
                match self.store.get_opts(&path, GetOptions { range: Some(range.into()), ..whole.clone() }).await {
                    // An empty object has no range, and some servers send a small one whole.
                    Err(error @ object_store::Error::Generic { .. }) if is_start && client_error(&error).is_none() => {
                        self.store.get_opts(&path, whole).await?
                    }
                    found => found?,
                };
            Ok((found.meta.clone(), found.bytes().await?))
        })
    }

    pub fn head(&self, key: &str) -> Result<Option<Head>> {
        let (path, options) = (path_of(key), GetOptions { head: true, ..GetOptions::default() });
        let with_cause = |error: Error| match error.kind() {
            ErrorKind::Unavailable => error,
            // The reply to HEAD has no body, and so no cause.
            _ => self.get(key, 0..1, None).err().unwrap_or(error),
        };
        let found = self.wait("look at", key, self.store.get_opts(&path, options)).map_err(with_cause)?;
        let write_id = Attribute::Metadata(WRITE_ID.trim_start_matches("x-amz-meta-").into());
        Ok(found.map(|it| Head { size: it.meta.size, write_id: it.attributes.get(&write_id).map(|id| id.to_string()) }))
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.wait("delete", key, self.store.delete(&path_of(key))).map(drop)
    }

    pub fn is_made_by(&self, key: &str, write_id: &str) -> Result<bool> {
        Ok(self.head(key)?.is_some_and(|head| head.write_id.as_deref() == Some(write_id)))
    }

    pub fn put(&self, key: &str, content: Body) -> Result<()> {
        self.client.send(self.client.put_request(key, content)).map(drop)
    }

    /// Whether this call made the object.
    pub fn put_new(&self, key: &str, content: Body) -> Result<bool> {
        let write_id = random_id();
        let request = self.client.put_request(key, content).header("if-none-match", "*").header(WRITE_ID, &write_id);
        let reply = self.client.send(request.answers(&[UNMET_CONDITION]))?;
        Ok(reply.code().is_none() || (reply.is_repeat && self.is_made_by(key, &write_id)?))
    }
}
