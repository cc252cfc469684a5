//! From records to the cells of the job's output.

use crate::bytes;
use crate::column::{self, BATCH_BYTES, Field, Pairs};
use crate::instructions::iterators::items_of;
use crate::library::dates;
use crate::library::format::PLAIN_FLOATS;
use crate::python::{self, Object, each};
use crate::values::{self, Decimal, DictClass, Value, constants, fetched, text, time};
use crate::{host, key};
use mr_guest::progress;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use std::io::Write;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Bool,
    Int,
    Float,
    Decimal {
        scale: i32,
    },
    Date,
    Time {
        utc: bool,
    },
    /// JSON, for a type that is not known.
    Any,
    Other,
}

/// `PairLayout` or `RowLayout` of `_records.py`, and the cells that the host has not had yet.
pub struct Output<'py> {
    /// The columns' names, if the output is rows.
    names: Option<Vec<Value>>,
    /// For each column, its kind and the function that writes any value in it.
    printers: Vec<(Kind, Object<'py>)>,
    /// Takes any record apart, or says what is wrong with it.
    cells: Object<'py>,
    fields: Vec<Field>,
    values: Vec<Value>,
}

impl<'py> Output<'py> {
    pub fn new(layout: &Object<'py>) -> PyResult<Self> {
        progress::show_to_host();
        let kinds = each(layout, "types", |of| {
            let arguments: Vec<String> = of.getattr("arguments")?.extract()?;
            Ok(match of.getattr("word")?.extract()? {
                "text" => Kind::Text,
                "boolean" => Kind::Bool,
                "integer" => Kind::Int,
                "float" => Kind::Float,
                "decimal" => Kind::Decimal { scale: arguments[1].parse()? },
                "date" => Kind::Date,
                "timestamp" => Kind::Time { utc: arguments.len() > 1 },
                "unknown" => Kind::Any,
                _ => Kind::Other,
            })
        })?;
        let empty = |_| Field { values: column::empty(), nulls: Vec::new() };
        Ok(Output {
            names: layout
                .hasattr("names")?
                .then(|| each(layout, "names", |it| Ok(constants::of(&it))))
                .transpose()?,
            fields: kinds.iter().map(empty).collect(),
            printers: kinds.into_iter().zip(each(layout, "printers", Ok)?).collect(),
            cells: layout.getattr("cells")?,
            values: Vec::new(),
        })
    }

    #[inline(never)]
    pub fn add(&mut self, record: Value) -> PyResult<()> {
        progress::note();
        if !self.take_apart(record)? {
            let cells = Value::of(self.cells.call1((record.to_object()?,))?);
            self.values = fetched(items_of(cells))?.to_vec();
        }
        let mut size = 0;
        let columns = self.printers.iter().zip(&mut self.fields);
        for (((kind, printer), field), value) in columns.zip(self.values.drain(..)) {
            let cell = &mut field.values.data;
            if value == Value::NONE {
                field.nulls.push(field.values.ends.len() as u32);
            } else if print_common(*kind, value, cell).is_none() {
                cell.extend(printer.call1((value.to_object()?,))?.extract::<&[u8]>()?);
            }
            column::end_item(&mut field.values);
            size += column::size(&field.values);
        }
        if size >= BATCH_BYTES {
            self.flush();
        }
        Ok(())
    }

    /// Puts a value for each column in `values`, if the record plainly has just those.
    #[inline(always)]
    fn take_apart(&mut self, record: Value) -> PyResult<bool> {
        let (values, names) = (&mut self.values, self.names.as_deref().unwrap_or_default());
        values.clear();
        if let Some(items) = record.as_tuple() {
            values.extend(items);
        } else if let Some(row) = record.as_dict().filter(|it| it.class() == DictClass::Plain) {
            let names = names.iter().take_while(|_| row.length() == names.len());
            values.extend(names.filter_map(|&name| row.get(name)?.given()));
        } else if let Some(row) = record.as_exactly::<PyDict>() {
            for name in names.iter().take_while(|_| row.len() == names.len()) {
                values.extend(row.get_item(name.to_object()?)?.map(Value::of));
            }
        } else if self.names.is_none() && record.is_text() {
            values.extend([record, Value::NONE]);
        }
        Ok(values.len() == self.fields.len())
    }

