//! Protobuf messages, each after its length.

use std::sync::Arc;

use super::framer::{Frame, Framer, Leftover};
use crate::model::Layout;
use crate::source::file::stream::End;

pub struct LengthDelimited;

impl Framer for LengthDelimited {
    fn frame(&mut self, rest: &[u8], _: u64, _: End) -> Option<Frame> {
        let mut message = rest;
        let length = prost::decode_length_delimiter(&mut message).ok().filter(|length| *length <= message.len())?;
        let start = rest.len() - message.len();
        Some(Frame::new(start + length, 1, Some(start..start + length)))
    }

    fn layout(&mut self) -> Option<Arc<Layout>> {
        Some(Layout::Protobuf.into())
    }

    fn leftover(&self, _: &[u8]) -> Leftover {
        Leftover::CutShort
    }
}
