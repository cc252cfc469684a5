//! WASI 0.2 with nothing behind it. Every import links, so that any toolchain's output loads, but
//! no code that could reach a file, a socket, the environment or a clock is part of the linker.
//! The only files are those that the component itself carries.

use super::filesystem;
use super::host::{Context, Host};
use super::wasi_state::NANOS_PER_READING;
use super::wasi_types::{Datetime, Family, Handle, NetworkError, StreamError, Token};
use crate::job::{ErrorKind, limits};
use std::time::Duration;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{
    Component, Linker, LinkerInstance, Resource, ResourceType, WasmList, WasmStr,
};

/// Defines whatever `component` imports from WASI 0.2.
pub fn link(linker: &mut Linker<Host>, component: &Component) -> wasmtime::Result<()> {
    let engine = component.engine();
    for (import, item) in component.component_type().imports(engine) {
        let interface = import.strip_prefix("wasi:").and_then(|name| name.split_once("@0.2."));
        let (Some((interface, _)), ComponentItem::ComponentInstance(exports)) =
            (interface, item.ty)
        else {
            continue;
        };
        let mut instance = linker.instance(import)?;
        for (name, item) in exports.exports(engine) {
            match item.ty {
                ComponentItem::Resource(_) => {
                    instance.resource(name, ResourceType::host::<Token>(), |mut cx, id| {
                        cx.data_mut().open_files.close(id);
                        Ok(())
                    })?
                }
                ComponentItem::ComponentFunc(_) => define(&mut instance, interface, name)?,
                _ => {}
            }
        }
    }
    Ok(())
}

fn handle() -> wasmtime::Result<(Handle,)> {
    Ok((Resource::new_own(0),))
}

