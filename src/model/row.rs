//! The packed row: what decoders write and file formats read.
//!
//! A row holds checked, typed values, and only those that are not null, so it stays valid when columns are added
//! after it and costs nothing for those it lacks. Rows can be joined end to end, which is all that sorting them into
//! Hive partitions and spilling them to disk takes. They never outlive the process, so this layout may change.
//!
//! Numbers are little-endian.
//!
//! | Type | Bytes |
//! |---|---|
//! | row, struct | for each field that is not null, once and in any order: its `u16` index, its value; then [`END_OF_FIELDS`] |
//! | array | for each element: [`NULL`], or [`VALUE`] and the value; then [`END_OF_ITEMS`] |
//! | map | for each entry: [`NULL`] and the key, or [`VALUE`], the key and the value; then [`END_OF_ITEMS`] |
//! | boolean | 0 or 1 |
//! | tinyint, smallint, int; date as days since 1970 | `i32` |
//! | bigint | `i64` |
//! | float, double | `f32`, `f64` |
//! | decimal | the unscaled `i128` |
//! | string, varchar, char, binary | a `u32` length and the bytes |
//! | timestamp, in UTC | `i64` nanoseconds of the day, then `i32` days since 1970 |

pub const END_OF_FIELDS: u16 = u16::MAX;
pub const END_OF_ITEMS: u8 = 0;
pub const NULL: u8 = 1;
pub const VALUE: u8 = 2;
