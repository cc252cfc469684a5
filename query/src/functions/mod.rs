//! The PostgreSQL functions that DataFusion lacks, or answers differently.
//!
//! Each module has a table of functions. `sql` picks an overload and converts the arguments to
//! the types that it takes, so a body can rely on them. A name that starts with `_` is for `sql`
//! alone: no query can call it.

mod arithmetic;
pub mod cast;
mod date_patterns;
pub mod decimal;
pub mod float_sum;
mod interval;
mod json;
mod lists;
mod math;
pub mod moving;
mod number_patterns;
mod one_group;
mod parse;
pub mod pick;
mod print;
mod python;
mod python_text;
mod regexp;
mod rows;
pub mod sum;
mod text;
pub mod time;

use datafusion::arrow::array::{ArrayRef, UInt32Array, new_null_array};
use datafusion::arrow::compute::take;
use datafusion::arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};
use datafusion::common::{Result, ScalarValue};
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use rows::{Cell, Row};
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, LazyLock};

pub const TEXT: DataType = DataType::Utf8View;
pub const TIME: DataType = DataType::Time64(TimeUnit::Microsecond);
pub const TIMESTAMP: DataType = DataType::Timestamp(TimeUnit::Microsecond, None);
pub const INTERVAL: DataType = DataType::Interval(IntervalUnit::MonthDayNano);

pub fn instant() -> DataType {
    DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into()))
}

/// Inside a list, text is `Utf8`, as the host gives it.
pub fn list_of(element: &DataType) -> DataType {
    DataType::new_list(if *element == TEXT { DataType::Utf8 } else { element.clone() }, true)
}

pub fn is_json(field: &Field) -> bool {
    field.extension_type_name() == Some("arrow.json")
}

/// What a function takes or gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Bool,
    Int,
    /// `integer`, as a result.
    Int32,
    Float,
    /// A decimal with that many digits after the point.
    Decimal(i8),
    Text,
    Json,
    Date,
    Time,
    Timestamp,
    Instant,
    /// A timestamp of any precision, with or without a zone.
    AnyTimestamp,
    /// A date, a time or any timestamp.
    Moment,
    Interval,
    Texts,
    Jsons,
    /// A list of lists of text.
    Matches,
    List,
    Any,
    /// As a result: the type of that argument. `sql` passes a null to say which type it wants.
    Like(usize),
    /// As a result: the type of the elements of the first argument.
    Element,
    /// As a result: a list of values like the first argument.
    Series,
}

impl Type {
    /// The Arrow type, in a call with these arguments.
    pub fn arrow(self, arguments: &[DataType]) -> DataType {
        match self {
            Type::Bool => DataType::Boolean,
            Type::Int => DataType::Int64,
            Type::Int32 => DataType::Int32,
            Type::Float => DataType::Float64,
            Type::Decimal(scale) => DataType::Decimal128(decimal::DIGITS, scale),
            Type::Text | Type::Json | Type::Any => TEXT,
            Type::Date => DataType::Date32,
            Type::Time => TIME,
            Type::Timestamp | Type::AnyTimestamp | Type::Moment => TIMESTAMP,
            Type::Instant => instant(),
            Type::Interval => INTERVAL,
            Type::Texts | Type::Jsons | Type::List => list_of(&TEXT),
            Type::Matches => list_of(&list_of(&TEXT)),
            Type::Like(argument) => arguments[argument].clone(),
            Type::Element => match &arguments[0] {
                DataType::List(element) => element.data_type().clone(),
                _ => DataType::Null,
            },
            Type::Series => list_of(&arguments[0]),
        }
    }
}

type RowBody = for<'a> fn(&Row<'a>) -> Result<Cell<'a>>;

#[derive(Clone, Copy, Debug)]
enum Body {
    /// Called for each row in which no argument is null.
    Row(RowBody),
    Batch(fn(&Call) -> Result<ArrayRef>),
    /// DataFusion's function of the same name is right, for these types.
    Builtin,
}

#[derive(Debug)]
pub struct Function {
    /// Its name, then any other names for it, with spaces between them.
    names: &'static str,
    pub takes: &'static [Type],
    /// How many of the last arguments may be left out.
    pub optional: usize,
    pub gives: Type,
    /// Whether the result may have a value where an argument is null.
    takes_nulls: bool,
    body: Body,
}

const fn row(names: &'static str, takes: &'static [Type], gives: Type, body: RowBody) -> Function {
    Function { names, takes, optional: 0, takes_nulls: false, gives, body: Body::Row(body) }
}

const fn batch(
    names: &'static str,
    takes: &'static [Type],
    gives: Type,
    body: fn(&Call) -> Result<ArrayRef>,
) -> Function {
    Function { names, takes, optional: 0, takes_nulls: false, gives, body: Body::Batch(body) }
}

const fn builtin(names: &'static str, takes: &'static [Type], gives: Type) -> Function {
    Function { names, takes, optional: 0, takes_nulls: false, gives, body: Body::Builtin }
}

impl Function {
    const fn optional(self, optional: usize) -> Self {
        Function { optional, ..self }
    }

