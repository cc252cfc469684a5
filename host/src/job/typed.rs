//! Rows as Arrow arrays, and the Arrow type of each column type. `wit/batches.wit` has the table.

use super::{ColumnKind, ColumnType};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, MapArray, StructArray};
use arrow_buffer::{BooleanBufferBuilder, NullBuffer, OffsetBuffer};
use arrow_schema::{DECIMAL128_MAX_PRECISION, DECIMAL256_MAX_PRECISION, DataType, Field, TimeUnit};
use arrow_select::filter::FilterBuilder;
use std::sync::Arc;

/// The names that Parquet gives the parts of lists and maps. Our Arrow arrays have the same.
pub const LIST_ITEM: &str = "element";
pub const MAP_ENTRY: &str = "key_value";
pub const MAP_KEY: &str = "key";
pub const MAP_VALUE: &str = "value";

/// Each column is an array of its type's [`ColumnType::arrow_type`], except that text and bytes, at
/// any depth, may be a dictionary with 32-bit keys. There may be no columns.
#[derive(Clone, Debug, PartialEq)]
pub struct TypedRows {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
    pub types: Arc<[ColumnType]>,
}

impl TypedRows {
    /// About the bytes that enter or leave the sandbox.
    pub fn size(&self) -> usize {
        self.columns.iter().map(|it| size_of_array(it)).sum::<usize>().max(self.rows)
    }

    /// With `change` applied to each column, which leaves `rows` rows.
    fn map(&self, rows: usize, change: impl FnMut(&ArrayRef) -> ArrayRef) -> TypedRows {
        let columns = self.columns.iter().map(change).collect();
        TypedRows { rows, columns, types: self.types.clone() }
    }

    pub fn slice(&self, start: usize, rows: usize) -> TypedRows {
        self.map(rows, |column| column.slice(start, rows))
    }

    /// The rows at these `places`, which ascend.
    pub fn pick(&self, places: &[usize]) -> TypedRows {
        let mut keep = BooleanBufferBuilder::new(self.rows);
        keep.append_n(self.rows, false);
        places.iter().for_each(|&place| keep.set_bit(place, true));
        let filter = FilterBuilder::new(&keep.finish().into()).optimize().build();
        self.map(places.len(), |column| filter.filter(column).expect("they have the same length"))
    }
}

/// The bytes of its own rows. A slice shares its buffers with other rows, which do not count.
pub fn size_of_array(array: &dyn Array) -> usize {
    let within = |ends: &OffsetBuffer<i32>, items: &dyn Array| {
        4 * array.len() + size_of_array(&items_within(ends, items))
    };
    match array.data_type() {
        DataType::Null => array.len(),
        DataType::List(_) => within(array.as_list().offsets(), array.as_list::<i32>().values()),
        DataType::Map(..) => within(array.as_map().offsets(), array.as_map().entries()),
        DataType::Struct(_) => array.as_struct().columns().iter().map(|it| size_of_array(it)).sum(),
        _ => array.to_data().get_slice_memory_size().expect("a size that is in memory"),
    }
}

/// Those of a list's `items` that its `offsets` cover.
pub fn items_within(offsets: &OffsetBuffer<i32>, items: &dyn Array) -> ArrayRef {
    let (start, end) = (offsets[0] as usize, offsets[offsets.len() - 1] as usize);
    items.slice(start, end - start)
}

/// The same lengths, from 0.
pub fn from_zero(offsets: &OffsetBuffer<i32>) -> OffsetBuffer<i32> {
    match offsets[0] {
        0 => offsets.clone(),
        first => OffsetBuffer::new(offsets.iter().map(|offset| offset - first).collect()),
    }
}

