//! Records packed end to end, as they enter and leave the sandbox.

use super::{Padded, TypedRows};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::Arc;

/// Byte strings packed end to end. Item `i` is `data[ends[i - 1]..ends[i]]`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Column {
    #[serde(with = "serde_bytes")]
    pub data: Vec<u8>,
    pub ends: Vec<u32>,
}

impl Column {
    #[inline]
    pub fn push(&mut self, item: &[u8]) {
        self.data.extend_from_slice(item);
        self.close();
    }

    #[inline(always)]
    pub fn push_padded(&mut self, item: Padded) {
        item.append_to(&mut self.data);
        self.close();
    }

    /// Pushes `item` `count` times, which is at least once.
    pub fn push_copies(&mut self, item: &[u8], count: usize) {
        let Column { data, ends } = self;
        let (start, end) = (data.len(), data.len() + count * item.len());
        data.extend_from_slice(item);
        while data.len() < end {
            data.extend_from_within(start..data.len().min(start + end - data.len()));
        }
        ends.extend((1..count as u32 + 1).map(|copies| start as u32 + copies * item.len() as u32));
    }

    /// Quicker than pushing each, because the lengths stay in registers.
    #[inline(always)]
    pub fn extend_padded<'a>(&mut self, items: impl ExactSizeIterator<Item = Padded<'a>>) {
        self.extend_with(items, |item| item.len() + Padded::HEAD, Padded::put);
    }

    /// Appends the text of each of `items`. `put` writes it at an offset and gives its end; `room`
    /// says how many bytes that may write.
    #[inline(always)]
    pub fn extend_with<T>(
        &mut self,
        items: impl ExactSizeIterator<Item = T>,
        room: impl Fn(&T) -> usize,
        mut put: impl FnMut(T, &mut [u8], usize) -> usize,
    ) {
        let Column { data, ends } = self;
        let (start, first) = (data.len(), ends.len());
        // The items that are there show how long the new ones will be.
        let usual = (start / first.max(1)).clamp(Padded::HEAD, 4 * Padded::WIDE);
        data.resize(start + usual * (items.len() + 8), 0);
        ends.resize(first + items.len(), 0);
        let (mut bytes, mut end) = (&mut data[..], start);
        for (slot, item) in ends[first..].iter_mut().zip(items) {
            if end + room(&item) > bytes.len() {
                std::hint::cold_path();
                data.resize(end + room(&item) + (end - start).min(64 << 10), 0);
                bytes = &mut data[..];
            }
            end = put(item, bytes, end);
            *slot = end as u32;
        }
        data.truncate(end);
    }

    /// Ends the item made of whatever was appended to `data` since the last one.
    #[inline]
    pub fn close(&mut self) {
        self.ends.push(self.data.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn truncate(&mut self, items: usize) {
        self.ends.truncate(items);
        self.data.truncate(self.ends.last().map_or(0, |&end| end as usize));
    }

    pub fn clear(&mut self) {
        self.data.clear();
        self.ends.clear();
    }

    #[inline]
    pub fn view(&self) -> Items<'_> {
        Items { data: &self.data, ends: &self.ends }
    }
}

impl<T: AsRef<[u8]>> FromIterator<T> for Column {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut column = Column::default();
        items.into_iter().for_each(|item| column.push(item.as_ref()));
        column
    }
}

/// A borrowed [`Column`] whose `ends` ascend and stop at the end of `data`.
#[derive(Clone, Copy, Debug)]
pub struct Items<'a> {
    data: &'a [u8],
    ends: &'a [u32],
}

impl<'a> Items<'a> {
    /// The only way in for lists that an app made.
    pub fn checked(data: &'a [u8], ends: &'a [u32]) -> Option<Self> {
        let ascending = ends.windows(2).fold(true, |ok, pair| ok & (pair[0] <= pair[1]));
        let whole = ends.last().map_or(0, |&end| end as usize) == data.len();
        (ascending && whole).then_some(Items { data, ends })
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    /// All the items, end to end.
    pub fn bytes(&self) -> &'a [u8] {
        self.data
    }

