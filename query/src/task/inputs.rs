//! Batches for the leaves of a task's plan.

use super::blocks::{self, Block};
use super::groups::{GroupBatch, Groups};
use super::sorted_rows::RowCodec;
use crate::input::Origin;
use crate::program::Arrival;
use crate::script::values;
use crate::{batches, codec, host};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::Result;
use std::collections::{HashMap, VecDeque};
use std::iter::from_fn;
use std::sync::{Arc, Mutex, MutexGuard};

type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

#[derive(Default)]
pub struct Inputs {
    /// The host gives a side only once.
    sides: Mutex<HashMap<u32, Vec<Block>>>,
    shuffled: Mutex<Shuffled>,
    rows: Option<RowCodec>,
}

/// The current partition of a reducer. Its blocks arrive in the order of their tags.
#[derive(Default)]
struct Shuffled {
    groups: Groups,
    /// Those that came while the plan was asking for another tag.
    waiting: HashMap<u32, VecDeque<Block>>,
    latest_tag: u32,
}

impl Inputs {
    pub fn of_reducer(arrival: &Arrival) -> Result<Inputs> {
        let Arrival::Sorted { sorting, schema } = arrival else { return Ok(Inputs::default()) };
        let rows = RowCodec::new(sorting, &codec::decode_schema(schema)?)?;
        Ok(Inputs { rows: Some(rows), ..Inputs::default() })
    }

    /// False if there is none.
    pub fn next_partition(&self) -> bool {
        let mut shuffled = self.shuffled();
        (shuffled.waiting, shuffled.latest_tag) = Default::default();
        shuffled.groups.next_key()
    }

    /// Nothing is read until the first batch is asked for.
    pub fn batches(self: Arc<Self>, origin: Origin, schema: SchemaRef) -> Batches {
        let blocks: Box<dyn Iterator<Item = Block> + Send> = match origin {
            Origin::Scan(_) | Origin::Earlier(_) | Origin::Table => {
                return Box::new(
                    from_fn(host::next_batch).map(move |it| batches::import(it, &schema)),
                );
            }
            Origin::Records => {
                return Box::new(from_fn(host::next_pairs).map(move |it| {
                    let rows = (0..it.values.ends.len()).map(|row| it.values.get(row));
                    values::read_rows(&Vec::from_iter(rows), &schema)
                }));
            }
            Origin::Sorted => return Box::new(from_fn(move || self.sorted(&schema))),
            Origin::Stored => {
                Box::new(from_fn(host::next_pairs).flat_map(|it| blocks::split(it.values)))
            }
            Origin::Side(step) => Box::new([step].into_iter().flat_map(move |it| self.side(it))),
            Origin::Shuffled(tag) => Box::new(from_fn(move || self.shuffled().next(tag))),
        };
        Box::new(blocks::joined(blocks).map(move |block| block.read(&schema)))
    }

    fn side(&self, step: u32) -> Vec<Block> {
        let read =
            || from_fn(|| host::next_side(step)).flat_map(|it| blocks::split(it.values)).collect();
        self.sides.lock().expect("one thread").entry(step).or_insert_with(read).clone()
    }

    fn sorted(&self, schema: &SchemaRef) -> Option<Result<RecordBatch>> {
        let codec = self.rows.as_ref().expect("the step sorts");
        if codec.is_partitioned() {
            let mut shuffled = self.shuffled();
            let (batch, values) = shuffled.groups.values()?;
            return Some(codec.decode(values.map(|at| RowCodec::split(batch.value(at))), schema));
        }
        let batch = GroupBatch::next()?;
        let keys = batch.counts.iter().enumerate();
        let keys =
            keys.flat_map(|(at, &count)| std::iter::repeat_n(batch.keys.get(at), count as usize));
        Some(codec.decode(keys.enumerate().map(|(at, key)| (key, batch.value(at))), schema))
    }

    fn shuffled(&self) -> MutexGuard<'_, Shuffled> {
        self.shuffled.lock().expect("one thread")
    }
}

impl Shuffled {
    fn next(&mut self, tag: u32) -> Option<Block> {
        loop {
            let block = self.waiting.get_mut(&tag).and_then(VecDeque::pop_front);
            if block.is_some() || self.latest_tag > tag {
                return block;
            }
            let (batch, values) = self.groups.values()?;
            for block in values.map(|index| Block::within(&batch.data, &batch.ends, index)) {
                self.latest_tag = block.tag();
                self.waiting.entry(block.tag()).or_default().push_back(block);
            }
        }
    }
}
