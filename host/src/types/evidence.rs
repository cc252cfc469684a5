//! What the cells of a column have been. The order of the cells makes no difference to the type that
//! follows, so the evidence of several splits can be joined.

use super::json::{self, Json};
use super::number::{Number, Short, is_adorned, is_non_finite, respell};
use super::time::{Day, ORDERS, Written, iso_date, ticks};
use super::words::{boolean, is_formula_error, is_null_word, true_or_false};
use crate::job::limits::{NESTED_DEPTH, NESTED_FIELDS, SHOWN_CELL_BYTES, STRUCT_FIELDS};
use crate::job::{Cells, DecimalMark};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// The form that cells come in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stored {
    /// As in CSV: any cell may stand for any type.
    Text,
    /// Each is a JSON value, so a string is never a number.
    Json,
}

/// What one cell is, or one column's cells have been. Each has a bit of its own.
pub mod seen {
    /// A JSON number or boolean, which is never text.
    pub const BARE: u32 = 1 << 0;
    /// Values that no type but `json` holds together.
    pub const MIXED: u32 = 1 << 1;
    /// `NA` or the like, or a cell of blanks.
    pub const NULL_WORD: u32 = 1 << 2;

    /// A number that shows the decimal mark: `2.5` or `1,200.5`; `9,50`.
    pub const POINT: u32 = 1 << 3;
    pub const COMMA: u32 = 1 << 4;
    /// One that does not: `1.200`; `1,200` or `1 200`.
    pub const UNSURE_DOT: u32 = 1 << 5;
    pub const UNSURE: u32 = 1 << 6;
    /// A number that is not in plain notation.
    pub const SPELLED: u32 = 1 << 7;
    /// One that is never read as a number: `$5`, `007`, or a string in JSON.
    pub const NUMERAL: u32 = 1 << 8;
    /// A cell that is not all digits.
    pub const NOT_DIGITS: u32 = 1 << 9;

    pub const TIME: u32 = 1 << 10;
    pub const ZONED: u32 = 1 << 11;
    pub const UNZONED: u32 = 1 << 12;
    pub const NANOSECONDS: u32 = 1 << 13;
    /// A moment that 64 bits of nanoseconds cannot hold.
    pub const DISTANT: u32 = 1 << 14;
    /// A date that needs an order; one of those that has no dots; one that has no century.
    pub const OPEN: u32 = 1 << 15;
    pub const UNDOTTED: u32 = 1 << 16;
    pub const SHORT_YEAR: u32 = 1 << 17;
    pub const NOT_ISO: u32 = 1 << 18;

    /// A word for true or false that does not make a column boolean: `t`, `Yes`.
    pub const ANSWER: u32 = 1 << 19;
    /// A whole number of only digits.
    pub const INTEGER: u32 = 1 << 20;
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Evidence {
    /// Bits of [`seen`].
    pub(super) seen: u32,
    pub(super) numbers: Tally,
    /// `NaN` and infinities, which are numbers only among numbers.
    pub(super) non_finite: Tally,
    pub(super) moments: Tally,
    pub(super) booleans: Tally,
    pub(super) others: Tally,
    /// The first cell that stands in the way of a type, though it is a number, a date or a boolean.
    pub(super) unclear: Option<String>,
    /// The numbers as read with each [`DecimalMark`].
    pub(super) digits: [Digits; 2],
    /// For each of the [`ORDERS`], whether some date cannot be read in it.
    pub(super) ruled_out: [bool; 3],
    /// The shortest and the longest cell.
    pub(super) lengths: Option<(usize, usize)>,
    pub(super) items: Option<Box<Evidence>>,
    pub(super) members: Option<Box<Members>>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tally {
    pub count: u64,
    pub first: Option<String>,
}

/// What it takes to hold some numbers.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Digits {
    /// One is no number with this decimal mark.
    pub has_misfit: bool,
    pub has_fraction: bool,
    pub exceeds_float: bool,
    pub exceeds_integer: bool,
    pub exceeds_unsigned: bool,
    /// The most digits before and after the point.
    pub whole: u64,
    pub scale: u64,
}

/// Of JSON objects.
#[derive(Clone, Serialize, Deserialize)]
pub enum Members {
    /// Each key in the order of its first appearance, and its place in that order.
    Fields(Vec<(String, Evidence)>, HashMap<String, usize>),
    /// The values of objects whose keys are too many to be the names of fields.
    Values(Box<Evidence>),
}

impl Evidence {
    pub fn add_all(&mut self, cells: Cells, stored: Stored) {
        let mut spare = Vec::new();
        for cell in cells.values.padded().filter(|cell| !cell.is_empty()) {
            match Short::parse(cell).filter(|it| it.scale != 3 && it.digits < 1 << 50) {
                Some(short) => self.add_short(&cell, short, stored),
                None if stored == Stored::Json => self.add_json(&cell, 0, &mut spare),
                None => self.add_text(&cell, Stored::Text, &mut spare),
            }
        }
        self.limit_size();
    }

