//! A column's kind, which is the form of its cells, and its type, which is what Parquet stores.

use super::limits::{PARQUET_DEPTH, TYPE_BYTES};
use serde::{Deserialize, Serialize};
use std::collections::HashSet;
use std::fmt;
use std::str::FromStr;

/// All but `Bytes` are UTF-8: numbers in decimal, dates and times as in RFC 3339, JSON as JSON text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ColumnKind {
    Text,
    Bytes,
    Boolean,
    Integer,
    Unsigned,
    Float,
    Decimal { precision: u8, scale: u8 },
    Date,
    Timestamp { digits: u8, utc: bool },
    Json,
}

impl ColumnKind {
    pub fn is_number(self) -> bool {
        use ColumnKind::{Decimal, Float, Integer, Unsigned};
        matches!(self, Integer | Unsigned | Float | Decimal { .. })
    }

    /// What a cell of this kind is, for a message about one that is not.
    pub fn in_words(self) -> String {
        match self {
            ColumnKind::Text | ColumnKind::Bytes => "UTF-8 text".into(),
            ColumnKind::Boolean => "true or false".into(),
            ColumnKind::Integer => "a 64-bit integer".into(),
            ColumnKind::Unsigned => "an unsigned 64-bit integer".into(),
            ColumnKind::Float => "a number".into(),
            ColumnKind::Decimal { precision, scale } => format!("a decimal({precision},{scale})"),
            ColumnKind::Date => "a date such as 2026-01-31".into(),
            ColumnKind::Timestamp { digits, .. } => {
                format!("a timestamp such as 2026-01-31 12:00:00, with up to {digits} decimals")
            }
            ColumnKind::Json => "JSON".into(),
        }
    }
}

/// Apps and messages see its text, such as `map<text,list<int32>>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ColumnType {
    /// A type that its kind says all about.
    Kind(ColumnKind),
    /// Holds nothing but nulls.
    Null,
    /// Of fewer than 64 bits.
    Integer {
        bits: u8,
        signed: bool,
    },
    Float32,
    Uuid,
    /// Of the day, with this many digits after the seconds' point.
    Time {
        digits: u8,
    },
    List(Box<ColumnType>),
    /// The keys' type, and the values'.
    Map(Box<[ColumnType; 2]>),
    Struct(Vec<(String, ColumnType)>),
}

/// The types that are a single word.
const WORDS: [(&str, ColumnType); 17] = [
    ("text", ColumnType::Kind(ColumnKind::Text)),
    ("bytes", ColumnType::Kind(ColumnKind::Bytes)),
    ("boolean", ColumnType::Kind(ColumnKind::Boolean)),
    ("integer", ColumnType::Kind(ColumnKind::Integer)),
    ("unsigned", ColumnType::Kind(ColumnKind::Unsigned)),
    ("float", ColumnType::Kind(ColumnKind::Float)),
    ("date", ColumnType::Kind(ColumnKind::Date)),
    ("json", ColumnType::Kind(ColumnKind::Json)),
    ("null", ColumnType::Null),
    ("int8", ColumnType::Integer { bits: 8, signed: true }),
    ("int16", ColumnType::Integer { bits: 16, signed: true }),
    ("int32", ColumnType::Integer { bits: 32, signed: true }),
    ("uint8", ColumnType::Integer { bits: 8, signed: false }),
    ("uint16", ColumnType::Integer { bits: 16, signed: false }),
    ("uint32", ColumnType::Integer { bits: 32, signed: false }),
    ("float32", ColumnType::Float32),
    ("uuid", ColumnType::Uuid),
];

impl ColumnType {
    /// The narrowest integer type that has at least `bits`, up to 64.
    pub fn integer(bits: u8, signed: bool) -> ColumnType {
        match bits {
            ..=32 => ColumnType::Integer { bits: bits.max(8).next_power_of_two(), signed },
            _ if signed => ColumnType::Kind(ColumnKind::Integer),
            _ => ColumnType::Kind(ColumnKind::Unsigned),
        }
    }

