//! From the arrays of a typed batch to a field's values. `wit/batches.wit` has their layout.

use crate::cell::CellReader;
use crate::instructions::items;
use crate::python::{Object, each, sdk};
use crate::values::time::{SECOND, Time, UNIX_DAY};
use crate::values::{Decimal, Dict, DictClass, Kind, List, Value, constants, fetched, heap, py};
use mr_guest::wit::mr::app::batches as wit;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList};

const DAY_SECONDS: i64 = 86_400;

/// `FieldReader` of `_records.py`.
pub struct FieldReader<'py> {
    pub name: Value,
    of: Type<'py>,
    /// Gives the error for a date that Python cannot hold.
    out_of_range: Object<'py>,
}

/// `ColumnType` of `_column_types.py`.
enum Type<'py> {
    Null,
    Boolean,
    Int64,
    Integer {
        bytes: usize,
        signed: bool,
    },
    Float32,
    Float64,
    Decimal {
        is_wide: bool,
        scale: u32,
    },
    Date,
    Timestamp {
        digits: u32,
        utc: bool,
    },
    /// Text, bytes or JSON.
    Cells(CellReader<'py>),
    List(Box<Type<'py>>),
    Map(Box<[Type<'py>; 2]>),
    /// With the block of its names.
    Struct(Value, Vec<Type<'py>>),
    /// Two columns: typed values, and the JSON that they were made from.
    WithJson(Box<[Type<'py>; 2]>),
}

/// An array, and those within it.
pub struct Array {
    own: wit::Array,
    /// It is of the type `null`, which has no validity.
    is_all_null: bool,
    /// For a dictionary: its entries.
    parts: Vec<Array>,
    /// For text: all its cells are ASCII.
    is_ascii: bool,
}

impl<'py> FieldReader<'py> {
    pub fn new(reader: &Object<'py>) -> PyResult<Self> {
        let mut types = each(&reader.getattr("field")?, "types", |of| Type::new(&of, reader))?;
        let of = match (types.remove(0), types.pop()) {
            (typed, Some(json)) => Type::WithJson([typed, json].into()),
            (only, None) => only,
        };
        let name = constants::of(&reader.getattr("name")?);
        Ok(FieldReader { name, of, out_of_range: reader.getattr("out_of_range")? })
    }

    /// Takes this field's arrays from those of a batch.
    pub fn take(&self, arrays: &mut impl Iterator<Item = wit::Array>) -> Array {
        self.of.take(arrays)
    }

    /// Its text may point into `array`.
    #[inline(always)]
    pub fn read(&self, array: &Array, row: usize) -> PyResult<Value> {
        self.value(&self.of, array, row)
    }

    #[inline(always)]
    fn value(&self, of: &Type<'py>, array: &Array, row: usize) -> PyResult<Value> {
        match of {
            _ if array.is_null(row) => Ok(Value::NONE),
            Type::Int64 => Ok(Value::int(i64::from_le_bytes(array.value(row)))),
            Type::Float64 => Ok(Value::float(f64::from_le_bytes(array.value(row)))),
            Type::Date => self
                .in_range(Value::date(UNIX_DAY + i64::from(i32::from_le_bytes(array.value(row))))),
            Type::Cells(reader) => {
                let (array, row) = match array.own.has_dictionary {
                    true => (&array.parts[0], u32::from_le_bytes(array.value(row)) as usize),
                    false => (array, row),
                };
                reader.read(array.cell(row), array.is_ascii)
            }
            _ => self.other_value(of, array, row),
        }
    }

    #[inline(never)]
    fn other_value(&self, of: &Type<'py>, array: &Array, row: usize) -> PyResult<Value> {
        Ok(match *of {
            Type::Null => Value::NONE,
            Type::Boolean => Value::bool(bit(&array.own.values, row)),
            Type::Integer { bytes, signed } => {
                let digits = array.own.values[row * bytes..][..bytes].iter().rev();
                let number = digits.fold(0, |number, &byte| number << 8 | u64::from(byte));
                let unused = 64 - 8 * bytes;
                match signed {
                    true => Value::int((number << unused) as i64 >> unused),
                    false => Value::big(number.into()),
                }
            }
            Type::Float32 => Value::float(widened(f32::from_le_bytes(array.value(row)))),
            Type::Decimal { is_wide: false, scale } => {
                Decimal { units: i128::from_le_bytes(array.value(row)), exponent: -(scale as i32) }
                    .value()
            }
            Type::Decimal { is_wide: true, scale } => Value::of(
                sdk!(py(), "_records", "wide_decimal")
                    .call1((&array.value::<32>(row)[..], scale))?,
            ),
            Type::Timestamp { digits, utc } => {
                self.timestamp(i64::from_le_bytes(array.value(row)), digits, utc)?
            }
            Type::List(ref item) => {
                let list = List::with_capacity(&[], array.range(row).len());
                for at in array.range(row) {
                    list.push(self.value(item, &array.parts[0], at)?);
                }
                list.0
            }
            Type::Map(ref halves) => {
                let dict = Dict::new(DictClass::Plain, array.range(row).len()).0;
                for at in array.range(row) {
                    let half = |half: usize| self.value(&halves[half], &array.parts[half], at);
                    fetched(items::set(dict, half(0)?, half(1)?))?;
                }
                dict
            }
            Type::Struct(names, ref fields) => row_of(
                names,
                fields.iter().zip(&array.parts).map(|(of, part)| self.value(of, part, row)),
            )?,
            Type::WithJson(ref both) => {
                let part = |part: usize| self.value(&both[part], &array.parts[part], row);
                match array.parts[0].has_inner_nulls() {
                    true => Value::of(with_keys_of(&part(1)?.to_object()?, part(0)?.to_object()?)?),
                    false => part(0)?,
                }
            }
            Type::Int64 | Type::Float64 | Type::Date | Type::Cells(_) => {
                unreachable!("`value` reads these")
            }
        })
    }

    fn timestamp(&self, ticks: i64, digits: u32, utc: bool) -> PyResult<Value> {
        let (seconds, nanos) = match digits {
            6 => (ticks.div_euclid(SECOND), ticks.rem_euclid(SECOND) * 1_000),
            _ => (
                ticks.div_euclid(10i64.pow(digits)),
                ticks.rem_euclid(10i64.pow(digits)) * 10i64.pow(9 - digits),
            ),
        };
        let (day, second) = (seconds.div_euclid(DAY_SECONDS), seconds.rem_euclid(DAY_SECONDS));
        let time = Time::new(UNIX_DAY + day, second * SECOND + nanos / 1_000, utc.then_some(0));
        // DuckDB and PostgreSQL mean infinity by the greatest number, in any unit.
        let time = self
            .in_range(time.filter(|_| ticks.unsigned_abs() != i64::MAX as u64).map(Time::value))?;
        match nanos % 1_000 {
            0 => Ok(time),
            nanos => sdk!(py(), "_times", "with_nanoseconds")
                .call1((time.to_object()?, nanos))
                .map(Value::of),
        }
    }

    #[inline(always)]
    fn in_range(&self, time: Option<Value>) -> PyResult<Value> {
        time.map_or_else(|| Err(PyErr::from_value(self.out_of_range.call0()?)), Ok)
    }
}

/// The float with the same digits, so that a stored 0.1 equals `0.1`.
pub fn widened(number: f32) -> f64 {
    zmij::Buffer::new().format(number).parse().expect("a float's text is a float")
}

/// A dict with the `names` that [`constants::row_keys`] gave.
#[inline(always)]
pub fn row_of(names: Value, values: impl Iterator<Item = PyResult<Value>>) -> PyResult<Value> {
    let block = heap::block(Kind::Block, &[], names.slots().len());
    for (slot, value) in block.slots().iter_mut().zip(values) {
        *slot = value?;
    }
    Ok(Dict::of_blocks(names, block).0)
}

/// `typed`, whose dicts have only the keys that they have in `written`.
fn with_keys_of<'py>(written: &Object<'py>, typed: Object<'py>) -> PyResult<Object<'py>> {
    if let (Ok(written), Ok(typed)) = (written.cast::<PyDict>(), typed.cast::<PyDict>()) {
        let kept = PyDict::new(typed.py());
        for (key, written) in written {
            let member = typed.get_item(&key)?.unwrap_or_else(|| written.clone());
            kept.set_item(key, with_keys_of(&written, member)?)?;
        }
        return Ok(kept.into_any());
    }
    if let (Ok(written), Ok(typed)) = (written.cast::<PyList>(), typed.cast::<PyList>()) {
        for (place, (written, item)) in written.iter().zip(typed).enumerate() {
            typed.set_item(place, with_keys_of(&written, item)?)?;
        }
    }
    Ok(typed)
}

#[inline(always)]
fn bit(bits: &[u8], index: usize) -> bool {
    bits[index / 8] >> (index % 8) & 1 == 1
}

impl<'py> Type<'py> {
    fn new(of: &Object<'py>, reader: &Object<'py>) -> PyResult<Self> {
        let word: String = of.getattr("word")?.extract()?;
        let arguments: Vec<String> = of.getattr("arguments")?.extract()?;
        let number = |place: usize| arguments[place].parse::<u32>();
        let mut parts = each(of, "parts", |part| Type::new(&part, reader))?;
        let integer = |bytes| Type::Integer { bytes, signed: word.starts_with('i') };
        Ok(match &*word {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "integer" => Type::Int64,
            "unsigned" => integer(8),
            "int8" | "uint8" => integer(1),
            "int16" | "uint16" => integer(2),
            "int32" | "uint32" => integer(4),
            "float32" => Type::Float32,
            "float" => Type::Float64,
            "decimal" => Type::Decimal { is_wide: number(0)? > 38, scale: number(1)? },
            "date" => Type::Date,
            "timestamp" => Type::Timestamp { digits: number(0)?, utc: arguments.len() > 1 },
            "text" | "bytes" | "json" => Type::Cells(CellReader::new(&word, reader)?),
            "list" => Type::List(parts.remove(0).into()),
            "map" => Type::Map([parts.remove(0), parts.remove(0)].into()),
            "struct" => Type::Struct(
                constants::row_keys(&each(of, "names", |it| Ok(constants::of(&it)))?)?,
                parts,
            ),
            _ => return Err(PyValueError::new_err(format!("no field can be read as {word}"))),
        })
    }

    fn take(&self, arrays: &mut impl Iterator<Item = wit::Array>) -> Array {
        let own = match self {
            Type::WithJson(_) => wit::Array {
                rows: 0,
                validity: Vec::new(),
                offsets: Vec::new(),
                values: Vec::new(),
                has_dictionary: false,
            },
            _ => arrays.next().expect("a batch has the arrays of its types"),
        };
        let parts = match self {
            Type::Cells(_) if own.has_dictionary => vec![self.take(arrays)],
            Type::List(item) => vec![item.take(arrays)],
            Type::Map(halves) | Type::WithJson(halves) => {
                halves.iter().map(|half| half.take(arrays)).collect()
            }
            Type::Struct(_, fields) => fields.iter().map(|field| field.take(arrays)).collect(),
            _ => Vec::new(),
        };
        let is_ascii =
            matches!(self, Type::Cells(_)) && !own.has_dictionary && own.values.is_ascii();
        Array { own, is_all_null: matches!(self, Type::Null), parts, is_ascii }
    }
}

impl Array {
    #[inline(always)]
    fn is_null(&self, row: usize) -> bool {
        !self.own.validity.is_empty() && !bit(&self.own.validity, row)
    }

    fn has_inner_nulls(&self) -> bool {
        let has_nulls = |part: &Array| !part.own.validity.is_empty() || part.is_all_null;
        self.parts.iter().any(|part| has_nulls(part) || part.has_inner_nulls())
    }

    #[inline(always)]
    fn value<const WIDTH: usize>(&self, row: usize) -> [u8; WIDTH] {
        self.own.values.as_chunks().0[row]
    }

    #[inline(always)]
    fn range(&self, row: usize) -> std::ops::Range<usize> {
        self.own.offsets[row] as usize..self.own.offsets[row + 1] as usize
    }

    #[inline(always)]
    fn cell(&self, row: usize) -> &[u8] {
        &self.own.values[self.range(row)]
    }
}
