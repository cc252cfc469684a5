//! A script's expressions, as `_scalars.py` writes them, as DataFusion's.
//!
//! The script has settled every type, and has made each operation's arguments fit it.

use crate::functions;
use crate::types;
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::common::{Result, ScalarValue, internal_datafusion_err, internal_err};
use datafusion::functions::{string, unicode};
use datafusion::logical_expr::{Case, Expr, Operator, binary_expr, cast, lit};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
pub struct Scalar {
    /// The host's name for the type of its values.
    #[serde(rename = "type")]
    pub column_type: String,
    op: Operation,
    #[serde(default)]
    of: Vec<Scalar>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Operation {
    Column(usize),
    /// As it is stored: a decimal's digits, a date's days, a timestamp's ticks. Bytes are in hex.
    Constant(Option<String>),
    /// Between numbers. It fails on a value that it would change.
    Cast,
    /// Arrow's cast: to text, to a finer timestamp, or between a time and its ticks.
    Convert,
    /// A test and a value, any number of times, and then the value for all other rows.
    Choose,
    /// A key, and then pairs of constants.
    LookUp,
    In,
    And,
    Or,
    Not,
    IsNull,
    IsNan,
    Canonical,
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Modulo,
    Negative,
    Abs,
    SquareRoot,
    ToFloat,
    Truncate,
    Floor,
    Ceiling,
    /// To as many places as its type has.
    Round,
    /// A float, to a number of places.
    RoundTo,
    Parse,
    Concatenate,
    Length,
    Contains,
    StartsWith,
    EndsWith,
    IsDigit,
    Slice,
    Strip,
    StripStart,
    StripEnd,
    Lower,
    Upper,
    Replace,
    Before,
    After,
    Piece,
    CountPieces,
    Year,
    Month,
    Day,
    Hour,
    Minute,
    IsoWeekday,
    Date,
}

impl Scalar {
    /// `columns` have the types that `types::column` gives, and so has the result.
    pub fn expr(&self, columns: &[Expr]) -> Result<Expr> {
        use Operation as Op;
        let to = self.data_type()?;
        let from = self.of.first().map_or(Ok(Null), Scalar::data_type)?;
        let mut of = self.of.iter().map(|it| it.expr(columns)).collect::<Result<Vec<_>>>()?;
        // A kernel is told the type of its result by a null of that type.
        let typed = |name, mut of: Vec<Expr>| {
            of.push(lit(ScalarValue::try_from(&to)?));
            kernel(name, of)
        };
        let extract = |field, of| kernel("_extract", vec![text(field), only(of)?]);
        let rounded = |how, of| typed("_python_round", vec![only(of)?, text(how)]);
        match &self.op {
            Op::Column(index) => columns.get(*index).cloned().ok_or_else(malformed),
            Op::Constant(None) => Ok(lit(ScalarValue::try_from(&to)?)),
            Op::Constant(Some(stored)) => constant(stored, &to).map(lit).ok_or_else(malformed),
            Op::Cast if to == Int64 && from.is_integer() && from != UInt64 => {
                Ok(cast(only(of)?, to))
            }
            Op::Cast => typed("_python_cast", of),
            // DataFusion's optimiser would look through its own cast, and not always exactly.
            Op::Convert => typed("_python_convert", of),
            Op::Choose => {
                let otherwise = of.pop().map(Box::new);
                Ok(Expr::Case(Case::new(None, pairs(of), otherwise)))
            }
            Op::LookUp if of.len() > 1 => {
                let key = Box::new(of.remove(0));
                Ok(Expr::Case(Case::new(Some(key), pairs(of), None)))
            }
            Op::In if of.len() > 1 => Ok(of.remove(0).in_list(of, false)),
            Op::LookUp | Op::In => Err(malformed()),
            Op::And => joined(of, Operator::And),
            Op::Or => joined(of, Operator::Or),
            Op::Not => Ok(Expr::Not(Box::new(only(of)?))),
            Op::IsNull => Ok(only(of)?.is_null()),
            Op::IsNan => kernel("_python_is_nan", vec![converted(only(of)?, &from, Float64)]),
            Op::Canonical => {
                let wide = kernel("_sortable", vec![converted(only(of)?, &from, Float64)])?;
                Ok(converted(wide, &Float64, to))
            }
            Op::Eq => joined(of, Operator::Eq),
            Op::Ne => joined(of, Operator::NotEq),
            Op::Lt => joined(of, Operator::Lt),
            Op::Le => joined(of, Operator::LtEq),
            Op::Gt => joined(of, Operator::Gt),
            Op::Ge => joined(of, Operator::GtEq),
            Op::Add if from == Float64 => joined(of, Operator::Plus),
            Op::Subtract if from == Float64 => joined(of, Operator::Minus),
            Op::Multiply if from == Float64 => joined(of, Operator::Multiply),
            Op::Divide if from == Float64 => joined(of, Operator::Divide),
            Op::Add => typed("_add", of),
            Op::Subtract => typed("_subtract", of),
            Op::Multiply => typed("_multiply", of),
            Op::Divide => kernel("_python_divide", of),
            Op::FloorDivide => typed("_python_floor_divide", of),
            Op::Modulo => typed("_python_modulo", of),
            Op::Negative => kernel("_negate", of),
            Op::Abs => kernel("_abs", of),
            Op::SquareRoot => kernel("_python_square_root", of),
            Op::ToFloat if from.is_decimal() => kernel("_python_float", of),
            Op::ToFloat => typed("_python_convert", of),
            Op::Truncate => rounded("truncate", of),
            Op::Floor => rounded("floor", of),
            Op::Ceiling => rounded("ceiling", of),
            Op::Round => rounded("round", of),
            Op::RoundTo => kernel("_python_round_to", of),
            Op::Parse if to == Float64 => kernel("_python_parse_float", of),
            Op::Parse => kernel("_python_parse_int", of),
            Op::Concatenate => joined(of, Operator::StringConcat),
            Op::Length => Ok(cast(unicode::character_length().call(of), Int64)),
            Op::Contains => Ok(string::contains().call(of)),
            Op::StartsWith => Ok(string::starts_with().call(of)),
            Op::EndsWith => Ok(string::ends_with().call(of)),
            Op::IsDigit => kernel("_python_is_digit", of),
            Op::Slice => kernel("_python_slice", of),
            Op::Strip => kernel("_python_strip", of),
            Op::StripStart => kernel("_python_strip_start", of),
            Op::StripEnd => kernel("_python_strip_end", of),
            Op::Lower => kernel("_python_lower", of),
            Op::Upper => kernel("_python_upper", of),
            Op::Replace => kernel("_python_replace", of),
            Op::Before => kernel("_python_before", of),
            Op::After => kernel("_python_after", of),
            Op::Piece => kernel("_python_piece", of),
            Op::CountPieces => kernel("_python_count_pieces", of),
            Op::Year => extract("year", of),
            Op::Month => extract("month", of),
            Op::Day => extract("day", of),
            Op::Hour => extract("hour", of),
            Op::Minute => extract("minute", of),
            Op::IsoWeekday => extract("isodow", of),
            Op::Date => typed("_cast", of),
        }
    }