    pub fn flush(&mut self) {
        match (&self.names, &mut self.fields[..]) {
            (_, [first, ..]) if first.values.ends.is_empty() => return,
            (None, [keys, values]) => {
                let take =
                    |field: &mut Field| std::mem::replace(&mut field.values, column::empty());
                let pairs = Pairs { keys: take(keys), values: take(values) };
                host::emit(&pairs);
                (keys.values, values.values) = (pairs.keys, pairs.values);
            }
            (_, fields) => host::emit_rows(fields),
        }
        for field in &mut self.fields {
            column::clear(&mut field.values);
            field.nulls.clear();
        }
    }
}

/// Writes nothing, and gives `None`, if the value needs Python's printer.
#[inline(always)]
fn print_common(kind: Kind, value: Value, cell: &mut Vec<u8>) -> Option<()> {
    let object = value.as_foreign();
    if let Some(text) = value.as_text().or_else(|| python::as_doubted(object.as_deref()?)) {
        match kind {
            Kind::Text => bytes::append(text.as_bytes(), cell),
            Kind::Any => serde_json::to_writer(cell, text).ok()?,
            _ => return None,
        }
    } else if let Some(number) = value.as_int() {
        matches!(kind, Kind::Text | Kind::Int | Kind::Any).then_some(())?;
        bytes::append(itoa::Buffer::new().format(number).as_bytes(), cell);
    } else if let Some(number) = value.as_float() {
        matches!(kind, Kind::Text | Kind::Float | Kind::Any).then_some(())?;
        if number == 0.0 || PLAIN_FLOATS.contains(&number.abs()) {
            cell.extend_from_slice(zmij::Buffer::new().format_finite(number).as_bytes());
        } else {
            print_small(number, cell)?;
        }
    } else if let (Kind::Text | Kind::Date, Some(day)) = (kind, value.as_date()) {
        key::write_date(time::date_of(day), cell);
    } else {
        let text = text::build(|out| print_other(kind, value, out))?;
        bytes::append(text.as_text()?.as_bytes(), cell);
    }
    Some(())
}

/// Python gives an exponent at least two digits.
#[inline(never)]
fn print_small(number: f64, cell: &mut Vec<u8>) -> Option<()> {
    (number.abs() < PLAIN_FLOATS.start).then_some(())?;
    write!(cell, "{number:e}").ok()?;
    if cell[cell.len() - 2] == b'-' {
        cell.insert(cell.len() - 1, b'0');
    }
    Some(())
}

#[inline(never)]
fn print_other(kind: Kind, value: Value, out: &mut text::Writer) -> Option<()> {
    match (kind, value.kind()) {
        (Kind::Text | Kind::Bool | Kind::Any, values::Kind::Bool) => {
            Some(out.push(if value == Value::TRUE { "true" } else { "false" }))
        }
        (Kind::Text | Kind::Any, values::Kind::Decimal) => value.as_decimal()?.write(out),
        (Kind::Decimal { scale }, values::Kind::Decimal) => {
            let number = value.as_decimal().filter(|it| it.exponent >= -scale)?;
            Decimal { units: number.units_at(-scale)?, exponent: -scale }.write(out)
        }
        (Kind::Text, values::Kind::Time) => dates::write_iso(out, value, 'T', "auto"),
        (Kind::Any, values::Kind::Date | values::Kind::Time) => {
            out.push("\"");
            dates::write_iso(out, value, 'T', "auto").map(|()| out.push("\""))
        }
        (Kind::Time { utc }, values::Kind::Time) => {
            let time = value.as_time().filter(|it| it.offset == utc.then_some(0))?;
            dates::write_iso(out, time::Time { offset: None, ..time }.value(), 'T', "auto")?;
            Some(out.push(if utc { "Z" } else { "" }))
        }
        _ => None,
    }
}
