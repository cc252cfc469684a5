//! `sum`, which widens its input as PostgreSQL's does, and fails where it would overflow.
//! `avg` is planned as a sum over a count.

use super::Type::{Any, Like, List};
use super::{Call, Function, arithmetic, batch, decimal};
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray, new_empty_array,
};
use datafusion::arrow::buffer::NullBuffer;
use datafusion::arrow::datatypes::*;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::utils::AggregateOrderSensitivity;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, ReversedUDAF,
    Signature, Volatility,
};
use std::fmt::Debug;
use std::marker::PhantomData;
use std::sync::Arc;

pub const FUNCTIONS: &[Function] = &[batch("_sum_of_list", &[List, Any], Like(1), sum_of_list)];

pub fn function() -> Arc<AggregateUDF> {
    Arc::new(AggregateUDF::new_from_impl(Sum(Signature::any(1, Volatility::Immutable))))
}

/// `input` is `Int32`, `Int64`, `Float64` or a decimal.
pub fn result_type(input: &DataType) -> DataType {
    match input {
        DataType::Int32 => DataType::Int64,
        DataType::Float64 => DataType::Float64,
        _ => DataType::Decimal128(decimal::DIGITS, decimal::scale(input)),
    }
}

/// Makes a `$kind` for the type of the input.
macro_rules! for_input {
    ($input:expr, $kind:ident) => {
        match $input {
            DataType::Int32 => Box::new($kind::<Int32Type, Int64Type>::new($input)),
            DataType::Int64 => Box::new($kind::<Int64Type, Decimal128Type>::new($input)),
            DataType::Float64 => Box::new($kind::<Float64Type, Float64Type>::new($input)),
            _ => Box::new($kind::<Decimal128Type, Decimal128Type>::new($input)),
        }
    };
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Sum(Signature);

impl AggregateUDFImpl for Sum {
    fn name(&self) -> &str {
        "pg_sum"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(result_type(&arguments[0]))
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(for_input!(call.expr_fields[0].data_type(), Single))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(
        &self,
        call: AccumulatorArgs,
    ) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(for_input!(call.expr_fields[0].data_type(), Grouped))
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        Ok(for_input!(call.expr_fields[0].data_type(), Sliding))
    }

    fn order_sensitivity(&self) -> AggregateOrderSensitivity {
        AggregateOrderSensitivity::Insensitive
    }

    fn reverse_expr(&self) -> ReversedUDAF {
        ReversedUDAF::Identical
    }
}

/// A running total.
pub trait Total: ArrowNativeType {
    /// The sum, and whether it overflowed.
    fn plus(self, other: Self) -> (Self, bool);

    /// The total as a result, if it is in range.
    fn finished(self) -> Option<Self>;
}

impl Total for i64 {
    fn plus(self, other: Self) -> (Self, bool) {
        self.overflowing_add(other)
    }

    fn finished(self) -> Option<Self> {
        Some(self)
    }
}

impl Total for i128 {
    fn plus(self, other: Self) -> (Self, bool) {
        // The signs are all in the upper halves, which spares WebAssembly a 128-bit comparison.
        let (sum, upper) = (self.wrapping_add(other), |number: i128| (number >> 64) as i64);
        (sum, (upper(self) ^ upper(sum)) & (upper(other) ^ upper(sum)) < 0)
    }

    fn finished(self) -> Option<Self> {
        decimal::fits(self).then_some(self)
    }
}

impl Total for f64 {
    fn plus(self, other: Self) -> (Self, bool) {
        let sum = self + other;
        (sum, sum.is_infinite() && self.is_finite() && other.is_finite())
    }

    fn finished(self) -> Option<Self> {
        Some(if self.is_nan() { f64::NAN } else { self })
    }
}

pub fn in_range<T>(total: Option<T>, data_type: &DataType) -> Result<T> {
    total.map_or_else(|| arithmetic::overflow("a sum", data_type), Ok)
}

pub fn plus<T: Total>(a: T, b: T, data_type: &DataType) -> Result<T> {
    let (sum, overflowed) = a.plus(b);
    in_range((!overflowed).then_some(sum), data_type)
}

fn scalar<T: ArrowPrimitiveType<Native: Total>>(
    total: Option<T::Native>,
    data_type: &DataType,
) -> Result<ScalarValue> {
    let total = total.map(|total| in_range(total.finished(), data_type)).transpose()?;
    ScalarValue::new_primitive::<T>(total, data_type)
}

/// Ties the type of the input to the type of its total.
trait Widens<I: ArrowPrimitiveType>: ArrowPrimitiveType<Native: Total + From<I::Native>> {}

impl<I: ArrowPrimitiveType, T: ArrowPrimitiveType<Native: Total + From<I::Native>>> Widens<I>
    for T
{
}

/// One total, of input `I` in type `T`.
#[derive(Debug)]
struct Single<I, T: ArrowPrimitiveType> {
    total: Option<T::Native>,
    data_type: DataType,
    input: PhantomData<fn(I)>,
}

impl<I, T: ArrowPrimitiveType<Native: Total>> Single<I, T> {
    fn new(input: &DataType) -> Self {
        Single { total: None, data_type: result_type(input), input: PhantomData }
    }

    fn add<V: ArrowPrimitiveType>(&mut self, values: &ArrayRef) -> Result<()>
    where
        T::Native: From<V::Native>,
    {
        let values = values.as_primitive::<V>();
        if values.null_count() == values.len() {
            return Ok(());
        }
        let add = |(total, overflowed): (T::Native, bool), value: V::Native| {
            let (sum, overflows) = total.plus(value.into());
            (sum, overflowed | overflows)
        };
        let start = (self.total.unwrap_or_default(), false);
        let (total, overflowed) = match values.null_count() {
            0 => values.values().iter().copied().fold(start, add),
            _ => values.iter().flatten().fold(start, add),
        };
        self.total = Some(in_range((!overflowed).then_some(total), &self.data_type)?);
        Ok(())
    }
}

impl<I: ArrowPrimitiveType + Debug, T: Widens<I> + Debug> Accumulator for Single<I, T> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add::<I>(&values[0])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.add::<T>(&states[0])
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        scalar::<T>(self.total, &self.data_type)
    }

    fn size(&self) -> usize {
        size_of_val(self)
    }
}

