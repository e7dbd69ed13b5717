//! Between the metastore's structs and the model's values.

use std::collections::{BTreeMap, HashMap};

use super::{dialect, statistics, writable};
use crate::avro::columns_in_hive;
use crate::catalog::metastore::wire::{FieldSchema, Partition, SerDe, StorageDescriptor, Table};
use crate::catalog::{CatalogPartition, CatalogTable, Registration, TableLayout};
use crate::error::{Error, Result};
use crate::model::{Buckets, Column, Definition, Dialect, HiveType, Location, PartitionName, TableName};

impl Table {
    pub fn full_name(&self) -> TableName {
        TableName { database: self.database.clone(), table: self.name.clone() }
    }

    pub fn partition_name(&self, values: &[String]) -> PartitionName {
        let keys = self.partition_keys.iter().map(|key| key.name.as_str());
        PartitionName::new(keys.zip(values.iter().map(String::as_str)))
    }
}

pub fn catalog_table(table: Table) -> Result<CatalogTable> {
    let convert = || {
        let format = writable::table_format(&table)?;
        let dialect = dialect::of(format, &table.storage, &table);
        let columns_in_use = match &dialect {
            // The metastore's own list may be stale, or empty.
            Dialect::AvroSchema(schema) => {
                columns_in_hive(schema).map_err(|reason| format!("in its Avro schema, {reason}"))?
            }
            _ => columns(&table.storage.columns)?,
        };
        Ok(CatalogTable {
            format,
            dialect,
            location: location(table.storage.location.as_deref())?,
            buckets: writable::buckets(&table, &columns_in_use)?,
            columns: columns_in_use,
            partition_keys: columns(&table.partition_keys)?,
            properties: table.parameters.clone(),
        })
    };
    convert().map_err(|reason: String| {
        Error::usage(format!("beekeep cannot write to {}: {reason}", table.full_name()))
            .next("load into a new table with --table, and fill this one from it with INSERT ... SELECT")
    })
}

pub fn layout(table: &Table) -> Result<TableLayout> {
    let location = writable::check_is_folders(table).and_then(|()| location(table.storage.location.as_deref()));
    let location = location.map_err(|reason| {
        Error::usage(format!("beekeep cannot repair {}: {reason}", table.full_name()))
            .next("use the engine that writes it, since its files alone do not say what it holds")
    })?;
    let key =
        |key: &FieldSchema| Column::new(key.name.to_lowercase(), key.type_name.parse().unwrap_or(HiveType::String));
    let pattern = catalog_partition(table_as_partition(table), table)?;
    Ok(TableLayout { location, partition_keys: table.partition_keys.iter().map(key).collect(), pattern })
}

pub fn catalog_partition(partition: Partition, table: &Table) -> Result<CatalogPartition> {
    let name = table.partition_name(&partition.values);
    let location = location(partition.storage.location.as_deref()).map_err(|reason| {
        Error::usage(format!("beekeep cannot use the partition {name} of {}: {reason}", table.full_name()))
            .next("give it another with ALTER TABLE ... PARTITION ... SET LOCATION")
    })?;
    let format = writable::partition_format(&partition, table);
    Ok(CatalogPartition {
        name,
        location,
        dialect: format.as_ref().map_or(Dialect::Plain, |format| dialect::of(*format, &partition.storage, table)),
        format,
        clustering: writable::clustering(&partition.storage),
        counting: writable::counting(&partition.storage, table),
        statistics: statistics::read(&partition.parameters),
        accurate_columns: statistics::accurate_columns(&partition.parameters),
        spark_statistics: statistics::read_spark(&partition.parameters),
        columns: partition.storage.columns.into_iter().map(|field| (field.name, field.type_name)).collect(),
    })
}

pub fn location(text: Option<&str>) -> Result<Location, String> {
    let text = text.filter(|text| !text.is_empty()).ok_or("it has no location")?;
    // Any other text would be taken for a folder on this machine, where the metastore's readers do not look.
    if !text.contains(":/") {
        return Err(format!("its location `{text}` names no file system"));
    }
    text.parse()
}