fn define(to: &mut LinkerInstance<Host>, interface: &str, name: &str) -> wasmtime::Result<()> {
    type Stream<T> = (Result<T, StreamError>,);
    type Refused = (Result<Handle, NetworkError>,);
    fn refuse(mut cx: Context) -> wasmtime::Result<Refused> {
        cx.data_mut().wasi.tried_network = true;
        Ok((Err(NetworkError::AccessDenied),))
    }
    match (interface, name.rsplit('.').next().unwrap_or(name)) {
        ("cli/environment", "get-environment") => {
            to.func_wrap(name, |_, ()| Ok((Vec::<(String, String)>::new(),)))
        }
        ("cli/environment", "get-arguments") => {
            to.func_wrap(name, |_, ()| Ok((Vec::<String>::new(),)))
        }
        ("cli/environment", "initial-cwd") => to.func_wrap(name, |_, ()| Ok((None::<String>,))),
        ("cli/exit", _) => to.func_new(name, |mut cx, _, _, _| {
            Err(cx.data_mut().blame(ErrorKind::Exit, "called exit"))
        }),
        ("cli/stdin", _) => to.func_wrap(name, |mut cx: Context, ()| {
            cx.data_mut().wasi.opened_stdin = true;
            handle()
        }),
        ("cli/stdout" | "cli/stderr" | "sockets/instance-network", _) => {
            to.func_wrap(name, |_, ()| handle())
        }
        ("cli/terminal-stdin" | "cli/terminal-stdout" | "cli/terminal-stderr", _) => {
            to.func_wrap(name, |_, ()| Ok((None::<Handle>,)))
        }

        ("io/streams", "read" | "blocking-read") => {
            to.func_wrap(name, |mut cx: Context, (stream, len): (Handle, u64)| {
                let bytes = cx.data_mut().open_files.read_on(&stream, len);
                Ok::<Stream<Vec<u8>>, _>((bytes.ok_or(StreamError::Closed),))
            })
        }
        ("io/streams", "check-write") => {
            to.func_wrap(name, |_, _: (Handle,)| Ok::<Stream<u64>, _>((Ok(1 << 16),)))
        }
        ("io/streams", "write" | "blocking-write-and-flush") => to.func_wrap(name, print),
        ("io/streams", "flush" | "blocking-flush") => {
            to.func_wrap(name, |_, _: (Handle,)| Ok::<Stream<()>, _>((Ok(()),)))
        }
        ("io/streams", "subscribe") => to.func_wrap(name, |_, _: (Handle,)| handle()),
        ("io/poll", "ready") => to.func_wrap(name, |_, _: (Handle,)| Ok((true,))),
        ("io/poll", "block") => to.func_wrap(name, |_, _: (Handle,)| Ok(())),
        ("io/poll", "poll") => {
            to.func_wrap(name, |mut cx: Context, (all,): (WasmList<Handle>,)| {
                cx.data_mut().at_most(all.len(), limits::HANDLES, "handles to poll")?;
                Ok(((0..all.len() as u32).collect::<Vec<_>>(),))
            })
        }

        ("clocks/monotonic-clock", "now") => {
            to.func_wrap(name, |mut cx: Context, ()| Ok((cx.data_mut().wasi.now(),)))
        }
        ("clocks/monotonic-clock", "resolution") => {
            to.func_wrap(name, |_, ()| Ok((NANOS_PER_READING,)))
        }
        // The clock jumps when a timer is set, so every timer has always expired.
        ("clocks/monotonic-clock", "subscribe-instant") => {
            to.func_wrap(name, |mut cx: Context, (at,): (u64,)| {
                cx.data_mut().wasi.sleep_until(at);
                handle()
            })
        }
        ("clocks/monotonic-clock", "subscribe-duration") => {
            to.func_wrap(name, |mut cx: Context, (nanos,): (u64,)| {
                let wasi = &mut cx.data_mut().wasi;
                wasi.sleep_until(wasi.nanos.saturating_add(nanos));
                handle()
            })
        }
        ("clocks/wall-clock", "now") => to.func_wrap(name, |mut cx: Context, ()| {
            cx.data().environment().meter.depends_on().wall_clock |= cx.data().wasi.has_job_clock;
            Ok((Datetime::from(cx.data_mut().wasi.wall_clock()),))
        }),
        ("clocks/wall-clock", "resolution") => to.func_wrap(name, |_, ()| {
            Ok((Datetime::from(Duration::from_nanos(NANOS_PER_READING)),))
        }),

        (_, "get-random-bytes" | "get-insecure-random-bytes") => to.func_wrap(name, random_bytes),
        (_, "get-random-u64" | "get-insecure-random-u64") => {
            to.func_wrap(name, |mut cx: Context, ()| Ok((cx.data_mut().wasi.random(),)))
        }
        ("random/insecure-seed", _) => to.func_wrap(name, |mut cx: Context, ()| {
            let wasi = &mut cx.data_mut().wasi;
            Ok(((wasi.random(), wasi.random()),))
        }),

        ("filesystem/preopens", _) => to.func_wrap(name, |mut cx: Context, ()| {
            let host = cx.data_mut();
            let root = host.open_files.root();
            host.wasi.listed_folders = root.is_none();
            Ok((Vec::from_iter(root.map(|root| (root, "/"))),))
        }),
        ("filesystem/types", method) => {
            filesystem::define(to, name, method, |host| &mut host.open_files)
        }
        (_, "create-tcp-socket" | "create-udp-socket") => {
            to.func_wrap(name, |cx, _: (Family,)| refuse(cx))
        }
        (_, "resolve-addresses") => to.func_wrap(name, |cx, _: (Handle, WasmStr)| refuse(cx)),

        // The rest work on sockets and errors, which no app can get hold of.
        _ => {
            let network = interface.starts_with("sockets/") || interface.starts_with("http/");
            to.func_new(name, move |mut cx, _, _, _| {
                cx.data_mut().wasi.tried_network |= network;
                Err(cx
                    .data_mut()
                    .blame(ErrorKind::Trap, "called a part of WASI that the sandbox withholds"))
            })
        }
    }
}

fn print(
    mut cx: Context,
    (_, bytes): (Handle, WasmList<u8>),
) -> wasmtime::Result<(Result<(), StreamError>,)> {
    let mut log = std::mem::take(&mut cx.data_mut().log);
    log.write(bytes.as_le_slice(&cx));
    cx.data_mut().log = log;
    Ok((Ok(()),))
}

fn random_bytes(mut cx: Context, (len,): (u64,)) -> wasmtime::Result<(Vec<u8>,)> {
    if len > limits::RANDOM_BYTES {
        let did = format!("asked for more than {} random bytes at once", limits::RANDOM_BYTES);
        return Err(cx.data_mut().blame(ErrorKind::Quota, &did));
    }
    let mut bytes = vec![0; len as usize];
    cx.data_mut().wasi.random.fill(&mut bytes);
    Ok((bytes,))
}
