//! The fuzz targets for the batches that an app emits: the checks on them, then each format's writer.

use super::format::PartFormat;
use super::part::PartWriter;
use crate::format::columns::TextBatches;
use crate::format::parquet;
use crate::job::{
    Cells, ColumnKind, ColumnSpec, Compression, ErrorKind, Field, Items, OutputFormat, Result,
    Shape, Sink, TaskOutput, TaskResult, Upload,
};
use crate::job::{ColumnType, FlatArray, TypedRows};
use arbitrary::{Arbitrary, Unstructured};
use arrow_schema::DataType;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

/// A cell of each kind, for the fuzzer to start from.
const CELLS: [&str; 10] = [
    "a,\"b\"\n",
    "=1",
    "true",
    "-12",
    "18446744073709551615",
    "1.5e-7",
    "-123.45",
    "2024-02-29",
    "2024-02-29T12:00:00.25+02:00",
    r#"{"a": [1, null, "\u00e9"]}"#,
];

fn kinds(precision: u8, scale: u8, digits: u8, utc: bool) -> [ColumnKind; 10] {
    use ColumnKind::*;
    // No plan has any other decimal.
    let decimal = Decimal { precision: precision.max(1), scale: scale.min(precision) };
    [Text, Bytes, Boolean, Integer, Unsigned, Float, decimal, Date, Timestamp { digits, utc }, Json]
}

pub fn batches(bytes: &[u8]) {
    let Ok((shape, fields)) = batch(&mut Unstructured::new(bytes)) else { return };
    let rows = fields[0].values.len();
    let checked = fields.iter().map(|Field { values, nulls }| {
        Cells::checked(Items::checked(&values.data, &values.ends)?, nulls, rows).ok()
    });
    let Some(cells) = checked.collect::<Option<Vec<_>>>() else { return };
    use OutputFormat::*;
    for format in [Text, Csv, Jsonl, Parquet] {
        match write(&shape, format, None, &cells) {
            Ok(file) if format == Jsonl => {
                let lines = Vec::from_iter(str::from_utf8(&file).expect("UTF-8").lines());
                assert_eq!(lines.len(), rows);
                for line in lines {
                    serde_json::from_str::<serde::de::IgnoredAny>(line).expect("JSON");
                }
            }
            Ok(_) => {}
            // An engine's fault would be tried again, and count against the worker.
            Err(fault) => assert_ne!(fault.kind, ErrorKind::Engine, "{fault}"),
        }
    }
}

/// The same for a typed batch, which is well formed but for a few bytes now and then.
pub fn arrays(bytes: &[u8]) {
    let from = &mut Unstructured::new(bytes);
    let Ok((rows, of, flat)) = typed_batch(from) else { return };
    let Ok(typed) = TypedRows::checked(rows, [of.clone()].into(), flat) else { return };
    typed.columns[0].to_data().validate_full().expect("valid Arrow");
    let text = |typed| TextBatches::new(typed).collect::<Result<Vec<_>, _>>().ok();
    let again = TypedRows::checked(rows, typed.types.clone(), typed.flatten()).expect("sound");
    assert_eq!(text(&typed), text(&again));
    let columns = vec![ColumnSpec::typed("c", of)];
    let mut writer = parquet::Writer::new(columns, None, io::sink()).expect("a schema");
    if !writer.arrays(&typed).expect("no error of the engine") {
        for cells in text(&typed).unwrap_or_default() {
            let Err(fault) = writer.rows(&[cells[0].view()]) else { continue };
            return assert_ne!(fault.kind, ErrorKind::Engine, "{fault}");
        }
    }
    writer.finish().expect("no error of the engine");
}

fn typed_batch(from: &mut Unstructured) -> arbitrary::Result<(u32, ColumnType, Vec<FlatArray>)> {
    const LEAVES: &str = "text bytes boolean int8 uint32 integer float decimal(5,2) decimal(30,0) \
                          decimal(50,9) date timestamp(9,utc) time(3) uuid json null";
    const SHAPES: [&str; 5] =
        ["T", "list<T>", "map<text,T>", "struct<a:T,b:list<T>>", "list<struct<a:T>>"];
    let leaves: Vec<_> = LEAVES.split_whitespace().collect();
    let of = from.choose(&SHAPES)?.replace('T', from.choose(&leaves)?).parse().expect("a type");
    let (rows, mut flat) = (*from.choose(&[0, 1, 9, 300])?, Vec::new());
    add_arrays(from, &of, rows, &mut flat)?;
    for _ in 0..from.int_in_range(0..=2)? {
        let at = from.choose_index(flat.len())?;
        let (array, mut offsets) = (&mut flat[at], Vec::new());
        match from.int_in_range(0..=4)? {
            0 => array.rows = from.int_in_range(0..=400)?,
            1 => array.has_dictionary ^= true,
            2 => array.validity = Vec::<u8>::arbitrary(from)?.into(),
            3 => array.values = Vec::<u8>::arbitrary(from)?.into(),
            _ => {
                offsets.extend_from_slice(&array.offsets);
                let at = from.choose_index(offsets.len())?;
                offsets[at] = from.arbitrary()?;
                array.offsets = offsets.into();
            }
        }
    }
    Ok((rows, of, flat))
}

