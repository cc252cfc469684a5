//! Operators, by the types of their operands.

use super::comparisons::{any, balanced, in_list, overlaps};
use super::errors::unsupported;
use super::limits::MAX_EXPRESSION_DEPTH;
use super::overloads::{builtin, call, misfit};
use super::value::{Kind, Value, computed, unify, unify_two};
use super::{Binder, calls, json, names, numbers};
use crate::functions::{INTERVAL, TEXT};
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::logical_expr::{Expr, Like, Operator, binary_expr};
use datafusion::sql::sqlparser::ast::{
    self, BinaryOperator as Binary, Expr as Syntax, UnaryOperator as Unary,
};

fn comparison(operator: &Binary) -> Option<Operator> {
    Some(match operator {
        Binary::Eq => Operator::Eq,
        Binary::NotEq => Operator::NotEq,
        Binary::Lt => Operator::Lt,
        Binary::LtEq => Operator::LtEq,
        Binary::Gt => Operator::Gt,
        Binary::GtEq => Operator::GtEq,
        _ => return None,
    })
}

/// The operands of `a op b op c`, of which `left op right` is the top.
fn chain<'s>(mut left: &'s Syntax, operator: &Binary, right: &'s Syntax) -> Vec<&'s Syntax> {
    let mut operands = vec![right];
    while let Syntax::BinaryOp { left: inner, op, right } = left
        && op == operator
    {
        operands.push(right);
        left = inner;
    }
    operands.push(left);
    operands.reverse();
    operands
}

impl Binder<'_> {
    pub(super) fn binary(
        &mut self,
        left: &Syntax,
        operator: &Binary,
        right: &Syntax,
    ) -> Result<Value> {
        match (operator, comparison(operator)) {
            (_, Some(comparison)) => self.comparison(left, comparison, right).map(Value::boolean),
            (Binary::Overlaps, _) => overlaps(self.row(left)?, self.row(right)?),
            (Binary::And | Binary::Or, _) => self.logical(chain(left, operator, right), operator),
            (Binary::Arrow | Binary::LongArrow, _) => {
                self.json_path(chain(left, &Binary::Arrow, right), operator)
            }
            _ => {
                let left = self.expr(left)?;
                apply(&operator.to_string(), left, self.expr(right)?)
            }
        }
    }

    fn logical(&mut self, operands: Vec<&Syntax>, operator: &Binary) -> Result<Value> {
        let (name, operator) =
            if *operator == Binary::And { ("AND", Operator::And) } else { ("OR", Operator::Or) };
        let conditions = operands.iter().map(|operand| self.condition(operand, name));
        let conditions = conditions.collect::<Result<Vec<_>>>()?;
        if operator == Operator::And && self.scope().clause.name == "WHERE" {
            self.note_conditions(&conditions, &operands)?;
        }
        Ok(Value::boolean(balanced(conditions, operator)))
    }

    fn json_path(&mut self, operands: Vec<&Syntax>, last: &Binary) -> Result<Value> {
        if operands.len() > MAX_EXPRESSION_DEPTH {
            return unsupported(format!("a path of more than {MAX_EXPRESSION_DEPTH} steps"));
        }
        let mut steps = self.exprs(operands)?;
        json::path(steps.remove(0), steps, *last == Binary::LongArrow)
    }

    pub(super) fn unary(&mut self, operator: &Unary, operand: &Syntax) -> Result<Value> {
        match (operator, operand) {
            (Unary::Not, _) => return Ok(Value::boolean(!self.condition(operand, "NOT")?)),
            (
                Unary::Minus,
                Syntax::Value(ast::ValueWithSpan { value: ast::Value::Number(number, _), .. }),
            ) => {
                return numbers::literal(&format!("-{number}"));
            }
            _ => {}
        }
        let value = self.expr(operand)?;
        match operator {
            Unary::Minus if value.data_type.is_numeric() || value.is_open() => {
                numbers::with_sign("_negate", value)
            }
            Unary::Minus => call("-", vec![value]),
            Unary::Plus if value.data_type == INTERVAL => Ok(value),
            Unary::Plus => numbers::argument("+", value),
            Unary::PGAbs => numbers::with_sign("_abs", value),
            Unary::PGSquareRoot => call("sqrt", vec![value]),
            Unary::PGCubeRoot => call("cbrt", vec![value]),
            Unary::BitwiseNot => apply("#", value, Value::constant(-1)),
            other => unsupported(format!("the operator {other}")),
        }
    }

    /// `left operator any(right)`, or `all(right)`.
    pub(super) fn quantified(
        &mut self,
        left: &Syntax,
        operator: &Binary,
        right: &Syntax,
        all: bool,
    ) -> Result<Expr> {
        // It holds for all if its opposite holds for none.
        let Some(operator) = comparison(operator)
            .and_then(|operator| if all { operator.negate() } else { Some(operator) })
        else {
            return unsupported(format!("{operator} with ANY or ALL"));
        };
        let holds = match right {
            Syntax::Subquery(query) if operator == Operator::Eq => {
                return self.in_subquery(left, query, all);
            }
            Syntax::Subquery(query) => self.any_of_subquery(left, operator, query)?,
            Syntax::Array(items) if operator == Operator::Eq && !items.elem.is_empty() => {
                in_list(self.expr(left)?, self.exprs(&items.elem)?)?
            }
            _ => any(self.expr(left)?, operator, self.expr(right)?)?,
        };
        Ok(if all { !holds } else { holds })
    }
}

