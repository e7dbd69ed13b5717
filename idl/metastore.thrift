// The part of the Hive metastore's interface that beekeep uses. Hive 3.1 and 4 serve it, and 2.3 all but catalogs.
//
// Only method names, field ids and types travel on the wire, so the other names are our own. A struct that is marked
// `keeps_unknown` sends back unchanged each field that is not listed here. A field that is not `optional` reads as empty
// when it is absent.

struct Database {
  3: optional string location
}

struct FieldSchema {
  1: string name
  2: string type_name
} (keeps_unknown)

struct SerDe {
  2: optional string class_name
  3: map<string, string> parameters
} (keeps_unknown)

struct SortColumn {
  1: string name
} (keeps_unknown)

struct StorageDescriptor {
  1: list<FieldSchema> columns
  2: optional string location
  3: optional string input_format
  4: optional string output_format
  6: i32 bucket_count
  7: SerDe serde
  8: list<string> bucket_columns
  9: list<SortColumn> sort_columns
  10: map<string, string> parameters
  12: optional bool skewed_as_folders
} (keeps_unknown)

struct Table {
  1: string name
  2: string database
  3: optional string owner
  7: StorageDescriptor storage
  8: list<FieldSchema> partition_keys
  9: map<string, string> parameters
  12: optional string table_type
  17: optional string catalog
} (keeps_unknown)

struct Partition {
  1: list<string> values
  2: string database
  3: string table
  6: StorageDescriptor storage
  7: map<string, string> parameters
  9: optional string catalog
} (keeps_unknown)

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

struct GetTablesRequest {
  1: string database
  2: list<string> tables
  3: ClientCapabilities capabilities
  4: optional string catalog
}

