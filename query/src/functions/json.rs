//! JSON, held as its text. Only the levels that a function needs are parsed, and a number keeps
//! its digits. Each `json_` function also answers to `jsonb_`.

use super::Type::*;
use super::rows::{Cell, Row};
use super::{Function, decimal, print, row};
use crate::sql::limits::MAX_JSON_DEPTH;
use datafusion::common::{Result, exec_datafusion_err, exec_err};
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use std::borrow::Cow;
use std::collections::BTreeMap;

pub const FUNCTIONS: &[Function] = &[
    row("->", &[Json, Text], Json, |row| Ok(Cell::text_or_null(member(row.text(0), row.text(1))?))),
    row("->", &[Json, Int], Json, |row| Ok(Cell::text_or_null(element(row.text(0), row.int(1))?))),
    row("#>", &[Json, Texts], Json, at_path),
    row("?", &[Json, Text], Bool, |row| Ok(Cell::Bool(has(row.text(0), row.text(1))?))),
    row("?|", &[Json, Texts], Bool, |row| Ok(Cell::Bool(has_each(row)?.contains(&true)))),
    row("?&", &[Json, Texts], Bool, |row| Ok(Cell::Bool(!has_each(row)?.contains(&false)))),
    row("json_contains", &[Json, Json], Bool, |row| {
        Ok(Cell::Bool(contains(row.text(0), row.text(1), 0)?))
    }),
    row("json_concat", &[Json, Json], Json, concatenate),
    row("json_delete", &[Json, Text], Json, delete),
    row("json_typeof", &[Json], Text, |row| Ok(Cell::text(type_of(row.text(0))))),
    row("json_array_length", &[Json], Int32, |row| {
        Ok(Cell::Int(elements(row.text(0))?.len() as i64))
    }),
    row("json_strip_nulls", &[Json], Json, |row| rewritten(row.text(0), true, 0).map(Cell::text)),
    row("_json_normal", &[Json], Json, |row| rewritten(row.text(0), false, 0).map(Cell::text)),
    row("_json_parse", &[Text], Json, |row| Ok(Cell::text(parse::<&RawValue>(row.text(0))?.get()))),
    row("_is_json", &[Text], Bool, |row| Ok(Cell::Bool(parse::<&RawValue>(row.text(0)).is_ok()))),
    row("_json_text", &[Json], Text, |row| unquoted(row.text(0)).map(Cell::text_or_null)),
    row("_to_json", &[Any], Json, |row| print::json(row.any(0).0, row.any(0).1).map(Cell::text)),
    row("_json_elements", &[Json], Jsons, |row| Ok(list(elements(row.text(0))?))),
    row("_json_keys", &[Json], Texts, |row| {
        Ok(list(members(row.text(0))?.into_iter().map(|(key, _)| key)))
    }),
    row("_json_values", &[Json], Jsons, |row| {
        Ok(list(members(row.text(0))?.into_iter().map(|(_, value)| value)))
    }),
    row("_json_array", &[Jsons], Json, |row| {
        Ok(Cell::text(array(row.texts(0).map(|value| value.unwrap_or("null")))))
    }),
    row("_json_merge", &[Jsons], Json, |row| {
        Ok(Cell::text(object(
            row.texts(0).flatten().map(members).collect::<Result<Vec<_>>>()?.concat(),
        )))
    }),
    // From keys and values in turn.
    row("_json_object", &[Jsons], Json, |row| {
        let (mut parts, mut members) = (row.texts(0), Vec::new());
        while let Some(key) = parts.next() {
            let key =
                key.ok_or_else(|| exec_datafusion_err!("a key of a JSON object cannot be null"))?;
            members.push((key, parts.next().flatten().unwrap_or("null")));
        }
        Ok(Cell::text(object(members)))
    }),
];

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| {
        exec_datafusion_err!("{} is not valid JSON: {error}", print::excerpt(json))
    })
}

fn type_of(json: &str) -> &'static str {
    match json.trim_start().bytes().next() {
        Some(b'{') => "object",
        Some(b'[') => "array",
        Some(b'"') => "string",
        Some(b't' | b'f') => "boolean",
        Some(b'n') => "null",
        _ => "number",
    }
}

/// A string, which is copied only if it has escapes.
#[derive(serde::Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// The members of an object, in their order.
struct Members<'a>(Vec<(Cow<'a, str>, &'a str)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((Key(key), value)) = map.next_entry::<Key, &RawValue>()? {
            self.0.push((key, value.get()));
        }
        Ok(self)
    }
}

fn members(json: &str) -> Result<Vec<(Cow<'_, str>, &str)>> {
    match type_of(json) {
        "object" => Ok(parse::<Members>(json)?.0),
        _ => exec_err!("{} is not a JSON object", print::excerpt(json)),
    }
}

fn elements(json: &str) -> Result<Vec<&str>> {
    match type_of(json) {
        "array" => Ok(parse::<Vec<&RawValue>>(json)?.into_iter().map(RawValue::get).collect()),
        _ => exec_err!("{} is not a JSON array", print::excerpt(json)),
    }
}

fn member<'a>(json: &'a str, key: &str) -> Result<Option<&'a str>> {
    if type_of(json) != "object" {
        return Ok(None);
    }
    Ok(members(json)?.into_iter().rfind(|(name, _)| name == key).map(|(_, value)| value))
}

/// A negative index counts from the end.
fn element(json: &str, index: i64) -> Result<Option<&str>> {
    if type_of(json) != "array" {
        return Ok(None);
    }
    let elements = elements(json)?;
    let index = if index < 0 { index + elements.len() as i64 } else { index };
    Ok(usize::try_from(index).ok().and_then(|index| elements.get(index).copied()))
}