/// Each string and each list has one item.
fn add_arrays(
    from: &mut Unstructured,
    of: &ColumnType,
    rows: u32,
    flat: &mut Vec<FlatArray>,
) -> arbitrary::Result<()> {
    let (pattern, nulls, is_coded): ([u8; 3], Option<u8>, bool) = from.arbitrary()?;
    let is_string = matches!(of.arrow_type(), DataType::Utf8 | DataType::Binary);
    let bytes = |width: usize| pattern.iter().cycle().take(width * rows as usize);
    let validity = nulls.map_or(Vec::new(), |byte| vec![byte; rows.div_ceil(8) as usize]);
    let mut own = FlatArray {
        rows,
        validity: validity.into(),
        offsets: (0..=rows as i32).collect(),
        values: match of.arrow_type().primitive_width() {
            Some(width) => bytes(width).copied().collect(),
            None => bytes(1).map(|byte| byte % 128).collect(),
        },
        has_dictionary: false,
    };
    if is_string && is_coded {
        flat.push(FlatArray {
            values: (0..rows as i32).collect(),
            has_dictionary: true,
            ..own.clone()
        });
        own.validity = Default::default();
    }
    flat.push(own);
    let inner: Vec<_> = match of {
        ColumnType::List(item) => vec![&**item],
        ColumnType::Map(entry) => entry.iter().collect(),
        ColumnType::Struct(fields) => fields.iter().map(|(_, field)| field).collect(),
        _ => Vec::new(),
    };
    inner.into_iter().try_for_each(|of| add_arrays(from, of, rows, flat))
}

fn batch(from: &mut Unstructured) -> arbitrary::Result<(Shape, Vec<Field>)> {
    let (rows, is_pairs) = (from.int_in_range(1..=4)?, from.arbitrary()?);
    let (mut columns, mut fields) = (Vec::new(), Vec::new());
    for place in 0..if is_pairs { 2 } else { from.int_in_range(1..=3)? } {
        let (precision, scale, digits, utc) = from.arbitrary()?;
        let choice = from.choose_index(CELLS.len())?;
        let name = format!("{place}{}", from.arbitrary::<char>()?);
        columns.push(ColumnSpec::new(name, kinds(precision, scale, digits, utc)[choice]));
        fields.push(field(from, rows, CELLS[choice].as_bytes())?);
    }
    let shape = match &columns[..] {
        [key, value] if is_pairs => Shape::Pairs { key: key.kind, value: value.kind },
        _ => Shape::Rows(columns),
    };
    Ok((shape, fields))
}

/// Each cell is `model` with some part replaced. Now and then the lists are anything at all.
fn field(from: &mut Unstructured, rows: usize, model: &[u8]) -> arbitrary::Result<Field> {
    let mut field = Field::default();
    for _ in 0..rows {
        let start = from.int_in_range(0..=model.len())?;
        let (end, len) = (from.int_in_range(start..=model.len())?, from.int_in_range(0..=48)?);
        let cell = [&model[..start], from.bytes(len.min(from.len()))?, &model[end..]].concat();
        field.push(from.ratio(7, 8)?.then_some(&cell));
    }
    match from.arbitrary::<u8>()? {
        254 => field.values.ends = from.arbitrary()?,
        255 => field.nulls = from.arbitrary()?,
        _ => {}
    }
    Ok(field)
}

fn write(
    shape: &Shape,
    format: OutputFormat,
    compress: Option<Compression>,
    cells: &[Cells],
) -> Result<Vec<u8>> {
    let format = PartFormat {
        is_marked: false,
        format,
        compress,
        separator: None,
        exact_csv: false,
        raw_text: false,
        shape: shape.clone(),
    };
    let file = InMemory::default();
    let mut part = PartWriter::formatted(&format, true, Box::new(file.clone()))?;
    part.rows(cells)?;
    part.finish(TaskResult::default())?;
    Ok(std::mem::take(&mut file.0.lock().unwrap()))
}

/// Files with a column of each kind.
pub fn parquet_files() -> Vec<Vec<u8>> {
    let column = |(place, kind): (usize, _)| ColumnSpec::new(place.to_string(), kind);
    let shape = Shape::Rows(kinds(9, 2, 6, true).into_iter().enumerate().map(column).collect());
    let fields = CELLS.map(|cell| {
        let mut field = Field::default();
        (0..9).for_each(|row| field.push((row != 4).then_some(cell.as_bytes())));
        field
    });
    let cells = Vec::from_iter(fields.iter().map(Field::view));
    let file = |compress| write(&shape, OutputFormat::Parquet, compress, &cells).unwrap();
    vec![file(None), file(Some(Compression::Zstd))]
}

#[derive(Clone, Default)]
struct InMemory(Arc<Mutex<Vec<u8>>>);

impl Write for InMemory {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().unwrap().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Upload for InMemory {}

#[test]
fn no_typed_batch_breaks_the_host() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2_000 {
        arrays(&Vec::from_iter((0..64).map(|_| rng.u8(..))));
    }
}
