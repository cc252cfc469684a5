//! The functions that only a script's plan has. The optimiser neither folds nor copies them.

use super::values;
use crate::{host, types};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, UInt64Array};
use datafusion::arrow::datatypes::{DataType, FieldRef};
use datafusion::common::{DataFusionError, Result, ScalarValue, exec_datafusion_err, exec_err};
use datafusion::logical_expr::{
    ColumnarValue, Expr, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility,
};
use datafusion::physical_expr::{PhysicalExprRef, ScalarFunctionExpr};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// What one call of Python is given at most, unless one row takes more.
const REQUEST_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mark {
    /// True, unless its argument is true in some row: then it fails.
    Check,
    /// A number that grows with each row of a task.
    Position,
    /// As the first key of a sort: equal rows keep their order. `is_last` in the query.
    StableSort {
        is_last: bool,
    },
    /// As the first key of a sort: the rows may also stay as they are.
    SortIfFew,
    Python(PythonCall),
    /// It holds the place of a call whose type is not known yet, and never runs.
    Untyped,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct PythonCall {
    pub name: String,
    pub number: u32,
    /// Each argument's type, and whether the function is called where it is null.
    pub takes: Vec<(String, bool)>,
    pub gives: String,
}

impl Mark {
    pub fn function(self) -> Arc<ScalarUDF> {
        Arc::new(ScalarUDF::new_from_impl(self))
    }

    pub fn call(self, arguments: Vec<Expr>) -> Expr {
        self.function().call(arguments)
    }

    pub fn expr(self) -> Expr {
        self.call(Vec::new())
    }

    pub fn of(expr: &PhysicalExprRef) -> Option<&Mark> {
        expr.downcast_ref::<ScalarFunctionExpr>()?.fun().inner().downcast_ref()
    }

    pub fn is_call(&self) -> bool {
        matches!(self, Mark::Python(_))
    }

    pub fn position() -> PhysicalExprRef {
        let field = Arc::new(types::field("position", "unsigned").expect("it is a type"));
        let (name, function) = (Mark::Position.name(), Mark::Position.function());
        Arc::new(ScalarFunctionExpr::new(name, function, Vec::new(), field, Arc::default()))
    }
}

impl ScalarUDFImpl for Mark {
    fn name(&self) -> &str {
        if let Mark::Python(call) = self { &call.name } else { "mark" }
    }

    fn signature(&self) -> &Signature {
        static ANY: LazyLock<Signature> =
            LazyLock::new(|| Signature::user_defined(Volatility::Volatile));
        &ANY
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        Ok(arguments.to_vec())
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        unreachable!("`return_field_from_args` is called in its place")
    }

    fn return_field_from_args(&self, _: ReturnFieldArgs) -> Result<FieldRef> {
        let gives = match self {
            Mark::Python(call) => &call.gives,
            Mark::Check => "boolean",
            Mark::Untyped => "text",
            _ => "unsigned",
        };
        types::known_column(self.name(), gives).map(Arc::new)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        static POSITION: AtomicU64 = AtomicU64::new(0);
        let rows = call.number_rows;
        let arguments = call.args.into_iter().map(|it| it.into_array(rows));
        let arguments = arguments.collect::<Result<Vec<_>>>()?;
        Ok(match self {
            Mark::Python(call) => ColumnarValue::Array(call.results(&arguments, rows)?),
            Mark::Check if arguments[0].as_boolean().has_true() => {
                return exec_err!("a function raises an exception for some row");
            }
            Mark::Check => ColumnarValue::Scalar(ScalarValue::Boolean(Some(true))),
            _ => {
                let first = POSITION.fetch_add(rows as u64, Relaxed);
                ColumnarValue::Array(Arc::new(UInt64Array::from_iter_values(
                    first..first + rows as u64,
                )))
            }
        })
    }
}

impl PythonCall {
    fn results(&self, arguments: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
        let typed = || arguments.iter().zip(&self.takes);
        let writers = typed().map(|(array, of)| values::Writer::new(array, &of.0, None));
        let writers = writers.collect::<Result<Vec<_>>>()?;
        let is_called = |row: &usize| typed().all(|(array, of)| of.1 || array.is_valid(*row));
        let (mut called, mut replies) = ((0..rows).filter(is_called).peekable(), Vec::new());
        while called.peek().is_some() {
            let mut request = values::request(self.number, &self.gives);
            while let Some(row) = called.next_if(|_| request.len() < REQUEST_BYTES) {
                values::write_tuple(&writers, row, &mut request)?;
            }
            replies.append(&mut host::call(&request).map_err(DataFusionError::Execution)?);
        }
        let mut rest = &replies[..];
        let result = |row| if is_called(&row) { values::take(&mut rest) } else { Ok(values::NULL) };
        let results = (0..rows).map(result).collect::<Result<Vec<_>>>()?;
        values::read(&results, &types::known_column("", &self.gives)?).map_err(|error| {
            let why = crate::sql::explain("", &error);
            exec_datafusion_err!(
                "the function {} gave {why}; convert or round that value, or annotate another type",
                self.name
            )
        })
    }
}