fn at_path<'a>(row: &Row<'a>) -> Result<Cell<'a>> {
    let mut json = row.text(0);
    for step in row.texts(1) {
        let inner = match (step, step.and_then(|step| step.parse().ok())) {
            (_, Some(index)) if type_of(json) == "array" => element(json, index)?,
            (Some(key), _) => member(json, key)?,
            (None, _) => None,
        };
        let Some(inner) = inner else { return Ok(Cell::Null) };
        json = inner;
    }
    Ok(Cell::text(json))
}

fn unquoted(json: &str) -> Result<Option<Cow<'_, str>>> {
    Ok(match type_of(json) {
        "null" => None,
        "string" => Some(parse::<Key>(json)?.0),
        _ => Some(json.into()),
    })
}

fn is_string(json: &str, text: &str) -> bool {
    type_of(json) == "string" && parse::<Key>(json).is_ok_and(|found| found.0 == text)
}

fn has(json: &str, key: &str) -> Result<bool> {
    Ok(match type_of(json) {
        "object" => member(json, key)?.is_some(),
        "array" => elements(json)?.iter().any(|element| is_string(element, key)),
        _ => is_string(json, key),
    })
}

fn has_each(row: &Row) -> Result<Vec<bool>> {
    row.texts(1).flatten().map(|key| has(row.text(0), key)).collect()
}

fn deeper(depth: usize) -> Result<usize> {
    match depth < MAX_JSON_DEPTH {
        true => Ok(depth + 1),
        false => exec_err!("JSON is nested too deeply: the limit is {MAX_JSON_DEPTH} levels"),
    }
}

fn contains(whole: &str, part: &str, depth: usize) -> Result<bool> {
    let inner = deeper(depth)?;
    let is_in = |elements: &[&str], part| {
        elements
            .iter()
            .try_fold(false, |found, element| Ok(found || contains(element, part, inner)?))
    };
    match (type_of(whole), type_of(part)) {
        ("object", "object") => members(part)?.iter().try_fold(true, |all, (key, part)| {
            Ok(all && is_in(member(whole, key)?.as_slice(), part)?)
        }),
        ("array", "array") => {
            let own = elements(whole)?;
            elements(part)?.iter().try_fold(true, |all, part| Ok(all && is_in(&own, part)?))
        }
        ("array", other) if depth == 0 && other != "object" => is_in(&elements(whole)?, part),
        ("number", "number") => {
            Ok(whole == part || same_number(whole.trim(), part.trim()) == Some(true))
        }
        (a, b) => Ok(a == b && unquoted(whole.trim())? == unquoted(part.trim())?),
    }
}

fn same_number(a: &str, b: &str) -> Option<bool> {
    let ((a, a_scale), (b, b_scale)) = (decimal::parse(a)?, decimal::parse(b)?);
    let scale = a_scale.max(b_scale);
    Some(decimal::shift(a, scale - a_scale)? == decimal::shift(b, scale - b_scale)?)
}

fn list<'a>(items: impl IntoIterator<Item = impl Into<Cow<'a, str>>>) -> Cell<'a> {
    Cell::List(items.into_iter().map(Cell::text).collect())
}

fn array<'a>(elements: impl IntoIterator<Item = &'a str>) -> String {
    format!("[{}]", elements.into_iter().collect::<Vec<_>>().join(","))
}

fn object(members: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> String {
    let members = members
        .into_iter()
        .map(|(key, value)| format!("{}:{}", print::json_string(key.as_ref()), value.as_ref()));
    format!("{{{}}}", members.collect::<Vec<_>>().join(","))
}

/// As `jsonb` keeps them: the last value of each key, and the shortest keys first.
fn sorted<'a>(
    members: Vec<(Cow<'a, str>, &'a str)>,
) -> impl Iterator<Item = (Cow<'a, str>, &'a str)> {
    let by_key: BTreeMap<_, _> =
        members.into_iter().map(|(key, value)| ((key.len(), key), value)).collect();
    by_key.into_iter().map(|((_, key), value)| (key, value))
}

/// One spelling for equal values.
fn rewritten(json: &str, strips_nulls: bool, depth: usize) -> Result<String> {
    let depth = deeper(depth)?;
    let inner = |json| rewritten(json, strips_nulls, depth);
    Ok(match type_of(json) {
        "object" => {
            let kept =
                sorted(members(json)?).filter(|(_, value)| !strips_nulls || *value != "null");
            object(kept.map(|(key, value)| Ok((key, inner(value)?))).collect::<Result<Vec<_>>>()?)
        }
        "array" => array(
            elements(json)?
                .into_iter()
                .map(inner)
                .collect::<Result<Vec<_>>>()?
                .iter()
                .map(String::as_str),
        ),
        "string" => print::json_string(&parse::<Key>(json)?.0),
        _ => json.trim().to_owned(),
    })
}

fn concatenate<'a>(row: &Row<'a>) -> Result<Cell<'a>> {
    let (left, right) = (row.text(0), row.text(1));
    if type_of(left) == "object" && type_of(right) == "object" {
        return Ok(Cell::text(object(sorted([members(left)?, members(right)?].concat()))));
    }
    let spread =
        |json: &'a str| if type_of(json) == "array" { elements(json) } else { Ok(vec![json]) };
    Ok(Cell::text(array([spread(left)?, spread(right)?].concat())))
}

fn delete(row: &Row) -> Result<Cell<'static>> {
    let (json, key) = (row.text(0), row.text(1));
    Ok(Cell::text(match type_of(json) {
        "array" => array(elements(json)?.into_iter().filter(|element| !is_string(element, key))),
        _ => object(members(json)?.into_iter().filter(|(name, _)| name != key)),
    }))
}
