//! One window function whose frame ends at the current row.

use crate::functions::sum::{MovingTotal, Total, in_range, plus};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, PrimitiveArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::*;
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::lit;
use datafusion::physical_expr::window::{
    AggregateWindowExpr, PlainAggregateWindowExpr, SlidingAggregateWindowExpr, StandardWindowExpr,
    WindowExpr,
};
use datafusion::physical_plan::windows::WindowUDFExpr;
use std::collections::VecDeque;
use std::sync::Arc;

pub struct Function {
    /// The frame goes on to the row's last peer, which is for the caller to see to.
    pub has_peers: bool,
    argument: PhysicalExprRef,
    gives: DataType,
    totals: Totals,
}

enum Totals {
    Count(Frame<i64>),
    Exact(Frame<i128>),
    Float(Frame<f64>),
}

impl Function {
    /// `None` for any but `row_number`, `count` and `sum`, and for any frame that starts by value.
    pub fn of(window: &dyn WindowExpr) -> Option<Function> {
        let (any, gives) = (window.as_any(), window.field().ok()?.data_type().clone());
        if let Some(standard) = any.downcast_ref::<StandardWindowExpr>() {
            let function =
                standard.get_standard_func_expr().as_any().downcast_ref::<WindowUDFExpr>()?;
            let totals = Totals::Count(Frame::new(None));
            let numbering = Function { has_peers: false, argument: lit(true), gives, totals };
            return (function.fun().name() == "row_number").then_some(numbering);
        }
        let (aggregate, filter) = match any.downcast_ref::<PlainAggregateWindowExpr>() {
            Some(plain) => (plain.get_aggregate_expr(), plain.filter_expr()),
            None => any
                .downcast_ref::<SlidingAggregateWindowExpr>()
                .map(|it| (it.get_aggregate_expr(), it.filter_expr()))?,
        };
        let frame = window.get_window_frame();
        let has_peers = frame.units != WindowFrameUnits::Rows;
        let rows = match frame.start_bound {
            WindowFrameBound::Preceding(ScalarValue::UInt64(Some(before))) if !has_peers => {
                Some(usize::try_from(before).ok()?.checked_add(1)?)
            }
            WindowFrameBound::Preceding(ref bound) if bound.is_null() => None,
            _ => return None,
        };
        let totals = match (aggregate.fun().name(), &gives) {
            ("count", _) => Totals::Count(Frame::new(rows)),
            ("pg_sum", DataType::Float64) => Totals::Float(Frame::new(rows)),
            ("pg_sum", _) => Totals::Exact(Frame::new(rows)),
            _ => return None,
        };
        let [argument] = window.expressions().try_into().ok()?;
        let is_plain = filter.is_none()
            && !aggregate.is_distinct()
            && frame.end_bound == WindowFrameBound::CurrentRow;
        is_plain.then_some(Function { has_peers, argument, gives, totals })
    }

    /// `starts` are the rows of `batch` at which a partition begins.
    pub fn up_to_each_row(&mut self, batch: &RecordBatch, starts: &[usize]) -> Result<ArrayRef> {
        let (rows, gives) = (batch.num_rows(), &self.gives);
        let values = self.argument.evaluate(batch)?.into_array(rows)?;
        match &mut self.totals {
            Totals::Count(frame) => {
                let nulls = values.logical_nulls();
                let ones = (0..rows)
                    .map(|row| Some(nulls.as_ref().is_none_or(|it| it.is_valid(row)).into()));
                Ok(cast(&frame.add_all::<Int64Type>(ones, starts, gives)?, gives)?)
            }
            Totals::Float(frame) => Ok(Arc::new(frame.add_all::<Float64Type>(
                values.as_primitive::<Float64Type>().iter(),
                starts,
                gives,
            )?)),
            Totals::Exact(frame) if values.data_type().is_integer() => {
                let values = cast(&values, &DataType::Int64)?;
                let values = values.as_primitive::<Int64Type>().iter().map(|it| it.map(i128::from));
                let totals = frame.add_all::<Decimal128Type>(values, starts, gives)?;
                Ok(match gives {
                    DataType::Int64 => {
                        Arc::new(totals.try_unary::<_, Int64Type, _>(|it| {
                            in_range(it.try_into().ok(), gives)
                        })?)
                    }
                    _ => Arc::new(totals.with_data_type(gives.clone())),
                })
            }
            Totals::Exact(frame) => {
                let totals = frame.add_all::<Decimal128Type>(
                    values.as_primitive::<Decimal128Type>().iter(),
                    starts,
                    gives,
                )?;
                Ok(Arc::new(totals.with_data_type(gives.clone())))
            }
        }
    }
}

/// The total of a frame, which leaves out nulls.
enum Frame<T> {
    /// From the start of the partition.
    Running(Option<T>),
    /// Of this many rows. `has_value` has an entry for each that is in it.
    Moving { rows: usize, has_value: VecDeque<bool>, total: MovingTotal<T> },
}

impl<T: Total> Frame<T> {
    fn new(rows: Option<usize>) -> Self {
        let moving = |rows| Frame::Moving {
            rows,
            has_value: VecDeque::new(),
            total: MovingTotal::default(),
        };
        rows.map_or(Frame::Running(None), moving)
    }

    fn add_all<A: ArrowPrimitiveType<Native = T>>(
        &mut self,
        values: impl Iterator<Item = Option<T>>,
        starts: &[usize],
        gives: &DataType,
    ) -> Result<PrimitiveArray<A>> {
        let (mut starts, mut totals) =
            (starts.iter().peekable(), Vec::with_capacity(values.size_hint().0));
        for (row, value) in values.enumerate() {
            if starts.next_if_eq(&&row).is_some() {
                self.clear();
            }
            totals.push(
                self.add(value, gives)?
                    .map(|total| in_range(total.finished(), gives))
                    .transpose()?,
            );
        }
        Ok(totals.into_iter().collect())
    }

    fn add(&mut self, value: Option<T>, gives: &DataType) -> Result<Option<T>> {
        match self {
            Frame::Running(total) => {
                if let Some(value) = value {
                    *total = Some(plus(total.unwrap_or_default(), value, gives)?);
                }
                Ok(*total)
            }
            Frame::Moving { rows, has_value, total } => {
                if has_value.len() == *rows && has_value.pop_front() == Some(true) {
                    total.pop(gives)?;
                }
                has_value.push_back(value.is_some());
                value.map(|value| total.push(value, gives)).transpose()?;
                total.total(gives)
            }
        }
    }

    fn clear(&mut self) {
        match self {
            Frame::Running(total) => *total = None,
            Frame::Moving { has_value, total, .. } => {
                has_value.clear();
                total.clear();
            }
        }
    }
}
