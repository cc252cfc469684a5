//! What planning has concluded from the cells of a text table, for tasks to read and check them by.

use super::ColumnType;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

/// What stands between a number's whole part and its fraction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[non_exhaustive]
pub enum DecimalMark {
    /// As in 1,299.99.
    #[value(alias = ".")]
    Point,
    /// As in 1.299,99.
    #[value(alias = ",")]
    Comma,
}

/// The order of the numbers in a date such as 01/02/2026.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[non_exhaustive]
pub enum DateOrder {
    /// Day, month, year.
    Dmy,
    /// Month, day, year.
    Mdy,
    /// Year, month, day.
    Ymd,
}

/// How numbers and dates are written. The default admits only what can be read in just one way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spelling {
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
}

/// One column's type, and what a cell must be like to agree with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Guess {
    pub column_type: ColumnType,
    pub spelling: Spelling,
    /// For text: the cells that would give the column another type.
    pub awaits: Option<Awaited>,
    /// It holds even for an app that reads the field as text, and parses that as it was told to.
    pub covers_text: bool,
}

/// What a column lacks that is text only for want of evidence.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Awaited {
    Value,
    /// Beside integers of over 64 bits, which are taken for codes.
    Fraction,
    DecimalMark,
    /// Or a plain integer, beside which `1,200` has a separator of thousands.
    DecimalMarkOrInteger,
    DateOrder,
}

/// All that was guessed of one input. It is part of a task's cache key, so a result is reused only
/// under the guesses that its cells were checked against.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Guesses {
    pub types: BTreeMap<String, Guess>,
    /// The fields of the sample, if the app must know of any other.
    pub all_fields: Option<BTreeSet<String>>,
    /// Fields that the first file lacks. Each is null in any file that lacks it.
    pub late_fields: BTreeSet<String>,
}

/// For `skip_serializing_if`: journals hold the text of options, which a new one must not change.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
