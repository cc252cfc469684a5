//! Joining a component's imports to the host's functions.

use super::bindings::EnginePre;
use super::host::Host;
use super::{clip, engine, imports, modules, wasi};
use crate::job::{Fault, limits};
use wasmtime::Module;
use wasmtime::component::{Component, Linker};

/// Every component that holds the Python SDK of release 0.1 imports this, and no other does.
const OLD_PYTHON_IMPORT: &str = "mr:app/latin1@1.0.0";

/// `module` is one that the app has made.
pub fn link(component: &Component, module: Option<&Module>) -> wasmtime::Result<EnginePre<Host>> {
    let mut linker = Linker::new(engine::get());
    imports::link(&mut linker)?;
    wasi::link(&mut linker, component)?;
    if component.component_type().get_import(engine::get(), modules::IMPORT).is_some() {
        let module = module.cloned().map_or_else(modules::empty, Ok)?;
        linker.root().module(modules::IMPORT, &module)?;
    }
    EnginePre::new(linker.instantiate_pre(component)?)
}

/// Explains the `error` that [`link`] gave for the app `name`.
pub fn refusal(name: &str, component: &Component, error: &wasmtime::Error) -> Fault {
    let component = component.component_type();
    if component.imports(engine::get()).any(|(import, _)| import == OLD_PYTHON_IMPORT) {
        return Fault::usage(format!("`{name}` is a Python app from an earlier release of mr"))
            .help("pack its source again with `mr pack`, or pass the source itself to --app");
    }
    Fault::usage(format!("`{name}` is a component, but not an app that mr can run"))
        .detail(clip(&format!("{error:#}"), limits::MESSAGE_BYTES))
        .help("`mr new` starts an app, and `mr build` compiles it")
}
