//! One type for a column whose type differs between files.

use super::footer::Footer;
use super::groups::Chunk;
use super::schema::{self, Node};
use super::source::Source;
use super::statistics;
use crate::format::columns::scalar::Scalar;
use crate::format::read::names;
use crate::job::limits::PARQUET_FOOTERS;
use crate::job::{ColumnKind, ColumnSpec, ColumnType, ErrorKind, Fault, Files, InputFile};
use crate::job::{Location, Result};
use parquet::errors::Result as Decoded;
use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::thread;

/// A double holds every integer of up to this many bits.
const DOUBLE_BITS: u8 = f64::MANTISSA_DIGITS as u8;

/// Widens those of `columns` that come from Parquet until they hold their values in every file of
/// `input` without loss. Where no type does, that is an error, unless the app has `wanted` other
/// columns by name and may never read this one: then it becomes JSON. A file that lacks a column, is
/// damaged or is not Parquet plays no part: its task will say so.
pub fn widen(
    files: &Arc<dyn Files>,
    input: &[InputFile],
    columns: &mut [ColumnSpec],
    wanted: &[&str],
) -> Result<()> {
    let wanted: HashSet<_> = wanted.iter().map(|name| names::loose(name)).collect();
    let is_wanted = |name: &str| wanted.is_empty() || wanted.contains(&names::loose(name));
    let mut columns: Vec<_> = columns.iter_mut().filter(|it| it.exact.is_some()).collect();
    // Most columns are settled by the schemas. For the rest, the statistics may show that a file
    // has only nulls there, or only integers that a double holds.
    for by_statistics in [false, true] {
        if columns.is_empty() || input.len() < 2 {
            break;
        }
        let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
        let found = Survey { files, names: &names, by_statistics }.of(input)?;
        let mut unsettled = Vec::new();
        for (column, found) in columns.into_iter().zip(found) {
            match found.conflict {
                Some(_) if !by_statistics => unsettled.push(column),
                Some(fault) if is_wanted(&column.name) => return Err(fault),
                Some(_) => *column = ColumnSpec::new(&column.name, ColumnKind::Json),
                None => *column = ColumnSpec::typed(&column.name, storable(found.common).or_json()),
            }
        }
        columns = unsettled;
    }
    Ok(())
}

/// The type of each of these columns, if every file of `input` is Parquet and has it in that type.
pub fn shared_types(
    files: &Arc<dyn Files>,
    input: &[InputFile],
    names: &[&str],
) -> Result<Vec<Option<ColumnType>>> {
    let found = Survey { files, names, by_statistics: false }.of(input)?;
    Ok(found.into_iter().map(|it| (it.alike == input.len()).then_some(it.common)).collect())
}

struct Survey<'a> {
    files: &'a Arc<dyn Files>,
    names: &'a [&'a str],
    by_statistics: bool,
}

/// What the files so far have for one column.
struct Found<'a> {
    common: ColumnType,
    /// How many have just that type, since it last changed.
    alike: usize,
    /// Each file that widened it, with its own type.
    widened_by: Vec<(&'a InputFile, ColumnType)>,
    conflict: Option<Fault>,
}