impl ColumnType {
    /// It must be [`ColumnType::in_batches`].
    pub fn arrow_type(&self) -> DataType {
        let unit = |digits| match digits {
            3 => TimeUnit::Millisecond,
            6 => TimeUnit::Microsecond,
            _ => TimeUnit::Nanosecond,
        };
        match self {
            ColumnType::Null => DataType::Null,
            ColumnType::Integer { bits: 8, signed: true } => DataType::Int8,
            ColumnType::Integer { bits: 8, signed: false } => DataType::UInt8,
            ColumnType::Integer { bits: 16, signed: true } => DataType::Int16,
            ColumnType::Integer { bits: 16, signed: false } => DataType::UInt16,
            ColumnType::Integer { signed: true, .. } => DataType::Int32,
            ColumnType::Integer { signed: false, .. } => DataType::UInt32,
            ColumnType::Float32 => DataType::Float32,
            ColumnType::Uuid => DataType::Utf8,
            ColumnType::Time { digits: 3 } => DataType::Time32(TimeUnit::Millisecond),
            ColumnType::Time { digits } => DataType::Time64(unit(*digits)),
            ColumnType::List(item) => DataType::List(field(LIST_ITEM, item.arrow_type())),
            ColumnType::Map(entry) => {
                let halves = entry_fields(entry[0].arrow_type(), entry[1].arrow_type());
                DataType::Map(entry_field(DataType::Struct(halves.into())), false)
            }
            ColumnType::Struct(fields) => DataType::Struct(
                fields.iter().map(|(name, it)| field(name, it.arrow_type())).collect(),
            ),
            ColumnType::Kind(kind) => match *kind {
                ColumnKind::Text | ColumnKind::Json => DataType::Utf8,
                ColumnKind::Bytes => DataType::Binary,
                ColumnKind::Boolean => DataType::Boolean,
                ColumnKind::Integer => DataType::Int64,
                ColumnKind::Unsigned => DataType::UInt64,
                ColumnKind::Float => DataType::Float64,
                ColumnKind::Decimal {
                    precision: precision @ ..=DECIMAL128_MAX_PRECISION,
                    scale,
                } => DataType::Decimal128(precision, scale as i8),
                ColumnKind::Decimal { precision, scale } => {
                    DataType::Decimal256(precision, scale as i8)
                }
                ColumnKind::Date => DataType::Date32,
                ColumnKind::Timestamp { digits, utc } => {
                    DataType::Timestamp(unit(digits), utc.then(|| "UTC".into()))
                }
            },
        }
    }

    /// The nearest type that Arrow has: a decimal of too many digits is text.
    pub fn in_batches(&self) -> ColumnType {
        self.with_decimals_up_to(DECIMAL256_MAX_PRECISION)
    }

    /// With text for each decimal of over `most` digits, and timestamps of 3, 6 or 9 digits.
    pub fn with_decimals_up_to(&self, most: u8) -> ColumnType {
        let inner = |inner: &ColumnType| inner.with_decimals_up_to(most);
        match self {
            &ColumnType::Kind(ColumnKind::Decimal { precision, scale })
                if !(scale.max(1)..=most).contains(&precision) =>
            {
                ColumnType::Kind(ColumnKind::Text)
            }
            &ColumnType::Kind(ColumnKind::Timestamp { digits, utc }) => {
                let digits = digits.clamp(3, 9).next_multiple_of(3);
                ColumnType::Kind(ColumnKind::Timestamp { digits, utc })
            }
            ColumnType::List(item) => ColumnType::List(inner(item).into()),
            ColumnType::Map(entry) => ColumnType::Map(entry.each_ref().map(inner).into()),
            ColumnType::Struct(fields) => ColumnType::Struct(
                fields.iter().map(|(name, it)| (name.clone(), inner(it))).collect(),
            ),
            leaf => leaf.clone(),
        }
    }
}

fn field(name: &str, of: DataType) -> Arc<Field> {
    Arc::new(Field::new(name, of, true))
}

fn entry_fields(key: DataType, value: DataType) -> [Arc<Field>; 2] {
    [Arc::new(Field::new(MAP_KEY, key, false)), field(MAP_VALUE, value)]
}

fn entry_field(entry: DataType) -> Arc<Field> {
    Arc::new(Field::new(MAP_ENTRY, entry, false))
}

/// This and the next two give `None` if the parts differ in length, or a map has a null key.
pub fn list_array(
    offsets: OffsetBuffer<i32>,
    items: ArrayRef,
    nulls: Option<NullBuffer>,
) -> Option<ArrayRef> {
    let item = field(LIST_ITEM, items.data_type().clone());
    Some(Arc::new(ListArray::try_new(item, offsets, items, nulls).ok()?))
}

pub fn map_array(
    offsets: OffsetBuffer<i32>,
    [keys, values]: [ArrayRef; 2],
    nulls: Option<NullBuffer>,
) -> Option<ArrayRef> {
    let halves = entry_fields(keys.data_type().clone(), values.data_type().clone());
    let entries = StructArray::try_new(halves.into(), vec![keys, values], None).ok()?;
    let entry = entry_field(entries.data_type().clone());
    Some(Arc::new(MapArray::try_new(entry, offsets, entries, nulls, false).ok()?))
}

pub fn struct_array<T>(
    named: &[(String, T)],
    arrays: Vec<ArrayRef>,
    nulls: Option<NullBuffer>,
) -> Option<ArrayRef> {
    let fields =
        named.iter().zip(&arrays).map(|((name, _), it)| field(name, it.data_type().clone()));
    Some(Arc::new(StructArray::try_new(fields.collect(), arrays, nulls).ok()?))
}
