//! Lists, maps and structs, parsed from the JSON in their cells and held until they become an Arrow
//! array. A column that is not nested is a tree of one leaf.

use super::builder::Builder;
use crate::format::write::Warnings;
use crate::job::limits::{PARQUET_ABSENT_VALUES, PARQUET_ROW_VALUES};
use crate::job::{ColumnKind, ColumnType, list_array, map_array, struct_array};
use arrow_array::ArrayRef;
use arrow_buffer::{NullBufferBuilder, OffsetBuffer};
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::HashMap;
use std::{fmt, mem};

/// What a list, a map or a struct counts towards a row group, besides what is in it.
const GROUP_BYTES: usize = 8;

pub enum Tree {
    Leaf(Builder),
    Group(NullBufferBuilder, Box<Children>),
}

pub enum Children {
    /// Where each list ends among the items.
    List(Vec<i32>, Tree),
    Map(Vec<i32>, [Tree; 2]),
    /// The fields, and the place of each by its name.
    Struct(Vec<(String, Tree)>, HashMap<String, usize>),
}

/// What a writer keeps count of as cells are added.
#[derive(Default)]
pub struct Tally {
    pub warnings: Warnings,
    /// The memory that the cells take.
    pub bytes: usize,
    /// The values within the current row's nested cells, and the length of those cells.
    row_values: u64,
    row_text: u64,
}

impl Tally {
    pub fn start_row(&mut self) {
        (self.row_values, self.row_text) = (0, 0);
    }

    /// The two bytes `{}` make a null in each field of a struct, however many it has.
    pub fn row_is_too_large(&self) -> bool {
        self.row_values > PARQUET_ROW_VALUES.min(PARQUET_ABSENT_VALUES + self.row_text)
    }
}

impl Tree {
    pub fn new(of: &ColumnType) -> Tree {
        let children = match of {
            ColumnType::List(item) => Children::List(vec![0], Tree::new(item)),
            ColumnType::Map(entry) => Children::Map(vec![0], entry.each_ref().map(Tree::new)),
            ColumnType::Struct(fields) => Children::Struct(
                fields.iter().map(|(name, field)| (name.clone(), Tree::new(field))).collect(),
                fields.iter().map(|(name, _)| name.clone()).zip(0..).collect(),
            ),
            leaf => return Tree::Leaf(Builder::new(leaf)),
        };
        Tree::Group(NullBufferBuilder::new(0), children.into())
    }

    /// Gives `None` if the cell is not of the column's type, or makes the row too large.
    #[inline]
    pub fn push(&mut self, cell: Option<&[u8]>, tally: &mut Tally) -> Option<()> {
        match (self, cell) {
            (Tree::Leaf(leaf), None) => tally.bytes += leaf.push_null(),
            (Tree::Leaf(leaf), Some(cell)) => {
                tally.bytes += leaf.push(cell, &mut tally.warnings)?
            }
            (tree, None) => tree.push_null(tally),
            (tree, Some(cell)) => {
                tally.row_text += cell.len() as u64;
                let mut json = serde_json::Deserializer::from_str(str::from_utf8(cell).ok()?);
                Parse(tree, tally).deserialize(&mut json).and_then(|()| json.end()).ok()?;
            }
        }
        Some(())
    }

    fn len(&self) -> usize {
        match self {
            Tree::Leaf(leaf) => leaf.len(),
            Tree::Group(nulls, _) => nulls.len(),
        }
    }

    fn push_null(&mut self, tally: &mut Tally) {
        tally.row_values += 1;
        match self {
            Tree::Leaf(leaf) => tally.bytes += leaf.push_null(),
            Tree::Group(..) => self.close(false, tally),
        }
    }

    /// Ends a list, a map or a struct. The fields that a struct has not been given are null.
    fn close(&mut self, is_present: bool, tally: &mut Tally) {
        let Tree::Group(nulls, children) = self else { return };
        nulls.append(is_present);
        tally.bytes += GROUP_BYTES;
        match &mut **children {
            Children::List(ends, items) | Children::Map(ends, [items, _]) => {
                ends.push(items.len() as i32)
            }
            Children::Struct(fields, _) => {
                let absent = fields.iter_mut().filter(|(_, field)| field.len() < nulls.len());
                absent.for_each(|(_, field)| field.push_null(tally));
            }
        }
    }

