//! An expression with its type, and the conversions that happen without being asked for.

use super::overloads::call;
use crate::functions::cast::{can_cast, type_name};
use crate::functions::decimal::DIGITS;
use crate::functions::{self, INTERVAL, TEXT, TIME, list_of};
use datafusion::arrow::datatypes::DataType::{self, *};
use datafusion::arrow::datatypes::{Field, TimeUnit};
use datafusion::common::{Column, Result, ScalarValue, plan_err};
use datafusion::logical_expr::type_coercion::binary::type_union_coercion;
use datafusion::logical_expr::{Expr, cast, lit};
use std::sync::Arc;

/// What PostgreSQL's type says beyond Arrow's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    /// A quoted literal, a parameter or `null`, which takes the type that its place needs.
    Unknown,
    /// A column with no value to show its type. It does the same, and also outside its subquery.
    Blank,
    Json,
    /// A float or an integer that is a `numeric` in PostgreSQL, and divides and rounds as one.
    Numeric,
}

#[derive(Clone, Debug)]
pub struct Value {
    pub expr: Expr,
    pub data_type: DataType,
    pub kind: Kind,
    /// Why this text cannot be ordered, or taken as a number or a truth.
    pub doubt: Option<Arc<str>>,
}

impl Value {
    pub fn new(expr: Expr, data_type: DataType) -> Self {
        Value { expr, data_type, kind: Kind::Plain, doubt: None }
    }

    pub fn boolean(expr: Expr) -> Self {
        Value::new(expr, Boolean)
    }

    pub fn constant(value: impl Into<ScalarValue>) -> Self {
        let value = value.into();
        let data_type = value.data_type();
        Value::new(lit(value), data_type)
    }

    pub fn text(text: &str) -> Self {
        Value::constant(ScalarValue::Utf8View(Some(text.to_owned())))
    }

    pub fn null() -> Self {
        Value::constant(ScalarValue::Null).of_kind(Kind::Unknown)
    }

    pub fn null_of(data_type: &DataType) -> Result<Self> {
        ScalarValue::try_from(data_type).map(Value::constant)
    }

    /// A column of a table, or a member of a struct.
    pub fn stored(expr: Expr, field: &Field) -> Self {
        let kind = match field.metadata().contains_key(super::BLANK) {
            true => Kind::Blank,
            false if functions::is_json(field) => Kind::Json,
            false => Kind::Plain,
        };
        let doubt = field.metadata().get(super::DOUBT).map(|doubt| Arc::from(doubt.as_str()));
        Value { expr, data_type: field.data_type().clone(), kind, doubt }.usual()
    }

    /// Of several Arrow types for one thing, the one that the functions take.
    pub fn usual(self) -> Self {
        let mut usual = match &self.data_type {
            Dictionary(_, values) => values.as_ref().clone(),
            other => other.clone(),
        };
        usual = match usual {
            Utf8 | LargeUtf8 => TEXT,
            Float16 => Float32,
            Date64 => Date32,
            Time32(_) => TIME,
            Duration(_) | Interval(_) => INTERVAL,
            Decimal32(digits, scale) | Decimal64(digits, scale) => Decimal128(digits, scale),
            LargeList(element) | FixedSizeList(element, _) => List(element),
            other => other,
        };
        match usual == self.data_type {
            true => self,
            false => Value { expr: cast(self.expr, usual.clone()), data_type: usual, ..self },
        }
    }

    pub fn of_kind(self, kind: Kind) -> Self {
        Value { kind, ..self }
    }

    /// Another expression with the same type.
    pub fn like(&self, expr: Expr) -> Self {
        Value {
            expr,
            data_type: self.data_type.clone(),
            kind: self.kind,
            doubt: self.doubt.clone(),
        }
    }

    /// The same value, once a projection has given it this name.
    pub fn named(&self, name: &str) -> Self {
        self.like(Expr::Column(Column::new_unqualified(name)))
    }

    /// A literal that has found no other type is text.
    pub fn settled(self) -> Self {
        if self.kind == Kind::Unknown { self.of_kind(Kind::Plain) } else { self }
    }

    pub fn literal(&self) -> Option<&ScalarValue> {
        self.expr.as_literal()
    }

