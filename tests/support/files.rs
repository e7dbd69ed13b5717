//! A table's files as a query engine finds them, read without any of beekeep's code.

use std::io::Read;
use std::path::Path;

use bytes::Bytes;
use hdfs_native::HdfsError;
use hdfs_native::sync::{Client, ClientBuilder};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::{Field, Row};
use serde_json::{Value, json};

use super::names::unique_name;
use super::s3::S3Folder;
use super::stack::Stack;

/// The files that Hive would read under `table`, a path or an `hdfs://` URI, by folder and name.
pub fn data_files(table: impl AsRef<Path>) -> Vec<DataFile> {
    let table = table.as_ref().to_str().unwrap();
    let (store, root) = match table.strip_prefix("hdfs://") {
        Some(rest) => {
            let (namenode, path) = rest.split_at(rest.find('/').unwrap());
            (Store::Hdfs(hdfs_client(&format!("hdfs://{namenode}"))), path)
        }
        None => (Store::Local, table),
    };
    files_below(&store, root)
}

/// The same for the folder `table` on S3.
pub fn data_files_on(s3: &S3Folder, table: &str) -> Vec<DataFile> {
    files_below(&Store::S3(s3), table)
}

fn files_below(store: &Store, root: &str) -> Vec<DataFile> {
    let mut files = Vec::new();
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        for (name, is_folder) in store.list(&format!("{root}/{folder}")) {
            if name.starts_with(['.', '_']) {
                continue;
            }
            let path = Path::new(&folder).join(&name).to_str().unwrap().to_owned();
            if is_folder {
                folders.push(path);
            } else {
                files.push(DataFile { partition: folder.clone(), name, bytes: store.read(&format!("{root}/{path}")) });
            }
        }
    }
    files.sort_by(|a, b| (&a.partition, &a.name).cmp(&(&b.partition, &b.name)));
    files
}

/// The rows of all of `data_files(table)`.
pub fn table_rows(table: impl AsRef<Path>) -> Vec<Value> {
    data_files(table).iter().flat_map(DataFile::rows).collect()
}

/// One visible file of a table.
#[derive(Clone, PartialEq)]
pub struct DataFile {
    /// Its folder below the table's, such as `partitiondate=2014-01-10`.
    pub partition: String,
    /// Its name in that folder.
    pub name: String,
    /// Its contents.
    pub bytes: Bytes,
}

impl DataFile {
    /// Its rows as JSON objects. From Parquet, dates and decimals are strings, binary is an array of numbers, and
    /// timestamps are strings cut to milliseconds: ask Hive for the finer digits.
    pub fn rows(&self) -> Vec<Value> {
        if !self.name.ends_with(".parquet") {
            return self.text().lines().map(|line| serde_json::from_str(line).unwrap()).collect();
        }
        let reader = SerializedFileReader::new(self.bytes.clone()).unwrap();
        reader.get_row_iter(None).unwrap().map(|row| row_to_json(&row.unwrap())).collect()
    }

    /// The unpacked contents of a gzip file.
    pub fn text(&self) -> String {
        let mut text = String::new();
        let unpacked = flate2::read::MultiGzDecoder::new(&self.bytes[..]).read_to_string(&mut text);
        unpacked.unwrap_or_else(|error| panic!("{self:?} is not whole gzip text: {error}"));
        text
    }
}

impl std::fmt::Debug for DataFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{} ({} bytes)", self.partition, self.name, self.bytes.len())
    }
}

/// A new folder on HDFS, which is deleted when this is dropped.
pub struct HdfsFolder {
    /// The value for `--warehouse`.
    pub uri: String,
    /// The folder as `client` names it.
    pub path: String,
    /// For tests that tamper with files.
    pub client: Client,
}

impl HdfsFolder {
    /// A folder on the shared HDFS.
    pub fn create() -> HdfsFolder {
        HdfsFolder::create_on(Stack::shared())
    }

    /// A folder on the HDFS of `stack`.
    pub fn create_on(stack: &Stack) -> HdfsFolder {
        let (client, path) = (hdfs_client(&stack.hdfs()), format!("/tests/{}", unique_name("warehouse")));
        client.mkdirs(&path, 0o755, true).unwrap();
        HdfsFolder { uri: format!("{}{path}", stack.hdfs()), path, client }
    }

    /// The URI of `name` in this folder.
    pub fn join(&self, name: &str) -> String {
        format!("{}/{name}", self.uri)
    }
}

impl Drop for HdfsFolder {
    fn drop(&mut self) {
        let _ = self.client.delete(&self.path, true);
    }
}

fn hdfs_client(namenode: &str) -> Client {
    ClientBuilder::new().with_url(namenode).build().unwrap()
}

enum Store<'a> {
    Local,
    Hdfs(Client),
    S3(&'a S3Folder),
}

impl Store<'_> {
    /// Each entry's name, and whether it is a folder. A missing folder is empty.
    fn list(&self, folder: &str) -> Vec<(String, bool)> {
        let name_of = |path: &Path| path.file_name().unwrap().to_str().unwrap().to_owned();
        match self {
            Store::Local if !Path::new(folder).exists() => Vec::new(),
            Store::Local => {
                let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
                paths.map(|path| (name_of(&path), path.is_dir())).collect()
            }
            Store::Hdfs(client) => match client.list_status(folder.trim_end_matches('/'), false) {
                Err(HdfsError::FileNotFound(_)) => Vec::new(),
                listing => listing.unwrap().iter().map(|entry| (name_of(entry.path.as_ref()), entry.isdir)).collect(),
            },
            Store::S3(s3) => s3.entries(folder.trim_end_matches('/')).unwrap(),
        }
    }

    fn read(&self, path: &str) -> Bytes {
        match self {
            Store::Local => std::fs::read(path).unwrap().into(),
            Store::S3(s3) => s3.read(path).unwrap().into(),
            Store::Hdfs(client) => {
                let file = client.read(path).unwrap();
                file.read_range(0, file.file_length()).unwrap()
            }
        }
    }
}

fn row_to_json(row: &Row) -> Value {
    row.get_column_iter().map(|(name, field)| (name.clone(), field_to_json(field))).collect()
}

fn field_to_json(field: &Field) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Bool(value) => json!(value),
        Field::Byte(value) => json!(value),
        Field::Short(value) => json!(value),
        Field::Int(value) => json!(value),
        Field::Long(value) => json!(value),
        Field::Float(value) => json!(value),
        Field::Double(value) => json!(value),
        Field::Str(value) => json!(value),
        Field::Bytes(value) => json!(value.data()),
        Field::TimestampMillis(value) => {
            json!(chrono::DateTime::from_timestamp_millis(*value).unwrap().naive_utc().to_string())
        }
        Field::Group(row) => row_to_json(row),
        Field::ListInternal(list) => list.elements().iter().map(field_to_json).collect(),
        Field::MapInternal(map) => {
            let key_text = |key: &Field| if let Field::Str(text) = key { text.clone() } else { key.to_string() };
            map.entries().iter().map(|(key, value)| (key_text(key), field_to_json(value))).collect()
        }
        other => json!(other.to_string()),
    }
}

/// `text` as one gzip member.
pub fn gzip(text: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut packer, text.as_ref()).unwrap();
    packer.finish().unwrap()
}