    /// Adds one cell of text.
    pub fn add(&mut self, cell: &[u8]) {
        self.add_text(cell, Stored::Text, &mut Vec::new());
    }

    /// Adds the evidence of cells that come after its own.
    pub fn join(&mut self, later: Evidence) {
        self.seen |= later.seen;
        self.numbers.join(later.numbers);
        self.non_finite.join(later.non_finite);
        self.moments.join(later.moments);
        self.booleans.join(later.booleans);
        self.others.join(later.others);
        self.unclear = self.unclear.take().or(later.unclear);
        self.digits.iter_mut().zip(later.digits).for_each(|(own, later)| own.join(later));
        self.ruled_out.iter_mut().zip(later.ruled_out).for_each(|(own, later)| *own |= later);
        later.lengths.iter().flat_map(|it| [it.0, it.1]).for_each(|it| self.add_length(it));
        if let Some(items) = later.items {
            self.items.get_or_insert_default().join(*items);
        }
        match later.members.map(|members| *members) {
            Some(Members::Fields(fields, _)) => {
                let members = self.members.get_or_insert_default();
                fields.into_iter().for_each(|(key, field)| members.of(&key).join(field));
            }
            Some(Members::Values(values)) => {
                self.members.get_or_insert_default().values().join(*values)
            }
            None => {}
        }
        self.limit_size();
    }

    /// The quick way to what `add_text` and `add_json` make of the most usual numbers.
    #[inline]
    fn add_short(&mut self, cell: &[u8], short: Short, stored: Stored) {
        let has_fraction = short.scale > 0;
        let scale = u64::from(short.scale);
        let length = short.digits.checked_ilog10().map_or(0, |power| u64::from(power) + 1);
        let (whole, exceeds_unsigned) = (length.saturating_sub(scale), short.signed() < 0);
        let digits = Digits { has_fraction, exceeds_unsigned, whole, scale, ..Digits::default() };
        let shows_point = has_fraction && stored == Stored::Text;
        self.digits[0].join(digits);
        self.digits[1].join(Digits { has_misfit: shows_point, ..digits });
        self.note(seen::POINT, shows_point);
        self.note(seen::INTEGER, !has_fraction && stored == Stored::Text);
        self.note(seen::BARE, stored == Stored::Json);
        self.note(seen::NOT_DIGITS, has_fraction || short.negative);
        self.add_length(cell.len());
        self.numbers.add(cell);
    }

    fn add_json(&mut self, value: &[u8], depth: usize, spare: &mut Vec<u8>) {
        let mut is_sound = depth < NESTED_DEPTH;
        match Json::of(value).filter(|_| is_sound && !self.has(seen::MIXED)) {
            Some(Json::Null) => {}
            Some(Json::String(text)) => self.add_text(&text, Stored::Json, spare),
            Some(Json::Bare(text)) => {
                self.seen |= seen::BARE;
                match Number::parse(text).map(Digits::of) {
                    Some(digits) => self.add_number(text, [digits; 2]),
                    None => self.booleans.add(text),
                }
            }
            Some(Json::List) => {
                let items = self.items.get_or_insert_default();
                is_sound = json::for_each(value, |_, item| items.add_json(item, depth + 1, spare));
            }
            Some(Json::Object) => {
                let members = self.members.get_or_insert_default();
                is_sound = json::has_distinct_keys(value, |key, member| {
                    members.of(key).add_json(member, depth + 1, spare)
                });
            }
            None if is_sound && value.starts_with(b"\"") => self.others.add(value),
            None => is_sound = false,
        }
        self.note(seen::MIXED, !is_sound);
    }