impl Survey<'_> {
    fn of<'a>(&self, input: &'a [InputFile]) -> Result<Vec<Found<'a>>> {
        let empty = |_| Found {
            common: ColumnType::Null,
            alike: 0,
            widened_by: Vec::new(),
            conflict: None,
        };
        let mut found: Vec<_> = self.names.iter().map(empty).collect();
        let is_remote = matches!(input[0].location, Location::S3 { .. });
        for some in input.chunks(if is_remote { PARQUET_FOOTERS } else { 1 }) {
            let types: Vec<_> = thread::scope(|scope| {
                let others: Vec<_> =
                    some[1..].iter().map(|it| scope.spawn(|| self.types_in(it))).collect();
                let others =
                    others.into_iter().map(|it| it.join().expect("decoding catches panics"));
                [self.types_in(&some[0])].into_iter().chain(others).collect()
            });
            for (file, types) in some.iter().zip(types) {
                for ((found, name), own) in found.iter_mut().zip(self.names).zip(types?) {
                    found.add(name, file, own);
                }
            }
        }
        Ok(found)
    }

    /// The type in `file` of each column.
    fn types_in(&self, file: &InputFile) -> Result<Vec<ColumnType>> {
        let source = Source::new(self.files, file, 0);
        let types = source.decoding(|| match Footer::read(&source)? {
            Some(footer) => self.types_by(footer),
            None => Ok(Vec::new()),
        });
        types.or_else(
            |fault| if fault.kind == ErrorKind::Input { Ok(Vec::new()) } else { Err(fault) },
        )
    }

    fn types_by(
        &self,
        Footer { schema, columns, mut groups, .. }: Footer,
    ) -> Decoded<Vec<ColumnType>> {
        // For each leaf: whether it may have a value, and one that is not an integer of a double.
        let mut may_have = vec![[!self.by_statistics; 2]; schema.num_columns()];
        while self.by_statistics
            && let Some(group) = groups.next()?
        {
            for ((chunk, leaf), [value, large]) in
                group.chunks()?.iter().zip(schema.columns()).zip(&mut may_have)
            {
                if chunk.statistics.nulls != Some(chunk.values) {
                    *value = true;
                    *large |= !fits_a_double(schema::scalar_of(leaf), chunk);
                }
            }
        }
        let leaf = |scalar: Scalar, place: usize| match (scalar, may_have[place]) {
            (_, [false, _]) => ColumnType::Null,
            (Scalar::Integer { bits: 64, signed }, [_, false]) => {
                ColumnType::Integer { bits: DOUBLE_BITS, signed }
            }
            _ => scalar.column_type(),
        };
        let paths = schema::paths(&columns, self.names.iter().copied());
        let exactly: HashMap<_, _> = columns.iter().map(|it| (it.name.as_str(), it)).collect();
        let loosely = LazyCell::<HashMap<_, _>, _>::new(|| {
            columns.iter().map(|it| (names::loose(&it.name), it)).collect()
        });
        let find = |name: &str| -> Option<&Node> {
            let exact = exactly.get(name).copied().or(paths.get(name));
            exact.or_else(|| loosely.get(&names::loose(name)).copied())
        };
        let type_of = |name: &&str| find(name).map_or(ColumnType::Null, |it| it.column_type(&leaf));
        Ok(self.names.iter().map(type_of).collect())
    }
}

fn fits_a_double(scalar: Scalar, chunk: &Chunk) -> bool {
    statistics::range(scalar, chunk).into_iter().all(|text| {
        let number = text.and_then(|text| String::from_utf8(text).ok()?.parse::<i64>().ok());
        number.is_some_and(|number| number.unsigned_abs() <= 1 << DOUBLE_BITS)
    })
}

impl<'a> Found<'a> {
    fn add(&mut self, name: &str, file: &'a InputFile, own: ColumnType) {
        self.alike += usize::from(own == self.common);
        if own == self.common || self.conflict.is_some() {
            return;
        }
        match common(&self.common, &own) {
            Some(wider) if wider == self.common => {}
            Some(wider) => {
                self.alike = usize::from(own == wider);
                self.common = wider;
                self.widened_by.push((file, own));
            }
            None => {
                let clashing = self.widened_by.iter().find(|(_, it)| common(it, &own).is_none());
                let earlier = clashing.or(self.widened_by.last());
                self.conflict = earlier.map(|(other, theirs)| {
                    let [theirs, own] = [theirs, &own].map(ColumnType::to_string);
                    let what = format!(
                        "the field `{name:.100}` is {own:.200} here, but {theirs:.200} in {}, \
                         and no type holds both without loss",
                        other.name
                    );
                    let help = format!("choose one for all files, as in --type '{name:.100}=text'");
                    Fault::input(what).in_file(&file.name).help(help)
                });
            }
        }
    }
}

/// The narrowest type that holds every value of both.
fn common(a: &ColumnType, b: &ColumnType) -> Option<ColumnType> {
    use ColumnKind::{Bytes, Json, Text, Timestamp};
    use ColumnType::{Kind, List, Map, Null, Struct, Time};
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        (Kind(Json), _) | (_, Kind(Json)) => Kind(Json),
        (List(a), List(b)) => List(common(a, b)?.into()),
        (Map(a), Map(b)) => Map([common(&a[0], &b[0])?, common(&a[1], &b[1])?].into()),
        // A field that a file lacks is null there.
        (Struct(a), Struct(b)) => {
            let places: HashMap<_, _> = a.iter().map(|(name, _)| name).zip(0..).collect();
            let mut fields = a.clone();
            for (name, field) in b {
                match places.get(name) {
                    Some(&place) => fields[place] = (name.clone(), common(&a[place].1, field)?),
                    None => fields.push((name.clone(), field.clone())),
                }
            }
            Struct(fields)
        }
        (Time { digits: a }, Time { digits: b }) => Time { digits: *a.max(b) },
        _ => match (a.kind(), b.kind()) {
            (Text, Text) => Kind(Text),
            (Text, Bytes) | (Bytes, Text) => Kind(Bytes),
            (Timestamp { digits: a, utc }, Timestamp { digits: b, utc: same }) if utc == same => {
                Kind(Timestamp { digits: a.max(b), utc })
            }
            _ => common_number(Number::of(a)?, Number::of(b)?)?,
        },
    })
}

