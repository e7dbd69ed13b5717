//! Stages a file that exists already.

use std::io::{self, BufReader};

use super::{HeldClaim, Table};
use crate::error::Result;
use crate::model::Location;
use crate::storage::from_io;

const BUFFER_BYTES: usize = 1 << 20;

impl Table {
    /// The handle and size of a durable copy, or None if there is no such file.
    pub fn stage_copy(&self, claim: &HeldClaim, file: &Location) -> Result<Option<(String, u64)>> {
        let Some(download) = self.site.storage.open(file)? else { return Ok(None) };
        let handle = self.site.ambient.new_id();
        let mut upload = self.site.storage.create(&claim.staging.join(&handle))?;
        let size = io::copy(&mut BufReader::with_capacity(BUFFER_BYTES, download), &mut upload).map_err(from_io)?;
        upload.finish()?;
        self.site.storage.sync_folders(std::slice::from_ref(&claim.staging))?;
        Ok(Some((handle, size)))
    }
}
