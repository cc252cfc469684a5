//! Expressions, by their syntax.

use super::calls::array;
use super::comparisons::{balanced, compare, compare_rows, in_list};
use super::errors::{Located, start, unsupported};
use super::limits::{MAX_EXPRESSION_DEPTH, MAX_EXPRESSION_PARTS};
use super::overloads::{builtin, call, folded};
use super::value::{Kind, Value, unify};
use super::{Binder, Parameter, calls, casts, json, names, numbers, operators};
use crate::functions::{INTERVAL, TEXT};
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, plan_err};
use datafusion::logical_expr::{Case, Expr, Operator};
use datafusion::sql::sqlparser::ast::{
    self, AccessExpr, CastKind, CeilFloorKind, Expr as Syntax, Subscript,
};
use std::slice;

impl Binder<'_> {
    pub(super) fn expr(&mut self, syntax: &Syntax) -> Result<Value> {
        self.depth += 1;
        let value = match self.depth <= MAX_EXPRESSION_DEPTH {
            true => self.unchecked(syntax),
            false => plan_err!(
                "the expression is too deep: the limit is {MAX_EXPRESSION_DEPTH} operators on each other's results"
            ),
        };
        self.depth -= 1;
        value.and_then(|value| self.checked(value)).or_else(|error| Err(error).at(start(syntax)))
    }

    pub(super) fn exprs<'s>(
        &mut self,
        all: impl IntoIterator<Item = &'s Syntax>,
    ) -> Result<Vec<Value>> {
        all.into_iter().map(|syntax| self.expr(syntax)).collect()
    }

    pub(super) fn condition(&mut self, syntax: &Syntax, place: &str) -> Result<Expr> {
        self.expr(syntax)?.condition(place).or_else(|error| Err(error).at(start(syntax)))
    }

    /// Binds what may never run, so that a constant in it fails only if it does.
    pub(super) fn branch<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.branches += 1;
        let result = bind(self);
        self.branches -= 1;
        result
    }

    fn checked(&self, value: Value) -> Result<Value> {
        if self.branches == 0 {
            folded(&value.expr).transpose()?;
        }
        let mut parts = 0;
        value.expr.apply(|_| {
            parts += 1;
            Ok(TreeNodeRecursion::Continue)
        })?;
        match parts <= MAX_EXPRESSION_PARTS {
            true => Ok(value),
            false => {
                plan_err!("the expression is too large: the limit is {MAX_EXPRESSION_PARTS} parts")
            }
        }
    }

    /// A long chain of operators passes through here, so this takes little of the stack.
    fn unchecked(&mut self, syntax: &Syntax) -> Result<Value> {
        match syntax {
            Syntax::Nested(inner) => self.expr(inner),
            Syntax::BinaryOp { left, op, right } => self.binary(left, op, right),
            Syntax::Function(function) => self.function(function),
            Syntax::Identifier(name) => self.reference(slice::from_ref(name)),
            Syntax::CompoundIdentifier(parts) => self.reference(parts),
            _ => match self.predicate(syntax)? {
                Some(predicate) => Ok(predicate),
                None => self.other(syntax),
            },
        }
    }

    #[inline(never)]
    fn predicate(&mut self, syntax: &Syntax) -> Result<Option<Value>> {
        let (expr, negated) = match syntax {
            Syntax::IsNull(inner) => (self.expr(inner)?.expr.is_null(), false),
            Syntax::IsNotNull(inner) => (self.expr(inner)?.expr.is_not_null(), false),
            Syntax::IsTrue(inner) => (self.condition(inner, "IS TRUE")?.is_true(), false),
            Syntax::IsNotTrue(inner) => {
                (self.condition(inner, "IS NOT TRUE")?.is_not_true(), false)
            }
            Syntax::IsFalse(inner) => (self.condition(inner, "IS FALSE")?.is_false(), false),
            Syntax::IsNotFalse(inner) => {
                (self.condition(inner, "IS NOT FALSE")?.is_not_false(), false)
            }
            Syntax::IsUnknown(inner) => (self.condition(inner, "IS UNKNOWN")?.is_null(), false),
            Syntax::IsNotUnknown(inner) => {
                (self.condition(inner, "IS NOT UNKNOWN")?.is_not_null(), false)
            }
            Syntax::IsDistinctFrom(left, right) => {
                (self.comparison(left, Operator::IsDistinctFrom, right)?, false)
            }
            Syntax::IsNotDistinctFrom(left, right) => {
                (self.comparison(left, Operator::IsNotDistinctFrom, right)?, false)
            }
            Syntax::IsJson { expr, kind: None, unique_keys: None, negated } => {
                (call("_is_json", vec![self.expr(expr)?.of_kind(Kind::Plain)])?.expr, *negated)
            }
            Syntax::Between { expr, negated, low, high } => {
                (self.between(expr, low, high)?, *negated)
            }
            Syntax::InList { expr, list, negated } => (self.in_list(expr, list)?, *negated),
            Syntax::InSubquery { expr, subquery, negated } => {
                (self.in_subquery(expr, subquery, *negated)?, false)
            }
            Syntax::Exists { subquery, negated } => (self.exists(subquery, *negated)?, false),
            Syntax::AnyOp { left, compare_op, right, .. } => {
                (self.quantified(left, compare_op, right, false)?, false)
            }
            Syntax::AllOp { left, compare_op, right } => {
                (self.quantified(left, compare_op, right, true)?, false)
            }
            Syntax::Like { negated, any, expr, pattern, escape_char }
            | Syntax::ILike { negated, any, expr, pattern, escape_char } => {
                let ignores_case = matches!(syntax, Syntax::ILike { .. });
                (
                    self.like(expr, pattern, escape_char.as_deref(), *any, ignores_case, *negated)?,
                    false,
                )
            }
            Syntax::SimilarTo { negated, expr, pattern, escape_char } => {
                let escape = escape_char
                    .as_ref()
                    .map_or(Ok(Value::text("\\")), |escape| self.expr(escape))?;
                let pattern = call("_similar_pattern", vec![self.expr(pattern)?, escape])?;
                (call("~", vec![self.expr(expr)?, pattern])?.expr, *negated)
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::boolean(if negated { !expr } else { expr })))
    }

    #[inline(never)]
    fn other(&mut self, syntax: &Syntax) -> Result<Value> {
        let (function, arguments): (_, Vec<&Syntax>) = match syntax {
            Syntax::Value(value) => return self.literal(&value.value),
            Syntax::TypedString(typed) => {
                return casts::cast(self.literal(&typed.value.value)?, &typed.data_type, false);
            }
            Syntax::Interval(interval) => return self.interval(interval),
            Syntax::Cast { kind, expr, data_type, format: None } => {
                return casts::cast(
                    self.expr(expr)?,
                    data_type,
                    matches!(kind, CastKind::TryCast | CastKind::SafeCast),
                );
            }
            Syntax::UnaryOp { op, expr } => return self.unary(op, expr),
            Syntax::Case { operand, conditions, else_result, .. } => {
                return self.case(operand.as_deref(), conditions, else_result.as_deref());
            }
            Syntax::Subquery(query) => return self.scalar_subquery(query),
            Syntax::CompoundFieldAccess { root, access_chain } => {
                return self.access(root, access_chain);
            }
            Syntax::Array(items) => return array(self.exprs(&items.elem)?),
            Syntax::Tuple(items) => return builtin("struct", self.exprs(items)?),
            Syntax::Collate { expr, collation }
                if matches!(names::builtin(collation).as_str(), "c" | "posix") =>
            {
                return self.expr(expr);
            }
            Syntax::Collate { .. } => return unsupported("a collation other than \"C\""),
            Syntax::Extract { field, expr, .. } => {
                return calls::extract(
                    Value::text(field.to_string().trim_matches('\'')),
                    self.expr(expr)?,
                );
            }
            Syntax::Substring {
                expr, substring_from: None, substring_for: Some(length), ..
            } => {
                return call(
                    "substring",
                    vec![self.expr(expr)?, Value::constant(1), self.expr(length)?],
                );
            }
            Syntax::Substring { expr, substring_from, substring_for, shorthand, .. } => {
                let name = if *shorthand { "substr" } else { "substring" };
                (
                    name,
                    [&**expr]
                        .into_iter()
                        .chain(substring_from.as_deref())
                        .chain(substring_for.as_deref())
                        .collect(),
                )
            }
            Syntax::Trim { trim_where, trim_what, expr, trim_characters } => {
                let letters =
                    trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                (names::trim_function(trim_where), [&**expr].into_iter().chain(letters).collect())
            }
            Syntax::Overlay { expr, overlay_what, overlay_from, overlay_for } => (
                "overlay",
                [&**expr, overlay_what, overlay_from]
                    .into_iter()
                    .chain(overlay_for.as_deref())
                    .collect(),
            ),
            Syntax::AtTimeZone { timestamp, time_zone } => ("timezone", vec![time_zone, timestamp]),
            Syntax::Position { expr, r#in } => ("strpos", vec![r#in, expr]),
            Syntax::Ceil {
                expr,
                field: CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime),
            } => ("ceil", vec![expr]),
            Syntax::Floor {
                expr,
                field: CeilFloorKind::DateTimeField(ast::DateTimeField::NoDateTime),
            } => ("floor", vec![expr]),
            _ => return unsupported("this kind of expression"),
        };
        let arguments = self.exprs(arguments)?;
        self.scalar_call(function, arguments)
    }

    fn literal(&self, literal: &ast::Value) -> Result<Value> {
        let text = match literal {
            ast::Value::Number(number, _) => return numbers::literal(number),
            ast::Value::Boolean(truth) => return Ok(Value::constant(*truth)),
            ast::Value::Null => return Ok(Value::null()),
            ast::Value::Placeholder(name) => {
                match self.catalog.parameter(name.trim_start_matches('$')) {
                    Some(Parameter::Text(text)) => text,
                    Some(Parameter::Null) => return Ok(Value::null()),
                    Some(Parameter::Number(number)) => return numbers::literal(&number),
                    Some(Parameter::Typed(text, to)) => {
                        return Value::text(&text).of_kind(Kind::Unknown).cast(&to);
                    }
                    None => return plan_err!("the parameter {name} has no value"),
                }
            }
            ast::Value::HexStringLiteral(_) => return unsupported("a hexadecimal literal"),
            other => other
                .clone()
                .into_string()
                .map_or_else(|| unsupported("this kind of literal"), Ok)?,
        };
        Ok(Value::text(&text).of_kind(Kind::Unknown))
    }

    /// `interval '2 days'`, `interval '2' day` and `interval 2 day`.
    fn interval(&mut self, interval: &ast::Interval) -> Result<Value> {
        let amount = self.expr(&interval.value)?;
        match &interval.leading_field {
            _ if interval.last_field.is_some() => unsupported("an interval with TO"),
            Some(unit) if amount.data_type != TEXT || numbers::from_literal(&amount).is_some() => {
                let unit =
                    Value::text(&format!("1 {unit}")).of_kind(Kind::Unknown).cast(&INTERVAL)?;
                call("*", vec![unit, amount])
            }
            _ => amount.cast(&INTERVAL),
        }
    }

    /// The values of `(a, b)`, or a single one.
    pub(super) fn row(&mut self, syntax: &Syntax) -> Result<Vec<Value>> {
        match syntax {
            Syntax::Tuple(items) => self.exprs(items),
            single => self.exprs([single]),
        }
    }

    pub(super) fn comparison(
        &mut self,
        left: &Syntax,
        operator: Operator,
        right: &Syntax,
    ) -> Result<Expr> {
        match (left, right) {
            (Syntax::Tuple(_), Syntax::Subquery(query)) if operator == Operator::Eq => {
                self.in_subquery(left, query, false)
            }
            _ => compare_rows(self.row(left)?, operator, self.row(right)?),
        }
    }

    fn between(&mut self, value: &Syntax, low: &Syntax, high: &Syntax) -> Result<Expr> {
        let value = self.row(value)?;
        let above = compare_rows(value.clone(), Operator::GtEq, self.row(low)?)?;
        Ok(above.and(compare_rows(value, Operator::LtEq, self.row(high)?)?))
    }

    fn in_list(&mut self, value: &Syntax, items: &[Syntax]) -> Result<Expr> {
        let Syntax::Tuple(row) = value else {
            return in_list(self.expr(value)?, self.exprs(items)?);
        };
        let row = self.exprs(row)?;
        let equals =
            items.iter().map(|item| compare_rows(row.clone(), Operator::Eq, self.row(item)?));
        Ok(balanced(equals.collect::<Result<_>>()?, Operator::Or))
    }

    fn like(
        &mut self,
        text: &Syntax,
        pattern: &Syntax,
        escape: Option<&Syntax>,
        any: bool,
        ignores_case: bool,
        negated: bool,
    ) -> Result<Expr> {
        let (patterns, joined_by) = match operators::quantified_patterns(pattern, any) {
            Some(listed) => listed,
            None if any => return unsupported("LIKE ANY with anything but array[...]"),
            None => (slice::from_ref(pattern), Operator::And),
        };
        let (text, escape) =
            (self.expr(text)?, escape.map(|escape| self.expr(escape)).transpose()?);
        let like = |pattern| match &escape {
            Some(escape) => operators::like(
                text.clone(),
                call("_like_pattern", vec![pattern, escape.clone()])?,
                ignores_case,
                negated,
            ),
            None => operators::like(text.clone(), pattern, ignores_case, negated),
        };
        Ok(balanced(self.exprs(patterns)?.into_iter().map(like).collect::<Result<_>>()?, joined_by))
    }

    fn case(
        &mut self,
        operand: Option<&Syntax>,
        arms: &[ast::CaseWhen],
        otherwise: Option<&Syntax>,
    ) -> Result<Value> {
        let operand = operand.map(|operand| self.expr(operand)).transpose()?;
        self.branch(|binder| {
            let (mut conditions, mut results) = (Vec::new(), Vec::new());
            for arm in arms {
                conditions.push(match &operand {
                    Some(operand) => {
                        compare(operand.clone(), Operator::Eq, binder.expr(&arm.condition)?)?
                    }
                    None => binder.condition(&arm.condition, "WHEN")?,
                });
                results.push(binder.expr(&arm.result)?);
            }
            results.push(otherwise.map_or(Ok(Value::null()), |otherwise| binder.expr(otherwise))?);
            Ok(case(conditions, unify(results, "CASE")?))
        })
    }

    fn access(&mut self, root: &Syntax, mut chain: &[AccessExpr]) -> Result<Value> {
        let mut value = match root {
            Syntax::Identifier(first) => {
                let mut parts = vec![first.clone()];
                while let [AccessExpr::Dot(Syntax::Identifier(part)), rest @ ..] = chain {
                    parts.push(part.clone());
                    chain = rest;
                }
                self.reference(&parts)?
            }
            other => self.expr(other)?,
        };
        if chain.len() > MAX_EXPRESSION_DEPTH {
            return plan_err!("there are too many subscripts: the limit is {MAX_EXPRESSION_DEPTH}");
        }
        for step in chain {
            value = match step {
                AccessExpr::Dot(Syntax::Identifier(name)) => json::member(value, name)?,
                AccessExpr::Subscript(Subscript::Index { index }) => {
                    json::subscript(value, self.expr(index)?)?
                }
                AccessExpr::Subscript(Subscript::Slice {
                    lower_bound,
                    upper_bound,
                    stride: None,
                }) => {
                    let first = lower_bound
                        .as_ref()
                        .map_or(Ok(Value::constant(1)), |bound| self.expr(bound))?;
                    let last = upper_bound
                        .as_ref()
                        .map_or(Ok(Value::constant(i32::MAX)), |bound| self.expr(bound))?;
                    builtin("array_slice", vec![value, first, last])?
                }
                _ => return unsupported("this kind of subscript"),
            };
        }
        Ok(value)
    }
}

/// `results` have one type. There is one for each condition, and one more for when none holds.
pub fn case(conditions: Vec<Expr>, mut results: Vec<Value>) -> Value {
    let otherwise = results.remove(conditions.len());
    if conditions.is_empty() {
        return otherwise;
    }
    let arms = conditions
        .into_iter()
        .zip(results)
        .map(|(condition, result)| (Box::new(condition), Box::new(result.expr)));
    Value {
        expr: Expr::Case(Case::new(None, arms.collect(), Some(Box::new(otherwise.expr)))),
        ..otherwise
    }
}
