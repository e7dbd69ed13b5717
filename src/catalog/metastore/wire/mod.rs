//! The metastore's structs and calls, which `build.rs` generates from `idl/`, and what that code stands on.

mod message;
#[cfg(test)]
mod tests;
mod value;

use std::collections::BTreeMap;
use std::marker::PhantomData;

use thrift::protocol::TType;

pub use self::message::{Encoding, Message};
pub use self::value::{Fields, MAX_MESSAGE_BYTES, Value};

include!(concat!(env!("OUT_DIR"), "/metastore.rs"));

const MAX_REASON_CHARACTERS: usize = 600;
/// The field of a reply that holds the result.
const RESULT: i16 = 0;
/// The field of an exception that holds its text.
pub const EXCEPTION_MESSAGE: i16 = 1;

pub trait Wire: Sized + Send + 'static {
    const TYPE: TType;

    fn into_value(self) -> Value;

    /// None if the value has another type.
    fn from_value(value: Value) -> Option<Self>;
}

/// The outer None means that the field has another type; the inner one, that it is absent.
pub fn take_field<T: Wire>(fields: &mut Fields, id: i16) -> Option<Option<T>> {
    match fields.iter().position(|(known, _)| *known == id) {
        Some(index) => T::from_value(fields.remove(index).1).map(Some),
        None => Some(None),
    }
}

/// A call that is ready to be sent, and whose result is a `T`.
pub struct Call<T> {
    pub method: &'static str,
    pub arguments: Fields,
    exceptions: &'static [(i16, Exception)],
    result: PhantomData<T>,
}

impl<T> Clone for Call<T> {
    fn clone(&self) -> Self {
        Self { arguments: self.arguments.clone(), result: PhantomData, ..*self }
    }
}

/// What the server answers to a call.
#[derive(Debug)]
#[must_use]
pub enum Reply<T> {
    Returned(T),
    Threw(ServerException),
}

impl<T> Reply<T> {
    pub fn returned(self) -> Option<T> {
        if let Self::Returned(result) = self { Some(result) } else { None }
    }
}

/// The server's refusal of a call.
#[derive(Debug)]
pub struct ServerException {
    /// None for one that `idl/` does not list.
    pub exception: Option<Exception>,
    pub message: String,
}

/// The message without Java's stack trace.
impl std::fmt::Display for ServerException {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lines = self.message.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with("at "));
        match lines.collect::<Vec<_>>().join(" ") {
            text if text.is_empty() => out.write_str("it gave no reason"),
            text => write!(out, "{text:.MAX_REASON_CHARACTERS$}"),
        }
    }
}

impl std::error::Error for ServerException {}

impl<T: Wire> Call<T> {
    pub fn new(method: &'static str, arguments: Fields, exceptions: &'static [(i16, Exception)]) -> Self {
        Self { method, arguments, exceptions, result: PhantomData }
    }

    /// None if the reply does not fit the call.
    pub fn reply(&self, mut reply: Fields) -> Option<Reply<T>> {
        match reply.pop() {
            Some((RESULT, result)) => T::from_value(result).map(Reply::Returned),
            Some((id, Value::Struct(mut fields))) => Some(Reply::Threw(ServerException {
                exception: self.exceptions.iter().find(|(known, _)| *known == id).map(|(_, exception)| *exception),
                message: take_field(&mut fields, EXCEPTION_MESSAGE)?.unwrap_or_default(),
            })),
            None if T::TYPE == TType::Void => T::from_value(Value::Struct(reply)).map(Reply::Returned),
            _ => None,
        }
    }
}

impl Wire for () {
    const TYPE: TType = TType::Void;

    fn into_value(self) -> Value {
        Value::Struct(Fields::new())
    }

    fn from_value(_: Value) -> Option<Self> {
        Some(())
    }
}

macro_rules! wire_scalars {
    ($($type:ty: $variant:ident),*) => {$(
        impl Wire for $type {
            const TYPE: TType = TType::$variant;

            fn into_value(self) -> Value {
                Value::$variant(self)
            }

            fn from_value(value: Value) -> Option<Self> {
                if let Value::$variant(scalar) = value { Some(scalar) } else { None }
            }
        }
    )*};
}

wire_scalars!(bool: Bool, i16: I16, i32: I32, i64: I64);

impl Wire for f64 {
    const TYPE: TType = TType::Double;

    fn into_value(self) -> Value {
        Value::Double(self.to_bits())
    }

    fn from_value(value: Value) -> Option<Self> {
        if let Value::Double(bits) = value { Some(Self::from_bits(bits)) } else { None }
    }
}

pub type Binary = Box<[u8]>;

impl Wire for Binary {
    const TYPE: TType = TType::String;

    fn into_value(self) -> Value {
        Value::Bytes(self.into())
    }

    fn from_value(value: Value) -> Option<Self> {
        if let Value::Bytes(bytes) = value { Some(bytes.into()) } else { None }
    }
}

impl Wire for String {
    const TYPE: TType = TType::String;

    fn into_value(self) -> Value {
        Value::Bytes(self.into())
    }

    fn from_value(value: Value) -> Option<Self> {
        let Value::Bytes(bytes) = value else { return None };
        Self::from_utf8(bytes).ok()
    }
}

impl<T: Wire> Wire for Vec<T> {
    const TYPE: TType = TType::List;

    fn into_value(self) -> Value {
        Value::List(T::TYPE, self.into_iter().map(T::into_value).collect())
    }

    fn from_value(value: Value) -> Option<Self> {
        let Value::List(_, values) = value else { return None };
        values.into_iter().map(T::from_value).collect()
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    const TYPE: TType = TType::Map;

    fn into_value(self) -> Value {
        let entries = self.into_iter().map(|(key, value)| (key.into_value(), value.into_value()));
        Value::Map(K::TYPE, V::TYPE, entries.collect())
    }

    fn from_value(value: Value) -> Option<Self> {
        let Value::Map(_, _, entries) = value else { return None };
        entries.into_iter().map(|(key, value)| Some((K::from_value(key)?, V::from_value(value)?))).collect()
    }
}
