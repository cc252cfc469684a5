//! Spark's legacy calendar, which is the Julian one before October 1582. The same stored number
//! stands for another day there, and for times before 1900 also depends on the writer's zone.

use super::error::malformed;
use super::schema::{Node, Shape};
use crate::format::columns::scalar::Scalar;
use crate::format::thrift::{BINARY, Input, STRUCT};
use arrow_array::ArrayRef;
use arrow_array::cast::AsArray;
use arrow_array::types::{Int32Type, Int64Type};
use parquet::errors::Result;

/// 1582-10-15 in days since 1970, and 1900-01-01 in seconds since then and as a Julian day.
const FIRST_DAY: i32 = -141_427;
const FIRST_SECOND: i64 = -2_208_988_800;
const FIRST_JULIAN_DAY: i32 = 2_415_021;

/// Which of a file's values are in that calendar.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Legacy {
    dates_and_times: bool,
    int96: bool,
}

impl Legacy {
    /// `notes` are a footer's keys and values.
    pub fn of(mut notes: Input) -> Legacy {
        let mut legacy = Legacy::default();
        for _ in 0..notes.list_of(STRUCT).unwrap_or(0) {
            let (mut key, mut value) = (&[][..], &[][..]);
            let read = notes.fields(|input, id, of| {
                match (id, of) {
                    (1, BINARY) => key = input.binary()?,
                    (2, BINARY) => value = input.binary()?,
                    _ => input.skip(of)?,
                }
                Some(())
            });
            match (read, key.strip_prefix(b"org.apache.spark.").unwrap_or_default(), value) {
                (None, ..) => break,
                (_, b"legacyDateTime", _) => legacy.dates_and_times = true,
                (_, b"legacyINT96", _) | (_, b"version", [b'3', b'.', b'0', b'.', ..]) => {
                    legacy.int96 = true
                }
                (_, b"version", [b'2', b'.', ..]) => {
                    legacy = Legacy { dates_and_times: true, int96: true }
                }
                _ => {}
            }
        }
        legacy
    }

    /// Refuses an `array` of `column` that holds a value on which the calendars differ.
    pub fn check(self, column: &Node, array: &ArrayRef) -> Result<()> {
        match self != Legacy::default() && self.differs(column, array) {
            true => Err(malformed(
                "it has a date before 1582-10-15 or a time before 1900 in Spark's legacy \
                 calendar; have Spark write it again with its rebase modes set to CORRECTED",
            )),
            false => Ok(()),
        }
    }

    fn differs(self, node: &Node, array: &ArrayRef) -> bool {
        match &node.shape {
            _ if node.is_dropped => false,
            Shape::Leaf(Scalar::Date, _) => {
                let mut days = array.as_primitive::<Int32Type>().iter().flatten();
                self.dates_and_times && days.any(|day| day < FIRST_DAY)
            }
            &Shape::Leaf(Scalar::Timestamp { digits, utc: true }, _) => {
                let Some(times) = array.as_primitive_opt::<Int64Type>() else {
                    let day = |time: &[u8]| time.last_chunk().map(|it| i32::from_le_bytes(*it));
                    let mut days = array.as_fixed_size_binary().iter().flatten().filter_map(day);
                    return self.int96 && days.any(|day| day < FIRST_JULIAN_DAY);
                };
                let first = FIRST_SECOND * 10i64.pow(digits.into());
                self.dates_and_times && times.iter().flatten().any(|time| time < first)
            }
            Shape::Leaf(..) => false,
            Shape::List(item) | Shape::Map(item) => {
                self.differs(item, array.as_list::<i32>().values())
            }
            _ => {
                let mut fields = node.children().iter().zip(array.as_struct().columns());
                fields.any(|(field, array)| self.differs(field, array))
            }
        }
    }
}
