//! The host's side of `wit/`, written by hand so that a batch is copied once on its way
//! into the sandbox, and not at all on its way out.

mod args;
mod batches;
mod emit;
mod job;
mod loops;
mod modules;
mod next;
mod operations;
mod outputs;
mod partner;
mod programs;
mod scans;
mod sizes;
mod types;

use super::host::{Context, Host};
use wasmtime::component::Linker;

pub const BATCHES: &str = "mr:app/batches@1.0.0";

pub fn link(linker: &mut Linker<Host>) -> wasmtime::Result<()> {
    job::link(&mut linker.instance("mr:app/job@1.0.0")?)?;
    let mut named = linker.instance("mr:app/outputs@1.0.0")?;
    outputs::link(&mut named)?;
    emit::link_named(&mut named)?;
    types::link(&mut linker.instance("mr:app/column-types@1.0.0")?)?;
    loops::link(&mut linker.instance("mr:app/loops@1.0.0")?)?;
    programs::link(&mut linker.instance("mr:app/programs@1.0.0")?)?;
    modules::link(&mut linker.instance("mr:app/modules@1.0.0")?)?;
    partner::link(&mut linker.instance("mr:app/partner@1.0.0")?)?;
    operations::link(&mut linker.instance("mr:app/operations@1.0.0")?)?;
    sizes::link(&mut linker.instance("mr:app/sizes@1.0.0")?)?;
    batches::link(&mut linker.instance(BATCHES)?)?;
    scans::link(&mut linker.instance("mr:app/scans@1.0.0")?)?;
    let mut task = linker.instance("mr:app/task@1.0.0")?;
    next::link(&mut task)?;
    emit::link(&mut task)
}
