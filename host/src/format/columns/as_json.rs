//! Lists, maps and structs, as JSON.

use super::values::{Flaw, Json, Shape, Values};
use super::variant;
use crate::job::ColumnKind;

impl Json<'_> {
    pub fn write(&mut self, values: &Values, row: usize) -> Result<(), Flaw> {
        if self.out.len() > self.limit {
            return Err(Flaw::TooLong);
        }
        match &values.shape {
            _ if values.is_null(row) => self.out.extend_from_slice(b"null"),
            Shape::Leaf(leaf) => self.leaf(leaf, row)?,
            Shape::Variant(_) => variant::write(self, values, row)?,
            Shape::Struct(fields) => self.each(*b"{}", fields.iter(), |json, field| {
                json.out.extend_from_slice(&field.quoted);
                json.out.push(b':');
                json.write(&field.values, row)
            })?,
            Shape::List(offsets, items) => {
                let range = offsets[row] as usize..offsets[row + 1] as usize;
                self.each(*b"[]", range, |json, item| json.write(items, item))?
            }
            Shape::Map(offsets, entries) => {
                let [keys, values] = &**entries;
                let range = offsets[row] as usize..offsets[row + 1] as usize;
                self.each(*b"{}", range, |json, entry| {
                    json.key(keys, entry)?;
                    json.write(values, entry)
                })?
            }
        }
        Ok(())
    }

    fn each<T>(
        &mut self,
        [open, close]: [u8; 2],
        items: impl Iterator<Item = T>,
        write: impl Fn(&mut Self, T) -> Result<(), Flaw>,
    ) -> Result<(), Flaw> {
        self.out.push(open);
        for (place, item) in items.enumerate() {
            if place > 0 {
                self.out.push(b',');
            }
            write(self, item)?;
        }
        self.out.push(close);
        Ok(())
    }

    /// JSON's keys are strings, so any other key is quoted.
    fn key(&mut self, keys: &Values, entry: usize) -> Result<(), Flaw> {
        let start = self.out.len();
        self.write(keys, entry)?;
        if self.out.len() <= self.limit && self.out[start] != b'"' {
            let text = self.out.split_off(start);
            self.text().extend(text);
            self.write_text(ColumnKind::Text)?;
        }
        self.out.push(b':');
        Ok(())
    }
}