    fn data_type(&self) -> Result<DataType> {
        let field = types::column("", &self.column_type).ok_or_else(malformed)?;
        Ok(field.data_type().clone())
    }
}

fn malformed() -> datafusion::common::DataFusionError {
    internal_datafusion_err!("a script's expression is malformed")
}

fn kernel(name: &str, arguments: Vec<Expr>) -> Result<Expr> {
    match functions::overloads(name).first().and_then(|overload| overload.own.as_ref()) {
        Some(function) => Ok(function.call(arguments)),
        None => internal_err!("there is no function {name}"),
    }
}

fn only(of: Vec<Expr>) -> Result<Expr> {
    <[Expr; 1]>::try_from(of).map(|[expr]| expr).map_err(|_| malformed())
}

fn pairs(of: Vec<Expr>) -> Vec<(Box<Expr>, Box<Expr>)> {
    let mut each = of.into_iter().map(Box::new);
    std::iter::from_fn(|| each.next().zip(each.next())).collect()
}

/// As a balanced tree, so that a long chain is not deep.
fn joined(mut of: Vec<Expr>, operator: Operator) -> Result<Expr> {
    if of.len() <= 1 {
        return only(of);
    }
    let second_half = of.split_off(of.len().div_ceil(2));
    Ok(binary_expr(joined(of, operator)?, operator, joined(second_half, operator)?))
}

fn converted(expr: Expr, from: &DataType, to: DataType) -> Expr {
    if *from == to { expr } else { cast(expr, to) }
}

fn text(text: &str) -> Expr {
    lit(ScalarValue::Utf8View(Some(text.into())))
}

fn constant(stored: &str, to: &DataType) -> Option<ScalarValue> {
    Some(match to {
        Utf8View => ScalarValue::Utf8View(Some(stored.into())),
        Boolean => ScalarValue::Boolean(Some(stored.parse().ok()?)),
        Float64 => ScalarValue::Float64(Some(stored.parse().ok()?)),
        Date32 => ScalarValue::Date32(Some(stored.parse().ok()?)),
        &Decimal128(digits, scale) => {
            ScalarValue::Decimal128(Some(stored.parse().ok()?), digits, scale)
        }
        Binary => {
            let byte = |at| u8::from_str_radix(stored.get(at..at + 2)?, 16).ok();
            ScalarValue::Binary(Some(
                (0..stored.len()).step_by(2).map(byte).collect::<Option<_>>()?,
            ))
        }
        _ => ScalarValue::Int64(Some(stored.parse().ok()?)).cast_to(to).ok()?,
    })
}
