//! From the arrays of a typed batch to a field's values. `wit/batches.wit` has their layout.

use crate::cell::CellReader;
use crate::python::{self, Object, Time, each, sdk};
use mr_guest::chrono::{DateTime, Datelike, Timelike};
use mr_guest::wit::mr::app::batches as wit;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDate, PyDict, PyList, PyString};
use std::cell::OnceCell;

const DAY_SECONDS: i64 = 86_400;

/// `FieldReader` of `_records.py`.
pub struct FieldReader<'py> {
    pub name: Object<'py>,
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
    Struct(Vec<Object<'py>>, Vec<Type<'py>>),
    /// Two columns: typed values, and the JSON that they were made from.
    WithJson(Box<[Type<'py>; 2]>),
}

/// An array, and those within it.
pub struct Array<'py> {
    own: wit::Array,
    /// It is of the type `null`, which has no validity.
    is_all_null: bool,
    /// For a dictionary: its entries.
    parts: Vec<Array<'py>>,
    /// For the entries of a dictionary: the value of each, once a row has had it.
    values: Vec<OnceCell<Object<'py>>>,
}

impl<'py> FieldReader<'py> {
    pub fn new(reader: &Object<'py>) -> PyResult<Self> {
        let mut types = each(&reader.getattr("field")?, "types", |of| Type::new(&of, reader))?;
        let of = match (types.remove(0), types.pop()) {
            (typed, Some(json)) => Type::WithJson([typed, json].into()),
            (only, None) => only,
        };
        let name = interned(reader.getattr("name")?)?;
        Ok(FieldReader { name, of, out_of_range: reader.getattr("out_of_range")? })
    }

    /// Takes this field's arrays from those of a batch.
    pub fn take(&self, arrays: &mut impl Iterator<Item = wit::Array>) -> Array<'py> {
        self.of.take(arrays)
    }

    #[inline(always)]
    pub fn read(&self, array: &Array<'py>, row: usize) -> PyResult<Object<'py>> {
        self.value(&self.of, array, row)
    }

    #[inline(always)]
    fn value(&self, of: &Type<'py>, array: &Array<'py>, row: usize) -> PyResult<Object<'py>> {
        let py = self.name.py();
        match of {
            _ if array.is_null(row) => Ok(python::none(py)),
            Type::Int64 => Ok(python::int(py, i64::from_le_bytes(array.value(row)))),
            Type::Float64 => Ok(python::float(py, f64::from_le_bytes(array.value(row)))),
            Type::Cells(reader) if !array.own.has_dictionary => reader.read(array.cell(row)),
            Type::Cells(reader) => {
                array.parts[0].entry(u32::from_le_bytes(array.value(row)), reader)
            }
            _ => self.other_value(of, array, row),
        }
    }

    #[inline(never)]
    fn other_value(&self, of: &Type<'py>, array: &Array<'py>, row: usize) -> PyResult<Object<'py>> {
        let py = self.name.py();
        Ok(match *of {
            Type::Null => python::none(py),
            Type::Boolean => PyBool::new(py, bit(&array.own.values, row)).to_owned().into_any(),
            Type::Integer { bytes, signed } => {
                let digits = array.own.values[row * bytes..][..bytes].iter().rev();
                let number = digits.fold(0, |number, &byte| number << 8 | u64::from(byte));
                let unused = 64 - 8 * bytes;
                match signed {
                    true => python::int(py, (number << unused) as i64 >> unused),
                    false => number.into_pyobject(py)?.into_any(),
                }
            }
            // The float with the same digits, so that a stored 0.1 equals `0.1`.
            Type::Float32 => {
                let mut buffer = zmij::Buffer::new();
                let digits = buffer.format(f32::from_le_bytes(array.value(row)));
                python::float(py, digits.parse().expect("a float's text is a float"))
            }
            Type::Decimal { is_wide: false, scale } => {
                decimal(py, i128::from_le_bytes(array.value(row)), scale)?
            }
            Type::Decimal { is_wide: true, scale } => {
                sdk!(py, "_records", "wide_decimal").call1((&array.value::<32>(row)[..], scale))?
            }
            Type::Date => {
                let days = i64::from(i32::from_le_bytes(array.value(row)));
                let (year, month, day) = self.time(days * DAY_SECONDS, 0, false)?.date;
                PyDate::new(py, year, month, day)?.into_any()
            }
            Type::Timestamp { digits, utc } => {
                self.timestamp(i64::from_le_bytes(array.value(row)), digits, utc)?
            }
            Type::List(ref item) => {
                let items = array.range(row).map(|at| self.value(item, &array.parts[0], at));
                PyList::new(py, items.collect::<PyResult<Vec<_>>>()?)?.into_any()
            }
            Type::Map(ref halves) => {
                let dict = PyDict::new(py);
                for at in array.range(row) {
                    let half = |half: usize| self.value(&halves[half], &array.parts[half], at);
                    dict.set_item(half(0)?, half(1)?)?;
                }
                dict.into_any()
            }
            Type::Struct(ref names, ref fields) => {
                let dict = PyDict::new(py);
                for ((name, of), part) in names.iter().zip(fields).zip(&array.parts) {
                    dict.set_item(name, self.value(of, part, row)?)?;
                }
                dict.into_any()
            }
            Type::WithJson(ref both) => {
                let part = |part: usize| self.value(&both[part], &array.parts[part], row);
                match array.parts[0].has_inner_nulls() {
                    true => with_keys_of(&part(1)?, part(0)?)?,
                    false => part(0)?,
                }
            }
            Type::Int64 | Type::Float64 | Type::Cells(_) => unreachable!("`value` reads these"),
        })
    }

    fn timestamp(&self, ticks: i64, digits: u32, utc: bool) -> PyResult<Object<'py>> {
        let (py, unit) = (self.name.py(), 10i64.pow(digits));
        let nanos = (ticks.rem_euclid(unit) * (1_000_000_000 / unit)) as u32;
        // DuckDB and PostgreSQL mean infinity by the greatest number, in any unit.
        let seconds =
            if ticks.unsigned_abs() == i64::MAX as u64 { ticks } else { ticks.div_euclid(unit) };
        let time = self.time(seconds, nanos / 1_000, utc)?.to_object(py)?;
        match nanos % 1_000 {
            0 => Ok(time),
            nanos => sdk!(py, "_times", "with_nanoseconds").call1((time, nanos)),
        }
    }

    fn time(&self, seconds: i64, micros: u32, utc: bool) -> PyResult<Time> {
        let time = DateTime::from_timestamp(seconds, 0).map(|time| time.naive_utc());
        let Some(time) = time.filter(|time| (1..=9999).contains(&time.year())) else {
            return Err(PyErr::from_value(self.out_of_range.call0()?));
        };
        let date = (time.year(), time.month() as u8, time.day() as u8);
        let clock = [time.hour(), time.minute(), time.second()].map(|part| part as u8);
        Ok(Time { date, clock, micros, utc })
    }
}

