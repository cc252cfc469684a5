//! From a column of stored cells to an Arrow array, or to text in its type's plain spelling. Each
//! cell is checked on the way, which is how a wrong guess is found.

use super::evidence::{Evidence, Stored, seen};
use super::json::{self, Json};
use super::number::Short;
use super::time::{Written, iso_date, iso_timestamp, ticks};
use super::value::{Scalar, Value, holds, is_null, not_of_kind};
use crate::job::{
    Awaited, Cells, ColumnKind, ColumnType, DecimalMark, Fault, Field, Guess, Padded, Spelling,
};
use arrow_array::types::{
    Date32Type, Decimal128Type, Float64Type, Int64Type, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, UInt8Type, UInt64Type,
};
use arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, PrimitiveArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer};
use arrow_schema::DataType;
use std::borrow::Cow;
use std::sync::Arc;

pub const NULL_NOTICE: &str = "cells such as NA or NULL among numbers, dates or booleans were read \
                           as null; --type FIELD=text keeps them";

pub struct Cast<T> {
    pub values: T,
    /// The rows that did not fit, ascending. They are null among the values.
    pub misfits: Vec<usize>,
}

/// Reads one field of one file.
pub struct Caster {
    column_type: ColumnType,
    scalar: Scalar,
    stored: Stored,
    awaits: Option<Awaited>,
    has_met_null_word: bool,
    spare: Vec<u8>,
}

/// What one cell turns out to be.
enum Cell<'a> {
    Null,
    Value(Value),
    Text(Cow<'a, [u8]>),
}

impl Caster {
    /// For a type that planning has guessed. A cell that does not fit shows that it was wrong.
    /// `None` if any cell of the file would.
    pub fn guessed(guess: &Guess, mut stored: Stored) -> Option<Caster> {
        match guess.column_type {
            ColumnType::Kind(ColumnKind::Json) => return None,
            ColumnType::Kind(ColumnKind::Text) if stored == Stored::Text => _ = guess.awaits?,
            ColumnType::Kind(_) => {}
            _ => stored = Stored::Json,
        }
        let mut caster = Caster::declared(guess.column_type.clone(), guess.spelling, stored);
        (caster.scalar.is_guess, caster.awaits) = (true, guess.awaits);
        Some(caster)
    }

    /// For a type that an app has asked for. A cell that does not fit is a bad record.
    pub fn declared(column_type: ColumnType, spelling: Spelling, stored: Stored) -> Caster {
        let scalar = Scalar { kind: column_type.kind(), spelling, is_guess: false };
        Caster {
            column_type,
            scalar,
            stored,
            awaits: None,
            has_met_null_word: false,
            spare: Vec::new(),
        }
    }

    /// The kind in which a parser is to give it its cells.
    pub fn parsed_as(&self) -> ColumnKind {
        if self.stored == Stored::Json { ColumnKind::Json } else { ColumnKind::Text }
    }

