//! The usual conditions, answered for whole arrays. It must agree with [`evaluate`](super::evaluate),
//! to which it leaves whatever has rules of its own: `like`, JSON, and text beside a number.

use super::value::kind_of;
use super::within::are_keys;
use crate::format::columns;
use crate::job::{ColumnType, Comparison, Condition, Field, Literal, Operand, Test, ValueKind};
use crate::types;
use arrow_array::ArrayRef;
use arrow_buffer::BooleanBuffer;
use std::cmp::Ordering;

/// A longer list is quicker to search for each row.
const LISTED_VALUES: usize = 32;

/// The rows for which `condition` is true. `arrays` has each of its fields, and that field's type.
pub fn matching_rows(
    condition: &Condition,
    arrays: &[(&ArrayRef, &ColumnType)],
    rows: usize,
) -> Option<BooleanBuffer> {
    let tester = Tester { arrays, rows, is_policy: condition.is_policy };
    Some(tester.answers(&condition.test)?.is_true)
}

/// A row for which a test is neither true nor false has a null.
struct Answers {
    is_true: BooleanBuffer,
    is_false: BooleanBuffer,
}

impl Answers {
    fn not(self) -> Answers {
        Answers { is_true: self.is_false, is_false: self.is_true }
    }

    fn never_null(is_true: BooleanBuffer) -> Answers {
        Answers { is_false: !&is_true, is_true }
    }
}

struct Tester<'a> {
    arrays: &'a [(&'a ArrayRef, &'a ColumnType)],
    rows: usize,
    is_policy: bool,
}

impl Tester<'_> {
    fn answers(&self, test: &Test) -> Option<Answers> {
        match test {
            Test::All(tests) => self.all(tests.iter().map(|test| self.answers(test))),
            Test::Any(tests) => self.any(tests.iter().map(|test| self.answers(test))),
            Test::Not(test) => self.answers(test).map(Answers::not),
            Test::IsTrue(test) => Some(Answers::never_null(self.answers(test)?.is_true)),
            Test::IsNull(Operand::Field(field))
                if kind_of(self.arrays[*field].1.kind()) != ValueKind::Json =>
            {
                Some(Answers::never_null(!&self.validity(*field)))
            }
            Test::Compare(left, comparison, right) => {
                let wanted = match comparison {
                    Comparison::Equal => Ordering::Equal,
                    Comparison::Less => Ordering::Less,
                    Comparison::Greater => Ordering::Greater,
                };
                match (left, right) {
                    (Operand::Field(field), Operand::Literal(it)) => {
                        self.compare(*field, wanted, it)
                    }
                    (Operand::Literal(it), Operand::Field(field)) => {
                        self.compare(*field, wanted.reverse(), it)
                    }
                    _ => None,
                }
            }
            Test::In(Operand::Field(field), list) if list.len() <= LISTED_VALUES => {
                self.any(list.iter().map(|item| self.compare(*field, Ordering::Equal, item)))
            }
            Test::Within(Operand::Field(field), keys) => {
                let (array, of) = self.arrays[*field];
                Some(self.unless_null(*field, &are_keys(array, of, keys.get())?))
            }
            _ => None,
        }
    }

    fn all(&self, mut each: impl Iterator<Item = Option<Answers>>) -> Option<Answers> {
        each.try_fold(Answers::never_null(BooleanBuffer::new_set(self.rows)), |all, next| {
            let next = next?;
            Some(Answers {
                is_true: &all.is_true & &next.is_true,
                is_false: &all.is_false | &next.is_false,
            })
        })
    }

    fn any(&self, each: impl Iterator<Item = Option<Answers>>) -> Option<Answers> {
        self.all(each.map(|answers| answers.map(Answers::not))).map(Answers::not)
    }

    fn compare(&self, field: usize, wanted: Ordering, literal: &Literal) -> Option<Answers> {
        use ValueKind::{Boolean, Float, Number, Text, Time};
        let (array, of) = self.arrays[field];
        let is_comparable = match (kind_of(of.kind()), literal.kind) {
            (Text, Text) => matches!(of, ColumnType::Kind(_)),
            (Number, Number) | (Boolean, Boolean) | (Time, Time | Text) => true,
            // A policy's value must also be spelled as the cell is.
            (Number, Text) | (Float, Number | Float | Text) => !self.is_policy,
            _ => false,
        };
        // The value must be exactly one of the field's type.
        let mut cell = Field::default();
        is_comparable.then(|| {
            types::convert(
                literal.text.as_bytes(),
                of.kind(),
                Default::default(),
                &mut cell.values.data,
            )
        })??;
        cell.values.close();
        let holds = columns::compare(array, wanted, &columns::parse(cell, of).ok()?, of)?;
        Some(self.unless_null(field, &holds))
    }

    fn unless_null(&self, field: usize, holds: &BooleanBuffer) -> Answers {
        let validity = self.validity(field);
        Answers { is_true: holds & &validity, is_false: &!holds & &validity }
    }

    fn validity(&self, field: usize) -> BooleanBuffer {
        let nulls = self.arrays[field].0.logical_nulls();
        nulls.map_or_else(|| BooleanBuffer::new_set(self.rows), |nulls| nulls.into_inner())
    }
}
