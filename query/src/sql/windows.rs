//! Windows, and the functions that need one.

use super::expressions::case;
use super::overloads::misfit;
use super::scope::{Clause, Deferred};
use super::value::{Value, unify_two};
use super::{Binder, calls, names, query};
use crate::functions::{INTERVAL, TEXT};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::{Result, ScalarValue, plan_err};
use datafusion::execution::FunctionRegistry;
use datafusion::logical_expr::expr::{NullTreatment, WindowFunction, WindowFunctionParams};
use datafusion::logical_expr::{
    Expr, LogicalPlan, LogicalPlanBuilder, SortExpr, WindowFrame, WindowFrameBound,
    WindowFrameUnits, WindowFunctionDefinition, lit,
};
use datafusion::sql::sqlparser::ast::{self, NamedWindowExpr, WindowSpec, WindowType};

pub const NAMES: &[&str] = &[
    "row_number",
    "rank",
    "dense_rank",
    "percent_rank",
    "cume_dist",
    "ntile",
    "lag",
    "lead",
    "first_value",
    "last_value",
    "nth_value",
];

#[derive(Clone)]
pub struct Window {
    partition: Vec<Expr>,
    order: Vec<SortExpr>,
    frame: WindowFrame,
}

impl Window {
    pub fn call(
        &self,
        fun: WindowFunctionDefinition,
        arguments: Vec<Value>,
        distinct: bool,
        null_treatment: Option<NullTreatment>,
    ) -> Expr {
        let params = WindowFunctionParams {
            args: arguments.into_iter().map(|value| value.expr).collect(),
            partition_by: self.partition.clone(),
            order_by: self.order.clone(),
            window_frame: self.frame.clone(),
            filter: None,
            null_treatment,
            distinct,
        };
        Expr::WindowFunction(Box::new(WindowFunction { fun, params }))
    }
}

