//! A node that fails if Python would have raised on one of its rows. No filter or limit moves below
//! it, since that would hide such a row.

use super::functions::Mark;
use crate::input::Plan;
use async_trait::async_trait;
use datafusion::catalog::Session;
use datafusion::common::{DFSchemaRef, Result};
use datafusion::logical_expr::physical_planning_context::PhysicalPlanningContext;
use datafusion::logical_expr::{
    Expr, Extension, LogicalPlan, UserDefinedLogicalNode, UserDefinedLogicalNodeCore,
};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_planner::{ExtensionPlanner, PhysicalPlanner};
use std::fmt;
use std::sync::Arc;

pub fn plan(input: LogicalPlan, raises: Expr) -> LogicalPlan {
    LogicalPlan::Extension(Extension { node: Arc::new(Checked { input, raises }) })
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Hash)]
struct Checked {
    input: LogicalPlan,
    raises: Expr,
}

impl UserDefinedLogicalNodeCore for Checked {
    fn name(&self) -> &str {
        "Checked"
    }

    fn inputs(&self) -> Vec<&LogicalPlan> {
        vec![&self.input]
    }

    fn schema(&self) -> &DFSchemaRef {
        self.input.schema()
    }

    fn expressions(&self) -> Vec<Expr> {
        vec![self.raises.clone()]
    }

    fn fmt_for_explain(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Checked: {}", self.raises)
    }

    fn with_exprs_and_inputs(
        &self,
        mut exprs: Vec<Expr>,
        mut inputs: Vec<LogicalPlan>,
    ) -> Result<Self> {
        Ok(Checked { input: inputs.remove(0), raises: exprs.remove(0) })
    }

    fn necessary_children_exprs(&self, output_columns: &[usize]) -> Option<Vec<Vec<usize>>> {
        Some(vec![output_columns.to_vec()])
    }
}

pub struct Planner;

#[async_trait]
impl ExtensionPlanner for Planner {
    async fn plan_extension(
        &self,
        planner: &dyn PhysicalPlanner,
        node: &dyn UserDefinedLogicalNode,
        _: &[&LogicalPlan],
        inputs: &[Plan],
        session: &dyn Session,
        context: &PhysicalPlanningContext,
    ) -> Result<Option<Plan>> {
        let test = Mark::Check.call(node.expressions());
        let test = planner.create_physical_expr(&test, node.schema(), session, context)?;
        Ok(Some(Arc::new(FilterExec::try_new(test, inputs[0].clone())?)))
    }
}