    /// The form of its cells.
    pub fn kind(&self) -> ColumnKind {
        match *self {
            ColumnType::Kind(kind) => kind,
            ColumnType::Integer { signed: true, .. } => ColumnKind::Integer,
            ColumnType::Integer { signed: false, .. } => ColumnKind::Unsigned,
            ColumnType::Float32 => ColumnKind::Float,
            ColumnType::Uuid | ColumnType::Time { .. } => ColumnKind::Text,
            _ => ColumnKind::Json,
        }
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_) | Self::Struct(_))
    }

    /// Itself if an app may declare it, and otherwise `json`, which holds any nested value.
    pub fn or_json(self) -> ColumnType {
        let is_valid = !self.is_nested() || self.to_string().parse::<ColumnType>().is_ok();
        if is_valid { self } else { ColumnType::Kind(ColumnKind::Json) }
    }

    /// About the memory that its leaves take in a Parquet schema, under a path of `path` bytes. Each
    /// holds its whole path.
    pub fn schema_bytes(&self, path: u64) -> u64 {
        const FIELD: u64 = 400;
        const NAME: u64 = 40;
        let under = |inner: &ColumnType, name: u64| inner.schema_bytes(path + NAME + name);
        FIELD
            + match self {
                ColumnType::List(item) => under(item, NAME),
                ColumnType::Map(entry) => entry.iter().map(|half| under(half, NAME)).sum(),
                ColumnType::Struct(fields) => {
                    fields.iter().map(|(name, field)| under(field, name.len() as u64)).sum()
                }
                _ => path,
            }
    }
}

impl fmt::Display for ColumnType {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            ColumnType::Kind(ColumnKind::Decimal { precision, scale }) => {
                write!(f, "decimal({precision},{scale})")
            }
            ColumnType::Kind(ColumnKind::Timestamp { digits, utc }) => {
                write!(f, "timestamp({digits}{})", if *utc { ",utc" } else { "" })
            }
            ColumnType::Time { digits } => write!(f, "time({digits})"),
            ColumnType::List(item) => write!(f, "list<{item}>"),
            ColumnType::Map(entry) => write!(f, "map<{},{}>", entry[0], entry[1]),
            ColumnType::Struct(fields) => {
                f.write_str("struct<")?;
                for (place, (name, field)) in fields.iter().enumerate() {
                    f.write_str(if place > 0 { "," } else { "" })?;
                    match !name.is_empty() && name.chars().all(is_in_word) {
                        true => write!(f, "{name}:{field}")?,
                        false => write!(f, "{}:{field}", serde_json::Value::from(name.as_str()))?,
                    }
                }
                f.write_str(">")
            }
            &ColumnType::Integer { bits, signed } if !WORDS.iter().any(|it| it.1 == *self) => {
                ColumnType::integer(bits, signed).fmt(f)
            }
            _ => f.write_str(WORDS.iter().find(|word| word.1 == *self).map_or("", |word| word.0)),
        }
    }
}

impl FromStr for ColumnType {
    type Err = String;

    fn from_str(text: &str) -> Result<ColumnType, String> {
        if text.len() > TYPE_BYTES {
            return Err(format!("a type is over {} KiB long", TYPE_BYTES >> 10));
        }
        let mut parser = Parser(text);
        let parsed = parser.column_type(0).and_then(|parsed| match parser.0.trim() {
            "" => Ok(parsed),
            _ => Err("expected the end".into()),
        });
        parsed.map_err(|what| {
            format!("{what} after {} bytes of the type", text.len() - parser.0.len())
        })
    }
}

impl From<ColumnType> for String {
    fn from(column_type: ColumnType) -> String {
        column_type.to_string()
    }
}

impl TryFrom<String> for ColumnType {
    type Error = String;

    fn try_from(text: String) -> Result<ColumnType, String> {
        text.parse()
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// The text that is left to read.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn column_type(&mut self, depth: usize) -> Result<ColumnType, String> {
        if depth >= PARQUET_DEPTH {
            return Err(format!("it is nested over {PARQUET_DEPTH} levels deep"));
        }
        let (parsed, end) = match self.word() {
            "decimal" => (self.decimal()?, ')'),
            "time" => (ColumnType::Time { digits: self.digits()? }, ')'),
            "timestamp" => {
                let (digits, utc) = (self.digits()?, self.eat(','));
                if utc && self.word() != "utc" {
                    return Err("expected `utc`".into());
                }
                (ColumnType::Kind(ColumnKind::Timestamp { digits, utc }), ')')
            }
            "list" => (ColumnType::List(self.after('<')?.column_type(depth + 1)?.into()), '>'),
            "map" => (self.entry(depth + 1)?, '>'),
            "struct" => (self.fields(depth + 1)?, '>'),
            word => {
                let known = WORDS.iter().find(|known| known.0 == word);
                return known.map(|known| known.1.clone()).ok_or("expected a type's name".into());
            }
        };
        self.after(end).map(|_| parsed)
    }

