// The part of the Hive metastore's interface that beekeep uses. Hive 3.1 and 4 serve it, and 2.3 all but catalogs.
//
// Only method names, field ids and types travel on the wire, so the other names are our own. A field that is not
// listed here is kept as it came, and is sent back unchanged. One that is not `optional` reads as empty when absent.

struct Database {
  3: optional string location
}

struct FieldSchema {
  1: string name
  2: string type_name
}

struct SerDe {
  2: optional string class_name
  3: map<string, string> parameters
}

struct StorageDescriptor {
  1: list<FieldSchema> columns
  2: optional string location
  3: optional string input_format
  4: optional string output_format
  6: i32 bucket_count
  7: SerDe serde
  8: list<string> bucket_columns
  10: map<string, string> parameters
  12: optional bool skewed_as_folders
}

struct Table {
  1: string name
  2: string database
  3: optional string owner
  7: StorageDescriptor storage
  8: list<FieldSchema> partition_keys
  9: map<string, string> parameters
  12: optional string table_type
  17: optional string catalog
}

struct Partition {
  1: list<string> values
  2: string database
  3: string table
  6: StorageDescriptor storage
  7: map<string, string> parameters
  9: optional string catalog
}

struct EnvironmentContext {
  1: map<string, string> properties
}

struct ClientCapabilities {
  1: list<i32> values
}

struct GetTableRequest {
  1: string database
  2: string table
  3: ClientCapabilities capabilities
  4: optional string catalog
}

struct GetTableResult {
  1: Table table
}

struct AddPartitionsRequest {
  1: string database
  2: string table
  3: list<Partition> partitions
  4: bool if_not_exists
  5: bool need_result
  6: optional string catalog
}

struct AddPartitionsResult {
  1: list<Partition> added
}

struct Catalogs {
  1: list<string> names
}

exception AlreadyExists { 1: string message }
exception InvalidObject { 1: string message }
exception InvalidOperation { 1: string message }
exception Meta { 1: string message }
exception NoSuchObject { 1: string message }

service Metastore {
  list<string> set_ugi(1: string user, 2: list<string> groups)
    throws (1: Meta meta)

  Catalogs get_catalogs()
    throws (1: Meta meta)

  Database get_database(1: string name)
    throws (1: NoSuchObject missing, 2: Meta meta)

  GetTableResult get_table_req(1: GetTableRequest request)
    throws (1: Meta meta, 2: NoSuchObject missing)

  void create_table_with_environment_context(1: Table table, 2: EnvironmentContext context)
    throws (1: AlreadyExists exists, 2: InvalidObject invalid, 3: Meta meta, 4: NoSuchObject missing)

  void alter_table_with_environment_context(
    1: string database, 2: string name, 3: Table table, 4: EnvironmentContext context)
    throws (1: InvalidOperation invalid, 2: Meta meta)

  // Hive 2.3 throws Meta as field 1, so callers must not rely on which of the two it was.
  list<string> get_partition_names(1: string database, 2: string table, 3: i16 limit)
    throws (1: NoSuchObject missing, 2: Meta meta)

  list<Partition> get_partitions_by_names(1: string database, 2: string table, 3: list<string> names)
    throws (1: Meta meta, 2: NoSuchObject missing)

  AddPartitionsResult add_partitions_req(1: AddPartitionsRequest request)
    throws (1: InvalidObject invalid, 2: AlreadyExists exists, 3: Meta meta)

  void alter_partitions_with_environment_context(
    1: string database, 2: string table, 3: list<Partition> partitions, 4: EnvironmentContext context)
    throws (1: InvalidOperation invalid, 2: Meta meta)
}