    /// `cell` is one of CSV, or what a JSON string holds.
    fn add_text(&mut self, cell: &[u8], stored: Stored, spare: &mut Vec<u8>) {
        let text = cell.trim_ascii();
        if text.is_empty() || is_null_word(text) {
            self.seen |= seen::NULL_WORD;
            return;
        }
        self.add_length(cell.len());
        self.note(seen::NOT_DIGITS, !cell.iter().all(u8::is_ascii_digit));
        // This spares words and the usual dates the grammar of numbers.
        let has_number =
            !text[0].is_ascii_alphabetic() && text.get(..10).and_then(iso_date).is_none();
        if has_number && self.add_if_number(text, stored, spare) {
            return;
        }
        if let Some(written) = Written::parse(text).filter(Written::is_usual) {
            self.add_moment(text, written);
        } else if is_non_finite(text) {
            self.non_finite.add(text);
        } else if boolean(text).is_some() {
            self.note_unclear(
                seen::ANSWER,
                text,
                stored == Stored::Json || true_or_false(text).is_none(),
            );
            self.booleans.add(text);
        } else if has_number && (is_formula_error(text) || is_adorned(text, spare)) {
            self.add_numeral(text);
        } else {
            self.others.add(text);
        }
    }

    fn add_if_number(&mut self, text: &[u8], stored: Stored, spare: &mut Vec<u8>) -> bool {
        let mut is_code = false;
        let digits = [DecimalMark::Point, DecimalMark::Comma].map(|mark| {
            let number = respell(text, mark, spare);
            is_code |= number.is_some_and(|it| it.is_code());
            number.map_or(Digits { has_misfit: true, ..Digits::default() }, Digits::of)
        });
        let has = |byte| text.contains(&byte);
        let is_plain = Number::parse(text).is_some();
        match digits.map(|it| !it.has_misfit) {
            [false, false] => return false,
            _ if is_code => self.others.add(text),
            _ if stored == Stored::Json => self.add_numeral(text),
            [with_point, with_comma] => {
                self.note(seen::INTEGER, Number::parse(text).is_some_and(|it| it.is_integer()));
                self.note(seen::SPELLED, !is_plain);
                self.note(seen::POINT, !with_comma);
                self.note_unclear(seen::COMMA, text, !with_point && has(b','));
                self.note_unclear(seen::UNSURE_DOT, text, with_comma && has(b'.') && !has(b','));
                self.note_unclear(
                    seen::UNSURE,
                    text,
                    with_point && with_comma && (has(b',') || has(b' ')),
                );
                self.add_number(text, digits);
            }
        }
        true
    }

    fn add_number(&mut self, text: &[u8], digits: [Digits; 2]) {
        self.digits.iter_mut().zip(digits).for_each(|(own, more)| own.join(more));
        self.numbers.add(text);
    }

    fn add_numeral(&mut self, text: &[u8]) {
        self.note_unclear(seen::NUMERAL, text, true);
        self.numbers.add(text);
    }

    fn add_moment(&mut self, text: &[u8], written: Written) {
        match written.day {
            Day::Known(_) => {}
            Day::InSomeCentury(_) => self.note_unclear(seen::OPEN | seen::SHORT_YEAR, text, true),
            Day::Open { has_century, has_dots, .. } => {
                self.note_unclear(seen::OPEN, text, true);
                self.note(seen::SHORT_YEAR, !has_century);
                self.note(seen::UNDOTTED, !has_dots);
                let fails = ORDERS.map(|order| written.date(Some(order)).is_none());
                self.ruled_out.iter_mut().zip(fails).for_each(|(own, fails)| *own |= fails);
            }
        }
        let moment = ORDERS.iter().find_map(|&order| written.in_utc(Some(order)));
        self.note(seen::NANOSECONDS, moment.is_some_and(|it| ticks(it, 6).is_none()));
        self.note(seen::DISTANT, moment.is_some_and(|it| ticks(it, 9).is_none()));
        self.note(seen::TIME, written.time.is_some());
        self.note(seen::NOT_ISO, !written.is_iso);
        self.seen |= if written.offset.is_some() { seen::ZONED } else { seen::UNZONED };
        self.moments.add(text);
    }