    pub fn literal_text(&self) -> Option<&str> {
        self.literal()?.try_as_str()?
    }

    pub fn literal_integer(&self) -> Option<i64> {
        match self.literal()? {
            ScalarValue::Int32(number) => number.map(i64::from),
            ScalarValue::Int64(number) => *number,
            _ => None,
        }
    }

    /// Whether it takes the type that its place needs.
    pub fn is_open(&self) -> bool {
        matches!(self.kind, Kind::Unknown | Kind::Blank) || self.data_type == Null
    }

    pub fn is_text(&self) -> bool {
        self.data_type == TEXT && self.kind != Kind::Json
    }

    /// Whether it is a float in PostgreSQL too.
    pub fn is_float(&self) -> bool {
        self.data_type.is_floating() && self.kind != Kind::Numeric
    }

    pub fn type_name(&self) -> String {
        match self.kind {
            Kind::Json => "json".to_owned(),
            Kind::Numeric => "numeric".to_owned(),
            _ => type_name(&self.data_type),
        }
    }

    pub fn check_doubt(&self) -> Result<()> {
        self.doubt.as_ref().map_or(Ok(()), |doubt| plan_err!("{doubt}"))
    }

    pub fn cast(self, to: &DataType) -> Result<Self> {
        if self.data_type == *to {
            return Ok(self.settled());
        }
        if !can_cast(&self.data_type, to) {
            return plan_err!("cannot cast {} to {}", self.type_name(), type_name(to));
        }
        match self.literal() {
            Some(literal) if literal.is_null() => Value::null_of(to),
            Some(literal) if self.kind == Kind::Unknown => {
                let values = functions::cast::cast(&literal.to_array()?, to)?;
                ScalarValue::try_from_array(&values, 0).map(Value::constant)
            }
            // The optimiser sees through its own casts.
            None if is_plain_cast(&self.data_type, to) => {
                Ok(Value::new(cast(self.expr, to.clone()), to.clone()))
            }
            _ => call("_cast", vec![self, Value::null_of(to)?]),
        }
    }

    /// For a place, such as `WHERE`, that needs true or false.
    pub fn condition(self, place: &str) -> Result<Expr> {
        self.check_doubt()?;
        if self.data_type != Boolean && !self.is_open() {
            let advice = if self.data_type == TEXT {
                "compare it, or cast it with ::boolean"
            } else {
                "compare it"
            };
            return plan_err!("{place} needs true or false, not {}; {advice}", self.type_name());
        }
        Ok(self.cast(&Boolean)?.expr)
    }

    /// What to sort by, to get PostgreSQL's order.
    pub fn sort_key(self) -> Result<Self> {
        self.check_doubt()?;
        match self.data_type {
            Float32 | Float64 => call("_sortable", vec![self]),
            INTERVAL => call("_length", vec![self]),
            Null => self.cast(&Boolean),
            _ => Ok(self),
        }
    }

    /// What to group by. DataFusion makes one key of 0 and -0, but not of the two signs of NaN.
    pub fn group_key(self) -> Result<Self> {
        match (&self.data_type, self.kind) {
            (Float64, Kind::Plain) => call("_sortable", vec![self]),
            (Null, _) => self.cast(&TEXT),
            _ => Ok(self),
        }
    }
}

/// Whether Arrow's cast is PostgreSQL's, and cannot fail.
fn is_plain_cast(from: &DataType, to: &DataType) -> bool {
    match (from, to) {
        (Null, _) => !to.is_nested(),
        (Utf8View, Utf8) | (Float32, Float64) => true,
        (_, Float64) => from.is_integer(),
        (_, Int32) => from.is_integer() && computed(from) == Int32,
        (_, Int64) => from.is_integer() && *from != UInt64,
        _ => false,
    }
}

/// The type in which a number is computed: `Int32`, `Int64`, `Float64` or a decimal.
pub fn computed(number: &DataType) -> DataType {
    match number {
        Null | Int8 | Int16 | UInt8 | UInt16 | Int32 => Int32,
        UInt32 | Int64 => Int64,
        UInt64 => Decimal128(20, 0),
        Decimal128(..) => number.clone(),
        _ => Float64,
    }
}

