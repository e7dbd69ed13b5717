//! Whole messages, in each of the encodings that a metastore can be set to.

use std::io::Read;

use thrift::protocol::{
    TBinaryInputProtocol, TBinaryOutputProtocol, TCompactInputProtocol, TCompactOutputProtocol, TInputProtocol,
    TMessageIdentifier, TOutputProtocol,
};
use thrift::{ProtocolErrorKind, TConfiguration, new_protocol_error};

use super::value::{self, Fields, MAX_MESSAGE_BYTES, read_fields, write_fields};

const MAX_STRING_BYTES: usize = 16 << 20;

pub type Message = (TMessageIdentifier, Fields);

/// Nothing is negotiated: it has to be what the server was started with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    pub framed: bool,
    pub compact: bool,
}

impl Encoding {
    pub fn encode(self, header: &TMessageIdentifier, fields: &Fields) -> thrift::Result<Vec<u8>> {
        let write = |output: &mut dyn TOutputProtocol| {
            output.write_message_begin(header).and_then(|()| write_fields(fields, output))
        };
        let mut bytes = Vec::new();
        match self.compact {
            true => write(&mut TCompactOutputProtocol::new(&mut bytes))?,
            false => write(&mut TBinaryOutputProtocol::new(&mut bytes, true))?,
        }
        if self.framed {
            bytes.splice(..0, value::length(&bytes)?.to_be_bytes());
        }
        Ok(bytes)
    }

    pub fn read(self, mut input: impl Read) -> thrift::Result<Message> {
        if !self.framed {
            return self.read_unframed(input);
        }
        let mut length = [0; 4];
        input.read_exact(&mut length)?;
        let length = u32::from_be_bytes(length);
        let wrong_length =
            || new_protocol_error(ProtocolErrorKind::SizeLimit, format!("a frame claims {length} bytes"));
        if length as usize > MAX_MESSAGE_BYTES {
            return Err(wrong_length());
        }
        let mut frame = input.take(length.into());
        let message = self.read_unframed(&mut frame)?;
        if frame.limit() == 0 { Ok(message) } else { Err(wrong_length()) }
    }

    fn read_unframed(self, input: impl Read) -> thrift::Result<Message> {
        let read = |input: &mut dyn TInputProtocol| -> thrift::Result<Message> {
            Ok((input.read_message_begin()?, read_fields(input)?))
        };
        let limits = TConfiguration::builder().max_string_size(Some(MAX_STRING_BYTES)).build()?;
        match self.compact {
            true => read(&mut TCompactInputProtocol::with_config(input, limits)),
            false => read(&mut TBinaryInputProtocol::with_config(input, true, limits)),
        }
    }
}