    fn decimal(&mut self) -> Result<ColumnType, String> {
        match (self.after('(')?.word().parse(), self.after(',')?.word().parse()) {
            (Ok(precision @ 1..), Ok(scale)) if scale <= precision => {
                Ok(ColumnType::Kind(ColumnKind::Decimal { precision, scale }))
            }
            _ => Err("expected a precision, and a scale that is no larger".into()),
        }
    }

    fn digits(&mut self) -> Result<u8, String> {
        let digits = self.after('(')?.word().parse().ok();
        digits.filter(|digits| [3, 6, 9].contains(digits)).ok_or("expected 3, 6 or 9".into())
    }

    fn entry(&mut self, depth: usize) -> Result<ColumnType, String> {
        let key = self.after('<')?.column_type(depth)?;
        if matches!(key, ColumnType::Null | ColumnType::Kind(ColumnKind::Json)) {
            return Err(format!("a map's keys cannot be {key}"));
        }
        Ok(ColumnType::Map([key, self.after(',')?.column_type(depth)?].into()))
    }

    fn fields(&mut self, depth: usize) -> Result<ColumnType, String> {
        let (mut fields, mut names) = (Vec::new(), HashSet::new());
        self.after('<')?;
        while fields.is_empty() || self.eat(',') {
            let name = self.name().ok_or("expected a field's name")?;
            if !names.insert(name.clone()) {
                return Err("two fields have the same name".into());
            }
            fields.push((name, self.after(':')?.column_type(depth)?));
        }
        Ok(ColumnType::Struct(fields))
    }

    /// A word, or a JSON string.
    fn name(&mut self) -> Option<String> {
        if !self.0.trim_start().starts_with('"') {
            return Some(self.word()).filter(|word| !word.is_empty()).map(String::from);
        }
        let mut strings = serde_json::Deserializer::from_str(self.0).into_iter();
        let name = strings.next()?.ok()?;
        self.0 = &self.0[strings.byte_offset()..];
        Some(name)
    }

    fn word(&mut self) -> &'a str {
        let text = self.0.trim_start();
        self.0 = text.trim_start_matches(is_in_word);
        &text[..text.len() - self.0.len()]
    }

    fn eat(&mut self, mark: char) -> bool {
        self.0.trim_start().strip_prefix(mark).map(|rest| self.0 = rest).is_some()
    }

    fn after(&mut self, mark: char) -> Result<&mut Self, String> {
        if self.eat(mark) { Ok(self) } else { Err(format!("expected `{mark}`")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_reads_back_from_its_text() {
        let nested =
            r#"struct<a:list<decimal(9,2)>,"b \"c\"":map<uuid,timestamp(6,utc)>,é:time(3)>"#;
        for text in WORDS.map(|word| word.0).into_iter().chain([nested, "timestamp(9)"]) {
            assert_eq!(text.parse::<ColumnType>().unwrap().to_string(), text);
        }
        assert_eq!(" map < text , int8 > ".parse::<ColumnType>(), "map<text,int8>".parse());
    }

    #[test]
    fn a_bad_type_is_refused_with_the_reason() {
        for (text, reason) in [
            ("list<text", "expected `>` after 9 bytes"),
            ("list<string>", "a type's name"),
            ("text text", "the end"),
            ("struct<>", "a field's name"),
            ("struct<a:text,a:text>", "the same name"),
            ("map<json,text>", "keys cannot be json"),
            ("decimal(2,3)", "no larger"),
            ("timestamp(5)", "3, 6 or 9"),
            (&"list<".repeat(10_000), "levels deep"),
        ] {
            let error = text.parse::<ColumnType>().unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }
}