/// The total of a moving window. It never subtracts, since a float that has left the window
/// would leave its rounding error, or its NaN, behind.
#[derive(Debug, Default)]
pub struct MovingTotal<T> {
    /// For each older value, the oldest last: the total of it and those before it here.
    older: Vec<T>,
    newer: Vec<T>,
    newer_total: T,
}

impl<T: Total> MovingTotal<T> {
    pub fn push(&mut self, value: T, data_type: &DataType) -> Result<()> {
        self.newer.push(value);
        self.newer_total = plus(self.newer_total, value, data_type)?;
        Ok(())
    }

    /// Takes out the oldest value.
    pub fn pop(&mut self, data_type: &DataType) -> Result<()> {
        if self.older.is_empty() {
            let mut total = T::default();
            self.newer_total = total;
            while let Some(value) = self.newer.pop() {
                total = plus(total, value, data_type)?;
                self.older.push(total);
            }
        }
        self.older.pop();
        Ok(())
    }

    pub fn total(&self, data_type: &DataType) -> Result<Option<T>> {
        match self.older.last() {
            Some(older) => plus(*older, self.newer_total, data_type).map(Some),
            None => Ok((!self.newer.is_empty()).then_some(self.newer_total)),
        }
    }

    pub fn clear(&mut self) {
        self.older.clear();
        self.newer.clear();
        self.newer_total = T::default();
    }
}

/// A moving total, of input `I` in type `T`.
#[derive(Debug)]
struct Sliding<I, T: ArrowPrimitiveType> {
    window: MovingTotal<T::Native>,
    data_type: DataType,
    input: PhantomData<fn(I)>,
}

impl<I, T: ArrowPrimitiveType> Sliding<I, T> {
    fn new(input: &DataType) -> Self {
        Sliding {
            window: MovingTotal::default(),
            data_type: result_type(input),
            input: PhantomData,
        }
    }
}

impl<I: ArrowPrimitiveType + Debug, T: Widens<I> + Debug> Accumulator for Sliding<I, T> {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        let mut values = values[0].as_primitive::<I>().iter().flatten();
        values.try_for_each(|value| self.window.push(value.into(), &self.data_type))
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        (values[0].null_count()..values[0].len()).try_for_each(|_| self.window.pop(&self.data_type))
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        scalar::<T>(self.window.total(&self.data_type)?, &self.data_type)
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        datafusion::common::internal_err!("a window has no partial sums")
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![self.evaluate()?])
    }

    fn size(&self) -> usize {
        size_of_val(self)
            + (self.window.older.capacity() + self.window.newer.capacity()) * size_of::<T::Native>()
    }
}

