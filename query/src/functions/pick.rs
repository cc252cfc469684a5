//! The first or last value of each group, of any type, in the order in which the rows come.
//! DataFusion's own would keep an object for each group. These take no filter.

use super::one_group;
use crate::batches::compact;
use datafusion::arrow::array::{Array, ArrayRef, BooleanArray, UInt32Array, new_null_array};
use datafusion::arrow::compute::{interleave, take};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use std::sync::{Arc, LazyLock};

/// The values that may be kept beyond twice the groups, before those that were replaced are dropped.
const SLACK: usize = 1 << 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pick {
    /// That is not null.
    First,
    Last,
    /// Null or not. It needs groups, since a task may have no row at all.
    FirstRow,
}

pub fn functions() -> [Arc<AggregateUDF>; 3] {
    [Pick::First, Pick::Last, Pick::FirstRow].map(|it| Arc::new(AggregateUDF::new_from_impl(it)))
}

impl Pick {
    pub fn name(self) -> &'static str {
        match self {
            Pick::First => "py_first",
            Pick::Last => "py_last",
            Pick::FirstRow => "py_first_row",
        }
    }

    fn picked(self, call: &AccumulatorArgs) -> Picked {
        let kept = vec![new_null_array(call.return_type(), 1)];
        Picked { pick: self, kept, places: Vec::new(), rows: 0, bytes: 0 }
    }
}

impl AggregateUDFImpl for Pick {
    fn name(&self) -> &str {
        Pick::name(*self)
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> =
            LazyLock::new(|| Signature::any(1, Volatility::Immutable));
        &ANY
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments[0].clone())
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        one_group::accumulator(self.picked(&call), call.return_type())
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        call: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.picked(&call)))
    }
}

struct Picked {
    pick: Pick,
    /// A null for the groups that have no value, and then the values picked from each batch.
    kept: Vec<ArrayRef>,
    /// For each group: one of `kept`, and a row of it.
    places: Vec<(usize, usize)>,
    /// Of `kept`.
    rows: usize,
    bytes: usize,
}

impl Picked {
    fn keep(&mut self, values: &ArrayRef) -> Result<()> {
        let values = compact(values)?;
        self.rows += values.len();
        self.bytes += values.get_array_memory_size();
        self.kept.push(values);
        Ok(())
    }

    fn values_at(&self, places: &[(usize, usize)]) -> Result<ArrayRef> {
        Ok(interleave(&Vec::from_iter(self.kept.iter().map(AsRef::as_ref)), places)?)
    }

    /// Drops the values that no group has.
    fn tidy(&mut self) -> Result<()> {
        let values = self.values_at(&self.places)?;
        self.kept.truncate(1);
        (self.rows, self.bytes) = (0, 0);
        self.places
            .iter_mut()
            .enumerate()
            .filter(|it| it.1.0 > 0)
            .for_each(|(row, it)| *it = (1, row));
        self.keep(&values)
    }
}

impl GroupsAccumulator for Picked {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.places.resize(group_count, (0, 0));
        let (batch, mut picked) = (self.kept.len(), Vec::new());
        let nulls = values[0].logical_nulls().filter(|_| self.pick != Pick::FirstRow);
        for (row, &group) in groups.iter().enumerate() {
            let place = &mut self.places[group];
            if (place.0 > 0 && self.pick != Pick::Last)
                || nulls.as_ref().is_some_and(|it| it.is_null(row))
            {
                continue;
            }
            if place.0 != batch {
                *place = (batch, picked.len());
                picked.push(0);
            }
            picked[place.1] = row as u32;
        }
        if !picked.is_empty() {
            self.keep(&take(&values[0], &UInt32Array::from(picked), None)?)?;
        }
        if self.rows > 2 * group_count + SLACK { self.tidy() } else { Ok(()) }
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.update_batch(states, groups, None, group_count)
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let places = emit.take_needed(&mut self.places);
        let values = self.values_at(&places)?;
        if self.places.is_empty() {
            self.tidy()?;
        }
        Ok(values)
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit)?])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        _: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        Ok(values.to_vec())
    }

    fn size(&self) -> usize {
        self.bytes + self.places.capacity() * size_of::<(usize, usize)>()
    }
}