#[derive(Clone, Copy)]
enum Number {
    Integer { bits: u8, signed: bool },
    Decimal { precision: u8, scale: u8 },
    Float,
}

impl Number {
    fn of(column_type: &ColumnType) -> Option<Number> {
        Some(match (column_type, column_type.kind()) {
            (&ColumnType::Integer { bits, signed }, _) => Number::Integer { bits, signed },
            (_, ColumnKind::Integer) => Number::Integer { bits: 64, signed: true },
            (_, ColumnKind::Unsigned) => Number::Integer { bits: 64, signed: false },
            (_, ColumnKind::Decimal { precision, scale }) => Number::Decimal { precision, scale },
            (_, ColumnKind::Float) => Number::Float,
            _ => return None,
        })
    }

    /// The most digits before the point, and after it.
    fn digits(self) -> Option<(u8, u8)> {
        match self {
            Number::Integer { bits, signed } => Some((
                (1u128 << (bits - u8::from(signed && bits != DOUBLE_BITS))).ilog10() as u8 + 1,
                0,
            )),
            Number::Decimal { precision, scale } => Some((precision.checked_sub(scale)?, scale)),
            Number::Float => None,
        }
    }
}

/// For two different types.
fn common_number(a: Number, b: Number) -> Option<ColumnType> {
    use Number::{Float, Integer};
    if let (Integer { bits: a, signed: a_sign }, Integer { bits: b, signed: b_sign }) = (a, b) {
        // A sign takes a bit, and so the next width.
        let signed = a_sign || b_sign;
        let needs = |bits, own| if own == signed || bits == DOUBLE_BITS { bits } else { 2 * bits };
        match needs(a, a_sign).max(needs(b, b_sign)) {
            64 if a.max(b) <= DOUBLE_BITS => {
                return Some(ColumnType::Integer { bits: DOUBLE_BITS, signed });
            }
            64 => return Some(ColumnType::integer(64, signed)),
            bits @ ..64 => return Some(ColumnType::Integer { bits, signed }),
            _ => {}
        }
    }
    if let (Float, Float | Integer { bits: ..=DOUBLE_BITS, .. })
    | (Integer { bits: ..=DOUBLE_BITS, .. }, Float) = (a, b)
    {
        return Some(ColumnType::Kind(ColumnKind::Float));
    }
    let (a, b) = (a.digits()?, b.digits()?);
    let scale = a.1.max(b.1);
    let precision = a.0.max(b.0).checked_add(scale)?;
    Some(ColumnType::Kind(ColumnKind::Decimal { precision, scale }))
}

/// Rounds up the integers that were only known to fit a double.
fn storable(found: ColumnType) -> ColumnType {
    match found {
        ColumnType::Integer { bits, signed } => ColumnType::integer(bits, signed),
        ColumnType::List(item) => ColumnType::List(storable(*item).into()),
        ColumnType::Map(entry) => ColumnType::Map(entry.map(storable).into()),
        ColumnType::Struct(fields) => {
            ColumnType::Struct(fields.into_iter().map(|(name, it)| (name, storable(it))).collect())
        }
        other => other,
    }
}

#[test]
fn types_widen_only_without_loss() {
    for (a, b, expected) in [
        ("null", "int32", Some("int32")),
        ("int8", "int32", Some("int32")),
        ("uint8", "int8", Some("int16")),
        ("uint32", "int8", Some("integer")),
        ("unsigned", "int8", Some("decimal(20,0)")),
        ("int32", "float32", Some("float")),
        ("float32", "float", Some("float")),
        ("integer", "float", None),
        ("decimal(5,2)", "decimal(5,4)", Some("decimal(7,4)")),
        ("decimal(5,2)", "int32", Some("decimal(12,2)")),
        ("decimal(5,2)", "float", None),
        ("timestamp(3,utc)", "timestamp(6,utc)", Some("timestamp(6,utc)")),
        ("timestamp(6)", "timestamp(6,utc)", None),
        ("uuid", "text", Some("text")),
        ("text", "integer", None),
        ("json", "list<text>", Some("json")),
        ("list<null>", "list<date>", Some("list<date>")),
        ("map<text,int8>", "map<text,text>", None),
        ("struct<a:int8>", "struct<a:int16,b:text>", Some("struct<a:int16,b:text>")),
    ] {
        for (a, b) in [(a, b), (b, a)] {
            let found = common(&a.parse().unwrap(), &b.parse().unwrap()).map(storable);
            assert_eq!(found, expected.map(|it| it.parse().unwrap()), "{a} and {b}");
        }
    }
}
