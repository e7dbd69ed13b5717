//! Asks a program's partitioner for the values of its keys.

use super::options::RowOptions;
use crate::model::row::Cursor;
use crate::model::{Column, Definition, KeyExpression, PartitionKey};
use crate::plugins::Partitioner;
use crate::spelling::RowSpeller;

pub struct SuppliedKeys<'a> {
    keys: &'a [PartitionKey],
    partitioner: &'a dyn Partitioner,
    speller: RowSpeller,
}

impl<'a> SuppliedKeys<'a> {
    pub fn new(definition: &'a Definition, options: &'a RowOptions, columns: &[Column]) -> Option<Self> {
        let partitioning = &definition.partitioning;
        let partitioner = options.inputs.program.partitioner.as_deref().filter(|_| partitioning.uses_program())?;
        Some(Self { keys: &partitioning.keys, partitioner, speller: RowSpeller::new(columns) })
    }

    /// The values of all keys that are not times, given those of the `field(PATH)` keys.
    pub fn values(&mut self, row: &[u8], of_fields: &[String]) -> Result<Vec<String>, String> {
        let (row, mut of_fields) = (self.speller.spell(&mut Cursor(row)), of_fields.iter());
        let value = |key: &PartitionKey| match key.expression {
            KeyExpression::Program => self.partitioner.value(&key.name, row),
            _ => Ok(of_fields.next().cloned().unwrap_or_default()),
        };
        self.keys.iter().filter(|key| key.time_pattern().is_none()).map(value).collect()
    }
}