    /// `None` unless its type is a boolean, a
    /// number of 64 bits, a decimal of 128, a date or a timestamp: any other is built from
    /// [`plain`](Self::plain) text.
    pub fn array<'a>(&mut self, cells: Cells<'a>) -> Option<Cast<ArrayRef>> {
        let ColumnType::Kind(kind) = self.column_type else { return None };
        let (data_type, has_point) = (&self.column_type.arrow_type(), self.has_point());
        let short = move |cell: Padded| Short::parse(cell).filter(|it| has_point || it.scale == 0);
        let whole = |cell: Padded| Short::parse(cell).filter(|it| it.scale == 0).map(Short::signed);
        let quotes = usize::from(self.stored == Stored::Json);
        let unquoted =
            move |cell: Padded<'a>| cell.bytes().get(quotes..cell.len().checked_sub(quotes)?);
        let moment = |cell: Padded<'a>| {
            let ColumnKind::Timestamp { digits, utc } = kind else { return None };
            ticks(iso_timestamp(unquoted(cell)?, utc)?, digits)
        };
        Some(match kind {
            ColumnKind::Integer => self.fill::<Int64Type>(cells, whole).typed(data_type),
            ColumnKind::Unsigned => {
                self.fill::<UInt64Type>(cells, |it| whole(it)?.try_into().ok()).typed(data_type)
            }
            ColumnKind::Float => {
                self.fill::<Float64Type>(cells, |it| short(it)?.as_float()).typed(data_type)
            }
            ColumnKind::Decimal { precision: precision @ ..=38, scale } => {
                let (scale, limit) = (u32::from(scale), 10i128.pow(precision.into()));
                let factors: Vec<_> = (0..=scale).map(|has| 10i128.pow(scale - has)).collect();
                // Up to this, the product cannot overflow.
                let is_small = scale <= 20;
                let quick = |cell: Padded| {
                    let number = short(cell).filter(|_| is_small)?;
                    let value = i128::from(number.signed()) * factors.get(number.scale as usize)?;
                    (value.abs() < limit).then_some(value)
                };
                self.fill::<Decimal128Type>(cells, quick).typed(data_type)
            }
            ColumnKind::Date => {
                let quick = |cell| Some(iso_date(unquoted(cell)?)?.to_epoch_days());
                self.fill::<Date32Type>(cells, quick).typed(data_type)
            }
            ColumnKind::Timestamp { digits: 3, .. } => {
                self.fill::<TimestampMillisecondType>(cells, moment).typed(data_type)
            }
            ColumnKind::Timestamp { digits: 6, .. } => {
                self.fill::<TimestampMicrosecondType>(cells, moment).typed(data_type)
            }
            ColumnKind::Timestamp { .. } => {
                self.fill::<TimestampNanosecondType>(cells, moment).typed(data_type)
            }
            ColumnKind::Boolean => {
                let quick = |cell: Padded| match cell.bytes() {
                    b"true" => Some(1),
                    b"false" => Some(0),
                    _ => None,
                };
                let Cast { values, misfits } = self.fill::<UInt8Type>(cells, quick);
                Cast { values: Arc::new(BooleanArray::from_unary(&values, |it| it != 0)), misfits }
            }
            _ => return None,
        })
    }

    /// `quick` reads the usual cells, and leaves the rest to [`read`](Self::read).
    #[inline(always)]
    fn fill<'a, T: ArrowPrimitiveType<Native: FromValue>>(
        &mut self,
        cells: Cells<'a>,
        quick: impl Fn(Padded<'a>) -> Option<T::Native>,
    ) -> Cast<PrimitiveArray<T>> {
        let (rows, mut misfits) = (cells.values.len(), Vec::new());
        let mut validity = BooleanBufferBuilder::new(rows);
        validity.append_n(rows, true);
        let mut values = vec![T::Native::default(); rows];
        for (row, (cell, slot)) in cells.values.padded().zip(&mut values).enumerate() {
            match quick(cell) {
                Some(value) => *slot = value,
                None if cell.is_empty() => validity.set_bit(row, false),
                None => match self.read(cell.bytes()) {
                    Some(Cell::Value(value)) => *slot = FromValue::of(value),
                    other => {
                        misfits.extend(other.is_none().then_some(row));
                        validity.set_bit(row, false);
                    }
                },
            }
        }
        let nulls = Some(NullBuffer::new(validity.finish())).filter(|it| it.null_count() > 0);
        Cast { values: PrimitiveArray::new(values.into(), nulls), misfits }
    }

    /// The cells as any parser of the type reads them. `None` among the values: as they stand.
    pub fn plain(&mut self, cells: Cells) -> Cast<Option<Field>> {
        let mut misfits = Vec::new();
        if cells.values.padded().all(|cell| cell.is_empty() || self.is_plain(cell)) {
            return Cast { values: None, misfits };
        }
        let (mut field, mut nulls) = (Field::default(), cells.nulls.iter().peekable());
        field.values.data.reserve(cells.values.bytes().len());
        for (row, cell) in cells.values.padded().enumerate() {
            if nulls.next_if(|&&null| null as usize == row).is_some() {
                field.push(None);
                continue;
            }
            let read = match self.is_plain(cell) {
                true => Some(Cell::Text(cell.bytes().into())),
                false => self.read(cell.bytes()),
            };
            match read {
                Some(Cell::Null) => field.push(None),
                Some(Cell::Text(text)) => field.values.push(&text),
                Some(Cell::Value(value)) => {
                    self.scalar.write(value, &mut field.values.data);
                    field.values.close();
                }
                None => {
                    misfits.push(row);
                    field.push(None);
                }
            }
        }
        Cast { values: Some(field), misfits }
    }

    /// Whether it is quick to see that `cell` fits and needs no change.
    #[inline]
    fn is_plain(&self, cell: Padded) -> bool {
        let is_text = self.stored == Stored::Text;
        match self.scalar.kind {
            ColumnKind::Integer => Short::parse(cell).is_some_and(|it| it.scale == 0),
            ColumnKind::Float => {
                self.has_point() && Short::parse(cell).is_some_and(|it| it.as_float().is_some())
            }
            ColumnKind::Date => is_text && iso_date(&cell).is_some(),
            ColumnKind::Timestamp { digits, utc } if is_text => {
                iso_timestamp(&cell, utc).is_some_and(|it| ticks(it, digits).is_some())
            }
            ColumnKind::Boolean => matches!(cell.bytes(), b"true" | b"false"),
            ColumnKind::Text | ColumnKind::Bytes => is_text && self.awaits.is_none(),
            _ => false,
        }
    }

    fn has_point(&self) -> bool {
        self.stored == Stored::Json || self.scalar.spelling.decimal != Some(DecimalMark::Comma)
    }

    /// `None` if it does not fit.
    fn read<'a>(&mut self, cell: &'a [u8]) -> Option<Cell<'a>> {
        let Scalar { kind, is_guess, .. } = self.scalar;
        let text = match self.stored {
            Stored::Text => Cow::Borrowed(cell),
            Stored::Json if kind == ColumnKind::Json => {
                let fits = !is_guess || fits(cell, &self.column_type, &mut self.spare);
                return fits.then_some(Cell::Text(cell.into()));
            }
            Stored::Json => match Json::of(cell)? {
                Json::Null => return Some(Cell::Null),
                Json::String(text) => text,
                _ if matches!(kind, ColumnKind::Text | ColumnKind::Bytes) => {
                    return (!is_guess).then_some(Cell::Text(cell.into()));
                }
                _ => {
                    let scalar = Scalar { spelling: Spelling::default(), ..self.scalar };
                    return scalar.read(cell, &mut self.spare).map(Cell::Value);
                }
            },
        };
        if matches!(kind, ColumnKind::Text | ColumnKind::Bytes | ColumnKind::Json) {
            return self.is_still_text(&text).then_some(Cell::Text(text));
        }
        if is_null(&text, kind) {
            self.has_met_null_word |= !text.trim_ascii().is_empty();
            return Some(Cell::Null);
        }
        let value = self.scalar.read(text.trim_ascii(), &mut self.spare)?;
        (self.stored == Stored::Text || !is_guess || may_be_string(kind, &text))
            .then_some(Cell::Value(value))
    }

    /// False if `text` is what the column has been waiting for.
    fn is_still_text(&mut self, text: &[u8]) -> bool {
        let Some(awaited) = self.awaits else { return true };
        let mut cell = Evidence::default();
        cell.add(text);
        if cell.others.count > 0 {
            self.awaits = None;
        }
        match awaited {
            Awaited::Value => cell.numbers.count + cell.moments.count + cell.booleans.count == 0,
            Awaited::Fraction => {
                let likelier = usize::from(cell.digits[0].has_misfit);
                let mark = self.scalar.spelling.decimal.map_or(likelier, |mark| mark as usize);
                !cell.digits[mark].has_fraction
            }
            Awaited::DecimalMark => !cell.has(seen::POINT | seen::COMMA),
            Awaited::DecimalMarkOrInteger => !cell.has(seen::POINT | seen::COMMA | seen::INTEGER),
            Awaited::DateOrder => !cell.ruled_out[0] && !cell.ruled_out[1],
        }
    }

    /// Why the `cell` of the field `name` is among the misfits.
    #[cold]
    pub fn fault(&self, name: &str, cell: &[u8]) -> Fault {
        let (json, kind) =
            (Json::of(cell).filter(|_| self.stored == Stored::Json), self.scalar.kind);
        match json {
            // It is a string, but no text holds it.
            None if self.stored == Stored::Json => not_of_kind(name, cell, ColumnKind::Text),
            _ if self.scalar.is_guess => {
                let what =
                    format!("the field `{name:.100}` is not of the type that its first rows have");
                Fault::wrong_guess(what)
                    .detail(format!("that is {}, and {}", self.column_type, holds(cell)))
                    .help("give the field its type with --type FIELD=KIND")
            }
            Some(Json::String(text)) => not_of_kind(name, &text, kind),
            _ => not_of_kind(name, cell, kind),
        }
    }

    /// What its task should say of the cells so far.
    pub fn notice(&self) -> Option<&'static str> {
        self.has_met_null_word.then_some(NULL_NOTICE)
    }
}

