//! Multipart uploads, each with a note by which another run can find and abort it.
//!
//! The note is `.NAME.WRITE_ID.upload` beside the upload's owner `NAME`: the file that is being written, or moved. It
//! is there before the upload begins, has the upload's id before the first part is sent, and goes only after the upload
//! has ended. Listings show a note as its owner, and deleting the owner aborts the upload.

use http::Method;
use serde::{Deserialize, Serialize};

use super::bucket::{Bucket, WRITE_ID};
use super::listing::split_key;
use super::request::{CONFLICT, NO_KEY, NO_UPLOAD, Request, UNMET_CONDITION, escaped};
use crate::ambient::random_id;
use crate::error::{Error, ErrorKind, Result};
use crate::net::Body;

pub const MOST_PARTS: u64 = 10_000;
const LARGEST_NOTE: u64 = 64 << 10;
const NOTE_ENDING: &str = ".upload";

#[derive(Serialize, Deserialize)]
struct Note {
    key: String,
    upload_id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct MultipartXml {
    key: String,
    upload_id: String,
    e_tag: String,
    upload: Vec<MultipartXml>,
    part: Vec<MultipartXml>,
}

#[derive(Clone)]
pub struct Multipart {
    pub key: String,
    pub write_id: String,
    pub note: String,
    upload_id: String,
}

/// The owner's name and the write's id, if `name` is that of a note.
pub fn read_note_name(name: &str) -> Option<(&str, &str)> {
    let (owner, write_id) = name.strip_prefix('.')?.strip_suffix(NOTE_ENDING)?.rsplit_once('.')?;
    let is_id = write_id.len() == 16 && write_id.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id && !owner.is_empty()).then_some((owner, write_id))
}

fn notes_prefix(owner: &str) -> String {
    let (folder, name) = split_key(owner);
    format!("{folder}.{name}.")
}

impl Multipart {
    pub fn begin(bucket: &Bucket, key: &str, owner: &str) -> Result<Self> {
        let write_id = random_id();
        let note = format!("{}{write_id}{NOTE_ENDING}", notes_prefix(owner));
        let write_note = |upload_id| {
            let text = serde_json::to_vec(&Note { key: key.into(), upload_id })
                .map_err(|error| Error::failed(bucket.client.cannot("write", &note)).because(error))?;
            bucket.put(&note, Body::Memory(text.into()))
        };
        write_note(None)?;
        let request = Request::new(Method::POST, "write", key).query("uploads", "").header(WRITE_ID, &write_id);
        let request = request.headers(&bucket.client.settings.encryption.writing);
        let reply = bucket.client.send(request.result("InitiateMultipartUploadResult"))?;
        let upload_id = reply.read().map(|it: MultipartXml| it.upload_id).filter(|id| !id.is_empty());
        let upload_id = upload_id.ok_or_else(|| bucket.client.garbled("write", key))?;
        if reply.is_repeat {
            bucket.abort_empty_uploads(key, Some(&upload_id))?;
        }
        write_note(Some(upload_id.clone()))?;
        Ok(Self { key: key.into(), write_id, note, upload_id })
    }

