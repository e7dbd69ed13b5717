//! What a decoder is told, beside the table that it decodes for.

use std::sync::Arc;

use super::row::Guards;
use crate::model::{Decoding, Decodings, Schemas};
use crate::plugins::Program;

/// All that says how records are to be read.
#[derive(Clone)]
pub struct Inputs {
    /// What this run was told, which beats what the table remembers.
    pub given: Decoding,
    pub remembered: Decodings,
    pub schemas: Arc<dyn Schemas>,
    pub program: Program,
    /// A larger row is a reject.
    pub row_bytes: usize,
    /// Set where the records are on their way into a table.
    pub guards: Option<Guards>,
}
