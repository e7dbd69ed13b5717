//! S3 and its clones.
//!
//! object_store finds the keys and signs. The requests are our own, since its calls cannot copy a part, complete an
//! upload on a condition or name a folder's marker, and it takes a 409 for a taken name and a missing bucket for a
//! missing key.

mod bucket;
mod download;
mod errors;
mod folders;
mod identity;
mod moving;
mod multipart;
mod objects;
mod probe;
mod profile;
mod request;
mod settings;
#[cfg(test)]
pub mod tests;
mod transport;
mod upload;

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use self::bucket::Bucket;
pub use self::errors::is_silence;
use self::settings::Settings;
use self::transport::Content;
use self::upload::S3Upload;
use super::file_system::{Access, FileSystem, Renamed, Status, Writing};
use super::{Download, FileInfo, Upload};
use crate::error::Result;
use crate::model::Location;

static BUCKETS: Mutex<BTreeMap<String, Arc<Bucket>>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub struct S3 {
    /// Stands for every bucket, so that a test can have a server of its own.
    only: Option<Arc<Bucket>>,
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

    /// Fails if the store is unfit. The first call on a bucket tries that out, beside `file`.
    pub fn probe(&self, file: &Location) -> Result<()> {
        let (bucket, key) = self.find(file)?;
        probe::probe(&bucket, key)
    }

    pub fn put_if_absent(&self, file: &Location, content: &[u8]) -> Result<bool> {
        let (bucket, key) = self.find(file)?;
        probe::probe(&bucket, key)?;
        bucket.put_new(key, Content::Memory(Bytes::copy_from_slice(content)))
    }
}

#[cfg(not(test))]
fn settings_of(bucket: &str) -> Result<Settings> {
    let site = crate::hadoop::SiteFiles::read()?.with_hives()?;
    Settings::resolve(bucket, &|key| site.get(&[key]).map(String::from), &|name| std::env::var(name).ok())
}

/// No unit test may find the machine's own keys or role.
#[cfg(test)]
fn settings_of(bucket: &str) -> Result<Settings> {
    tests::settings_for(bucket, &tests::server(), &[])
}

impl FileSystem for S3 {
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

    fn create(&self, file: &Location, _: &Access, writing: Writing) -> Result<Option<Box<dyn Upload>>> {
        let (bucket, key) = self.find(file)?;
        Ok(Some(Box::new(S3Upload::new(bucket, key.into(), writing))))
    }

    fn make_folder(&self, _: &Location, _: &Access) -> Result<bool> {
        Ok(true)
    }

    fn make_default_folders(&self, _: &Location) -> Result<()> {
        Ok(())
    }

    fn rename(&self, from: &Location, to: &Location) -> Result<Renamed> {
        let (bucket, key) = self.find(from)?;
        moving::rename(&bucket, key, self.find(to)?.1)
    }

    fn stop_moves_of(&self, gone: &Location) -> Result<()> {
        let (bucket, key) = self.find(gone)?;
        bucket.end_uploads(key, None)
    }

    fn claim_name(&self, temporary: &Location, file: &Location) -> Result<bool> {
        let is_claimed = self.rename(temporary, file)? == Renamed::Done;
        self.delete(temporary).map(|()| is_claimed)
    }

    /// S3 makes each change durable before it answers.
    fn sync_folders(&self, _: &[&Location]) -> Result<()> {
        Ok(())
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