    #[inline]
    pub fn get(&self, index: usize) -> &'a [u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.data[start as usize..self.ends[index] as usize]
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + use<'a> {
        self.padded().map(Padded::bytes)
    }

    #[inline]
    pub fn padded(&self) -> impl ExactSizeIterator<Item = Padded<'a>> + use<'a> {
        self.padded_in(0..self.len())
    }

    #[inline]
    pub fn padded_in(
        &self,
        items: Range<usize>,
    ) -> impl ExactSizeIterator<Item = Padded<'a>> + use<'a> {
        // Empty items are quicker to copy with some bytes after them.
        let data = if self.data.is_empty() { &[0; Padded::HEAD] } else { self.data };
        let mut start = self.ends[..items.start].last().map_or(0, |&end| end as usize);
        self.ends[items].iter().map(move |&end| {
            Padded::within(data, std::mem::replace(&mut start, end as usize)..end as usize)
        })
    }
}

/// One field of many rows. `nulls` lists rows, ascending; their items are empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Field {
    pub values: Column,
    pub nulls: Vec<u32>,
}

impl Field {
    #[inline]
    pub fn push(&mut self, cell: Option<&[u8]>) {
        if cell.is_none() {
            self.nulls.push(self.values.len() as u32);
        }
        self.values.push(cell.unwrap_or_default());
    }

    pub fn pick(&self, rows: &[usize]) -> Field {
        let mut picked = Field::default();
        rows.iter().for_each(|&row| picked.push(self.view().get(row)));
        picked
    }

    pub fn truncate(&mut self, rows: usize) {
        let Field { values, nulls } = self;
        values.truncate(rows);
        while nulls.pop_if(|row| *row as usize >= rows).is_some() {}
    }

    pub fn view(&self) -> Cells<'_> {
        Cells { values: self.values.view(), nulls: &self.nulls }
    }
}

/// A borrowed [`Field`] whose `nulls` ascend and lie within `values`.
#[derive(Clone, Copy, Debug)]
pub struct Cells<'a> {
    pub values: Items<'a>,
    pub nulls: &'a [u32],
}

impl<'a> Cells<'a> {
    /// The only way in for a field that an app made. The error says which rule it breaks.
    pub fn checked(values: Items<'a>, nulls: &'a [u32], rows: usize) -> Result<Self, &'static str> {
        let ascending = nulls.is_sorted_by(|a, b| a < b);
        if values.len() != rows {
            Err("the lists of a batch differ in length")
        } else if !ascending || nulls.last().is_some_and(|&row| row as usize >= rows) {
            Err("a field's `nulls` do not ascend within its rows")
        } else {
            Ok(Cells { values, nulls })
        }
    }

    pub fn get(&self, row: usize) -> Option<&'a [u8]> {
        self.nulls.binary_search(&(row as u32)).is_err().then(|| self.values.get(row))
    }
}

/// Pair `i` is item `i` of both columns.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pairs {
    pub keys: Column,
    pub values: Column,
}

impl Pairs {
    #[inline]
    pub fn push(&mut self, key: &[u8], value: &[u8]) {
        self.keys.push(key);
        self.values.push(value);
    }

    /// The bytes that enter or leave the sandbox, `ends` included.
    #[inline]
    pub fn size(&self) -> usize {
        self.keys.data.len() + self.values.data.len() + 8 * self.keys.len()
    }
}

/// Key `i` owns the next `counts[i]` values. A key whose values do not fit in one batch comes
/// alone in several, all but the last with `continues` set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Groups {
    pub keys: Column,
    pub counts: Vec<u32>,
    pub values: Column,
    pub continues: bool,
}

/// One or more records of one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Records {
    /// Whole lines, each ending in one `\n`, with no BOM and no `\r` before it.
    Lines(#[serde(with = "serde_bytes")] Vec<u8>),
    File(#[serde(with = "serde_bytes")] Vec<u8>),
    /// One entry for each field that the app asked for. Any that reaches an app has at least one.
    Rows(Vec<Field>),
    /// Rows for an app that takes them as typed batches.
    Typed(TypedRows),
    Pairs(Pairs),
    Groups(Groups),
    /// For `--record-start`: each item is one or more lines, in the form of [`Records::Lines`].
    Multiline(Column),
}

/// A number for each record of a batch, the same at every split size: the offset of its first byte
/// in the decoded file, or for Parquet its row, counted from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Ids {
    /// For lines that stand in the batch exactly as in the file: the first one's offset.
    LinesFrom(u64),
    Listed(Vec<u64>),
}

