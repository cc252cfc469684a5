//! Comparisons. A constant takes the type of what it is compared with, so that a column stays
//! bare and a scan can prune by it.

use super::expressions::case;
use super::overloads::{call, misfit};
use super::value::{Kind, Value, common_type, unify, unify_two};
use super::{json, numbers};
use crate::functions::{INTERVAL, list_of};
use datafusion::arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::logical_expr::{Expr, Operator, binary_expr, lit};
use std::cmp::Ordering;

fn is_ordering(operator: Operator) -> bool {
    matches!(operator, Operator::Lt | Operator::LtEq | Operator::Gt | Operator::GtEq)
}

pub fn compare(left: Value, operator: Operator, right: Value) -> Result<Expr> {
    if is_ordering(operator) {
        left.check_doubt()?;
        right.check_doubt()?;
    }
    let (left, operator, right) = match operator.swap() {
        Some(swapped) if left.literal().is_some() && right.literal().is_none() => {
            (right, swapped, left)
        }
        _ => (left, operator, right),
    };
    match fitted(&right, &left.data_type) {
        Some((constant, Ordering::Equal)) => {
            return Ok(binary_expr(left.expr, operator, lit(constant)));
        }
        // No value of the type lies between the constant and its neighbour.
        Some((neighbour, side)) if is_ordering(operator) => {
            let operator = match (matches!(operator, Operator::Lt | Operator::LtEq), side) {
                (true, Ordering::Greater) => Operator::Lt,
                (true, _) => Operator::LtEq,
                (false, Ordering::Greater) => Operator::GtEq,
                (false, _) => Operator::Gt,
            };
            return Ok(binary_expr(left.expr, operator, lit(neighbour)));
        }
        _ => {}
    }
    let (left, right) = comparable(left, right, &operator.to_string())?;
    Ok(binary_expr(left.expr, operator, right.expr))
}

/// The two with one type, in which Arrow's comparison is PostgreSQL's.
pub fn comparable(left: Value, right: Value, place: &str) -> Result<(Value, Value)> {
    // A constant such as the year 9999 is out of range for nanoseconds.
    let left = match &left.data_type {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) if right.literal().is_some() => {
            let coarser = DataType::Timestamp(TimeUnit::Microsecond, zone.clone());
            left.cast(&coarser)?
        }
        _ => left,
    };
    let (left, right) = unify_two(left, right, place)?;
    Ok((key(left)?, key(right)?))
}

fn key(value: Value) -> Result<Value> {
    match value.data_type {
        INTERVAL | DataType::Null => value.sort_key(),
        _ if value.kind == Kind::Json => json::normal(value),
        _ => Ok(value),
    }
}

/// A constant number or time as the nearest value of type `to`, and on which side of it that is.
fn fitted(constant: &Value, to: &DataType) -> Option<(ScalarValue, Ordering)> {
    constant.literal()?;
    let constant = match constant.kind {
        _ if !to.is_numeric() && !matches!(to, DataType::Date32 | DataType::Timestamp(..)) => {
            return None;
        }
        Kind::Unknown if to.is_numeric() && !to.is_floating() => numbers::from_literal(constant)?,
        Kind::Unknown => constant.clone().cast(to).ok()?,
        _ => constant.clone(),
    };
    let common = common_type(&constant.data_type, to)?;
    let nearest = constant.clone().cast(to).ok()?;
    let literal = nearest.literal()?.clone();
    let side = nearest
        .cast(&common)
        .ok()?
        .literal()?
        .partial_cmp(constant.cast(&common).ok()?.literal()?)?;
    Some((literal, side))
}

/// Joins conditions as a balanced tree, so that a long chain is not deep.
pub fn balanced(mut conditions: Vec<Expr>, operator: Operator) -> Expr {
    if conditions.len() <= 1 {
        return conditions.pop().unwrap_or(lit(operator == Operator::And));
    }
    let second_half = conditions.split_off(conditions.len().div_ceil(2));
    binary_expr(balanced(conditions, operator), operator, balanced(second_half, operator))
}