    fn request(&self, bucket: &Bucket, method: Method) -> Request<'_> {
        let request = Request::new(method, "write", &self.key).query("uploadId", &self.upload_id);
        request.headers(&bucket.client.settings.encryption.reading)
    }

    /// The part's tag, or None if the upload was aborted. Parts count from 1.
    pub fn send_part(&self, bucket: &Bucket, number: u64, content: Body) -> Result<Option<String>> {
        let request = self.request(bucket, Method::PUT).query("partNumber", number).content(content);
        let reply = bucket.client.send(request.answers(&[NO_UPLOAD]))?;
        let tag = || reply.header("etag").map(String::from).ok_or_else(|| bucket.client.garbled("write", &self.key));
        reply.code().is_none().then(tag).transpose()
    }

    /// Like [`Self::send_part`], and None too if the source is gone. `range` is as HTTP spells it.
    pub fn copy_part(&self, bucket: &Bucket, number: u64, source: &str, range: Option<&str>) -> Result<Option<String>> {
        let mut request = self.request(bucket, Method::PUT).query("partNumber", number).result("CopyPartResult");
        request =
            request.header("x-amz-copy-source", format!("/{}/{}", bucket.client.settings.bucket, escaped(source)));
        request = range.iter().fold(request, |request, range| request.header("x-amz-copy-source-range", range));
        for (name, value) in &bucket.client.settings.encryption.reading {
            request = request.header(&name.replace("x-amz-", "x-amz-copy-source-"), value);
        }
        match bucket.client.send(request.answers(&[NO_UPLOAD, NO_KEY])) {
            Ok(reply) if reply.code().is_some() => Ok(None),
            Ok(reply) => {
                reply.read().map(|it: MultipartXml| Some(it.e_tag)).ok_or_else(|| bucket.client.garbled("copy", source))
            }
            // Clones have other words for a source that is gone.
            Err(error) if error.kind() != ErrorKind::Unavailable && bucket.head(source)?.is_none() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether the object is now this upload's. It replaces no other, and after a 409 S3 wants a new upload.
    pub fn complete(&self, bucket: &Bucket, tags: &[String]) -> Result<bool> {
        let parts = tags.iter().zip(1..).map(|(tag, number)| {
            format!("<Part><PartNumber>{number}</PartNumber><ETag>{}</ETag></Part>", quick_xml::escape::escape(tag))
        });
        let list = format!("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", String::from_iter(parts));
        let request = self.request(bucket, Method::POST).header("if-none-match", "*");
        let request = request.content(Body::Memory(list.into())).result("CompleteMultipartUploadResult");
        let reply = bucket.client.send(request.answers(&[NO_UPLOAD, UNMET_CONDITION, CONFLICT, "InvalidPart"]))?;
        Ok(reply.code().is_none() || (reply.is_repeat && bucket.is_made_by(&self.key, &self.write_id)?))
    }

    /// Only for an upload that nobody has been asked to complete.
    pub fn give_up(&self, bucket: &Bucket) -> Result<()> {
        bucket.abort(&self.key, &self.upload_id).and_then(|()| bucket.delete(&self.note))
    }
}

impl Bucket {
    /// Afterwards no upload that `owner` has begun can be completed. That of `completed` is known to be over.
    pub fn end_uploads(&self, owner: &str, completed: Option<&Multipart>) -> Result<()> {
        let prefix = notes_prefix(owner);
        for key in self.client.list(&prefix, usize::MAX)?.iter().map(|listed| prefix.clone() + &listed.rest) {
            let named = read_note_name(split_key(&key).1);
            let Some((_, write_id)) = named.filter(|(name, _)| *name == split_key(owner).1) else {
                continue;
            };
            if completed.is_none_or(|own| own.note != key) {
                self.end_noted(&key, write_id)?;
            }
            self.delete(&key)?;
        }
        Ok(())
    }

    fn end_noted(&self, note: &str, write_id: &str) -> Result<()> {
        let Some((_, text)) = self.get(note, 0..LARGEST_NOTE, None)? else { return Ok(()) };
        match serde_json::from_slice(&text).map_err(|error| self.client.garbled("read", note).because(error))? {
            Note { key, upload_id: None } => self.abort_empty_uploads(&key, None),
            // On SeaweedFS, aborting an upload while it is being completed deletes the new object's bytes.
            Note { key, .. } if self.is_made_by(&key, write_id)? => Ok(()),
            Note { key, upload_id: Some(upload_id) } => self.abort(&key, &upload_id),
        }
    }

    fn abort(&self, key: &str, upload_id: &str) -> Result<()> {
        let request = Request::new(Method::DELETE, "abort the upload of", key).query("uploadId", upload_id);
        self.client.send(request.answers(&[NO_UPLOAD])).map(drop)
    }

    /// For uploads whose id never reached a note. They hold nothing, so without the permission to list them they stay.
    fn abort_empty_uploads(&self, key: &str, spared: Option<&str>) -> Result<()> {
        let ask = |request: Request, root| {
            let reply = self.client.send(request.result(root).answers(&["AccessDenied", NO_UPLOAD]))?;
            Ok::<_, Error>(reply.read::<MultipartXml>().filter(|_| reply.code().is_none()))
        };
        let found =
            ask(Request::listing("list the uploads of", key).query("uploads", ""), "ListMultipartUploadsResult")?;
        let uploads = found.into_iter().flat_map(|found| found.upload);
        for MultipartXml { upload_id, .. } in uploads.filter(|it| it.key == key && Some(&*it.upload_id) != spared) {
            let request = Request::new(Method::GET, "list the parts of", key).query("uploadId", &upload_id);
            let request = request.headers(&self.client.settings.encryption.reading);
            if ask(request, "ListPartsResult")?.is_some_and(|listed| listed.part.is_empty()) {
                self.abort(key, &upload_id)?;
            }
        }
        Ok(())
    }
}
