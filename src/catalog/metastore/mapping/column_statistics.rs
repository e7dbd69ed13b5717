//! Column statistics as the metastore's structs, and back.

use crate::catalog::metastore::wire::{
    AnyFigures, ColumnFigures, Decimal, DecimalFigures, DoubleFigures, FlagFigures, IntegerFigures, LengthFigures,
    SinceEpoch, TimeFigures,
};
use crate::model::{Column, ColumnStatistics, HiveType, TypedStatistics};
use crate::number::unscaled;

pub fn to_wire(statistics: &ColumnStatistics) -> ColumnFigures {
    let Column { name, hive_type } = &statistics.column;
    let (nulls, distinct) = (statistics.nulls.cast_signed(), statistics.distinct.cast_signed());
    let mut any = AnyFigures::default();
    match (statistics.figures, hive_type) {
        (TypedStatistics::Flags { trues, falses }, _) => {
            any.flags = Some(FlagFigures { trues: trues.cast_signed(), falses: falses.cast_signed(), nulls });
        }
        (TypedStatistics::Real(bounds), _) => {
            let (low, high) = bounds.unzip();
            any.doubles = Some(DoubleFigures { low, high, nulls, distinct });
        }
        (TypedStatistics::Lengths { longest, average }, _) => {
            let lengths = LengthFigures { longest: longest.cast_signed(), average, nulls, distinct: None };
            match hive_type {
                HiveType::Binary => any.binaries = Some(lengths),
                _ => any.texts = Some(LengthFigures { distinct: Some(distinct), ..lengths }),
            }
        }
        (TypedStatistics::Whole(bounds), &HiveType::Decimal { scale, .. }) => {
            let (low, high) = each(bounds, |number| decimal(number, scale));
            any.decimals = Some(DecimalFigures { low, high, nulls, distinct });
        }
        (TypedStatistics::Whole(bounds), HiveType::Date) => {
            let (low, high) = each(bounds, |days| SinceEpoch { count: days as i64 });
            any.dates = Some(TimeFigures { low, high, nulls, distinct });
        }
        (TypedStatistics::Whole(bounds), _) => {
            let (low, high) = each(bounds, |number| number as i64);
            any.integers = Some(IntegerFigures { low, high, nulls, distinct });
        }
    }
    ColumnFigures { name: name.clone(), type_name: hive_type.to_string(), figures: any }
}

fn each<T>(bounds: Option<(i128, i128)>, convert: impl Fn(i128) -> T) -> (Option<T>, Option<T>) {
    bounds.map(|(low, high)| (convert(low), convert(high))).unzip()
}

fn decimal(unscaled: i128, scale: u8) -> Decimal {
    Decimal { unscaled: unscaled.to_be_bytes().into(), scale: scale.into() }
}

/// None for a type or a number that beekeep would not have written.
pub fn from_wire(stored: ColumnFigures) -> Option<ColumnStatistics> {
    let column = Column::new(stored.name.to_lowercase(), stored.type_name.parse().ok()?);
    let any = stored.figures;
    let whole =
        |low: Option<i64>, high: Option<i64>| TypedStatistics::Whole(low.map(i128::from).zip(high.map(i128::from)));
    let (nulls, distinct, figures) = if let Some(it) = any.flags {
        (it.nulls, 0, TypedStatistics::Flags { trues: it.trues.try_into().ok()?, falses: it.falses.try_into().ok()? })
    } else if let Some(it) = any.integers {
        (it.nulls, it.distinct, whole(it.low, it.high))
    } else if let Some(it) = any.dates.or(any.timestamps) {
        (it.nulls, it.distinct, whole(it.low.map(|low| low.count), it.high.map(|high| high.count)))
    } else if let Some(it) = any.doubles {
        (it.nulls, it.distinct, TypedStatistics::Real(it.low.zip(it.high)))
    } else if let Some(it) = any.texts.or(any.binaries) {
        let lengths = TypedStatistics::Lengths { longest: it.longest.try_into().ok()?, average: it.average };
        (it.nulls, it.distinct.unwrap_or_default(), lengths)
    } else {
        let (it, HiveType::Decimal { scale, .. }) = (any.decimals?, &column.hive_type) else { return None };
        // The metastore drops zeros at the end.
        let at_scale = |bound: Option<Decimal>| {
            let bound = bound?;
            let dropped = u32::try_from(i32::from(*scale) - i32::from(bound.scale)).ok()?;
            unscaled(&bound.unscaled).checked_mul(10i128.checked_pow(dropped)?)
        };
        (it.nulls, it.distinct, TypedStatistics::Whole(at_scale(it.low).zip(at_scale(it.high))))
    };
    Some(ColumnStatistics { column, nulls: nulls.try_into().ok()?, distinct: distinct.try_into().ok()?, figures })
}
