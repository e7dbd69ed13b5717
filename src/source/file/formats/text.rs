//! Text, in which each line is a record.

use std::sync::Arc;

use super::framer::{Frame, Framer, line};
use crate::model::Layout;
use crate::source::file::stream::End;

pub struct TextLines;

impl Framer for TextLines {
    fn frame(&mut self, rest: &[u8], _: u64, end: End) -> Option<Frame> {
        line(rest, b'\n', end)
    }

    fn layout(&mut self) -> Option<Arc<Layout>> {
        Some(Layout::Text.into())
    }

    fn line_end(&self) -> Option<u8> {
        Some(b'\n')
    }
}
