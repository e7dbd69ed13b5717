//! The file system that the soak's tables are on.

use std::sync::Arc;

use crate::support::s3::S3Folder;
use crate::support::scene::Scene;
use crate::support::{HdfsFolder, Stack, Topic, unique_name};

pub enum Warehouse {
    Hdfs(HdfsFolder),
    S3(Arc<S3Folder>),
}

impl Warehouse {
    /// `service` is the launcher's name for it.
    pub fn create_on(stack: &Stack, service: &str) -> Self {
        match service {
            "hdfs" => Self::Hdfs(HdfsFolder::create_on(stack)),
            "s3" => Self::S3(S3Folder::create_on(stack).into()),
            _ => panic!("SOAK_STORAGE is hdfs or s3"),
        }
    }

    /// The one to restart.
    pub fn server(&self) -> &'static str {
        match self {
            Self::Hdfs(_) => "namenode",
            Self::S3(_) => "s3",
        }
    }

    pub fn scene(&self, stack: &Stack, partitions: i32) -> Scene {
        let topic = Topic::create_on(stack, &unique_name("soak"), partitions, &[]);
        let scene = Scene { metastore: Some(stack.metastore(4)), ..Scene::of(topic) };
        match self {
            Self::Hdfs(hdfs) => Scene { warehouse: hdfs.uri.clone(), ..scene },
            Self::S3(s3) => scene.on_s3(s3.clone()),
        }
    }

    /// None if the file is missing, or the server away.
    pub fn read(&self, path: &str) -> Option<bytes::Bytes> {
        match self {
            Self::Hdfs(hdfs) => {
                let file = hdfs.client.read(&format!("{}/{path}", hdfs.path)).ok()?;
                file.read_range(0, file.file_length()).ok()
            }
            Self::S3(s3) => s3.read(path).map(Into::into),
        }
    }
}