impl Binder<'_> {
    /// What the arguments of a window function may hold, if it may stand here.
    pub(super) fn window_clause(&mut self, name: &str) -> Result<Clause> {
        match self.scope().clause {
            clause if clause.has_windows => {
                Ok(Clause { has_aggregates: true, ..Clause::plain("another window function") })
            }
            clause => plan_err!(
                "{name} with OVER cannot be in {}; use QUALIFY, or compute it in a subquery",
                clause.name
            ),
        }
    }

    pub(super) fn window_function(
        &mut self,
        name: &str,
        function: &ast::Function,
    ) -> Result<Value> {
        let (clause, over) =
            (self.window_clause(name)?, function.over.as_ref().expect("it has a window"));
        let (arguments, window) = self.in_clause(clause, |binder| {
            Ok((binder.arguments(&calls::written(function)?)?, binder.window(over)?))
        })?;
        let nulls = function.null_treatment;
        if function.filter.is_some() || calls::has_clauses(function) {
            return plan_err!(
                "{name} is not an aggregate, so it takes no FILTER, DISTINCT or ORDER BY"
            );
        }
        let definition = WindowFunctionDefinition::from(self.state.udwf(name)?);
        let mut compute = |arguments: Vec<Value>, like: &Value| {
            let expr = window.call(definition.clone(), arguments, false, nulls.map(Into::into));
            like.clone().settled().named(&self.defer(name, expr, |scope| &mut scope.windows))
        };
        let count = |value: &Value| match value.clone().cast(&DataType::Int64)? {
            count if count.literal_integer().is_some() => Ok(count),
            _ => plan_err!("{name} needs a constant integer here"),
        };
        match (name, &arguments[..]) {
            ("row_number" | "rank" | "dense_rank", []) => {
                compute(Vec::new(), &Value::constant(0_u64)).cast(&DataType::Int64)
            }
            ("percent_rank" | "cume_dist", []) => Ok(compute(Vec::new(), &Value::constant(0.0))),
            ("ntile", [buckets]) => {
                compute(vec![count(buckets)?], &Value::constant(0_u64)).cast(&DataType::Int32)
            }
            ("lag" | "lead" | "first_value" | "last_value", [value]) => {
                Ok(compute(vec![value.clone()], value))
            }
            ("lag" | "lead" | "nth_value", [value, offset]) => {
                Ok(compute(vec![value.clone(), count(offset)?], value))
            }
            ("lag" | "lead", [value, offset, default]) => {
                let (value, default) = unify_two(value.clone(), default.clone(), name)?;
                if default.literal().is_some() {
                    return Ok(compute(vec![value.clone(), count(offset)?, default], &value));
                }
                let has_row =
                    compute(vec![Value::constant(true), count(offset)?], &Value::constant(true));
                Ok(case(
                    vec![has_row.expr],
                    vec![compute(vec![value.clone(), count(offset)?], &value), default],
                ))
            }
            _ => misfit(name, &[], &arguments),
        }
    }

    pub(super) fn window(&mut self, over: &WindowType) -> Result<Window> {
        let spec = self.full_spec(over)?;
        let mut partition = Vec::new();
        for key in self.exprs(&spec.partition_by)?.into_iter().filter(|key| key.literal().is_none())
        {
            partition.push(key.group_key()?.expr);
        }
        let keys = self.exprs(spec.order_by.iter().map(|term| &term.expr))?;
        let frame = match &spec.window_frame {
            Some(frame) => self.frame(frame, &keys)?,
            None => WindowFrame::new((!keys.is_empty()).then_some(false)),
        };
        let mut order = keys
            .into_iter()
            .zip(&spec.order_by)
            .map(|(key, term)| query::sort(key, term))
            .collect::<Result<_>>()?;
        let scope = self.scope();
        if spec.order_by.is_empty()
            && frame.units == WindowFrameUnits::Rows
            && !scope.has_group_by
            && scope.aggregates.is_empty()
        {
            order = scope.order.clone();
        }
        frame.regularize_order_bys(&mut order)?;
        Ok(Window { partition, order, frame })
    }

    /// With the parts that it takes from the `WINDOW` clause.
    fn full_spec(&mut self, over: &WindowType) -> Result<WindowSpec> {
        let named = |name: &ast::Ident| WindowSpec {
            window_name: Some(name.clone()),
            partition_by: Vec::new(),
            order_by: Vec::new(),
            window_frame: None,
        };
        let mut spec = match over {
            WindowType::WindowSpec(spec) => spec.clone(),
            WindowType::NamedWindow(name) => named(name),
        };
        // A window can build only on an earlier one.
        let mut earlier = &self.scope().named_windows[..];
        while let Some(name) = spec.window_name.take() {
            let Some(place) = earlier
                .iter()
                .rposition(|window| names::matches(&name, &names::declared(&window.0)))
            else {
                return plan_err!("there is no window {name}");
            };
            let base = match &earlier[place].1 {
                NamedWindowExpr::WindowSpec(base) => base.clone(),
                NamedWindowExpr::NamedWindow(name) => named(name),
            };
            spec.partition_by.extend(base.partition_by);
            spec.order_by.splice(0..0, base.order_by);
            (spec.window_name, spec.window_frame) =
                (base.window_name, spec.window_frame.or(base.window_frame));
            earlier = &earlier[..place];
        }
        Ok(spec)
    }

    fn frame(&mut self, frame: &ast::WindowFrame, keys: &[Value]) -> Result<WindowFrame> {
        use ast::WindowFrameBound::*;
        let units = WindowFrameUnits::from(frame.units);
        let end = frame.end_bound.as_ref().unwrap_or(&CurrentRow);
        if let (Following(None), _)
        | (_, Preceding(None))
        | (CurrentRow, Preceding(_))
        | (Following(_), Preceding(_) | CurrentRow) = (&frame.start_bound, end)
        {
            return plan_err!("a window's frame cannot end before it starts");
        }
        let mut bound = |bound: &ast::WindowFrameBound| -> Result<_> {
            Ok(match bound {
                CurrentRow => WindowFrameBound::CurrentRow,
                Preceding(offset) => {
                    WindowFrameBound::Preceding(self.offset(offset.as_deref(), units, keys)?)
                }
                Following(offset) => {
                    WindowFrameBound::Following(self.offset(offset.as_deref(), units, keys)?)
                }
            })
        };
        Ok(WindowFrame::new_bounds(units, bound(&frame.start_bound)?, bound(end)?))
    }

    /// Null means unbounded.
    fn offset(
        &mut self,
        offset: Option<&ast::Expr>,
        units: WindowFrameUnits,
        keys: &[Value],
    ) -> Result<ScalarValue> {
        let Some(offset) = offset else { return Ok(ScalarValue::UInt64(None)) };
        let data_type = match keys {
            _ if units != WindowFrameUnits::Range => DataType::UInt64,
            [key] if key.data_type.is_floating() => DataType::Float64,
            [key] if key.data_type.is_numeric() => key.data_type.clone(),
            [Value { data_type: DataType::Date32 | DataType::Timestamp(..), .. }] => INTERVAL,
            _ => {
                return plan_err!(
                    "RANGE with an offset needs ORDER BY one number, date or timestamp"
                );
            }
        };
        let offset = self.expr(offset)?;
        let is_negative =
            offset.clone().cast(&TEXT)?.literal_text().is_none_or(|text| text.starts_with('-'));
        let is_fraction =
            data_type.is_integer() && !offset.data_type.is_integer() && !offset.is_open();
        match offset.cast(&data_type)?.literal() {
            Some(constant) if !is_negative && !is_fraction => Ok(constant.clone()),
            _ => plan_err!(
                "a frame's offset must be a constant that is not negative, and of the type that it is added to"
            ),
        }
    }

    /// Adds the results of the window functions to the plan's columns.
    pub(super) fn compute_windows(
        &mut self,
        plan: LogicalPlan,
        mut calls: Vec<Deferred>,
    ) -> Result<LogicalPlan> {
        fn keys(call: &Deferred) -> (&[Expr], &[SortExpr]) {
            let Expr::WindowFunction(function) = &call.expr else { unreachable!() };
            (&function.params.partition_by, &function.params.order_by)
        }
        let mut plan =
            self.compute_subqueries(plan, calls.iter_mut().map(|call| &mut call.expr))?;
        // The longest order first, since a shorter one may need no further sort.
        calls.sort_by_key(|call| std::cmp::Reverse(keys(call).0.len() + keys(call).1.len()));
        while let Some(first) = calls.first().cloned() {
            let alike = calls.extract_if(.., |call| keys(call) == keys(&first));
            plan = LogicalPlanBuilder::from(plan)
                .window(alike.map(|call| call.expr.alias(call.name)))?
                .build()?;
        }
        Ok(plan)
    }

    /// Adds a column that numbers the rows of each partition, from 1.
    pub(super) fn number_rows(
        &mut self,
        plan: LogicalPlan,
        partition: Vec<Expr>,
        order: Vec<SortExpr>,
    ) -> Result<(LogicalPlan, Value)> {
        self.add_ranking(plan, "row_number", partition, order)
    }

    pub(super) fn rank_rows(
        &mut self,
        plan: LogicalPlan,
        order: Vec<SortExpr>,
    ) -> Result<(LogicalPlan, Value)> {
        self.add_ranking(plan, "rank", Vec::new(), order)
    }

    fn add_ranking(
        &mut self,
        plan: LogicalPlan,
        function: &str,
        partition: Vec<Expr>,
        order: Vec<SortExpr>,
    ) -> Result<(LogicalPlan, Value)> {
        let window = Window {
            partition,
            frame: WindowFrame::new((!order.is_empty()).then_some(true)),
            order,
        };
        let (name, expr) = (
            self.fresh(function),
            window.call(self.state.udwf(function)?.into(), Vec::new(), false, None),
        );
        let number = Value::new(lit(0), DataType::UInt64).named(&name);
        Ok((self.compute_windows(plan, vec![Deferred { name, expr }])?, number))
    }
}
