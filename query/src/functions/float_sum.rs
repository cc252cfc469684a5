//! A sum of floats as Python's own `sum` has it: Neumaier's, which keeps what rounding takes.
//! The sum of nothing is 0. It takes no filter.

use super::one_group;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array};
use datafusion::arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use std::sync::Arc;

pub const NAME: &str = "py_float_sum";

pub fn function() -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(FloatSum(Signature::any(1, Volatility::Immutable))))
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct FloatSum(Signature);

impl AggregateUDFImpl for FloatSum {
    fn name(&self) -> &str {
        NAME
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let field =
            |part| Field::new(format!("{}[{part}]", call.name), DataType::Float64, true).into();
        Ok(vec![field("total"), field("lost")])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        one_group::accumulator(Totals::default(), &DataType::Float64)
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(Totals::default()))
    }
}

/// Each group's total, and what rounding has taken from it.
#[derive(Default)]
struct Totals(Vec<(f64, f64)>);

fn floats(numbers: impl IntoIterator<Item = f64>) -> ArrayRef {
    Arc::new(Float64Array::from_iter_values(numbers))
}

impl GroupsAccumulator for Totals {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        _: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.0.resize(group_count, (0.0, 0.0));
        let numbers: &[f64] = values[0].as_primitive::<Float64Type>().values();
        let mut add = |group: usize, value: f64| {
            let (total, lost) = &mut self.0[group];
            // Knuth's way to the error of a sum, which needs no test of which is the larger.
            let sum = *total + value;
            let part = sum - *total;
            *lost += (*total - (sum - part)) + (value - part);
            *total = sum;
        };
        match values[0].nulls() {
            None => groups.iter().zip(numbers).for_each(|(group, value)| add(*group, *value)),
            Some(rows) => rows.valid_indices().for_each(|row| add(groups[row], numbers[row])),
        }
        Ok(())
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.update_batch(states, groups, None, group_count)?;
        let lost = states[1].as_primitive::<Float64Type>().values();
        groups.iter().zip(lost).for_each(|(group, lost)| self.0[*group].1 += lost);
        Ok(())
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let finished = |(total, lost): (f64, f64)| match total {
            _ if lost.is_finite() => total + lost,
            _ if total.is_nan() => f64::NAN,
            _ => total,
        };
        Ok(floats(emit.take_needed(&mut self.0).into_iter().map(finished)))
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        let states = emit.take_needed(&mut self.0);
        Ok(vec![floats(states.iter().map(|it| it.0)), floats(states.iter().map(|it| it.1))])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        _: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        Ok(vec![values[0].clone(), floats(vec![0.0; values[0].len()])])
    }

    fn size(&self) -> usize {
        self.0.capacity() * size_of::<(f64, f64)>()
    }
}
