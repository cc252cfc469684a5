//! `json.loads` and `json.dumps`.

use super::{Owner, exactly, format};
use crate::python::class;
use crate::values::text::{self, Writer};
use crate::values::{Dict, DictClass, Kind, List, Value, constants};
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};

/// Containers within containers. Past this, CPython writes them, and notices a circle.
const DEPTH: usize = 32;
/// Up to this many keys are told apart one by one.
const NAMES: usize = 32;

pub fn install() {
    let json = Owner::module("json");
    json.add("loads", |[it]| parse(it.as_text()?));
    json.add_with_options("dumps", ["sort_keys", "ensure_ascii", "separators", "default"], dump);
}

/// `None` if the text is not JSON, or if `json.loads` might read it in another way. The text must stay
/// where it is until the record ends.
#[inline]
pub fn parse(text: &str) -> Option<Value> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Builder.deserialize(&mut parser).ok()?;
    parser.end().ok().map(|()| value)
}

#[derive(Clone, Copy)]
struct Builder;

impl<'de> DeserializeSeed<'de> for Builder {
    type Value = Value;

    #[inline]
    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        parser.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Builder {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E: Error>(self) -> Result<Value, E> {
        Ok(Value::NONE)
    }

    fn visit_bool<E: Error>(self, truth: bool) -> Result<Value, E> {
        Ok(Value::bool(truth))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Value, E> {
        Ok(Value::int(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Value, E> {
        Ok(Value::big(number.into()))
    }

    /// `-0` and integers past 64 bits arrive here too, and in Python they are no floats.
    fn visit_f64<E: Error>(self, number: f64) -> Result<Value, E> {
        if number.abs() >= i64::MAX as f64 || (number == 0.0 && number.is_sign_negative()) {
            return Err(E::custom("it may be an integer"));
        }
        Ok(Value::float(number))
    }

    #[inline(always)]
    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Value, E> {
        Ok(text::lasting(text, false))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Value, E> {
        Ok(text::new(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let list = List::with_capacity(&[], 4);
        while let Some(item) = items.next_element_seed(self)? {
            list.push(item);
        }
        Ok(list.0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let dict = Dict::new(DictClass::Plain, 4);
        let mut are_names = true;
        while let Some(((name, is_name), value)) = members.next_entry_seed(Key, self)? {
            are_names &= is_name && dict.length() < NAMES;
            match are_names {
                true => dict.set_name(name, value),
                false => _ = dict.insert(name, value),
            }
        }
        Ok(dict.0)
    }
}

/// Gives a member's key, and whether that is a name, which compiled code finds by its bits.
struct Key;

impl<'de> DeserializeSeed<'de> for Key {
    type Value = (Value, bool);

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(Value, bool), D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for Key {
    type Value = (Value, bool);

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a key")
    }

    #[inline(always)]
    fn visit_str<E: Error>(self, text: &str) -> Result<(Value, bool), E> {
        Ok(constants::short_name(text).map_or_else(|| (text::new(text), false), |it| (it, true)))
    }
}

struct Style {
    sorts_keys: bool,
    is_ascii: bool,
    /// Its `default` is `str`.
    spells_others: bool,
    /// Between items, and after a key.
    marks: [&'static str; 2],
}

fn dump(arguments: &[Value], named: &[Value]) -> Option<Value> {
    let flag =
        |value: Value, default| value.given().map_or(Some(default), |it| Some(it.as_index()? != 0));
    let marks = match named[2].unless_none() {
        Some(marks) => {
            exactly(marks.as_items()?).and_then(|[a, b]| Some([a.as_text()?, b.as_text()?]))?
        }
        None => [", ", ": "],
    };
    let (sorts_keys, is_ascii) = (flag(named[0], false)?, flag(named[1], true)?);
    let spells_others = named[3].is_object(class!("builtins", "str"));
    let style = Style { sorts_keys, is_ascii, spells_others, marks };
    text::build(|out| style.write(out, exactly::<1>(arguments)?[0], DEPTH))
}

impl Style {
    fn write(&self, out: &mut Writer, value: Value, depth: usize) -> Option<()> {
        let between =
            |out: &mut Writer, place: usize| out.push(if place > 0 { self.marks[0] } else { "" });
        match value.state() {
            Kind::None => out.push("null"),
            Kind::Bool => out.push(if value == Value::TRUE { "true" } else { "false" }),
            Kind::Int | Kind::Big | Kind::Float => format::write(out, value, "")?,
            Kind::List | Kind::Tuple => {
                out.push_char('[');
                for (place, &item) in value.as_items()?.iter().enumerate() {
                    between(out, place);
                    self.write(out, item, depth.checked_sub(1)?)?;
                }
                out.push_char(']');
            }
            Kind::Dict => {
                let dict = Dict(value);
                let entries = dict.keys().iter().zip(&*dict.values());
                let named = entries.map(|(key, &it)| Some((key.as_text()?, it)));
                let mut members = named.collect::<Option<smallvec::SmallVec<[_; 16]>>>()?;
                if self.sorts_keys {
                    members.sort_unstable_by_key(|member| member.0);
                }
                out.push_char('{');
                for (place, (name, member)) in members.into_iter().enumerate() {
                    between(out, place);
                    self.write_text(out, name);
                    out.push(self.marks[1]);
                    self.write(out, member, depth.checked_sub(1)?)?;
                }
                out.push_char('}');
            }
            Kind::Date | Kind::Time | Kind::Decimal if self.spells_others => {
                out.push_char('"');
                format::write(out, value, "")?;
                out.push_char('"');
            }
            _ => self.write_text(out, value.as_text()?),
        }
        Some(())
    }

    fn write_text(&self, out: &mut Writer, mut text: &str) {
        let needs_escape = |byte: u8| {
            byte < b' ' || byte == b'"' || byte == b'\\' || (byte > b'~' && self.is_ascii)
        };
        out.push_char('"');
        while let Some((plain, rest)) =
            text.bytes().position(needs_escape).map(|at| text.split_at(at))
        {
            out.push(plain);
            let mut characters = rest.chars();
            match characters.next().unwrap_or_default() {
                '"' => out.push("\\\""),
                '\\' => out.push("\\\\"),
                '\n' => out.push("\\n"),
                '\r' => out.push("\\r"),
                '\t' => out.push("\\t"),
                '\x08' => out.push("\\b"),
                '\x0c' => out.push("\\f"),
                other => other
                    .encode_utf16(&mut [0; 2])
                    .iter()
                    .for_each(|unit| out.push(&format!("\\u{unit:04x}"))),
            }
            text = characters.as_str();
        }
        out.push(text);
        out.push_char('"');
    }
}
