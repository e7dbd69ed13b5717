//! The grammar of CSV, which the reader of files and the decoder share.

mod cells;
mod escapes;
mod layout;
mod numbers;

pub use cells::{Cell, Cells, NO_LINE_END, Padding, QuoteFault, Quoting, Syntax, unescaped_position};
pub use escapes::{Escape, is_as_a_dump_writes};
pub use layout::CsvLayout;
pub use numbers::{Notation, Numeral, is_code, is_null_word, may_mean_null};
