//! The fields within one column: from its type if it has one, and otherwise from its values.

use super::FieldKind;
use crate::format::read::jsonl::members;
use crate::job::limits::{DESCRIBE_NESTED, HIDDEN_DEPTH};
use crate::job::{ColumnKind, ColumnSpec, ColumnType};
use serde_json::value::RawValue;

pub struct Nested {
    /// The column itself comes first. A kind is empty while only nulls have been seen.
    found: Vec<FieldKind>,
    by_values: bool,
}

impl Nested {
    pub fn new(column: &ColumnSpec) -> Nested {
        let of = column.column_type();
        let by_values = of == ColumnType::Kind(ColumnKind::Json);
        let mut nested = Nested { found: Vec::new(), by_values };
        match by_values {
            true => nested.note(&column.name, ""),
            false => nested.add_type(&column.name, &of),
        }
        nested
    }

    fn add_type(&mut self, path: &str, of: &ColumnType) {
        match of {
            ColumnType::Struct(fields) => {
                self.note(path, "object");
                fields
                    .iter()
                    .for_each(|(name, field)| self.add_type(&format!("{path}.{name}"), field));
            }
            ColumnType::List(item) => {
                self.note(path, "list");
                self.add_type(&format!("{path}[]"), item);
            }
            other => self.note(path, &other.to_string()),
        }
    }

    pub fn add(&mut self, cell: &[u8]) {
        if self.by_values {
            self.add_value(&self.found[0].name.clone(), cell, 0);
        }
    }

    fn add_value(&mut self, path: &str, value: &[u8], depth: usize) {
        let kind = match value {
            [b'{', ..] => "object",
            [b'[', ..] => "list",
            [b'"', ..] => "text",
            b"true" | b"false" => "boolean",
            b"null" => "",
            _ if value.iter().any(|byte| b".eE".contains(byte)) => "float",
            _ => "integer",
        };
        self.note(path, kind);
        if kind == "object" && depth < HIDDEN_DEPTH {
            // The reader has checked that it parses.
            let _ = members(value, |key, inner| {
                self.add_value(
                    &format!("{path}.{}", String::from_utf8_lossy(key)),
                    inner,
                    depth + 1,
                )
            });
        } else if kind == "list" && depth < HIDDEN_DEPTH {
            let items: Vec<&RawValue> = serde_json::from_slice(value).unwrap_or_default();
            let path = format!("{path}[]");
            items.iter().for_each(|item| self.add_value(&path, item.get().as_bytes(), depth + 1));
        }
    }

    fn note(&mut self, path: &str, kind: &str) {
        let has_room = self.found.len() <= DESCRIBE_NESTED;
        match self.found.iter_mut().find(|field| field.name == path) {
            None if has_room => {
                self.found.push(FieldKind { name: path.into(), kind: kind.into(), note: None })
            }
            Some(field) if !kind.is_empty() && field.kind != kind => {
                field.kind = match (field.kind.as_str(), kind) {
                    ("", _) => kind.into(),
                    ("integer" | "float", "integer" | "float") => "float".into(),
                    _ => "json".into(),
                }
            }
            _ => {}
        }
    }

    pub fn fields(self) -> impl Iterator<Item = FieldKind> {
        let known = |it: FieldKind| FieldKind {
            kind: if it.kind.is_empty() { "json".into() } else { it.kind },
            ..it
        };
        self.found.into_iter().map(known)
    }
}