/// A total for each group.
struct Grouped<I, T: ArrowPrimitiveType> {
    totals: Vec<T::Native>,
    has_value: Vec<bool>,
    data_type: DataType,
    input: PhantomData<fn(I)>,
}

/// The rows that are not null, and pass the filter. `None` means all.
fn counted(values: &dyn Array, filter: Option<&BooleanArray>) -> Option<NullBuffer> {
    let passed = filter.and_then(|filter| {
        NullBuffer::union(Some(&NullBuffer::new(filter.values().clone())), filter.nulls())
    });
    NullBuffer::union(values.nulls(), passed.as_ref()).filter(|rows| rows.null_count() > 0)
}

impl<I, T: ArrowPrimitiveType<Native: Total>> Grouped<I, T> {
    fn new(input: &DataType) -> Self {
        let data_type = result_type(input);
        Grouped { totals: Vec::new(), has_value: Vec::new(), data_type, input: PhantomData }
    }

    fn add<V: ArrowPrimitiveType>(
        &mut self,
        values: &ArrayRef,
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()>
    where
        T::Native: From<V::Native>,
    {
        self.totals.resize(group_count, T::Native::default());
        self.has_value.resize(group_count, false);
        let (totals, has_value) =
            (&mut self.totals[..group_count], &mut self.has_value[..group_count]);
        let mut overflowed = false;
        let mut add = |group: usize, value: V::Native| {
            let (sum, overflows) = totals[group].plus(value.into());
            (totals[group], has_value[group]) = (sum, true);
            overflowed |= overflows;
        };
        let numbers: &[V::Native] = values.as_primitive::<V>().values();
        match counted(values, filter) {
            None => groups.iter().zip(numbers).for_each(|(group, value)| add(*group, *value)),
            Some(rows) => rows.valid_indices().for_each(|row| add(groups[row], numbers[row])),
        }
        in_range((!overflowed).then_some(()), &self.data_type)
    }

    fn array(&self, totals: Vec<T::Native>, valid: Option<NullBuffer>) -> ArrayRef {
        Arc::new(
            PrimitiveArray::<T>::new(totals.into(), valid).with_data_type(self.data_type.clone()),
        )
    }
}

impl<I: ArrowPrimitiveType, T: Widens<I>> GroupsAccumulator for Grouped<I, T> {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        group_count: usize,
    ) -> Result<()> {
        self.add::<I>(&values[0], groups, filter, group_count)
    }

    fn merge_batch(
        &mut self,
        states: &[ArrayRef],
        groups: &[usize],
        group_count: usize,
    ) -> Result<()> {
        self.add::<T>(&states[0], groups, None, group_count)
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        let mut totals = emit.take_needed(&mut self.totals);
        for total in &mut totals {
            *total = in_range(total.finished(), &self.data_type)?;
        }
        let valid = NullBuffer::from(emit.take_needed(&mut self.has_value));
        Ok(self.array(totals, Some(valid).filter(|valid| valid.null_count() > 0)))
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.evaluate(emit)?])
    }

    fn convert_to_state(
        &self,
        values: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let totals = values[0].as_primitive::<I>().values().iter().map(|value| (*value).into());
        Ok(vec![self.array(totals.collect(), counted(&values[0], filter))])
    }

    fn size(&self) -> usize {
        self.totals.capacity() * size_of::<T::Native>() + self.has_value.capacity()
    }
}

/// For `sum(distinct x)`, which first gathers the values.
fn sum_of_list(call: &Call) -> Result<ArrayRef> {
    if call.rows == 0 {
        return Ok(new_empty_array(call.gives));
    }
    let lists = call.array(0)?;
    let input = lists.as_list::<i32>().value_type();
    let sum = |list: Option<ArrayRef>| {
        let mut total: Box<dyn Accumulator> = for_input!(&input, Single);
        list.map(|values| total.update_batch(&[values])).transpose()?;
        total.evaluate()
    };
    ScalarValue::iter_to_array(lists.as_list::<i32>().iter().map(sum).collect::<Result<Vec<_>>>()?)
}