    const fn taking_nulls(self) -> Self {
        Function { takes_nulls: true, ..self }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    pub fn name(&self) -> &'static str {
        self.names().next().unwrap_or_default()
    }
}

pub struct Overload {
    pub function: &'static Function,
    /// `None` if the function is DataFusion's.
    pub own: Option<Arc<ScalarUDF>>,
}

pub fn all() -> &'static [Overload] {
    static ALL: LazyLock<Vec<Overload>> = LazyLock::new(|| {
        let tables = [
            arithmetic::FUNCTIONS,
            cast::FUNCTIONS,
            date_patterns::FUNCTIONS,
            interval::FUNCTIONS,
            json::FUNCTIONS,
            lists::FUNCTIONS,
            math::FUNCTIONS,
            number_patterns::FUNCTIONS,
            python::FUNCTIONS,
            python_text::FUNCTIONS,
            regexp::FUNCTIONS,
            sum::FUNCTIONS,
            text::FUNCTIONS,
            time::FUNCTIONS,
        ];
        // A task finds a function by its name alone, so each overload has its own.
        let mut counts = HashMap::new();
        let overload = |function: &'static Function| {
            let count = counts.entry(function.name()).and_modify(|count| *count += 1).or_insert(1);
            let name = format!("pg_{}_{count}", function.name().trim_start_matches('_'));
            let signature = Signature::variadic_any(Volatility::Immutable);
            let own = (!matches!(function.body, Body::Builtin))
                .then(|| Arc::new(ScalarUDF::new_from_impl(Own { name, function, signature })));
            Overload { function, own }
        };
        tables.into_iter().flatten().map(overload).collect()
    });
    &ALL
}

pub fn overloads(name: &str) -> &'static [&'static Overload] {
    static BY_NAME: LazyLock<HashMap<&str, Vec<&Overload>>> = LazyLock::new(|| {
        let mut by_name = HashMap::<_, Vec<_>>::new();
        for overload in all() {
            for name in overload.function.names() {
                by_name.entry(name).or_default().push(overload);
            }
        }
        by_name
    });
    BY_NAME.get(name).map_or(&[], Vec::as_slice)
}

/// `None` if the function is DataFusion's.
pub fn declaration(function: &ScalarUDF) -> Option<&'static Function> {
    function.inner().downcast_ref::<Own>().map(|own| own.function)
}

/// The arguments of one call, for a batch of rows.
pub struct Call<'a> {
    arguments: Vec<Argument>,
    rows: usize,
    gives: &'a DataType,
}

struct Argument {
    /// One value, if it is constant.
    values: ArrayRef,
    is_constant: bool,
}

impl Argument {
    fn is_untyped(&self) -> bool {
        self.values.data_type().is_null()
    }

    fn index(&self, row: usize) -> usize {
        if self.is_constant { 0 } else { row }
    }
}

impl Call<'_> {
    /// An argument, with a value for every row.
    fn array(&self, argument: usize) -> Result<ArrayRef> {
        let values = &self.arguments[argument].values;
        if values.len() == self.rows {
            return Ok(values.clone());
        }
        Ok(take(values, &UInt32Array::from(vec![0; self.rows]), None)?)
    }
}

impl Function {
    /// Whether a call on constants is replaced by its result. A large result would fill the plan.
    pub fn is_folded(&self) -> bool {
        self.gives != Type::Series && !matches!(self.name(), "repeat" | "lpad" | "rpad")
    }

    /// `rows` is the length of those arguments that are arrays.
    pub fn evaluate(
        &self,
        values: Vec<ColumnarValue>,
        rows: usize,
        gives: &DataType,
    ) -> Result<ColumnarValue> {
        let argument = |value| match value {
            ColumnarValue::Array(values) => Ok(Argument { values, is_constant: false }),
            ColumnarValue::Scalar(value) => {
                Ok(Argument { values: value.to_array()?, is_constant: true })
            }
        };
        let arguments = values.into_iter().map(argument).collect::<Result<Vec<_>>>()?;
        let is_constant = rows > 0 && arguments.iter().all(|argument| argument.is_constant);
        let call = Call { arguments, rows: if is_constant { 1 } else { rows }, gives };
        let result = match self.body {
            // The optimiser tries conditions on a null that has no type, to see if they reject it.
            _ if !self.takes_nulls && call.arguments.iter().any(Argument::is_untyped) => {
                new_null_array(gives, call.rows)
            }
            Body::Row(body) => rows::each(&call, body)?,
            Body::Batch(body) => body(&call)?,
            Body::Builtin => unreachable!("DataFusion evaluates its own functions"),
        };
        Ok(match is_constant {
            true => ColumnarValue::Scalar(ScalarValue::try_from_array(&result, 0)?),
            false => ColumnarValue::Array(result),
        })
    }
}

#[derive(Debug)]
struct Own {
    name: String,
    function: &'static Function,
    signature: Signature,
}

impl PartialEq for Own {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Own {}

impl Hash for Own {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl ScalarUDFImpl for Own {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(self.function.gives.arrow(arguments))
    }

    fn should_evaluate_const(&self, _: &[&ScalarValue]) -> bool {
        self.function.is_folded()
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        self.function.evaluate(call.args, call.number_rows, call.return_field.data_type())
    }
}
