//! Taking apart one JSON value, which a reader has found to be valid.

use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::fmt;

pub enum Json<'a> {
    Null,
    /// A number, `true` or `false`.
    Bare(&'a [u8]),
    String(Cow<'a, [u8]>),
    List,
    Object,
}

impl Json<'_> {
    /// `None` for a string with a lone surrogate, which no text holds.
    #[inline]
    pub fn of(value: &[u8]) -> Option<Json<'_>> {
        Some(match value {
            [] | b"null" => Json::Null,
            [b'[', ..] => Json::List,
            [b'{', ..] => Json::Object,
            [b'"', text @ .., _] if !text.contains(&b'\\') => Json::String(text.into()),
            [b'"', ..] => {
                Json::String(serde_json::from_slice::<String>(value).ok()?.into_bytes().into())
            }
            _ => Json::Bare(value),
        })
    }
}

/// Calls `visit` with each member of an object, or each item of a list, which has the key "".
/// False if a key is not text.
pub fn for_each(value: &[u8], visit: impl FnMut(&str, &[u8])) -> bool {
    serde_json::Deserializer::from_slice(value).deserialize_any(Members(visit)).is_ok()
}

/// As [`for_each`] for an object, but false also if it has a key twice.
pub fn has_distinct_keys(object: &[u8], mut visit: impl FnMut(&str, &[u8])) -> bool {
    let mut hashes = Vec::new();
    let is_sound = for_each(object, |key, value| {
        hashes.push(twox_hash::XxHash3_64::oneshot(key.as_bytes()));
        visit(key, value)
    });
    hashes.sort_unstable();
    is_sound && hashes.is_sorted_by(|a, b| a < b)
}

struct Members<F>(F);

impl<'a, F: FnMut(&str, &[u8])> Visitor<'a> for Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object or a list")
    }

    fn visit_map<M: MapAccess<'a>>(mut self, mut map: M) -> Result<(), M::Error> {
        while let Some((Key(key), value)) = map.next_entry::<Key, &RawValue>()? {
            (self.0)(&key, value.get().as_bytes());
        }
        Ok(())
    }

    fn visit_seq<S: SeqAccess<'a>>(mut self, mut items: S) -> Result<(), S::Error> {
        while let Some(item) = items.next_element::<&RawValue>()? {
            (self.0)("", item.get().as_bytes());
        }
        Ok(())
    }
}

/// Borrowed unless it has escapes.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);
