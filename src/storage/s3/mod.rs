//! S3 and its clones.
//!
//! object_store finds the keys, signs, and gets, describes and deletes objects. Writes are our own requests, since its
//! calls cannot send a part from a file, copy one or complete an upload on a condition, and it takes a 409 for a taken
//! name. So are listings, for the reasons that their module gives.

mod bucket;
mod client;
mod crypto;
mod download;
mod errors;
mod file_system;
mod folders;
mod identity;
mod listing;
mod moving;
mod multipart;
mod probe;
mod profile;
mod request;
mod roles;
mod settings;
mod sources;
mod store;
#[cfg(test)]
pub mod tests;
mod upload;

pub use self::file_system::S3;
