//! `mr setup`: what the first script or query would otherwise wait for.

use crate::job::{During, Result, Spec};
use crate::planner;
use crate::toolchain::{self, Runtime};
use clap::ValueEnum;

const EXAMPLES: &str = "\
Examples:
  mr setup          As a step of an image's build, or after installing a new mr
  mr setup python   What scripts need: the Python runtime, and the query runtime for tables
  mr setup sql      Only what queries need";

/// Prepare the runtimes ahead of the first script or query
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// What to prepare [default: all]
    runtime: Option<Runtime>,
}

pub fn run(args: Args) -> Result<()> {
    let is_wanted = |&&runtime: &&Runtime| {
        args.runtime.is_none_or(|only| only == runtime || only.partner() == Some(runtime))
    };
    Runtime::value_variants().iter().filter(is_wanted).try_for_each(|&runtime| prepare(runtime))
}

fn prepare(runtime: Runtime) -> Result<()> {
    runtime.set_up()?;
    // Loading any script or query leaves the runtime's machine code in the cache.
    let suffix = if runtime == Runtime::Python { ".py" } else { ".sql" };
    let empty = tempfile::Builder::new().suffix(suffix).tempfile().during(|| "make a file")?;
    let spec = Spec { app: empty.path().into(), helper: Some(super::helper()?), ..Spec::default() };
    planner::load_announcing(&spec, |line| eprintln!("{line}"))?;
    eprintln!("Ready: {}.", runtime.title());
    Ok(())
}

/// Builds the app's runtime, if it is the first to need that, and lets it build a partner later.
pub fn for_app(spec: Spec) -> Result<Spec> {
    let is_there = spec.query.is_some() || spec.app.is_file() || toolchain::holds_script(&spec.app);
    Runtime::of(&spec).filter(|_| is_there).map_or(Ok(()), Runtime::set_up)?;
    Ok(Spec { sets_up_runtimes: true, ..spec })
}