/// Whether a JSON string that reads as `kind` is meant so. JSON has no other way to write a date or
/// a `NaN`.
fn may_be_string(kind: ColumnKind, text: &[u8]) -> bool {
    matches!(kind, ColumnKind::Date | ColumnKind::Timestamp { .. })
        || super::number::is_non_finite(text.trim_ascii())
}

/// Whether a JSON `value` agrees with the guess that it is `of` this type, or within one.
fn fits(value: &[u8], of: &ColumnType, spare: &mut Vec<u8>) -> bool {
    let mut all_fit = true;
    let scalar = Scalar { kind: of.kind(), spelling: Spelling::default(), is_guess: true };
    let is_sound = match (of, Json::of(value)) {
        (ColumnType::Kind(ColumnKind::Json), _) | (_, Some(Json::Null)) => true,
        (ColumnType::Kind(ColumnKind::Text), _) => value.starts_with(b"\""),
        (ColumnType::Kind(_), Some(Json::Bare(text))) => scalar.read(text, spare).is_some(),
        (&ColumnType::Kind(kind), Some(Json::String(text))) => {
            let is_plain = Written::parse(text.trim_ascii()).is_none_or(|it| it.is_iso);
            is_plain
                && may_be_string(kind, &text)
                && scalar.read(text.trim_ascii(), spare).is_some()
        }
        (ColumnType::List(item), Some(Json::List)) => {
            json::for_each(value, |_, it| all_fit &= fits(it, item, spare))
        }
        (ColumnType::Map(entry), Some(Json::Object)) => {
            json::has_distinct_keys(value, |_, it| all_fit &= fits(it, &entry[1], spare))
        }
        (ColumnType::Struct(fields), Some(Json::Object)) => {
            // Most keys follow the one before.
            let mut next = 0;
            json::has_distinct_keys(value, |key, it| {
                let place = (next..fields.len()).chain(0..next).find(|&at| fields[at].0 == key);
                all_fit &= place.is_some_and(|at| fits(it, &fields[at].1, spare));
                next = place.map_or(0, |at| at + 1);
            })
        }
        _ => false,
    };
    is_sound && all_fit
}

impl<T: ArrowPrimitiveType> Cast<PrimitiveArray<T>> {
    /// With a decimal's digits, or a timestamp's zone.
    fn typed(self, data_type: &DataType) -> Cast<ArrayRef> {
        Cast {
            values: Arc::new(self.values.with_data_type(data_type.clone())),
            misfits: self.misfits,
        }
    }
}

/// What Arrow stores for a [`Value`], which has been checked to fit.
trait FromValue {
    fn of(value: Value) -> Self;
}

macro_rules! from_value {
    ($($native:ty),*) => {$(
        impl FromValue for $native {
            fn of(value: Value) -> Self {
                match value {
                    Value::Whole(whole) => whole as Self,
                    Value::Float(float) => float as Self,
                }
            }
        }
    )*};
}
from_value!(u8, i32, i64, u64, i128, f64);
