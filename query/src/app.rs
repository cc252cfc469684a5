//! The exports of `wit/app.wit`, for the text of one query.

use crate::host::description::{
    ColumnKind, ColumnSpec, Manifest, Output, Param, Source, Step, Table,
};
use crate::host::{self, Revision, StepProgram};
use crate::planner::Planned;
use crate::program::{from_bytes, to_bytes};
use crate::steps::{self, Stored};
use crate::{codec, planner, session, sql, task, types};
use chrono::{SubsecRound, Utc};
use datafusion::common::{Result, plan_datafusion_err, plan_err};
use serde_bytes::ByteBuf;

pub fn describe(query: &str) -> Manifest {
    let param = |name| Param { name, about: String::new(), default: None };
    let params = sql::parameters(query).into_iter().map(param).collect();
    Manifest { name: "query".into(), about: String::new(), params }
}

pub fn plan(query: &str) -> Result<Vec<Step>> {
    // Each reading moves the sandbox's clock on by a microsecond.
    let now = Utc::now().trunc_subsecs(3);
    let context = session::running(task::config());
    let (planned, outgrown) = match host::current_revision() {
        Some(Revision { draft, outgrown }) => {
            let (plan, columns): (ByteBuf, _) = from_bytes(&draft)?;
            (Planned { plan: codec::decode(&plan, &context)?, columns }, outgrown)
        }
        None => (planner::plan(query, now)?, Vec::new()),
    };
    let steps = steps::cut(&planned, host::job_demands(), &outgrown, &context)?;
    if outgrown.is_empty() && steps.iter().any(|step| step.most_bytes.is_some()) {
        host::keep_draft(&to_bytes(&(codec::encode(planned.plan)?, &planned.columns)));
    }
    let mut steps = (0..).zip(steps).map(declare_step).collect::<Result<Vec<_>>>()?;
    steps.last_mut().expect("a plan has a step").output = declare_result(&planned.columns)?;
    Ok(steps)
}

fn declare_step((number, step): (u32, steps::Step)) -> Result<Step> {
    let steps::Step { name, sources, sides, shuffle, program, most_bytes } = step;
    let whole = (0..).zip(&sources).filter(|it| it.1.is_whole).map(|it| it.0).collect();
    host::declare_program(number, &StepProgram { code: to_bytes(&program), whole, most_bytes });
    let sources = (0..).zip(sources).map(|(index, source)| match source.of {
        Stored::Step(step) => Ok(Source::Step(step)),
        Stored::Table(scan) => {
            let fields = scan.fields.iter().map(|(name, of_type)| column(name, of_type));
            let fields = fields.collect::<Result<_>>()?;
            host::declare_batches(
                number,
                index,
                &Vec::from_iter(scan.fields.into_iter().map(|it| it.1)),
            );
            if !scan.condition.is_empty() {
                let nodes = Vec::from_iter(scan.condition.into_iter().map(host::Node::from));
                host::declare_condition(number, index, &nodes);
            }
            Ok(Source::Rows(Table { input: scan.input, fields }))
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
