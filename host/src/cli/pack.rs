//! `mr pack`: a script as one file that runs wherever a component does.

use crate::job::{Fault, Result, Spec};
use crate::sandbox::{self, PARTNER_FILE};
use crate::toolchain::{self, Runtime};
use std::path::PathBuf;

const EXAMPLES: &str = "\
Example:
  mr pack job.py --packages deps -o job.wasm

None of the script's code runs. The result holds its runtimes, so that a machine with only
the mr binary can run it, as under Hadoop Streaming.";

/// Pack a query, or a Python script with its files and packages, into one component
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The query, the script, or a folder that holds app.py
    #[arg(value_name = "SCRIPT")]
    app: PathBuf,
    /// Pure-Python packages, as `pip install --target DIR` leaves them
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    packages: Option<PathBuf>,
    /// Where to write the component
    #[arg(short, long, value_name = "X.wasm")]
    output: PathBuf,
}

pub fn run(Args { app, packages, output }: Args) -> Result<()> {
    // An earlier pack in the script's folder must not go into this one.
    let spec = Spec { app, packages, report: Some(output.clone()), ..Spec::default() };
    let Some(runtime) = Runtime::of(&spec) else {
        return Err(Fault::usage(format!(
            "{} is not a .py or .sql file, nor a folder",
            spec.app.display()
        )));
    };
    let spec = super::setup::for_app(spec)?;
    let wasm = toolchain::pack(&spec, runtime, Vec::new)?;
    let mut packed = [wasm.component, wasm.added_files].concat();
    if let Some(partner) = runtime.partner() {
        partner.set_up()?;
        sandbox::add_file(&mut packed, PARTNER_FILE, &partner.component()?);
    }
    toolchain::write_whole(&output, &packed)
}