pub fn apply(symbol: &str, left: Value, right: Value) -> Result<Value> {
    let sides = [&left, &right];
    let are_numbers = sides.iter().all(|side| side.data_type.is_numeric() || side.is_open());
    let has_json = sides.iter().any(|side| side.kind == Kind::Json);
    let has_list = sides.iter().any(|side| matches!(side.data_type, DataType::List(_)));
    let spells_json = sides
        .iter()
        .any(|side| side.literal_text().is_some_and(|text| text.trim_start().starts_with('[')));
    match symbol {
        "+" | "-" | "*" | "/" | "%" | "div" if are_numbers => {
            numbers::arithmetic(symbol, left, right)
        }
        "-" if left.kind == Kind::Json => call("json_delete", vec![left, right]),
        "^" => calls::math("power", vec![left, right]),
        "&" | "|" | "#" | "<<" | ">>" => bitwise(symbol, left, right),
        "||" if has_json && sides.iter().all(|side| side.kind == Kind::Json || side.is_open()) => {
            call("json_concat", vec![left, right])
        }
        "||" if has_list => concatenate_lists(left, right),
        "||" => {
            let joined = binary_expr(
                left.cast(&TEXT)?.expr,
                Operator::StringConcat,
                right.cast(&TEXT)?.expr,
            );
            Ok(Value::new(joined, TEXT))
        }
        "~*" => call("~", vec![left, right, Value::text("i")]),
        "!~" | "!~*" => Ok(Value::boolean(!apply(&symbol[1..], left, right)?.expr)),
        "~~" | "~~*" | "!~~" | "!~~*" => {
            like(left, right, symbol.ends_with('*'), symbol.starts_with('!')).map(Value::boolean)
        }
        "#>" | "#>>" => json::at_path(left, right, symbol == "#>>"),
        "<@" => apply("@>", right, left),
        "@>" if has_list && !has_json && !spells_json => {
            builtin("array_has_all", unify(vec![left, right], symbol)?)
        }
        "@>" => call("json_contains", vec![left, right]),
        "&&" if has_list => builtin("array_has_any", unify(vec![left, right], symbol)?),
        _ => call(symbol, vec![left, right]),
    }
}

fn bitwise(symbol: &str, left: Value, right: Value) -> Result<Value> {
    if !left.data_type.is_integer() || !right.data_type.is_integer() {
        return misfit(symbol, &[], &[left, right]);
    }
    let (left, right) = unify_two(left, right, symbol)?;
    let data_type = if computed(&left.data_type) == DataType::Int32 {
        DataType::Int32
    } else {
        DataType::Int64
    };
    let operator = match symbol {
        "&" => Operator::BitwiseAnd,
        "|" => Operator::BitwiseOr,
        "#" => Operator::BitwiseXor,
        "<<" => Operator::BitwiseShiftLeft,
        _ => Operator::BitwiseShiftRight,
    };
    Ok(Value::new(
        binary_expr(left.cast(&data_type)?.expr, operator, right.cast(&data_type)?.expr),
        data_type,
    ))
}

/// Either side may be a single element.
pub fn concatenate_lists(left: Value, right: Value) -> Result<Value> {
    let list = |side: Value| match side.data_type {
        DataType::List(_) => Ok(side),
        _ if side.is_open() && side.literal_text().is_none_or(|text| text.starts_with('{')) => {
            Ok(side)
        }
        _ => calls::array(vec![side]),
    };
    builtin("array_concat", unify(vec![list(left)?, list(right)?], "||")?)
}

pub fn like(text: Value, pattern: Value, ignores_case: bool, negated: bool) -> Result<Expr> {
    if ![&text, &pattern].iter().all(|side| side.is_text() || side.is_open()) {
        return misfit("like", &[], &[text, pattern]);
    }
    let (text, pattern) = (Box::new(text.cast(&TEXT)?.expr), Box::new(pattern.cast(&TEXT)?.expr));
    Ok(Expr::Like(Like::new(negated, text, pattern, None, ignores_case)))
}

/// The patterns of `like any (array[...])` or `like all (array[...])`, and what joins the results.
pub fn quantified_patterns(pattern: &Syntax, any: bool) -> Option<(&[Syntax], Operator)> {
    match pattern {
        Syntax::Nested(inner) => quantified_patterns(inner, any),
        Syntax::Array(items) if any => Some((&items.elem, Operator::Or)),
        Syntax::Function(function) if names::builtin(&function.name) == "all" => {
            match calls::written(function).ok()?[..] {
                [calls::Written { value: Some(Syntax::Array(items)), .. }] => {
                    Some((&items.elem, Operator::And))
                }
                _ => None,
            }
        }
        _ => None,
    }
}