/// A script's own `row["name"]` then finds the key by its address.
fn interned(name: Object<'_>) -> PyResult<Object<'_>> {
    Ok(PyString::intern(name.py(), name.extract()?).into_any())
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

/// `Decimal` has no quicker way in than its digits.
fn decimal(py: Python<'_>, units: i128, scale: u32) -> PyResult<Object<'_>> {
    let mut text = Vec::with_capacity(48);
    text.extend_from_slice(itoa::Buffer::new().format(units).as_bytes());
    text.extend_from_slice(b"E-");
    text.extend_from_slice(itoa::Buffer::new().format(scale).as_bytes());
    sdk!(py, "_codec", "Decimal").call1((python::decode(py, &text)?,))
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
            "struct" => Type::Struct(each(of, "names", interned)?, parts),
            _ => return Err(PyValueError::new_err(format!("no field can be read as {word}"))),
        })
    }

    fn take(&self, arrays: &mut impl Iterator<Item = wit::Array>) -> Array<'py> {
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
            Type::Cells(reader) if own.has_dictionary => {
                let entries = self.take(arrays);
                let count = if reader.can_share() { entries.own.rows as usize } else { 0 };
                vec![Array { values: vec![OnceCell::new(); count], ..entries }]
            }
            Type::List(item) => vec![item.take(arrays)],
            Type::Map(halves) | Type::WithJson(halves) => {
                halves.iter().map(|half| half.take(arrays)).collect()
            }
            Type::Struct(_, fields) => fields.iter().map(|field| field.take(arrays)).collect(),
            _ => Vec::new(),
        };
        Array { own, is_all_null: matches!(self, Type::Null), parts, values: Vec::new() }
    }
}

impl<'py> Array<'py> {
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

    /// For the entries of a dictionary.
    #[inline]
    fn entry(&self, index: u32, reader: &CellReader<'py>) -> PyResult<Object<'py>> {
        let shared = self.values.get(index as usize);
        if let Some(value) = shared.and_then(OnceCell::get) {
            return Ok(value.clone());
        }
        let value = reader.read(self.cell(index as usize))?;
        Ok(match shared {
            Some(shared) => shared.get_or_init(|| value).clone(),
            None => value,
        })
    }
}
