//! Stages a file that exists already.

use std::io::{self, BufReader, Read};

use super::{HeldClaim, Site, Table};
use crate::error::Result;
use crate::model::Location;
use crate::storage::from_io;

const BUFFER_BYTES: usize = 1 << 20;

impl Table {
    /// The handle and size of a durable copy, or None if there is no such file.
    pub fn stage_copy(&self, claim: &HeldClaim, file: &Location) -> Result<Option<(String, u64)>> {
        let handle = self.site.ambient.new_id();
        let Some(size) = self.site.copy(file, &claim.staging.join(&handle))? else { return Ok(None) };
        self.site.storage.sync_folders(std::slice::from_ref(&claim.staging))?;
        Ok(Some((handle, size)))
    }
}

impl Site {
    /// Gives the size, or None if there is no such file. A failure leaves a part of it at `to`.
    pub(super) fn copy(&self, from: &Location, to: &Location) -> Result<Option<u64>> {
        let Some(download) = self.storage.open(from)? else { return Ok(None) };
        let (mut download, mut upload) = (BufReader::with_capacity(BUFFER_BYTES, download), self.storage.create(to)?);
        let mut size = 0;
        loop {
            self.check_not_stopped()?;
            match io::copy(&mut download.by_ref().take(BUFFER_BYTES as u64), &mut upload).map_err(from_io)? {
                0 => return upload.finish().map(|()| Some(size)),
                copied => size += copied,
            }
        }
    }
}
