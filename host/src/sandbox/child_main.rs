//! Where a [child process](super::child) starts, and which program is run for one.

use super::{child, compile, modules, symbols};
use crate::platform;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static RAN_BEFORE_MAIN: AtomicBool = AtomicBool::new(false);

/// The loader calls this before `main`, so any program that links this crate can be its own child.
#[cfg(target_os = "linux")]
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = before_main;

extern "C" fn before_main() {
    serve_if_child();
    RAN_BEFORE_MAIN.store(true, Relaxed);
}

/// This very program, if it can be a child. One that only loads this crate as a shared library cannot.
pub fn own_program() -> Option<PathBuf> {
    platform::own_program(before_main as *const ()).filter(|_| RAN_BEFORE_MAIN.load(Relaxed))
}

/// In a child, answers the request on standard output and exits. In any other process, does nothing.
pub fn serve_if_child() {
    let Ok(request) = std::env::var(child::REQUEST) else { return };
    let serve = || {
        let input = child::input()?;
        let answer = match request.split_once(' ').unwrap_or((&request, "")) {
            (compile::COMPILE, _) => compile::compile_as_child(&input)?,
            (compile::LOAD, _) => compile::load_as_child(&input).map(|()| Vec::new())?,
            (modules::COMPILE, _) => modules::compile_as_child(&input)?,
            (symbols::LOOK_UP, offsets) => symbols::look_up_as_child(&input, offsets)?,
            _ => wasmtime::bail!("{} is for mr's own use", child::REQUEST),
        };
        let mut stdout = io::stdout();
        wasmtime::error::Ok(stdout.write_all(&answer).and_then(|()| stdout.flush())?)
    };
    if let Err(error) = serve() {
        eprintln!("{error:#}");
        std::process::exit(2);
    }
    std::process::exit(0);
}
