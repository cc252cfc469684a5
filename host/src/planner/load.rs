//! Reading an app, or packing a script or a query into one.

use crate::input;
use crate::job::limits::APP_BYTES;
use crate::job::{Fault, Result, Spec};
use crate::sandbox::{App, PartnerSource, Wasm};
use crate::toolchain::{self, Runtime};
use bytes::Bytes;
use bytesize::ByteSize;
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Compiles the app of `spec`, and gives its bytes too, without those of a partner.
pub fn load(spec: &Spec) -> Result<(App, Wasm)> {
    load_announcing(spec, |_| {})
}

/// As `load`. `announce` gets a line for the user, before a wait that they would not expect.
pub fn load_announcing(
    spec: &Spec,
    announce: impl Fn(&str) + Clone + Send + Sync + 'static,
) -> Result<(App, Wasm)> {
    let runtime = Runtime::of(spec);
    if spec.packages.is_some() && runtime != Some(Runtime::Python) {
        return Err(Fault::usage("--packages is for a script, and the app is not one")
            .help("a component holds the packages that it was packed with"));
    }
    let mut wasm = match runtime {
        Some(runtime) => toolchain::pack(spec, runtime, || input::catalog_paths(&spec.catalog))?,
        None => Bytes::from(read(&spec.app)?).into(),
    };
    let compiling = move |runtime: Option<Runtime>| {
        if let Some(title) = runtime.map(Runtime::title) {
            announce(&format!("compiling {title} for this machine; later jobs start at once"));
        }
    };
    let partner = match runtime {
        Some(runtime) => runtime.partner().map(|partner| {
            let (sets_up, compiling) = (spec.sets_up_runtimes, compiling.clone());
            let fetch = move || {
                sets_up.then(|| partner.set_up()).transpose()?;
                partner.component()
            };
            let announce = Box::new(move || compiling(Some(partner)));
            PartnerSource { fetch: Box::new(fetch), announce }
        }),
        None => wasm.take_partner().map(|bytes| PartnerSource::new(move || Ok(bytes.clone()))),
    };
    let (name, helper) = (toolchain::app_name(spec), spec.helper.as_deref());
    Ok((App::load(&name, &wasm, partner, helper, &|| compiling(runtime))?, wasm))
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
