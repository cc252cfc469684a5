//! Where rows are sorted: in the one task that has them, in each task for its first few, or by the host.

use super::Cutter;
use super::flow::{Flow, Size};
use crate::input::Plan;
use crate::limits::{MERGED_BYTES, TOP_ROWS};
use crate::script::functions::Mark;
use datafusion::common::{Result, internal_datafusion_err};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{LexOrdering, PhysicalExprRef, PhysicalSortExpr};
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::sorts::sort::SortExec;
use std::sync::Arc;

impl Cutter<'_> {
    pub fn sort(&mut self, node: &Plan, sort: &SortExec, input: Flow) -> Result<Flow> {
        let mark = Mark::of(&sort.expr().first().expr);
        let keys = sort.expr().iter().filter(|it| Mark::of(&it.expr).is_none_or(Mark::is_call));
        let (keys, fetch) = (LexOrdering::new(keys.cloned()), sort.fetch());
        let keys = match (keys, mark) {
            (Some(keys), Some(Mark::SortIfFew)) if fetch.is_some() || input.is_small() => keys,
            (None, _) | (_, Some(Mark::SortIfFew)) => return self.first_rows(node, input, fetch),
            (Some(keys), _) => keys,
        };
        let is_stable = matches!(mark, Some(Mark::StableSort { .. }));
        let in_task = |flow: Flow| {
            flow.then(node.schema(), |input| match is_stable {
                true => stable_sort(input, &keys, fetch),
                false => Ok(Arc::new(SortExec::new(keys.clone(), input).with_fetch(fetch))),
            })
        };
        // Within a task, DataFusion drops a sort that no later node is known to need.
        let may_be_dropped = mark == Some(&Mark::StableSort { is_last: false }) && fetch.is_none();
        if input.is_small() && !may_be_dropped {
            return in_task(input);
        }
        if fetch.is_some_and(|rows| rows <= TOP_ROWS) {
            let tops = in_task(input)?.sized(Size::AtMost(MERGED_BYTES));
            return if tops.is_single { Ok(tops) } else { in_task(self.single(tops)?) };
        }
        let sorted = self.sorted(input, keys, Vec::new())?;
        self.first_rows(node, sorted, fetch)
    }

    fn first_rows(&mut self, node: &Plan, flow: Flow, rows: Option<usize>) -> Result<Flow> {
        match rows {
            Some(_) => {
                self.unary(&(Arc::new(GlobalLimitExec::new(node.clone(), 0, rows)) as _), flow)
            }
            None => Ok(flow),
        }
    }
}

/// Each row's position breaks its ties.
fn stable_sort(input: Plan, keys: &LexOrdering, fetch: Option<usize>) -> Result<Plan> {
    let schema = input.schema();
    let own = schema.fields().iter().enumerate().map(|(at, it)| {
        (Arc::new(Column::new(it.name(), at)) as PhysicalExprRef, it.name().clone())
    });
    let position = Arc::new(Column::new("position", schema.fields().len()));
    let numbered = own.clone().chain([(Mark::position(), position.name().into())]);
    let numbered = Arc::new(ProjectionExec::try_new(numbered, input)?);
    let keys =
        LexOrdering::new(keys.iter().cloned().chain([PhysicalSortExpr::new_default(position)]));
    let sort = SortExec::new(keys.ok_or_else(|| internal_datafusion_err!("no keys"))?, numbered);
    Ok(Arc::new(ProjectionExec::try_new(own, Arc::new(sort.with_fetch(fetch)))?))
}
