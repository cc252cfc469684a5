//! Between the host's names of types, such as `list<decimal(9,2)>`, and Arrow's types.

use crate::host::description::ColumnKind;
use datafusion::arrow::datatypes::{DataType, Field, Fields, TimeUnit};
use datafusion::common::{Result, internal_datafusion_err};
use std::sync::Arc;

const EXTENSION: &str = "ARROW:extension:name";
const JSON: &str = "arrow.json";
/// A Python value that is only carried, in the format of [`crate::script::values`].
const OBJECT: &str = "mr.object";

const WORDS: [(&str, DataType); 15] = [
    ("text", DataType::Utf8),
    ("bytes", DataType::Binary),
    ("boolean", DataType::Boolean),
    ("integer", DataType::Int64),
    ("unsigned", DataType::UInt64),
    ("float", DataType::Float64),
    ("date", DataType::Date32),
    ("null", DataType::Null),
    ("int8", DataType::Int8),
    ("int16", DataType::Int16),
    ("int32", DataType::Int32),
    ("uint8", DataType::UInt8),
    ("uint16", DataType::UInt16),
    ("uint32", DataType::UInt32),
    ("float32", DataType::Float32),
];

/// A table's column as queries see it. Its text is views, which compare and move fastest.
pub fn column(name: &str, column_type: &str) -> Option<Field> {
    let field = field(name, column_type)?;
    Some(match field.data_type() {
        DataType::Utf8 => field.with_data_type(DataType::Utf8View),
        _ => field,
    })
}

/// A column as it crosses the wall.
pub fn field(name: &str, mut column_type: &str) -> Option<Field> {
    parse(name, &mut column_type)
}

/// As [`column`] and [`field`], for a type that a plan names.
pub fn known_column(name: &str, column_type: &str) -> Result<Field> {
    column(name, column_type).ok_or_else(|| internal_datafusion_err!("a bad type: {column_type}"))
}

pub fn known_field(name: &str, column_type: &str) -> Result<Field> {
    field(name, column_type).ok_or_else(|| internal_datafusion_err!("a bad type: {column_type}"))
}

pub fn is_object(field: &Field) -> bool {
    field.extension_type_name() == Some(OBJECT)
}

/// Reads one type from the start of `text`. The host writes types with no spaces.
fn parse(name: &str, text: &mut &str) -> Option<Field> {
    let data_type = match word(text) {
        "json" => {
            let field = Field::new(name, DataType::Utf8, true);
            return Some(field.with_metadata([(EXTENSION, JSON)]));
        }
        "object" => {
            let field = Field::new(name, DataType::Binary, true);
            return Some(field.with_metadata([(EXTENSION, OBJECT)]));
        }
        "uuid" => DataType::Utf8,
        "decimal" => {
            let (precision, scale) = arguments(text)?.split_once(',')?;
            match (precision.parse().ok()?, scale.parse().ok()?) {
                (precision @ ..=38, scale) => DataType::Decimal128(precision, scale),
                (precision, scale) => DataType::Decimal256(precision, scale),
            }
        }
        "timestamp" => {
            let arguments = arguments(text)?;
            DataType::Timestamp(unit(arguments), arguments.ends_with("utc").then(|| "UTC".into()))
        }
        "time" => time(unit(arguments(text)?)),
        "list" => DataType::List(members(text, |_| Some("item".into()))?.pop()?.into()),
        "map" => {
            let mut names = ["key", "value"].into_iter();
            let [key, value] =
                members(text, |_| names.next().map(String::from))?.try_into().ok()?;
            map(key, value)
        }
        "struct" => DataType::Struct(members(text, member_name)?.into()),
        word => WORDS.iter().find(|known| known.0 == word)?.1.clone(),
    };
    Some(Field::new(name, data_type, true))
}

fn word<'a>(text: &mut &'a str) -> &'a str {
    let rest = text.trim_start_matches(|it: char| it.is_alphanumeric() || it == '_');
    let word = &text[..text.len() - rest.len()];
    *text = rest;
    word
}

/// What stands in round brackets.
fn arguments<'a>(text: &mut &'a str) -> Option<&'a str> {
    let (inside, rest) = text.strip_prefix('(')?.split_once(')')?;
    *text = rest;
    Some(inside)
}

/// The types that stand in angle brackets.
fn members(
    text: &mut &str,
    mut name: impl FnMut(&mut &str) -> Option<String>,
) -> Option<Vec<Field>> {
    let mut fields = Vec::new();
    while let Some(rest) = text.strip_prefix(['<', ',']) {
        *text = rest;
        fields.push(parse(&name(text)?, text)?);
    }
    *text = text.strip_prefix('>')?;
    Some(fields)
}