/// The digits before and after the point that an integer or a decimal can have.
pub fn digits(number: &DataType) -> (i32, i32) {
    match computed(number) {
        Decimal128(all, scale) => (i32::from(all) - i32::from(scale), scale.into()),
        Int32 => (10, 0),
        _ => (19, 0),
    }
}

/// With as many of the digits before the point as fit.
pub fn decimal(before: i32, after: i32) -> DataType {
    Decimal128((before.max(0) + after).clamp(1, DIGITS.into()) as u8, after as i8)
}

/// The type that holds the values of both.
pub fn common_type(a: &DataType, b: &DataType) -> Option<DataType> {
    Some(match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if a.is_numeric() && b.is_numeric() => match (computed(a), computed(b)) {
            (Float64, _) | (_, Float64) => Float64,
            (Int32, Int32) => Int32,
            (Int32 | Int64, Int32 | Int64) => Int64,
            _ => decimal(digits(a).0.max(digits(b).0), digits(a).1.max(digits(b).1)),
        },
        _ if a.is_string() && b.is_string() => TEXT,
        (Date32, Timestamp(..)) => b.clone(),
        (Timestamp(..), Date32) => a.clone(),
        (Timestamp(a_unit, a_zone), Timestamp(b_unit, b_zone)) => {
            Timestamp(*a_unit.max(b_unit), a_zone.clone().or(b_zone.clone()))
        }
        (Time64(_), Time64(_)) => Time64(TimeUnit::Nanosecond),
        (Time64(_), Interval(_)) | (Interval(_), Time64(_)) => INTERVAL,
        (List(a), List(b)) => list_of(&common_type(a.data_type(), b.data_type())?),
        (Struct(_), Struct(_)) | (Map(..), Map(..)) => return type_union_coercion(a, b),
        _ if a.is_binary() && b.is_binary() => BinaryView,
        _ => return None,
    })
}

/// `Numeric`, if PostgreSQL would compute a `numeric` from these.
pub fn number_kind<'a>(values: impl IntoIterator<Item = &'a Value>) -> Kind {
    let mut kind = Kind::Plain;
    for value in values {
        if value.is_float() {
            return Kind::Plain;
        } else if value.kind == Kind::Numeric {
            kind = Kind::Numeric;
        }
    }
    kind
}

/// Gives the values one type. `place` is for the message if there is none.
pub fn unify(values: Vec<Value>, place: &str) -> Result<Vec<Value>> {
    let known: Vec<_> = values.iter().filter(|value| !value.is_open()).collect();
    let mut common = Null;
    for value in &known {
        let is_alike = (value.kind == Kind::Json) == (known[0].kind == Kind::Json);
        common = match common_type(&common, &value.data_type).filter(|_| is_alike) {
            Some(wider) => wider,
            None => return mismatch(known[0], value, place),
        };
    }
    let is_json = known.first().is_some_and(|first| first.kind == Kind::Json);
    let kind = if is_json { Kind::Json } else { number_kind(known) };
    if common.is_numeric() {
        let numbers =
            values.iter().filter(|value| value.is_open()).filter_map(super::numbers::from_literal);
        common = numbers.fold(common, |common, number| {
            common_type(&common, &number.data_type).unwrap_or(common)
        });
    } else if common == Null && values.iter().any(|value| value.data_type != Null) {
        common = TEXT;
    }
    let doubt = values.iter().find_map(|value| value.doubt.clone());
    let convert = |value: Value| {
        let value = if is_json { super::json::parsed(value)? } else { value.cast(&common)? };
        Ok(Value { kind, doubt: doubt.clone(), ..value })
    };
    values.into_iter().map(convert).collect()
}

pub fn unify_two(a: Value, b: Value, place: &str) -> Result<(Value, Value)> {
    let mut both = unify(vec![a, b], place)?;
    let b = both.swap_remove(1);
    Ok((both.swap_remove(0), b))
}

fn mismatch<T>(a: &Value, b: &Value, place: &str) -> Result<T> {
    a.check_doubt()?;
    b.check_doubt()?;
    let advice = if a.kind == Kind::Json || b.kind == Kind::Json {
        "->> gives text, which can be cast"
    } else {
        "cast one of them"
    };
    plan_err!("{place} cannot mix {} and {}; {advice}", a.type_name(), b.type_name())
}
