//! Reading an app, or packing a script or a query into one.

use crate::input;
use crate::job::limits::APP_BYTES;
use crate::job::{Fault, Result, Spec};
use crate::sandbox::{App, Wasm};
use crate::toolchain::{self, Runtime};
use bytesize::ByteSize;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Compiles the app of `spec`, and gives its bytes too.
pub fn load(spec: &Spec) -> Result<(App, Wasm)> {
    load_announcing(spec, &|_| {})
}

/// As `load`. `announce` gets a line for the user, before a wait that they would not expect.
pub fn load_announcing(spec: &Spec, announce: &dyn Fn(&str)) -> Result<(App, Wasm)> {
    let runtime = Runtime::of(spec);
    if spec.packages.is_some() && runtime != Some(Runtime::Python) {
        return Err(Fault::usage("--packages is for a script, and the app is not one")
            .help("a component holds the packages that it was packed with"));
    }
    let wasm = match runtime {
        Some(runtime) => toolchain::pack(spec, runtime, || input::catalog_paths(&spec.catalog))?,
        None => read(&spec.app)?.into(),
    };
    let name = toolchain::app_name(spec);
    let compiling = || {
        if let Some(title) = runtime.map(Runtime::title) {
            announce(&format!("compiling {title} for this machine; later jobs start at once"));
        }
    };
    Ok((App::load_announcing(&name, &wasm, spec.helper.as_deref(), &compiling)?, wasm))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    let refuse =
        |why: String| Fault::usage(format!("cannot read the app {}: {why}", path.display()));
    let mut wasm = Vec::new();
    let read = File::open(path).and_then(|file| {
        wasm.reserve(file.metadata()?.len().min(APP_BYTES) as usize + 1);
        file.take(APP_BYTES + 1).read_to_end(&mut wasm)
    });
    if read.map_err(|error| refuse(error.to_string()).because_of(&error))? as u64 > APP_BYTES {
        return Err(refuse(format!("it is larger than {}", ByteSize(APP_BYTES))));
    }
    Ok(wasm)
}