/// Compares `(a, b)` with `(c, d)`. A row may have a single value.
pub fn compare_rows(left: Vec<Value>, operator: Operator, right: Vec<Value>) -> Result<Expr> {
    if left.len() != right.len() {
        return plan_err!(
            "cannot compare a row of {} values with a row of {}",
            left.len(),
            right.len()
        );
    }
    let mut pairs = left.into_iter().zip(right);
    if !is_ordering(operator) {
        let any_pair = matches!(operator, Operator::NotEq | Operator::IsDistinctFrom);
        let conditions =
            pairs.map(|(left, right)| compare(left, operator, right)).collect::<Result<_>>()?;
        return Ok(balanced(conditions, if any_pair { Operator::Or } else { Operator::And }));
    }
    let strictly =
        if matches!(operator, Operator::Lt | Operator::LtEq) { Operator::Lt } else { Operator::Gt };
    let last =
        pairs.next_back().map_or(Ok(lit(true)), |(left, right)| compare(left, operator, right));
    pairs.rev().try_fold(last?, |rest, (left, right)| {
        Ok(compare(left.clone(), strictly, right.clone())?
            .or(compare(left, Operator::Eq, right)?.and(rest)))
    })
}

pub fn in_list(value: Value, mut items: Vec<Value>) -> Result<Expr> {
    let exactly = |item| {
        fitted(item, &value.data_type)
            .filter(|(_, side)| side.is_eq())
            .map(|(constant, _)| lit(constant))
    };
    if let Some(constants) = items.iter().map(exactly).collect() {
        return Ok(value.expr.in_list(constants, false));
    }
    items.push(value);
    let mut items = unify(items, "IN")?
        .into_iter()
        .map(|item| Ok(key(item)?.expr))
        .collect::<Result<Vec<_>>>()?;
    Ok(items.remove(items.len() - 1).in_list(items, false))
}

/// `value operator any(list)`
pub fn any(value: Value, operator: Operator, list: Value) -> Result<Expr> {
    let list = if list.is_open() { list.cast(&list_of(&value.data_type))? } else { list };
    let DataType::List(element) = &list.data_type else { return misfit("any", &[], &[list]) };
    let element = Value::null_of(element.data_type())?.usual();
    let (value, _) = unify_two(value, element, "ANY")?;
    let outcomes = if operator == Operator::NotEq { "<>".to_owned() } else { operator.to_string() };
    let list = list.cast(&list_of(&value.data_type))?;
    let value = if value.data_type.is_string() { value.cast(&DataType::Utf8)? } else { value };
    Ok(call("_any", vec![value, list, Value::text(&outcomes)])?.expr)
}

/// `(start, end) overlaps (start, end)`. An end may be a length, and is not part of its period.
pub fn overlaps(left: Vec<Value>, right: Vec<Value>) -> Result<Value> {
    let period = |row: Vec<Value>| {
        let Ok([start, end]) = <[Value; 2]>::try_from(row) else {
            return plan_err!("each side of OVERLAPS is (start, end)");
        };
        let end =
            if end.data_type == INTERVAL { call("+", vec![start.clone(), end])? } else { end };
        let (start, end) = unify_two(start, end, "OVERLAPS")?;
        let is_reversed = compare(end.clone(), Operator::Lt, start.clone())?;
        let first = case(vec![is_reversed.clone()], vec![end.clone(), start.clone()]);
        Ok((first, case(vec![is_reversed], vec![start, end])))
    };
    let ((start, end), (other_start, other_end)) = (period(left)?, period(right)?);
    let start_together = compare(start.clone(), Operator::Eq, other_start.clone())?;
    let cross =
        compare(start, Operator::Lt, other_end)?.and(compare(other_start, Operator::Lt, end)?);
    Ok(Value::boolean(start_together.or(cross)))
}
