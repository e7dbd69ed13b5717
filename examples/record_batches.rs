//! Loads the squares below a limit as Arrow record batches, and reads the table back. A second run with a higher limit
//! loads only what is new.
//!
//! ```text
//! cargo run --example record_batches -- /tmp/warehouse 100000
//! ```

use std::collections::BTreeMap;
use std::sync::Arc;

use beekeep::arrow::array::{ArrayRef, Int64Array, RecordBatch};
use beekeep::{BatchSource, Control, Settings, SourceBatch, SourceBatches, SourceError};

const PARTITION: &str = "squares";
const BATCH_ROWS: u32 = 10_000;

/// Each number is at the position that it is.
struct Squares {
    limit: u32,
}

impl BatchSource for Squares {
    fn resume(&self, committed: &BTreeMap<String, u64>) -> Result<SourceBatches, SourceError> {
        let (first, limit) = (u32::try_from(committed.get(PARTITION).copied().unwrap_or(0))?, self.limit);
        Ok(Box::new((first..limit).step_by(BATCH_ROWS as usize).map(move |start| {
            let end = limit.min(start.saturating_add(BATCH_ROWS));
            let powers = |exponent| -> ArrayRef {
                Arc::new(Int64Array::from_iter((start..end).map(|number| i64::from(number).checked_pow(exponent))))
            };
            let rows = RecordBatch::try_from_iter([("number", powers(1)), ("square", powers(2))])?;
            Ok(SourceBatch::new(PARTITION, start.into()..end.into(), rows))
        })))
    }
}

fn main() -> Result<(), SourceError> {
    let [warehouse, limit] = &Vec::from_iter(std::env::args().skip(1))[..] else {
        return Err("give a directory and a limit".into());
    };
    let settings = Settings::new([("table", "squares"), ("partition-by", "none"), ("warehouse", warehouse.as_str())])?;
    let source = Squares { limit: limit.parse()? };
    print!("{}", beekeep::load(&settings.clone().with_batches(source), &Control::default())?);

    let mut rows = 0;
    for batch in beekeep::read(&settings)? {
        rows += batch?.num_rows();
    }
    println!("The table has {rows} rows.");
    Ok(())
}
