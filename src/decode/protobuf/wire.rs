//! Protobuf's wire format, read in place.

use prost::encoding::{WireType, decode_key, decode_varint};
use prost_reflect::Kind;

use crate::avro::binary::DatumError;

pub const WRONG_WIRE_TYPE: DatumError = DatumError::Has("a field of another wire type than its schema says");

#[derive(Clone, Copy)]
pub enum Wire<'a> {
    Varint(u64),
    Fixed32(u32),
    Fixed64(u64),
    Bytes(&'a [u8]),
    /// The fields between a group's start and its end.
    Group(&'a [u8]),
}

impl<'a> Wire<'a> {
    /// What an absent field of this kind stands for.
    pub fn default_of(kind: &Kind) -> Self {
        match kind {
            Kind::Fixed32 | Kind::Sfixed32 | Kind::Float => Self::Fixed32(0),
            Kind::Fixed64 | Kind::Sfixed64 | Kind::Double => Self::Fixed64(0),
            Kind::String | Kind::Bytes | Kind::Message(_) => Self::Bytes(&[]),
            Kind::Enum(symbols) => Self::Varint(i64::from(symbols.default_value().number()).cast_unsigned()),
            _ => Self::Varint(0),
        }
    }

    /// The next value of the same wire type, as in a packed list.
    #[inline]
    pub fn read_alike<'b>(self, rest: &mut &'b [u8]) -> Result<Wire<'b>, DatumError> {
        Ok(match self {
            Self::Varint(_) => Wire::Varint(varint(rest)?),
            Self::Fixed32(_) => Wire::Fixed32(u32::from_le_bytes(fixed(rest)?)),
            Self::Fixed64(_) => Wire::Fixed64(u64::from_le_bytes(fixed(rest)?)),
            Self::Bytes(_) | Self::Group(_) => {
                let length = usize::try_from(varint(rest)?).unwrap_or(usize::MAX);
                Wire::Bytes(rest.split_off(..length).ok_or(DatumError::CutShort)?)
            }
        })
    }

    /// The fields of a message.
    pub fn body(self) -> Result<&'a [u8], DatumError> {
        if let Self::Bytes(body) | Self::Group(body) = self { Ok(body) } else { Err(WRONG_WIRE_TYPE) }
    }

    /// Protobuf's own parsers drop the bits that a kind has no room for. Here they are a flaw.
    #[inline]
    pub fn integer(self, kind: &Kind) -> Result<i128, DatumError> {
        let zigzag = |bits: u64| i128::from((bits >> 1).cast_signed() ^ -(bits & 1).cast_signed());
        let is_short = |bits: u64| bits <= u32::MAX.into();
        Ok(match (kind, self) {
            (Kind::Bool, Self::Varint(bits @ (0 | 1))) => bits.into(),
            // A negative one has ten bytes, or from some writers five.
            (Kind::Int32 | Kind::Enum(_), Self::Varint(bits))
                if is_short(bits) || i32::try_from(bits.cast_signed()).is_ok() =>
            {
                (bits as i32).into()
            }
            (Kind::Uint32, Self::Varint(bits)) if is_short(bits) => bits.into(),
            (Kind::Sint32, Self::Varint(bits)) if is_short(bits) => zigzag(bits),
            (Kind::Bool | Kind::Int32 | Kind::Enum(_) | Kind::Uint32 | Kind::Sint32, Self::Varint(_)) => {
                return Err(DatumError::Has("a number that is too large for its field"));
            }
            (Kind::Sint64, Self::Varint(bits)) => zigzag(bits),
            (Kind::Int64, Self::Varint(bits)) | (Kind::Sfixed64, Self::Fixed64(bits)) => bits.cast_signed().into(),
            (Kind::Uint64, Self::Varint(bits)) | (Kind::Fixed64, Self::Fixed64(bits)) => bits.into(),
            (Kind::Sfixed32, Self::Fixed32(bits)) => bits.cast_signed().into(),
            (Kind::Fixed32, Self::Fixed32(bits)) => bits.into(),
            _ => return Err(WRONG_WIRE_TYPE),
        })
    }
}

/// The number and the value of the field that `rest` begins with.
#[inline]
pub fn read_field<'a>(rest: &mut &'a [u8]) -> Result<(u32, Wire<'a>), DatumError> {
    let (number, wire_type) = key(rest)?;
    let value = if wire_type == WireType::StartGroup { group(number, rest)? } else { plain(wire_type, rest)? };
    Ok((number, value))
}

/// The fields of a message, up to and with the first flaw.
pub fn fields(mut body: &[u8]) -> impl Iterator<Item = Result<(u32, Wire<'_>), DatumError>> {
    std::iter::from_fn(move || (!body.is_empty()).then(|| read_field(&mut body).inspect_err(|_| body = &[])))
}

/// Each value of one field.
pub fn values_of(number: u32, body: &[u8]) -> impl Iterator<Item = Result<Wire<'_>, DatumError>> {
    fields(body).filter_map(move |field| field.map(|(found, value)| (found == number).then_some(value)).transpose())
}

/// The last value of each field of a message that may have only the fields 1 to `N`.
pub fn numbered<const N: usize>(body: &[u8]) -> Result<[Option<Wire<'_>>; N], DatumError> {
    let mut values = [None; N];
    for field in fields(body) {
        let (number, value) = field?;
        *values.get_mut(number as usize - 1).ok_or(DatumError::Has("a field that a built-in type lacks"))? =
            Some(value);
    }
    Ok(values)
}

#[inline]
fn plain<'a>(wire_type: WireType, rest: &mut &'a [u8]) -> Result<Wire<'a>, DatumError> {
    let like = match wire_type {
        WireType::Varint => Wire::Varint(0),
        WireType::ThirtyTwoBit => Wire::Fixed32(0),
        WireType::SixtyFourBit => Wire::Fixed64(0),
        WireType::LengthDelimited => Wire::Bytes(&[]),
        WireType::StartGroup | WireType::EndGroup => {
            return Err(DatumError::Has("the end of a group that is not open"));
        }
    };
    like.read_alike(rest)
}

fn group<'a>(number: u32, rest: &mut &'a [u8]) -> Result<Wire<'a>, DatumError> {
    let (start, mut depth) = (*rest, 0usize);
    loop {
        let length = start.len() - rest.len();
        match key(rest)? {
            (_, WireType::StartGroup) => depth += 1,
            (_, WireType::EndGroup) if depth > 0 => depth -= 1,
            (ending, WireType::EndGroup) if ending == number => return Ok(Wire::Group(&start[..length])),
            (_, wire_type) => _ = plain(wire_type, rest)?,
        }
    }
}

#[inline]
fn key(rest: &mut &[u8]) -> Result<(u32, WireType), DatumError> {
    decode_key(rest).map_err(|_| DatumError::Has("bytes that do not begin a field"))
}

#[inline]
fn varint(rest: &mut &[u8]) -> Result<u64, DatumError> {
    decode_varint(rest).map_err(|_| DatumError::Has("a number that is cut short or over 64 bits"))
}

#[inline]
fn fixed<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], DatumError> {
    rest.split_off(..N).and_then(|bytes| bytes.try_into().ok()).ok_or(DatumError::CutShort)
}