/// A word or a JSON string, and then a colon.
fn member_name(text: &mut &str) -> Option<String> {
    let name = if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter();
        let name = strings.next()?.ok()?;
        *text = &text[strings.byte_offset()..];
        name
    } else {
        word(text).to_owned()
    };
    *text = text.strip_prefix(':')?;
    Some(name)
}

fn unit(digits: &str) -> TimeUnit {
    match digits.as_bytes().first() {
        Some(b'3') => TimeUnit::Millisecond,
        Some(b'6') => TimeUnit::Microsecond,
        _ => TimeUnit::Nanosecond,
    }
}

pub fn digits(unit: TimeUnit) -> u8 {
    match unit {
        TimeUnit::Second | TimeUnit::Millisecond => 3,
        TimeUnit::Microsecond => 6,
        TimeUnit::Nanosecond => 9,
    }
}

fn time(unit: TimeUnit) -> DataType {
    if unit == TimeUnit::Millisecond { DataType::Time32(unit) } else { DataType::Time64(unit) }
}

fn map(key: Field, value: Field) -> DataType {
    let entry = DataType::Struct(Fields::from(vec![key.with_nullable(false), value]));
    DataType::Map(Arc::new(Field::new("entries", entry, false)), false)
}

/// The type that a result's column is written as. What the host has no type for is text.
pub fn name_of(field: &Field) -> String {
    use DataType::*;
    match field.data_type() {
        Utf8 | LargeUtf8 | Utf8View if is_json(field) => "json".into(),
        LargeBinary | BinaryView | FixedSizeBinary(_) => "bytes".into(),
        Float16 => "float32".into(),
        Date64 => "date".into(),
        &(Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale)) => {
            let whole = (i16::from(precision) - i16::from(scale)).max(0);
            format!("decimal({},{})", (whole + i16::from(scale.max(0))).min(76), scale.max(0))
        }
        Timestamp(unit, None) => format!("timestamp({})", digits(*unit)),
        Timestamp(unit, Some(_)) => format!("timestamp({},utc)", digits(*unit)),
        Time32(unit) | Time64(unit) => format!("time({})", digits(*unit)),
        List(item) | LargeList(item) | FixedSizeList(item, _) | ListView(item) => {
            format!("list<{}>", name_of(item))
        }
        Map(entries, _) => match entries.data_type() {
            Struct(entry) => format!("map<{},{}>", name_of(&entry[0]), name_of(&entry[1])),
            _ => "text".into(),
        },
        Struct(fields) if !fields.is_empty() => {
            let member = |it: &Arc<Field>| {
                format!("{}:{}", serde_json::Value::from(it.name().as_str()), name_of(it))
            };
            format!("struct<{}>", Vec::from_iter(fields.iter().map(member)).join(","))
        }
        Dictionary(_, values) => name_of(&field.clone().with_data_type(*values.clone())),
        other => WORDS.iter().find(|word| word.1 == *other).map_or("text", |word| word.0).into(),
    }
}

fn is_json(field: &Field) -> bool {
    field.metadata().get(EXTENSION).is_some_and(|name| name == JSON)
}

/// The kind of a column whose type is one of the host's.
pub fn kind(field: &Field) -> ColumnKind {
    use DataType::*;
    match field.data_type() {
        _ if is_json(field) => ColumnKind::Json,
        Utf8 | Utf8View | Time32(_) | Time64(_) => ColumnKind::Text,
        Binary => ColumnKind::Bytes,
        Boolean => ColumnKind::Boolean,
        Int8 | Int16 | Int32 | Int64 => ColumnKind::Integer,
        UInt8 | UInt16 | UInt32 | UInt64 => ColumnKind::Unsigned,
        Float32 | Float64 => ColumnKind::Float,
        &(Decimal128(precision, scale) | Decimal256(precision, scale)) => {
            ColumnKind::Decimal((precision, scale as u8))
        }
        Date32 => ColumnKind::Date,
        Timestamp(unit, zone) => ColumnKind::Timestamp((digits(*unit), zone.is_some())),
        _ => ColumnKind::Json,
    }
}

#[test]
fn a_type_keeps_its_name() {
    let nested = r#"struct<"a":list<decimal(9,2)>,"b \"c\"":map<text,timestamp(6,utc)>,"d":json>"#;
    for name in WORDS.map(|word| word.0).into_iter().chain([nested, "time(3)", "decimal(50,7)"]) {
        assert_eq!(name_of(&column("", name).unwrap()), name);
    }
    assert_eq!(name_of(&column("", "struct<é:uuid>").unwrap()), r#"struct<"é":text>"#);
}
