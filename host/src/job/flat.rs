//! Typed rows as they cross the sandbox's wall, and as a saved record holds them: a flat list of
//! arrays, each before those within it.

use super::ColumnType;
use super::typed::{TypedRows, from_zero, items_within, list_array, map_array, struct_array};
use arrow_array::cast::AsArray;
use arrow_array::types::Int32Type;
use arrow_array::{Array, ArrayRef, BinaryArray, BooleanArray, DictionaryArray, Int32Array};
use arrow_array::{NullArray, StringArray, make_array};
use arrow_buffer::{BooleanBuffer, Buffer, MutableBuffer, NullBuffer, OffsetBuffer, ScalarBuffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_bytes::ByteBuf;
use std::sync::Arc;

/// The `array` of `wit/batches.wit`.
#[derive(Clone, Debug)]
pub struct FlatArray {
    pub rows: u32,
    pub validity: Buffer,
    pub offsets: ScalarBuffer<i32>,
    pub values: Buffer,
    pub has_dictionary: bool,
}

/// The rule that some flat arrays break.
type Checked<T> = Result<T, &'static str>;

const LENGTHS: &str = "the arrays of a batch differ in length";
const VALUES: &str = "an array's `values` do not fit its type and its rows";
const OFFSETS: &str = "an array's `offsets` do not ascend from 0 to the end of what they divide";

impl TypedRows {
    /// No byte of these comes from another row: a decoder leaves scraps under nulls, and a slice
    /// shares its buffers. Only a dictionary goes whole.
    pub fn flatten(&self) -> Vec<FlatArray> {
        let mut flat = Vec::new();
        self.columns.iter().for_each(|column| flatten(column, &mut flat));
        flat
    }

    /// The only way in for arrays that an app made.
    pub fn checked(rows: u32, types: Arc<[ColumnType]>, flat: Vec<FlatArray>) -> Checked<Self> {
        let flat = &mut flat.into_iter();
        let columns = types.iter().map(|of| assemble(flat, of)).collect::<Checked<Vec<_>>>()?;
        if flat.next().is_some() {
            return Err("a batch has more arrays than its columns take");
        }
        let rows = rows as usize;
        let is_even = columns.iter().all(|column| column.len() == rows);
        is_even.then_some(TypedRows { rows, columns, types }).ok_or(LENGTHS)
    }
}

/// The arrays that a column of this type takes if each leaf has a dictionary.
pub fn most_arrays(of: &ColumnType) -> usize {
    1 + match of {
        ColumnType::List(item) => most_arrays(item),
        ColumnType::Map(entry) => entry.iter().map(most_arrays).sum(),
        ColumnType::Struct(fields) => fields.iter().map(|(_, field)| most_arrays(field)).sum(),
        _ => 1,
    }
}

fn flatten(array: &dyn Array, out: &mut Vec<FlatArray>) {
    let nulls = array.nulls().filter(|nulls| nulls.null_count() > 0);
    let mut own = FlatArray {
        rows: array.len() as u32,
        validity: nulls.map(|nulls| bits(nulls.inner())).unwrap_or_default(),
        offsets: Vec::new().into(),
        values: Buffer::default(),
        has_dictionary: false,
    };
    let mut strings = |offsets: &OffsetBuffer<i32>, bytes: &Buffer| {
        let (start, end) = (offsets[0] as usize, offsets[array.len()] as usize);
        own.offsets = from_zero(offsets).into_inner();
        own.values = bytes.slice_with_length(start, end - start);
    };
    let mut within = Vec::new();
    match array.data_type() {
        DataType::Null => {}
        DataType::Utf8 => strings(array.as_string().offsets(), array.as_string::<i32>().values()),
        DataType::Binary => strings(array.as_binary().offsets(), array.as_binary::<i32>().values()),
        DataType::Boolean => {
            let values = array.as_boolean().values();
            own.values = bits(&nulls.map_or(values.clone(), |nulls| values & nulls.inner()));
        }
        DataType::Dictionary(..) => {
            let coded = array.as_dictionary::<Int32Type>();
            (own.values, own.has_dictionary) = (fixed_width(coded.keys(), nulls), true);
            within.push(coded.values().clone());
        }
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            own.offsets = from_zero(list.offsets()).into_inner();
            within.push(items_within(list.offsets(), list.values()));
        }
        DataType::Map(..) => {
            let map = array.as_map();
            own.offsets = from_zero(map.offsets()).into_inner();
            within.extend([map.keys(), map.values()].map(|it| items_within(map.offsets(), it)));
        }
        DataType::Struct(_) => within.extend_from_slice(array.as_struct().columns()),
        _ => own.values = fixed_width(array, nulls),
    }
    out.push(own);
    within.iter().for_each(|inner| flatten(inner, out));
}

/// From the first bit of a byte, and with zeros after the last.
fn bits(bits: &BooleanBuffer) -> Buffer {
    let words = Buffer::from_vec(bits.bit_chunks().iter_padded().collect());
    words.slice_with_length(0, bits.len().div_ceil(8))
}

/// With zeros for the nulls.
fn fixed_width(array: &dyn Array, nulls: Option<&NullBuffer>) -> Buffer {
    let width = array.data_type().primitive_width().expect("the other types have their own arms");
    let data = array.to_data();
    let values = data.buffers()[0].slice_with_length(data.offset() * width, data.len() * width);
    let Some(nulls) = nulls else { return values };
    let mut clean = MutableBuffer::from_len_zeroed(values.len());
    for (start, end) in nulls.valid_slices() {
        let bytes = start * width..end * width;
        clean.as_slice_mut()[bytes.clone()].copy_from_slice(&values[bytes]);
    }
    clean.into()
}

