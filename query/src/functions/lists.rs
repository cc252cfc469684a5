//! Functions that make a list or pick from one. Aggregates such as `mode` gather their values
//! into a list, and then call one of these.

use super::Type::*;
use super::rows::{self, Cell, Row};
use super::{Call, Function, batch, decimal, interval, row, time};
use crate::sql::limits::MAX_SERIES_VALUES;
use datafusion::arrow::array::{
    Array, ArrayRef, AsArray, BooleanArray, Float64Array, Int64Array, ListArray, UInt32Array,
    make_comparator,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::compute::kernels::zip::zip;
use datafusion::arrow::compute::{SortOptions, cast, is_not_null, take};
use datafusion::arrow::datatypes::{DataType, Field, Float64Type, Int64Type};
use datafusion::common::float_semantics::normalize_floats;
use datafusion::common::{Result, exec_err};
use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

pub const FUNCTIONS: &[Function] = &[
    batch("_series", &[Int, Int, Int], Series, integer_series),
    row("_series", &[AnyTimestamp, AnyTimestamp, Interval], Series, time_series),
    row("_series_of_decimals", &[Any, Any, Any], Series, decimal_series),
    batch("_element", &[List, Int], Element, element),
    batch("_only", &[List], Element, |call| {
        pick(call, |places, _| match places.len() {
            0 | 1 => Ok(places.last()),
            rows => exec_err!(
                "a subquery that is used as a value gave {rows} rows; it may give one at most"
            ),
        })
    }),
    // For these two, the last argument says whether the order is descending.
    batch("_mode", &[List, Bool], Element, mode),
    batch("_percentile_cont", &[List, Float], Float, between_values),
    batch("_percentile_disc", &[List, Float, Bool], Element, percentile),
    // `x op any(list)`. The text has `<`, `=` and `>` for the outcomes that count as true.
    batch("_any", &[Any, List, Text], Bool, any).taking_nulls(),
    batch("_coalesce", &[Any, Any], Like(1), coalesce).taking_nulls(),
];

fn coalesce(call: &Call) -> Result<ArrayRef> {
    let first = cast(&call.array(0)?, call.gives)?;
    if first.logical_null_count() == 0 {
        return Ok(first);
    }
    Ok(zip(&is_not_null(&first)?, &first, &call.array(1)?)?)
}

fn check_length(values: u128) -> Result<()> {
    match values <= MAX_SERIES_VALUES as u128 {
        true => Ok(()),
        false => exec_err!(
            "generate_series is too long: the limit is {MAX_SERIES_VALUES} values, except for constant integers in FROM"
        ),
    }
}

/// How many values a series has.
fn count(start: i128, stop: i128, step: i128) -> Result<u128> {
    match step {
        0 => exec_err!("the step of generate_series cannot be zero"),
        _ if start != stop && (start < stop) != (step > 0) => Ok(0),
        _ => Ok(stop.abs_diff(start) / step.unsigned_abs() + 1),
    }
}

fn integer_series(call: &Call) -> Result<ArrayRef> {
    let valid = rows::valid(call, 3);
    let (mut lengths, mut values) = (Vec::new(), Vec::new());
    for row in 0..call.rows {
        let [start, stop, step] = [0, 1, 2].map(|place| {
            let argument = &call.arguments[place];
            argument.values.as_primitive::<Int64Type>().value(argument.index(row))
        });
        let is_null = valid.as_ref().is_some_and(|valid| valid.is_null(row));
        let length = if is_null { 0 } else { count(start.into(), stop.into(), step.into())? };
        check_length(values.len() as u128 + length)?;
        values.extend((0..length as i64).map(|index| start.wrapping_add(index.wrapping_mul(step))));
        lengths.push(length as usize);
    }
    let element = Arc::new(Field::new_list_field(DataType::Int64, true));
    Ok(Arc::new(ListArray::new(
        element,
        OffsetBuffer::from_lengths(lengths),
        Arc::new(Int64Array::from(values)),
        valid,
    )))
}

fn decimal_series(row: &Row) -> Result<Cell<'static>> {
    let [start, stop, step] = [0, 1, 2].map(|argument| row.decimal(argument).0);
    let length = count(start, stop, step)?;
    check_length(length)?;
    Ok(Cell::List(
        (0..length as i128)
            .map(|index| Cell::Decimal(start.wrapping_add(index.wrapping_mul(step))))
            .collect(),
    ))
}

fn time_series(row: &Row) -> Result<Cell<'static>> {
    let (mut moment, stop, step) = (row.moment(0)?, row.moment(1)?, row.interval(2));
    let (length, mut values) = (interval::length(step), Vec::new());
    check_length(count(0, time::nanos(stop - moment), length)?)?;
    while moment.cmp(&stop) != length.cmp(&0) {
        values.push(Cell::Moment(moment));
        check_length(values.len() as u128)?;
        moment = time::add(moment, step)?;
    }
    Ok(Cell::List(values))
}

/// The places of a row's elements, among those of all rows.
fn places(lists: &ListArray, row: usize) -> Option<Range<usize>> {
    let offsets = lists.value_offsets();
    lists.is_valid(row).then(|| offsets[row] as usize..offsets[row + 1] as usize)
}

