//! Spares the `Observer` of `_observed.py` the rows whose names and types it has seen before.

use crate::bytes;
use crate::single::Map;
use crate::values::decimal::digits;
use crate::values::{DictClass, Kind, Value};

/// Past this many, each row of another form is shown to it.
const FORMS: usize = 1 << 12;

#[derive(Default)]
pub struct Forms {
    seen: Map<Vec<u8>, ()>,
    latest: Vec<u8>,
}

impl Forms {
    /// Whether the observer could learn anything from `record`.
    pub fn is_new(&mut self, record: Value) -> bool {
        self.latest.clear();
        if write_form(record, &mut self.latest).is_none() {
            return true;
        }
        let is_new = !self.seen.contains_key(&self.latest);
        if is_new && self.seen.len() < FORMS {
            self.seen.insert(self.latest.clone(), ());
        }
        is_new
    }
}

/// All that `_type_of` asks of each field. `None` for any but a row of plain values.
fn write_form(record: Value, out: &mut Vec<u8>) -> Option<()> {
    let row = record.as_dict().filter(|it| it.class() == DictClass::Plain)?;
    for (name, &value) in row.keys().iter().zip(&*row.values()) {
        bytes::append(name.as_text()?.as_bytes(), out);
        let (kind, details) = match value.kind() {
            Kind::Char | Kind::Ascii | Kind::Wide => (Kind::Ascii, [0, 0]),
            kind @ (Kind::None | Kind::Bool | Kind::Float | Kind::Date) => (kind, [0, 0]),
            Kind::Time => (Kind::Time, [value.as_time()?.parts()?.utc.into(), 0]),
            Kind::Decimal => {
                let number = value.as_decimal()?;
                (Kind::Decimal, [digits(number.units.checked_abs()?) as u8, number.exponent as u8])
            }
            _ => {
                let number = value.as_int()?;
                (Kind::Int, [(64 - (number ^ number >> 63).leading_zeros()) as u8 / 8, 0])
            }
        };
        // No text has this byte.
        bytes::append(&[0xff, kind as u8, details[0], details[1]], out);
    }
    Some(())
}
