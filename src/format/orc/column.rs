//! Decodes one column of a stripe with `orc-rust`.
//!
//! The crate is shown each column as a file of its own, with footers that are written here. It believes any size in a
//! file, panics on time zones that Java knows, and drops the high bits of narrow integers, so it never sees the real ones.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BinaryArray};
use arrow::buffer::NullBuffer;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Decimal128Type, Int64Type};
use bytes::Bytes;
use orc_rust::array_decoder::{ArrayBatchDecoder, array_decoder_factory};
use orc_rust::reader::metadata::read_metadata;
use prost::Message;

use super::compression::Codec;
use super::file::Stripe;
use super::messages::{
    DATA, DICTIONARY, DICTIONARY_DATA, DICTIONARY_V2, DIRECT, DIRECT_V2, Encoding, FileFooter, LENGTH, PRESENT,
    PROLEPTIC_GREGORIAN, SECONDARY, StreamPlace, StripeFooter, StripePlace,
};
use super::{time, types};
use crate::error::Result;
use crate::format::{NANOS_PER_DAY, damaged};
use crate::model::{Column, HiveType};

type Decoder = Box<dyn ArrayBatchDecoder>;

/// Which rows of a stripe are not null as a whole.
pub struct RowPresence(Decoder);

impl RowPresence {
    pub fn new(stripe: &mut Stripe) -> Result<Option<Self>> {
        let bits = stripe.take(0, PRESENT);
        let decoder = bits.map(|bits| decoder(&HiveType::Boolean, Encoding::default(), &[(DATA, &bits)], stripe.codec));
        Ok(decoder.transpose()?.map(Self))
    }

    pub fn next(&mut self, rows: usize) -> Result<NullBuffer> {
        Ok(self.0.next_batch(rows, None).map_err(damaged)?.as_boolean().values().clone().into())
    }
}

pub struct ColumnReader {
    stored: HiveType,
    values: Decoder,
    /// Each decimal has its own, and the crate would cut one that has more places than its column.
    scales: Option<Decoder>,
    calendar: u32,
}

impl ColumnReader {
    pub fn new(stripe: &mut Stripe, column: usize, stored: &HiveType) -> Result<Self> {
        let unknown = || damaged("a column has no known encoding");
        let encoding = *stripe.encodings.get(column).ok_or_else(unknown)?;
        let read_as = match (encoding.kind, stored) {
            (DICTIONARY | DICTIONARY_V2, _) if stored.is_text() => HiveType::String,
            // Hive takes text that is not UTF-8.
            (DIRECT | DIRECT_V2, _) if stored.is_text() => HiveType::Binary,
            (DIRECT | DIRECT_V2, HiveType::SmallInt | HiveType::Int | HiveType::Date) => HiveType::BigInt,
            (DIRECT | DIRECT_V2, _) => stored.clone(),
            _ => return Err(unknown()),
        };
        let kinds = [PRESENT, DATA, LENGTH, DICTIONARY_DATA, SECONDARY];
        let owned = Vec::from_iter(kinds.into_iter().filter_map(|kind| Some((kind, stripe.take(column, kind)?))));
        let streams = Vec::from_iter(owned.iter().map(|(kind, bytes)| (*kind, &bytes[..])));
        let of_kind = |wanted, new| streams.iter().find(|(kind, _)| *kind == wanted).map(|(_, bytes)| (new, *bytes));
        if *stored == HiveType::Timestamp && of_kind(SECONDARY, SECONDARY).is_some() {
            time::require_utc(&stripe.time_zone)?;
        }
        let scales = matches!(stored, HiveType::Decimal { .. }).then(|| {
            let streams = Vec::from_iter(of_kind(PRESENT, PRESENT).into_iter().chain(of_kind(SECONDARY, DATA)));
            decoder(&HiveType::BigInt, encoding, &streams, stripe.codec)
        });
        Ok(Self {
            stored: stored.clone(),
            values: decoder(&read_as, encoding, &streams, stripe.codec)?,
            scales: scales.transpose()?,
            calendar: stripe.calendar,
        })
    }

    /// The values of the next rows, as Hive shows them.
    pub fn next(&mut self, rows: usize, present: Option<&NullBuffer>) -> Result<ArrayRef> {
        if let (Some(scales), HiveType::Decimal { scale, .. }) = (&mut self.scales, &self.stored) {
            let scales = scales.next_batch(rows, present).map_err(damaged)?;
            if !scales.as_primitive::<Int64Type>().values().iter().all(|own| (0..=i64::from(*scale)).contains(own)) {
                return Err(damaged("a decimal does not fit its column"));
            }
        }
        let (array, calendar) = (self.values.next_batch(rows, present).map_err(damaged)?, self.calendar);
        Ok(match self.stored {
            HiveType::Char(_) => {
                let padded = cast(&array, &DataType::Binary).map_err(damaged)?;
                Arc::new(BinaryArray::from_iter(padded.as_binary::<i32>().iter().map(|text| text.map(unpadded))))
            }
            _ if calendar == PROLEPTIC_GREGORIAN => array,
            HiveType::Date => Arc::new(
                array.as_primitive::<Int64Type>().try_unary::<_, Int64Type, _>(|day| time::gregorian(day, calendar))?,
            ),
            HiveType::Timestamp => {
                let shifted = array.as_primitive::<Decimal128Type>().try_unary::<_, Decimal128Type, _>(|nanos| {
                    let day = nanos.min(0).div_euclid(NANOS_PER_DAY.into()) as i64;
                    time::gregorian(day, calendar).map(|new| nanos + i128::from((new - day) * NANOS_PER_DAY))
                })?;
                Arc::new(shifted.with_data_type(array.data_type().clone()))
            }
            _ => array,
        })
    }
}

fn unpadded(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|byte| *byte != b' ').map_or(0, |last| last + 1)]
}

/// Each stream comes with its kind.
fn decoder(hive_type: &HiveType, encoding: Encoding, streams: &[(u32, &[u8])], codec: Codec) -> Result<Decoder> {
    let mut file = Vec::from_iter(streams.iter().map(|(_, bytes)| *bytes)).concat();
    let data_length = file.len() as u64;
    let places = streams.iter().map(|&(kind, bytes)| StreamPlace { kind, column: 1, length: bytes.len() as u64 });
    let encodings = vec![Encoding::default(), encoding];
    let footer = StripeFooter { streams: places.collect(), encodings, time_zone: "UTC".into() };
    let footer_length = codec.store(&footer.encode_to_vec(), &mut file);
    let footer = FileFooter {
        stripes: vec![StripePlace { data_length, footer_length, ..StripePlace::default() }],
        types: types::describe(&[Column::new("value", hive_type.clone())])?,
        ..FileFooter::default()
    };
    let footer_length = codec.store(&footer.encode_to_vec(), &mut file);
    codec.end_file(footer_length, &mut file);

    let mut file = Bytes::from(file);
    let metadata = read_metadata(&mut file).map_err(damaged)?;
    let (row, place) = (metadata.root_data_type(), &metadata.stripe_metadatas()[0]);
    let stripe = orc_rust::stripe::Stripe::new(&mut file, &metadata, row, place).map_err(damaged)?;
    drop(file);
    let column = &stripe.columns()[0];
    let data_type = match hive_type {
        // Nanoseconds, for any year.
        HiveType::Timestamp => DataType::Decimal128(38, 9),
        _ => column.data_type().to_arrow_data_type(),
    };
    array_decoder_factory(column, &data_type, &stripe).map_err(damaged)
}