    /// Whether it has seen any of these.
    pub(super) fn has(&self, bits: u32) -> bool {
        self.seen & bits != 0
    }

    #[inline]
    fn note(&mut self, bits: u32, applies: bool) {
        self.seen |= bits * u32::from(applies);
    }

    fn note_unclear(&mut self, bits: u32, text: &[u8], applies: bool) {
        self.note(bits, applies);
        if applies {
            self.unclear.get_or_insert_with(|| shown(text));
        }
    }

    #[inline]
    fn add_length(&mut self, length: usize) {
        let (shortest, longest) = self.lengths.get_or_insert((length, length));
        (*shortest, *longest) = (length.min(*shortest), length.max(*longest));
    }

    fn limit_size(&mut self) {
        if self.size() > NESTED_FIELDS {
            *self = Evidence { seen: seen::MIXED, ..Evidence::default() };
        }
    }

    fn size(&self) -> usize {
        let members = self.members.as_deref().map_or(0, |members| match members {
            Members::Fields(fields, _) => fields.iter().map(|(_, field)| field.size()).sum(),
            Members::Values(values) => values.size(),
        });
        1 + members + self.items.as_ref().map_or(0, |items| items.size())
    }
}

impl Tally {
    #[inline]
    fn add(&mut self, text: &[u8]) {
        self.count += 1;
        self.first.get_or_insert_with(|| shown(text));
    }

    fn join(&mut self, later: Tally) {
        self.count += later.count;
        self.first = self.first.take().or(later.first);
    }
}

impl Digits {
    fn of(number: Number) -> Digits {
        let ((whole, scale), value) = (number.places(), number.scaled(20, 0));
        Digits {
            has_misfit: false,
            has_fraction: !number.is_integer(),
            exceeds_float: number.as_float().is_none(),
            exceeds_integer: value.is_none_or(|it| i64::try_from(it).is_err()),
            exceeds_unsigned: value.is_none_or(|it| u64::try_from(it).is_err()),
            whole,
            scale,
        }
    }

    #[inline]
    fn join(&mut self, other: Digits) {
        self.has_misfit |= other.has_misfit;
        self.has_fraction |= other.has_fraction;
        self.exceeds_float |= other.exceeds_float;
        self.exceeds_integer |= other.exceeds_integer;
        self.exceeds_unsigned |= other.exceeds_unsigned;
        self.whole = self.whole.max(other.whole);
        self.scale = self.scale.max(other.scale);
    }
}

impl Default for Members {
    fn default() -> Members {
        Members::Fields(Vec::new(), HashMap::new())
    }
}

impl Members {
    /// The evidence that a value with this key belongs to.
    fn of(&mut self, key: &str) -> &mut Evidence {
        if matches!(self, Members::Fields(_, all) if all.len() == STRUCT_FIELDS && !all.contains_key(key))
        {
            return self.values();
        }
        match self {
            Members::Values(values) => values,
            Members::Fields(fields, places) => {
                let place = places.get(key).copied().unwrap_or_else(|| {
                    places.insert(key.into(), fields.len());
                    fields.push((key.into(), Evidence::default()));
                    fields.len() - 1
                });
                &mut fields[place].1
            }
        }
    }

    /// Gives up telling the keys apart.
    fn values(&mut self) -> &mut Evidence {
        if let Members::Fields(fields, _) = self {
            let mut values = Evidence::default();
            fields.drain(..).for_each(|(_, field)| values.join(field));
            *self = Members::Values(values.into());
        }
        self.of("")
    }
}

/// The start of a cell, for a message.
pub fn shown(cell: &[u8]) -> String {
    String::from_utf8_lossy(&cell[..cell.len().min(SHOWN_CELL_BYTES)]).into_owned()
}
