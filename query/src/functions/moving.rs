//! Statistics in a moving window. DataFusion subtracts the rows that leave the window, and after
//! one large value its results stay wrong. These compute each window afresh.

use datafusion::arrow::array::{ArrayRef, AsArray, Float64Array};
use datafusion::arrow::datatypes::{DataType, FieldRef, Float64Type, Schema};
use datafusion::common::{Result, ScalarValue, internal_err, plan_err};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};
use std::collections::VecDeque;
use std::sync::Arc;

/// The name of the moving form of a statistic of floats.
pub fn name(statistic: &AggregateUDF) -> String {
    format!("pg_moving_{}", statistic.name())
}

/// `None` if the aggregate is not a statistic of floats.
pub fn function(statistic: &Arc<AggregateUDF>) -> Option<Arc<AggregateUDF>> {
    let families = ["stddev", "var", "covar", "corr", "regr"];
    families.iter().any(|family| statistic.name().starts_with(family)).then(|| {
        Arc::new(AggregateUDF::new_from_impl(Moving {
            name: name(statistic),
            statistic: statistic.clone(),
        }))
    })
}

#[derive(Debug, PartialEq, Eq, Hash)]
struct Moving {
    name: String,
    statistic: Arc<AggregateUDF>,
}

impl AggregateUDFImpl for Moving {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        self.statistic.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.statistic.return_type(arguments)
    }

    fn accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        self.statistic.accumulator(call)
    }

    fn create_sliding_accumulator(&self, call: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        if call.is_distinct {
            return plan_err!("DISTINCT is not supported in a moving statistic");
        }
        Ok(Box::new(Window {
            statistic: self.statistic.clone(),
            columns: vec![VecDeque::new(); call.exprs.len()],
            result: call.return_field,
            arguments: call.expr_fields.to_vec(),
        }))
    }
}

#[derive(Debug)]
struct Window {
    statistic: Arc<AggregateUDF>,
    /// The values of each argument in the window.
    columns: Vec<VecDeque<Option<f64>>>,
    result: FieldRef,
    arguments: Vec<FieldRef>,
}

impl Accumulator for Window {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for (column, values) in self.columns.iter_mut().zip(values) {
            column.extend(values.as_primitive::<Float64Type>());
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for column in &mut self.columns {
            column.drain(..values[0].len());
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        true
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let mut fresh = self.statistic.accumulator(AccumulatorArgs {
            return_field: self.result.clone(),
            schema: &Schema::empty(),
            ignore_nulls: false,
            order_bys: &[],
            is_reversed: false,
            name: "",
            is_distinct: false,
            exprs: &[],
            expr_fields: &self.arguments,
        })?;
        let array =
            |column: &VecDeque<_>| Arc::new(column.iter().collect::<Float64Array>()) as ArrayRef;
        fresh.update_batch(&self.columns.iter().map(array).collect::<Vec<_>>())?;
        fresh.evaluate()
    }

    fn merge_batch(&mut self, _: &[ArrayRef]) -> Result<()> {
        internal_err!("a window has no partial states")
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        internal_err!("a window has no partial states")
    }

    fn size(&self) -> usize {
        self.columns.iter().map(|column| column.capacity() * size_of::<Option<f64>>()).sum()
    }
}
