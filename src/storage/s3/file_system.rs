//! The steps of a file system, made of calls on objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::bucket::Bucket;
use super::settings::S3Settings;
use super::upload::S3Upload;
use super::{download, folders, moving, probe};
use crate::error::Result;
use crate::model::Location;
use crate::net::Body;
use crate::storage::file_system::{Access, FileSystem, ObjectStorage, Renamed, Status, WriteMode};
use crate::storage::{Download, FileInfo, Upload};

static BUCKETS: Mutex<BTreeMap<String, Arc<Bucket>>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub struct S3 {
    /// Stands for every bucket, so that a test can have a server of its own.
    pub(super) only: Option<Arc<Bucket>>,
}

impl S3 {
    fn find<'a>(&self, location: &'a Location) -> Result<(Arc<Bucket>, &'a str)> {
        let (name, key) = (location.bucket().unwrap_or_default(), location.path().trim_start_matches('/'));
        let mut buckets = BUCKETS.lock();
        if let Some(bucket) = self.only.as_ref().or(buckets.get(name)) {
            return Ok((bucket.clone(), key));
        }
        let bucket = Arc::new(Bucket::new(settings_of(name)?)?);
        buckets.insert(name.into(), bucket.clone());
        Ok((bucket, key))
    }
}

impl ObjectStorage for S3 {
    fn probe(&self, file: &Location) -> Result<()> {
        let (bucket, key) = self.find(file)?;
        probe::probe(&bucket, key)
    }

    fn put_if_absent(&self, file: &Location, content: &[u8]) -> Result<bool> {
        let (bucket, key) = self.find(file)?;
        probe::probe(&bucket, key)?;
        bucket.put_new(key, Body::Memory(Bytes::copy_from_slice(content)))
    }
}

#[cfg(not(test))]
fn settings_of(bucket: &str) -> Result<S3Settings> {
    let site = crate::hadoop::SiteFiles::read()?.with_hives()?;
    S3Settings::resolve(bucket, &|key| site.get(&[key]).map(String::from), &|name| std::env::var(name).ok())
}

/// No unit test may find the machine's own keys or role.
#[cfg(test)]
fn settings_of(bucket: &str) -> Result<S3Settings> {
    super::tests::settings_for(bucket, &super::tests::server(), &[])
}

impl FileSystem for S3 {
    fn serves(&self, location: &Location) -> bool {
        location.bucket().is_some()
    }

    fn as_object_storage(&self) -> Option<&dyn ObjectStorage> {
        Some(self)
    }

    /// Of files alone.
    fn status(&self, location: &Location) -> Result<Option<Status>> {
        let (bucket, key) = self.find(location)?;
        Ok(bucket.head(key)?.map(|head| Status { size: head.size, access: Access::DEFAULT }))
    }

    fn open(&self, file: &Location) -> Result<Option<Box<dyn Download>>> {
        let (bucket, key) = self.find(file)?;
        if key.is_empty() { Ok(None) } else { download::open(bucket, key.into()) }
    }

    fn list(&self, folder: &Location) -> Result<Option<Vec<FileInfo>>> {
        let (bucket, key) = self.find(folder)?;
        folders::list(&bucket, key)
    }

    fn create(&self, file: &Location, _: &Access, writing: WriteMode) -> Result<Option<Box<dyn Upload>>> {
        let (bucket, key) = self.find(file)?;
        Ok(Some(Box::new(S3Upload::new(bucket, key.into(), writing))))
    }

    fn rename(&self, from: &Location, to: &Location) -> Result<Renamed> {
        let (bucket, key) = self.find(from)?;
        moving::rename(&bucket, key, self.find(to)?.1)
    }

    fn stop_moves_of(&self, gone: &Location) -> Result<()> {
        let (bucket, key) = self.find(gone)?;
        bucket.end_uploads(key, None)
    }

    fn delete(&self, location: &Location) -> Result<()> {
        let ((bucket, key), Some(parent)) = (self.find(location)?, location.parent()) else { return Ok(()) };
        let was_there = match bucket.head(key)? {
            Some(_) => bucket.delete(key).map(|()| true)?,
            None => folders::delete_if_empty(&bucket, key)?,
        };
        bucket.end_uploads(key, None)?;
        if was_there { folders::keep(&bucket, self.find(&parent)?.1) } else { Ok(()) }
    }
}