/// One element of each list, which is the first argument. `choose` gets their places and the row.
fn pick(
    call: &Call,
    mut choose: impl FnMut(Range<usize>, usize) -> Result<Option<usize>>,
) -> Result<ArrayRef> {
    let argument = &call.arguments[0];
    let (lists, valid) =
        (argument.values.as_list::<i32>(), rows::valid(call, call.arguments.len()));
    let chosen = (0..call.rows).map(|row| match places(lists, argument.index(row)) {
        Some(places) if valid.as_ref().is_none_or(|valid| valid.is_valid(row)) => {
            Ok(choose(places, row)?.map(|place| place as u32))
        }
        _ => Ok(None),
    });
    Ok(take(lists.values(), &chosen.collect::<Result<UInt32Array>>()?, None)?)
}

fn element(call: &Call) -> Result<ArrayRef> {
    let numbers = call.array(1)?;
    pick(call, |mut places, row| {
        let index =
            usize::try_from(numbers.as_primitive::<Int64Type>().value(row).saturating_sub(1));
        Ok(index.ok().and_then(|index| places.nth(index)))
    })
}

/// Picks from the elements that are not null, in order. The last argument says which order.
fn pick_sorted(
    call: &Call,
    choose: impl Fn(&[usize], &dyn Fn(usize, usize) -> Ordering, usize) -> Result<Option<usize>>,
) -> Result<ArrayRef> {
    let elements = normalize_floats(call.arguments[0].values.as_list::<i32>().values());
    let descending = call.arguments[call.arguments.len() - 1].values.as_boolean().value(0);
    let compare =
        make_comparator(&elements, &elements, SortOptions { descending, nulls_first: false })?;
    pick(call, |places, row| {
        let mut sorted: Vec<_> = places.filter(|place| elements.is_valid(*place)).collect();
        sorted.sort_by(|a, b| compare(*a, *b));
        choose(&sorted, &compare, row)
    })
}

fn mode(call: &Call) -> Result<ArrayRef> {
    pick_sorted(call, |sorted, compare, _| {
        let runs = sorted.chunk_by(|a, b| compare(*a, *b).is_eq());
        Ok(runs.rev().max_by_key(|run| run.len()).map(|run| run[0]))
    })
}

fn percentile(call: &Call) -> Result<ArrayRef> {
    let fractions = call.array(1)?;
    pick_sorted(call, |sorted, _, row| {
        let fraction = fractions.as_primitive::<Float64Type>().value(row);
        if !(0.0..=1.0).contains(&fraction) {
            return exec_err!("a percentile must be from 0 to 1, not {fraction}");
        }
        let rank = decimal::shift_float(fraction * sorted.len() as f64, 0).ceil() as usize;
        Ok(sorted.get(rank.saturating_sub(1)).copied())
    })
}

/// DataFusion's own `percentile_cont` rounds its place between two values to a millionth.
fn between_values(call: &Call) -> Result<ArrayRef> {
    let (lists, fractions) = (call.array(0)?, call.array(1)?);
    let (lists, fractions) = (lists.as_list::<i32>(), fractions.as_primitive::<Float64Type>());
    let (all, mut numbers) = (lists.values().as_primitive::<Float64Type>(), Vec::new());
    let percentile = |row: usize| {
        numbers.clear();
        numbers.extend(places(lists, row)?.filter(|at| all.is_valid(*at)).map(|at| all.value(at)));
        // With its sign, a NaN could come first.
        numbers.iter_mut().filter(|it| it.is_nan()).for_each(|it| *it = f64::NAN);
        let place = fractions.value(row) * numbers.len().checked_sub(1)? as f64;
        let (_, &mut low, above) = numbers.select_nth_unstable_by(place as usize, f64::total_cmp);
        Some(match above.iter().copied().min_by(f64::total_cmp) {
            Some(high) if place.fract() > 0.0 && high != low => low + (high - low) * place.fract(),
            _ => low,
        })
    };
    Ok(Arc::new((0..call.rows).map(percentile).collect::<Float64Array>()))
}

fn any(call: &Call) -> Result<ArrayRef> {
    let argument = &call.arguments[1];
    let Some(lists) = argument.values.as_list_opt::<i32>() else {
        return Ok(Arc::new(BooleanArray::new_null(call.rows)));
    };
    let values = normalize_floats(&cast(&call.array(0)?, &lists.value_type())?);
    let elements = normalize_floats(lists.values());
    let compare = make_comparator(&values, &elements, SortOptions::default())?;
    let outcomes = call.arguments[2].values.as_string_view().value(0);
    let counts = ['<', '=', '>'].map(|outcome| outcomes.contains(outcome));
    let any = |row| {
        let mut result = Some(false);
        for place in places(lists, argument.index(row))? {
            if values.is_null(row) || elements.is_null(place) {
                result = None;
            } else if counts[(compare(row, place) as i8 + 1) as usize] {
                return Some(true);
            }
        }
        result
    };
    Ok(Arc::new((0..call.rows).map(any).collect::<BooleanArray>()))
}