/// The input file that a batch came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The path as reached from the argument.
    pub name: Arc<str>,
    /// The file's index in its input.
    pub index: u32,
    pub ids: Ids,
    /// Whether the records are rows of CSV, whose cells have no types.
    #[serde(default)]
    pub is_csv: bool,
}

/// What one `next-*` call hands to an app. Never empty, and never from two files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub records: Records,
    /// Absent for what an earlier phase wrote.
    pub origin: Option<Origin>,
}

impl Records {
    /// How many there are. In a reduce, a record is a key.
    pub fn count(&self) -> usize {
        match self {
            Records::Lines(lines) => memchr::memchr_iter(b'\n', lines).count(),
            Records::Multiline(records) => records.len(),
            Records::File(_) => 1,
            Records::Rows(fields) => fields[0].values.len(),
            Records::Typed(typed) => typed.rows,
            Records::Pairs(pairs) => pairs.keys.len(),
            Records::Groups(groups) => groups.keys.len(),
        }
    }

    /// Whether its rows or items, if it has any, keep the rules that the SDKs rely on.
    pub fn is_sound(&self) -> bool {
        if let Records::Multiline(Column { data, ends }) = self {
            let all_end = |items: Items| items.iter().all(|item| item.ends_with(b"\n"));
            return !ends.is_empty() && Items::checked(data, ends).is_some_and(all_end);
        }
        let Records::Rows(fields) = self else {
            return !matches!(self, Records::Typed(TypedRows { rows: 0, .. }));
        };
        let rows = fields.first().map_or(0, |field| field.values.len());
        let is_sound = |Field { values, nulls }: &Field| {
            let items = Items::checked(&values.data, &values.ends);
            items.is_some_and(|items| Cells::checked(items, nulls, rows).is_ok())
        };
        rows > 0 && fields.iter().all(is_sound)
    }

    /// The bytes that enter or leave the sandbox.
    pub fn size(&self) -> usize {
        let size = |column: &Column| column.data.len() + 4 * column.len();
        match self {
            Records::Lines(bytes) | Records::File(bytes) => bytes.len(),
            Records::Multiline(records) => size(records),
            Records::Rows(fields) => fields.iter().map(|field| size(&field.values)).sum(),
            Records::Typed(typed) => typed.size(),
            Records::Pairs(pairs) => pairs.size(),
            Records::Groups(groups) => size(&groups.keys) + size(&groups.values),
        }
    }
}

impl Batch {
    /// For records that an earlier phase wrote.
    pub fn without_origin(records: Records) -> Batch {
        Batch { records, origin: None }
    }

    /// As [`Records::count`], and also for rows that have no fields.
    pub fn count(&self) -> usize {
        match &self.origin {
            Some(Origin { ids: Ids::Listed(ids), .. }) => ids.len(),
            _ => self.records.count(),
        }
    }

    /// The number of each record; for a batch without an origin, its index in the batch.
    pub fn ids(&self) -> Vec<u64> {
        match (self.origin.as_ref().map(|origin| &origin.ids), &self.records) {
            (Some(Ids::Listed(ids)), _) => ids.clone(),
            (Some(&Ids::LinesFrom(first)), Records::Lines(lines)) => {
                let mut start = first;
                let ends = memchr::memchr_iter(b'\n', lines).map(|at| first + at as u64 + 1);
                ends.map(|end| std::mem::replace(&mut start, end)).collect()
            }
            _ => (0..self.records.count() as u64).collect(),
        }
    }
}

#[test]
fn every_way_of_adding_items_gives_the_same_column() {
    let mut rng = fastrand::Rng::with_seed(1);
    let bytes: Vec<u8> = (0..200_000).map(|_| rng.u8(..)).collect();
    let (mut one_by_one, mut together) = (Column::default(), Column::default());
    for longest in [0, 3, 16, 17, 40, 100_000].repeat(3) {
        let item = |_| {
            let end = bytes.len() - rng.usize(..40);
            Padded::within(&bytes, end - rng.usize(..=longest)..end)
        };
        let items: Vec<_> = (0..30).map(item).collect();
        let copies = rng.usize(1..70);
        items.iter().chain([&items[0]].repeat(copies)).for_each(|item| one_by_one.push(item));
        together.extend_padded(items.iter().copied());
        together.push_copies(&items[0], copies);
        assert!(together == one_by_one, "up to {longest} bytes");
    }
}
