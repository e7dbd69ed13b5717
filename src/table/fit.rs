//! Whether Hive would read files rightly in a Hive partition, or under another definition of their table.

use std::collections::HashMap;

use crate::catalog::CatalogPartition;
use crate::model::{Column, Definition, Dialect, Encoding, has_grown_from};

/// Why Hive would not read rightly, in `partition`, files that have the table's columns and this encoding.
pub fn misreading(partition: &CatalogPartition, definition: &Definition, written: &Encoding) -> Option<String> {
    // A partition from before its table had buckets takes any files.
    if partition.clustering.is_some() && !partition.is_bucketed_as(definition) {
        return Some("it is bucketed otherwise than its table".into());
    }
    match (&partition.format, &written.dialect) {
        (Err(reason), _) => return Some(reason.clone()),
        (Ok(format), _) if *format != written.format => {
            return Some(format!("it holds {}, and the files for it {}", format.name(), written.format.name()));
        }
        // The table's schema holds for all its partitions, whatever columns they list.
        (_, Dialect::AvroSchema(_)) => return None,
        (_, dialect) if *dialect != partition.dialect => {
            return Some("it has other delimiters than the files for it".into());
        }
        _ => {}
    }
    let own: HashMap<_, _> =
        partition.columns.iter().enumerate().map(|(at, (name, own_type))| (name, (at, own_type))).collect();
    definition.columns.iter().enumerate().find_map(|(at, Column { name, hive_type })| {
        let place = own.get(name).map_or(at.max(own.len()), |(place, _)| *place);
        if written.format.is_positional() && place != at {
            return Some(format!("it does not have the column {name} in the place where the table has it"));
        }
        let (_, own_type) = own.get(name)?;
        (!own_type.parse().is_ok_and(|own| hive_type.covers(&own)))
            .then(|| format!("its column {name} is {own_type}, and the table's is {hive_type}"))
    })
}

/// Whether files that have `columns`, which are those of `known` or have grown from them, are right for `altered` too.
pub(super) fn reads_alike(known: &Definition, columns: &[Column], altered: &Definition) -> bool {
    let (old, new) = columns.split_at(known.columns.len().min(columns.len()));
    let is_retyped = |new: &Column| altered.columns.iter().any(|column| column.name == new.name && column != new);
    (known.format, &known.dialect, &known.partitioning) == (altered.format, &altered.dialect, &altered.partitioning)
        && known.buckets == altered.buckets
        && (has_grown_from(&altered.columns, columns)
            || (altered.columns.starts_with(old) && !new.iter().any(is_retyped)))
}
