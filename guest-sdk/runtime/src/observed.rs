//! Spares the `Observer` of `_observer.py` the rows from which it could learn nothing.

use crate::bytes::{hash, mix};
use crate::python::Object;
use crate::single::Map;
use crate::values::decimal::digits;
use crate::values::time::SECOND;
use crate::values::{DictClass, Kind, Value};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

/// Past this many, each row with another form is shown to it.
const FORMS: usize = 1 << 18;
/// It does not look deeper.
const DEPTH: u32 = 16;

/// A form is a value's place in its row, with all that `_type_of` and `fits` ask of that value.
pub struct Forms {
    seen: Map<(u64, u64), ()>,
    has_float32: bool,
    has_news: bool,
}

impl Forms {
    pub fn new(observer: &Object) -> PyResult<Forms> {
        let has_float32 = observer.getattr("has_float32")?.extract()?;
        Ok(Forms { seen: Map::default(), has_float32, has_news: false })
    }

    pub fn is_new(&mut self, record: Value) -> bool {
        self.has_news = false;
        self.visit(record, 0, DEPTH).is_none() || self.has_news
    }

    /// `None` for any but plain values.
    fn visit(&mut self, value: Value, place: u64, depth: u32) -> Option<()> {
        let form = if let Some(items) = value.as_list().map(|it| &*it.items()).or(value.as_tuple())
        {
            for &item in items {
                self.visit(item, mix(place + 1), depth.checked_sub(1)?)?;
            }
            value.kind() as u64
        } else if let Some(dict) = value.as_dict().filter(|it| it.class() == DictClass::Plain) {
            let add =
                |all: u64, name: &Value| Some(mix(all ^ hash(name.as_text()?.as_bytes())) + 1);
            let names = dict.keys().iter().try_fold(place + 2, add)?;
            for (at, &item) in (0..).zip(&*dict.values()) {
                self.visit(item, mix(names + at), depth.checked_sub(1)?)?;
            }
            if dict.length() > 0 {
                return Some(());
            }
            Kind::Dict as u64
        } else {
            let (kind, details) = self.details(value)?;
            kind as u64 | details << 8
        };
        if !self.seen.contains_key(&(place, form)) {
            self.has_news = true;
            if self.seen.len() < FORMS {
                self.seen.insert((place, form), ());
            }
        }
        Some(())
    }

    fn details(&self, value: Value) -> Option<(Kind, u64)> {
        Some(match value.kind() {
            Kind::Char | Kind::Ascii | Kind::Wide => (Kind::Ascii, spelling(value.as_text()?)),
            kind @ (Kind::None | Kind::Bool | Kind::Date) => (kind, 0),
            Kind::Float => {
                (Kind::Float, (self.has_float32 && is_float32(value.as_float()?)).into())
            }
            Kind::Time => {
                let time = value.as_time()?;
                let parts = time.parts()?;
                let has_nanoseconds = (1678..2262).contains(&parts.date.0);
                let flags = [
                    parts.utc,
                    has_nanoseconds,
                    time.micros % 1000 == 0,
                    time.micros % SECOND == 0,
                ];
                (Kind::Time, flags.into_iter().fold(0, |all, flag| all << 1 | u64::from(flag)))
            }
            Kind::Decimal => {
                let number = value.as_decimal()?;
                let digits = digits(number.units.checked_abs()?) as u64;
                (Kind::Decimal, digits << 32 | u64::from(number.exponent as u32))
            }
            Kind::Object => (Kind::Object, value.as_exactly::<PyBytes>().map(|_| 0)?),
            _ => {
                let number = value.as_int()?;
                let zeros = (number ^ number >> 63).leading_zeros();
                (Kind::Int, u64::from(zeros) << 1 | u64::from(number < 0))
            }
        })
    }
}

/// 1 for a UUID, its length for a time of day, and otherwise 0.
fn spelling(text: &str) -> u64 {
    let is_like = |pattern: &[u8]| {
        text.bytes().zip(pattern).all(|(byte, &most)| match most {
            b'f' => matches!(byte, b'0'..=b'9' | b'a'..=b'f'),
            b'0'..=b'9' => (b'0'..=most).contains(&byte),
            _ => byte == most,
        })
    };
    match text.len() {
        36 => is_like(b"ffffffff-ffff-ffff-ffff-ffffffffffff").into(),
        length @ (8 | 10..=18) if is_like(b"29:59:59.999999999") && text < "24" => length as u64,
        _ => 0,
    }
}

fn is_float32(number: f64) -> bool {
    number.is_nan() || crate::array::widened(number as f32) == number
}