    /// Adds the value that a JSON string or number, or a map's key, stands for.
    fn push_text(&mut self, text: &str, tally: &mut Tally) -> Option<()> {
        match self {
            Tree::Leaf(leaf) if leaf.column_type().kind() == ColumnKind::Bytes => {
                self.push(Some(&unescape(text.as_bytes())), tally)
            }
            Tree::Group(..) if text.trim() == "null" => None,
            _ => self.push(Some(text.as_bytes()), tally),
        }
    }

    /// Hands over all that is held.
    pub fn take(&mut self) -> ArrayRef {
        let (nulls, children) = match self {
            Tree::Leaf(leaf) => return leaf.take(),
            Tree::Group(nulls, children) => (nulls.finish(), &mut **children),
        };
        let offsets = |ends: &mut Vec<i32>| OffsetBuffer::new(mem::replace(ends, vec![0]).into());
        let array = match children {
            Children::List(ends, items) => list_array(offsets(ends), items.take(), nulls),
            Children::Map(ends, halves) => {
                map_array(offsets(ends), halves.each_mut().map(Tree::take), nulls)
            }
            Children::Struct(fields, _) => {
                let arrays = fields.iter_mut().map(|(_, field)| field.take()).collect();
                struct_array(fields, arrays, nulls)
            }
        };
        array.expect("its parts grew together")
    }
}

/// Adds one JSON value to a tree as it is read.
struct Parse<'a>(&'a mut Tree, &'a mut Tally);

impl<'de> DeserializeSeed<'de> for Parse<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        let Parse(tree, tally) = self;
        tally.row_values += 1;
        let added = match tree {
            Tree::Group(..) => Some(json.deserialize_any(Parse(tree, tally))?),
            Tree::Leaf(leaf) => match <&RawValue>::deserialize(json)?.get() {
                "null" => tree.push(None, tally),
                json if leaf.column_type().kind() == ColumnKind::Json => {
                    tree.push_text(json, tally)
                }
                json => text_of(json).and_then(|text| tree.push_text(&text, tally)),
            },
        };
        added.filter(|()| !tally.row_is_too_large()).ok_or_else(mismatch)
    }
}

impl<'de> Visitor<'de> for Parse<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a value of the column's type")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.0.close(false, self.1);
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut json: A) -> Result<(), A::Error> {
        let Parse(tree, tally) = self;
        let Tree::Group(_, children) = tree else { return Err(mismatch()) };
        let Children::List(_, items) = &mut **children else { return Err(mismatch()) };
        while json.next_element_seed(Parse(items, tally))?.is_some() {}
        tree.close(true, tally);
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut json: A) -> Result<(), A::Error> {
        let Parse(tree, tally) = self;
        let Tree::Group(nulls, children) = tree else { return Err(mismatch()) };
        if let Children::List(..) = **children {
            return Err(mismatch());
        }
        while let Some(key) = json.next_key::<&RawValue>()? {
            let key = text_of(key.get()).ok_or_else(mismatch)?;
            let value = match &mut **children {
                Children::Map(_, [keys, values]) => keys.push_text(&key, tally).map(|()| values),
                Children::Struct(fields, places) => {
                    let field = places.get(&*key).map(|&place| &mut fields[place].1);
                    // Otherwise the object has this field twice.
                    field.filter(|field| field.len() == nulls.len())
                }
                Children::List(..) => None,
            };
            json.next_value_seed(Parse(value.ok_or_else(mismatch)?, tally))?;
        }
        tree.close(true, tally);
        Ok(())
    }
}

fn mismatch<E: de::Error>() -> E {
    E::custom("not of the column's type")
}

/// What a JSON string holds; a number or a boolean as it is.
fn text_of(json: &str) -> Option<Cow<'_, str>> {
    match json.as_bytes()[0] {
        b'[' | b'{' => None,
        b'"' if json.contains('\\') => serde_json::from_str::<String>(json).ok().map(Cow::Owned),
        b'"' => Some(json[1..json.len() - 1].into()),
        _ => Some(json.into()),
    }
}

/// In JSON, `\xNN` stands for a byte that is not UTF-8.
fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    while let [first, rest @ ..] = text {
        let escaped = text.strip_prefix(b"\\x").and_then(|rest| rest.split_at_checked(2));
        let escaped = escaped.and_then(|(digits, rest)| Some((hex::decode(digits).ok()?[0], rest)));
        let byte;
        (byte, text) = escaped.unwrap_or((*first, rest));
        bytes.push(byte);
    }
    bytes
}
