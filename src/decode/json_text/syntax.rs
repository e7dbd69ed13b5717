//! The ways in which text fails to be JSON.

/// The scanner's position says where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    Value,
    Key,
    Colon,
    Separator,
    Number,
    Escape,
    Surrogate,
    ControlCharacter,
    TrailingText,
    TooDeep,
}
