//! `beekeep load` as a user runs it, against real Kafka, HDFS and Hive.

mod avro;
mod bad_input;
mod csv;
mod ddl;
mod end_to_end;
mod envelopes;
mod event_time;
mod existing_tables;
mod files;
mod limits;
mod output_formats;
mod partition_values;
mod privacy;
mod protobuf;
mod registry;
mod rejects;
mod rescue;
mod schema_change;
mod settings;
mod table_history;
mod terminal;
mod topics;
mod values;
mod widening;
