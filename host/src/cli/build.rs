//! `mr build`: source to component.

use crate::job::{During, Result};
use crate::toolchain;
use std::path::PathBuf;

const EXAMPLES: &str = "\
Examples:
  mr build                      Build the app in this folder
  mr build apps/wc -o wc.wasm   Build another, and copy the component to wc.wasm

A build runs the app's own code outside the sandbox. Build only source that you trust.
A Python script needs none: `mr run --app job.py` runs it as it is.";

/// Compile a Rust app, and print the path of its component
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The app's folder, which holds Cargo.toml
    #[arg(default_value = ".", value_hint = clap::ValueHint::DirPath)]
    dir: PathBuf,
    /// Copy the component to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show only the compiler's warnings and errors
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(args: Args) -> Result<()> {
    let mut component = toolchain::build(&args.dir, args.quiet)?;
    if let Some(output) = args.output {
        let wasm = std::fs::read(&component).during(|| format!("read {}", component.display()))?;
        toolchain::write_whole(&output, &wasm)?;
        component = output;
    }
    super::print([component.as_os_str().as_encoded_bytes(), b"\n"].concat())
}