/// Takes the array of a column, and those within it.
fn assemble(flat: &mut dyn Iterator<Item = FlatArray>, of: &ColumnType) -> Checked<ArrayRef> {
    let own = flat.next().ok_or("a batch has fewer arrays than its columns take")?;
    let (rows, nulls) = (own.rows as usize, own.nulls()?);
    let array = match of {
        _ if own.has_dictionary => own.dictionary(flat, of)?,
        ColumnType::List(item) => {
            let items = assemble(flat, item)?;
            list_array(own.offsets(items.len())?, items, nulls).ok_or(LENGTHS)?
        }
        ColumnType::Map(entry) => {
            let halves = [assemble(flat, &entry[0])?, assemble(flat, &entry[1])?];
            let map = map_array(own.offsets(halves[0].len())?, halves, nulls);
            map.ok_or("a map has a null key, or not as many values as keys")?
        }
        ColumnType::Struct(fields) => {
            let arrays = fields.iter().map(|(_, field)| assemble(flat, field));
            struct_array(fields, arrays.collect::<Checked<_>>()?, nulls).ok_or(LENGTHS)?
        }
        leaf => own.leaf(leaf.arrow_type())?,
    };
    (array.len() == rows).then_some(array).ok_or(LENGTHS)
}

impl FlatArray {
    fn nulls(&self) -> Checked<Option<NullBuffer>> {
        let nulls = (!self.validity.is_empty()).then(|| self.bits(&self.validity).map(Into::into));
        nulls
            .map(|it| it.ok_or("an array's `validity` has fewer bits than it has rows"))
            .transpose()
    }

    fn bits(&self, bytes: &Buffer) -> Option<BooleanBuffer> {
        let rows = self.rows as usize;
        (bytes.len() >= rows.div_ceil(8)).then(|| BooleanBuffer::new(bytes.clone(), 0, rows))
    }

    /// Those that divide `items` things among its rows.
    fn offsets(&self, items: usize) -> Checked<OffsetBuffer<i32>> {
        let offsets = match (self.rows, self.offsets.len()) {
            (0, 0) => vec![0].into(),
            _ => self.offsets.clone(),
        };
        let is_sound = offsets.len() == self.rows as usize + 1
            && offsets[0] == 0
            && offsets.is_sorted()
            && offsets[offsets.len() - 1] as usize == items;
        is_sound.then(|| OffsetBuffer::new(offsets)).ok_or(OFFSETS)
    }

    fn leaf(&self, of: DataType) -> Checked<ArrayRef> {
        let (rows, nulls, values) = (self.rows as usize, self.nulls()?, self.values.clone());
        Ok(match of {
            DataType::Null => Arc::new(NullArray::new(rows)),
            DataType::Boolean => {
                Arc::new(BooleanArray::new(self.bits(&values).ok_or(VALUES)?, nulls))
            }
            DataType::Binary => {
                Arc::new(BinaryArray::new(self.offsets(values.len())?, values, nulls))
            }
            DataType::Utf8 => {
                let text = StringArray::try_new(self.offsets(values.len())?, values, nulls);
                Arc::new(text.map_err(|_| "a column of text is not UTF-8")?)
            }
            _ if of.primitive_width().map(|width| rows * width) != Some(values.len()) => {
                return Err(VALUES);
            }
            _ => {
                let data = ArrayData::builder(of).len(rows).nulls(nulls).add_buffer(values);
                make_array(data.align_buffers(true).build().map_err(|_| VALUES)?)
            }
        })
    }

    fn dictionary(
        &self,
        flat: &mut dyn Iterator<Item = FlatArray>,
        of: &ColumnType,
    ) -> Checked<ArrayRef> {
        let entries = match (of.arrow_type(), flat.next()) {
            (of @ (DataType::Utf8 | DataType::Binary), Some(it)) if !it.has_dictionary => {
                it.leaf(of)?
            }
            _ => return Err("a dictionary is not one array of text or of bytes"),
        };
        let keys: Int32Array = self.leaf(DataType::Int32)?.as_primitive().clone();
        let coded = DictionaryArray::try_new(keys, entries);
        Ok(Arc::new(coded.map_err(|_| "an index lies outside its dictionary")?))
    }
}

/// [`TypedRows`] in a saved record.
#[derive(Serialize, Deserialize)]
struct SavedRows {
    rows: u32,
    types: Arc<[ColumnType]>,
    /// The fields of each [`FlatArray`], in order.
    arrays: Vec<(u32, ByteBuf, Vec<i32>, ByteBuf, bool)>,
}

impl Serialize for TypedRows {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let bytes = |buffer: Buffer| ByteBuf::from(buffer.as_slice());
        let arrays = self.flatten().into_iter().map(|it| {
            (it.rows, bytes(it.validity), it.offsets.to_vec(), bytes(it.values), it.has_dictionary)
        });
        let (rows, types) = (self.rows as u32, self.types.clone());
        SavedRows { rows, types, arrays: arrays.collect() }.serialize(to)
    }
}

impl<'de> Deserialize<'de> for TypedRows {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let SavedRows { rows, types, arrays } = SavedRows::deserialize(from)?;
        let flat = arrays.into_iter().map(|(rows, validity, offsets, values, has_dictionary)| {
            let [validity, values] = [validity, values].map(|it| Buffer::from_vec(it.into_vec()));
            FlatArray { rows, validity, offsets: offsets.into(), values, has_dictionary }
        });
        let types = types.iter().map(ColumnType::in_batches).collect();
        TypedRows::checked(rows, types, flat.collect()).map_err(serde::de::Error::custom)
    }
}
