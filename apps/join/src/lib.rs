//! The inner join of `--input left=PATH` and `--input right=PATH`.

use foldhash::HashMap;
use mr_guest::{
    Cells, Field, Job, Kind, Mapped, Out, Params, Result, Row, Step, Values, input, text,
};
use std::borrow::Cow;
use std::collections::BTreeSet;

mr_guest::app!(
    job,
    "left-key": "The field of the input `left` to join on",
    "right-key": "The field of the input `right` to join on",
);

/// One of the two inputs.
struct Side {
    name: &'static str,
    fields: Vec<Field>,
    types: Vec<String>,
    /// The place of the key among `fields`.
    key: usize,
}

fn job(params: &Params) -> Result<Job> {
    let left = Side::new("left", params.get("left-key")?)?;
    let right = Side::new("right", params.get("right-key")?)?;
    // Against text, such as any field of CSV, a number matches as it is written.
    let by_value = left.may_hold_numbers() && right.may_hold_numbers();
    let pairs = match (left.is_small(), right.is_small()) {
        (false, true) => {
            left.looked_up_in(&right, by_value, |row, other, out| out.push((row, other)))
        }
        (true, false) => {
            right.looked_up_in(&left, by_value, |row, other, out| out.push((other, row)))
        }
        _ => left.keyed(by_value).join(right.keyed(by_value), pair_up),
    };
    let mut fields = left.fields;
    for mut field in right.fields {
        while fields.iter().any(|taken| taken.name == field.name) {
            field.name += "_right";
        }
        fields.push(field);
    }
    let types = fields.iter().zip(left.types.iter().chain(&right.types));
    Ok(types.fold(pairs.write_rows(&fields), |job, (field, of)| job.column_type(&field.name, of)))
}

impl Side {
    fn new(name: &'static str, key: String) -> Result<Side> {
        let mut fields = input::fields(name, &[&key])?;
        let mut types = input::types(name, &[&key])?;
        let mut names = BTreeSet::new();
        if let Some(twice) = fields.iter().find(|field| !names.insert(&field.name)) {
            // The engine refuses it, and lists the fields found.
            input::fields(name, &[&key, &twice.name])?;
        }
        // Empty files and JSON Lines may lack the field. It then reads as nulls.
        let key = Field::find(&fields, &key).unwrap_or_else(|| {
            fields.push(key.into());
            types.push("text".into());
            fields.len() - 1
        });
        Ok(Side { name, fields, types, key })
    }

    fn may_hold_numbers(&self) -> bool {
        use Kind::*;
        matches!(self.fields[self.key].kind, Integer | Unsigned | Float | Decimal(..) | Json)
    }

    fn is_small(&self) -> bool {
        input::is_small(self.name, &Vec::from_iter(self.fields.iter().map(|field| &*field.name)))
    }

    fn key_reader(&self, by_value: bool) -> KeyReader {
        let kind = self.fields[self.key].kind;
        let has_many_spellings = by_value && !matches!(kind, Kind::Integer | Kind::Unsigned);
        KeyReader {
            at: self.key,
            is_json: kind == Kind::Json,
            has_many_spellings,
            respelled: String::new(),
        }
    }

    /// The rows by their key. With `by_value`, `1.0` matches `1`.
    fn keyed(&self, by_value: bool) -> Mapped<Vec<u8>, Cells> {
        let mut keys = self.key_reader(by_value);
        input::rows(self.fields.clone()).named(self.name).map(move |row, out| {
            if let Some(key) = keys.of(row) {
                out.emit(key, row);
            }
        })
    }

    /// Calls `write` on each row and each that matches it in `small`, which every task holds. So
    /// nothing is shuffled.
    fn looked_up_in(
        &self,
        small: &Side,
        by_value: bool,
        write: impl Fn(&Row, &Cells, &mut Out<Cells>) + 'static,
    ) -> Step<Cells> {
        let table = small.keyed(by_value).broadcast().then(|rows| {
            let mut table = HashMap::<_, Vec<_>>::default();
            rows.into_iter().for_each(|(key, row)| table.entry(key).or_default().push(row));
            Ok(table)
        });
        let (mut keys, rows) = (self.key_reader(by_value), input::rows(self.fields.clone()));
        let joined = rows.named(self.name).map_with(table, move |table, row, out| {
            let matches = keys.of(row).and_then(|key| table.get(key));
            matches.into_iter().flatten().for_each(|other| write(row, other, out));
        });
        joined.collect()
    }
}

struct KeyReader {
    at: usize,
    is_json: bool,
    has_many_spellings: bool,
    /// The last key that is not as its cell has it.
    respelled: String,
}

impl KeyReader {
    /// A null matches nothing.
    #[inline(always)]
    fn of<'a>(&'a mut self, row: &'a Row) -> Option<&'a [u8]> {
        let key = row.bytes(self.at)?;
        // A JSON string loses its quotes, so that it matches text.
        if self.is_json && key.starts_with(b"\"") {
            let Ok(text) = serde_json::from_slice(key) else { return Some(key) };
            self.respelled = text;
        } else if self.has_many_spellings {
            match text::number_key(row.text(self.at)) {
                Cow::Borrowed(number) => return Some(number.as_bytes()),
                Cow::Owned(number) => self.respelled = number,
            }
        } else {
            return Some(key);
        }
        Some(self.respelled.as_bytes())
    }
}

fn pair_up(_key: &[u8], lefts: Values<Cells>, rights: &[Cells], out: &mut Out<Cells>) {
    for left in lefts {
        for right in rights {
            out.push((&left, right));
        }
    }
}
