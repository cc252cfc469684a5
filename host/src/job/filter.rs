//! A `--where`, once parsed. `input::filter` makes and evaluates these.

use super::SharedKeys;
use serde::{Deserialize, Serialize};

/// One of the terms that `and` joins at the top of a `--where`. A row must meet them all.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    /// The names of the fields in `test`.
    pub fields: Vec<String>,
    pub test: Test,
    /// It is a data set's own, so each of its values matches only itself, as that is stored.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_policy: bool,
}

/// True, false or null, as in SQL.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Test {
    All(Vec<Test>),
    Any(Vec<Test>),
    Not(Box<Test>),
    /// False where the inner test is null.
    IsTrue(Box<Test>),
    IsNull(Operand),
    Compare(Operand, Comparison, Operand),
    /// The literals are all text or all numbers, and ascend.
    In(Operand, Vec<Literal>),
    /// A data set's `within`.
    Within(Operand, SharedKeys),
    /// With `ignore_case`, the pattern is in lower case.
    Like {
        operand: Operand,
        pattern: Vec<Wildcard>,
        ignore_case: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Operand {
    /// An index into [`Condition::fields`].
    Field(usize),
    Literal(Literal),
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Comparison {
    Equal,
    Less,
    Greater,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Literal {
    pub text: String,
    pub kind: ValueKind,
}

/// How a value's text is compared.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum ValueKind {
    Text,
    /// A CSV cell or a folder's value, which may stand for anything.
    Untyped,
    /// JSON other than a string, in a field whose next row may hold another kind.
    Json,
    /// Exact, with any number of digits.
    Number,
    Float,
    Boolean,
    /// A date or a timestamp.
    Time,
}

/// One element of the pattern of a `like`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Wildcard {
    Exactly(char),
    /// `_`.
    One,
    /// `%`.
    Many,
}

/// What a file's statistics say of one column in some rows.
#[derive(Clone, Debug)]
pub struct Bounds {
    /// As cells of the column's own kind. They may be looser than the truth, and leave NaN out.
    pub min: Option<Vec<u8>>,
    pub max: Option<Vec<u8>>,
    pub may_be_null: bool,
    pub may_have_value: bool,
}