fn columns(fields: &[FieldSchema]) -> Result<Vec<Column>, String> {
    let column = |field: &FieldSchema| match field.type_name.parse() {
        Ok(hive_type) => Ok(Column::new(field.name.to_lowercase(), hive_type)),
        Err(problem) => Err(format!("in the type of its column `{}`, {problem}", field.name)),
    };
    fields.iter().map(column).collect()
}

pub fn field(name: &str, hive_type: &HiveType) -> FieldSchema {
    FieldSchema { name: name.into(), type_name: hive_type.to_string(), ..FieldSchema::default() }
}

/// Appends those of `wanted` that `fields` lack, and gives the others the types that theirs have grown to.
pub fn extend_fields(fields: &mut Vec<FieldSchema>, wanted: &[FieldSchema]) {
    let mut places: HashMap<_, _> =
        fields.iter().enumerate().map(|(at, field)| (field.name.to_lowercase(), at)).collect();
    for field in wanted {
        let at = *places.entry(field.name.to_lowercase()).or_insert_with(|| {
            fields.push(field.clone());
            fields.len() - 1
        });
        if fields[at].type_name != field.type_name
            && let (Ok(own), Ok(grown)) = (fields[at].type_name.parse(), field.type_name.parse::<HiveType>())
            && grown != own
            && grown.covers(&own)
        {
            fields[at].type_name.clone_from(&field.type_name);
        }
    }
}

pub fn parameters(pairs: &[(&str, &str)]) -> BTreeMap<String, String> {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

pub fn new_table(definition: &Definition, location: &Location, properties: &[(&str, &str)], owner: &str) -> Table {
    let (classes, buckets) = (definition.classes(), definition.buckets.as_ref());
    // The parameter, not the type, is what makes a table external.
    let mut all = parameters(&[&[("EXTERNAL", "TRUE"), ("discover.partitions", "false")], properties].concat());
    all.extend(buckets.map(|buckets| (Buckets::VERSION_PROPERTY.into(), buckets.version.to_string())));
    let mut serde = SerDe {
        class_name: Some(classes.serde.into()),
        parameters: parameters(&[("serialization.format", "1")]),
        ..SerDe::default()
    };
    serde.parameters.extend(definition.dialect.properties().into_iter().map(|(key, value)| (key.into(), value)));
    Table {
        name: definition.name.table.clone(),
        database: definition.name.database.clone(),
        owner: Some(owner.into()),
        storage: StorageDescriptor {
            columns: definition.columns.iter().map(|column| field(&column.name, &column.hive_type)).collect(),
            location: Some(location.to_string()),
            input_format: Some(classes.input.into()),
            output_format: Some(classes.output.into()),
            bucket_count: buckets.map_or(-1, |buckets| buckets.count.cast_signed()),
            bucket_columns: buckets.iter().flat_map(|buckets| &buckets.keys).map(|key| key.name.clone()).collect(),
            serde,
            ..StorageDescriptor::default()
        },
        partition_keys: definition.partitioning.keys.iter().map(|key| field(&key.name, &key.hive_type)).collect(),
        parameters: all,
        table_type: Some("EXTERNAL_TABLE".into()),
        ..Table::default()
    }
}

/// The table as the one partition of a table without partition keys, or as the pattern for a new partition.
pub fn table_as_partition(table: &Table) -> Partition {
    Partition {
        database: table.database.clone(),
        table: table.name.clone(),
        catalog: table.catalog.clone(),
        storage: table.storage.clone(),
        parameters: table.parameters.clone(),
        ..Partition::default()
    }
}

pub fn storage_at(table: &Table, location: &Location) -> StorageDescriptor {
    StorageDescriptor { location: Some(location.to_string()), ..table.storage.clone() }
}

pub fn new_partition(table: &Table, registration: &Registration) -> Partition {
    let (values, storage) = (registration.name.values(), storage_at(table, &registration.location));
    let mut partition = Partition { values, storage, parameters: BTreeMap::new(), ..table_as_partition(table) };
    statistics::write(&mut partition.parameters, &registration.statistics);
    partition
}
