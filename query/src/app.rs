//! The exports of `wit/app.wit`, for the text of one query.

use crate::host::description::{
    ColumnKind, ColumnSpec, Manifest, Output, Param, Source, Step, Table,
};
use crate::host::{self, Revision, StepProgram};
use crate::planner::Planned;
use crate::program::{Sink, from_bytes, to_bytes};
use crate::steps::{self, Layout, Stored};
use crate::{codec, planner, session, sql, task, types};
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use serde_bytes::ByteBuf;

pub fn describe(query: &str) -> Manifest {
    let param = |name| Param { name, about: String::new(), default: None };
    let params = sql::parameters(query).into_iter().map(param).collect();
    Manifest { name: "query".into(), about: String::new(), params }
}

pub fn plan(query: &str) -> Result<Vec<Step>> {
    let context = session::running(task::config());
    let (planned, outgrown) = match host::current_revision() {
        Some(Revision { draft, outgrown, .. }) => {
            let (plan, columns, sources): (ByteBuf, _, _) = from_bytes(&draft)?;
            (Planned { plan: codec::decode(&plan, &context)?, columns, sources }, outgrown)
        }
        None => (planner::plan(query)?, Vec::new()),
    };
    let layout = Layout {
        demands: host::job_demands(),
        sources: &planned.sources,
        outgrown: &outgrown,
        first_step: 0,
        unions_keep_order: false,
        joins_keep_order: false,
    };
    let sink = Sink::Result(planned.columns.iter().map(|column| column.1.clone()).collect());
    let steps = steps::cut(&planned.plan, sink, layout, &context)?;
    if outgrown.is_empty() && steps.iter().any(|step| step.most_bytes.is_some()) {
        let plan = codec::encode(planned.plan)?;
        host::keep_draft(&to_bytes(&(plan, &planned.columns, &planned.sources)));
    }
    let mut steps = (0..).zip(steps).map(declare_step).collect::<Result<Vec<_>>>()?;
    steps.last_mut().expect("a plan has a step").output = declare_result(&planned.columns)?;
    Ok(steps)
}

/// Tells the host of the step's program, and of how it reads its tables.
pub fn declare(number: u32, step: &steps::Step, is_tentative: bool) {
    let sources = || (0..).zip(&step.sources);
    let program = StepProgram {
        code: to_bytes(&step.program),
        whole: sources().filter(|it| it.1.is_whole).map(|it| it.0).collect(),
        most_bytes: step.most_bytes,
        has_blocks: true,
        is_tentative,
        leaves_notes: false,
    };
    host::declare_program(number, &program);
    host::declare_operations(number, &step.operations.0);
    for (index, source) in sources() {
        let Stored::Table(scan) = &source.of else { continue };
        host::declare_batches(
            number,
            index,
            &Vec::from_iter(scan.fields.iter().map(|it| it.1.clone())),
        );
        declare_condition(number, index, &scan.condition);
    }
}

pub fn declare_condition(step: u32, source: u32, nodes: &[planner::condition::Node]) {
    if !nodes.is_empty() {
        let nodes = Vec::from_iter(nodes.iter().cloned().map(host::Node::from));
        host::declare_condition(step, source, &nodes);
    }
}

fn declare_step((number, step): (u32, steps::Step)) -> Result<Step> {
    declare(number, &step, false);
    let steps::Step { name, sources, sides, shuffle, .. } = step;
    let sources = sources.into_iter().map(|source| match source.of {
        Stored::Step(step) => Ok(Source::Step(step)),
        Stored::Table(scan) => {
            let fields = scan.fields.iter().map(|(name, of_type)| column(name, of_type));
            Ok(Source::Rows(Table { fields: fields.collect::<Result<_>>()?, input: scan.input }))
        }
    });
    let (sources, sides) = (sources.collect::<Result<_>>()?, sides.into_iter().collect());
    Ok(Step {
        name,
        sources,
        shuffle,
        sides,
        output: Output::Pairs((ColumnKind::Bytes, ColumnKind::Bytes)),
    })
}

fn declare_result(columns: &[(String, String)]) -> Result<Output> {
    if columns.is_empty() {
        return plan_err!("the query's result has no columns");
    }
    let columns = columns.iter().map(|(name, of_type)| {
        host::declare_type("", name, of_type)
            .map_err(|why| plan_datafusion_err!("column `{name}` cannot be written: {why}"))?;
        column(name, of_type)
    });
    columns.collect::<Result<_>>().map(Output::Rows)
}

fn column(name: &str, of_type: &str) -> Result<ColumnSpec> {
    let field = types::field(name, of_type);
    let field = field.ok_or_else(|| plan_datafusion_err!("column `{name}` has no valid type"))?;
    Ok(ColumnSpec { name: name.into(), kind: types::kind(&field) })
}