struct GetTablesResult {
  1: list<Table> tables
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

struct PartitionNames {
  1: list<string> names
}

struct DropPartitionsRequest {
  1: string database
  2: string table
  3: PartitionNames partitions
  4: bool delete_data
  5: bool if_exists
  8: bool need_result
  9: optional string catalog
}

struct DropPartitionsResult {
  1: list<Partition> dropped
}

struct FlagFigures {
  1: i64 trues
  2: i64 falses
  3: i64 nulls
}

struct IntegerFigures {
  1: optional i64 low
  2: optional i64 high
  3: i64 nulls
  4: i64 distinct
}

struct DoubleFigures {
  1: optional double low
  2: optional double high
  3: i64 nulls
  4: i64 distinct
}

// Binary columns have no `distinct`.
struct LengthFigures {
  1: i64 longest
  2: double average
  3: i64 nulls
  4: optional i64 distinct
}

struct Decimal {
  1: binary unscaled
  3: i16 scale
}

struct DecimalFigures {
  1: optional Decimal low
  2: optional Decimal high
  3: i64 nulls
  4: i64 distinct
}

// Days or seconds.
struct SinceEpoch {
  1: i64 count
}

struct TimeFigures {
  1: optional SinceEpoch low
  2: optional SinceEpoch high
  3: i64 nulls
  4: i64 distinct
}

// A union: exactly one is set. Every version takes timestamps as `integers`, and Hive 4 gives them as `timestamps`.
struct AnyFigures {
  1: optional FlagFigures flags
  2: optional IntegerFigures integers
  3: optional DoubleFigures doubles
  4: optional LengthFigures texts
  5: optional LengthFigures binaries
  6: optional DecimalFigures decimals
  7: optional TimeFigures dates
  8: optional TimeFigures timestamps
}

struct ColumnFigures {
  1: string name
  2: string type_name
  3: AnyFigures figures
}

struct StatisticsTarget {
  1: bool is_table
  2: string database
  3: string table
  4: optional string partition
  6: optional string catalog
}

struct TargetStatistics {
  1: StatisticsTarget target
  2: list<ColumnFigures> columns
  4: string engine
}

struct SetStatisticsRequest {
  1: list<TargetStatistics> targets
  2: bool merge
  5: string engine
}

struct TableStatisticsRequest {
  1: string database
  2: string table
  3: list<string> columns
  4: optional string catalog
  6: string engine
}

struct TableStatisticsResult {
  1: list<ColumnFigures> columns
}

struct PartitionStatisticsRequest {
  1: string database
  2: string table
  3: list<string> columns
  4: list<string> partitions
  5: optional string catalog
  7: string engine
}

struct PartitionStatisticsResult {
  1: map<string, list<ColumnFigures>> partitions
}

struct InsertData {
  1: bool replaces
  2: list<string> files
  3: list<string> checksums
}

// Hive 3 renumbered the fields.
struct InsertDataOfHive2 {
  1: list<string> files
  2: list<string> checksums
}

// A union. Hive 2.3 has the other struct as its field 1.
struct EventData {
  1: optional InsertData insert
} (keeps_unknown)

struct EventRequest {
  1: bool successful
  2: EventData data
  3: string database
  4: string table
  5: optional list<string> partition
  6: optional string catalog
}

struct EventResult {
  1: list<i64> ids
}

struct Catalogs {
  1: list<string> names
}

exception AlreadyExists { 1: string message }
exception InvalidInput { 1: string message }
exception InvalidObject { 1: string message }
exception InvalidOperation { 1: string message }
exception Meta { 1: string message }
exception NoSuchObject { 1: string message }

service Metastore {
  list<string> set_ugi(1: string user, 2: list<string> groups)
    throws (1: Meta meta)

  void setMetaConf(1: string key, 2: string value)
    throws (1: Meta meta)

  string get_config_value(1: string name, 2: string absent)

  string getVersion()

  EventResult fire_listener_event(1: EventRequest request)

  Catalogs get_catalogs()
    throws (1: Meta meta)

  Database get_database(1: string name)
    throws (1: NoSuchObject missing, 2: Meta meta)

  list<string> get_databases(1: string pattern)
    throws (1: Meta meta)

  list<string> get_table_names_by_filter(1: string database, 2: string filter, 3: i16 max_tables)
    throws (1: Meta meta, 2: InvalidOperation invalid_operation, 3: NoSuchObject no_such_database)

  list<string> get_all_tables(1: string database)
    throws (1: Meta meta)

  GetTablesResult get_table_objects_by_name_req(1: GetTablesRequest request)
    throws (1: Meta meta, 2: InvalidOperation invalid, 3: NoSuchObject missing)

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

  i32 get_num_partitions_by_filter(1: string database, 2: string table, 3: string filter)
    throws (1: Meta meta, 2: NoSuchObject missing)

  list<Partition> get_partitions(1: string database, 2: string table, 3: i16 limit)
    throws (1: NoSuchObject missing, 2: Meta meta)

  list<Partition> get_partitions_by_names(1: string database, 2: string table, 3: list<string> names)
    throws (1: Meta meta, 2: NoSuchObject missing)

  AddPartitionsResult add_partitions_req(1: AddPartitionsRequest request)
    throws (1: InvalidObject invalid, 2: AlreadyExists exists, 3: Meta meta)

  void alter_partitions_with_environment_context(
    1: string database, 2: string table, 3: list<Partition> partitions, 4: EnvironmentContext context)
    throws (1: InvalidOperation invalid, 2: Meta meta)

  DropPartitionsResult drop_partitions_req(1: DropPartitionsRequest request)
    throws (1: NoSuchObject missing, 2: Meta meta)

  bool set_aggr_stats_for(1: SetStatisticsRequest request)
    throws (1: NoSuchObject missing, 2: InvalidObject invalid, 3: Meta meta, 4: InvalidInput input)

  bool update_partition_column_statistics(1: TargetStatistics statistics)
    throws (1: NoSuchObject missing, 2: InvalidObject invalid, 3: Meta meta, 4: InvalidInput input)

  TableStatisticsResult get_table_statistics_req(1: TableStatisticsRequest request)
    throws (1: NoSuchObject missing, 2: Meta meta)

  PartitionStatisticsResult get_partitions_statistics_req(1: PartitionStatisticsRequest request)
    throws (1: NoSuchObject missing, 2: Meta meta)
}
