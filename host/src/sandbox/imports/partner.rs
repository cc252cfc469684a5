//! Calls between an app and its partner.

use super::Context;
use crate::job::limits::EXCHANGE_BYTES;
use crate::sandbox::host::{Exchange, Host};
use wasmtime::component::{LinkerInstance, WasmList};

pub fn link(partner: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    partner.func_wrap("call", |mut cx: Context, (request,): (WasmList<u8>,)| {
        let request = copy(&mut cx, &request, "bytes in a request to its partner")?;
        cx.data().environment().meter.depends_on().partner = true;
        cx.data_mut().operations.calling = Host::running_operation(&cx);
        let reply = cx.data_mut().call_other(request);
        cx.data_mut().operations.calling = None;
        Ok((reply?,))
    })?;
    partner.func_wrap("request", |mut cx: Context, ()| {
        Ok((exchange(cx.data_mut())?.request.clone(),))
    })?;
    partner.func_wrap("reply", |mut cx: Context, (reply,): (WasmList<u8>,)| {
        let reply = copy(&mut cx, &reply, "bytes in a reply to its partner")?;
        exchange(cx.data_mut())?.reply = reply;
        Ok(())
    })
}

fn copy(cx: &mut Context, bytes: &WasmList<u8>, what: &str) -> wasmtime::Result<Vec<u8>> {
    let host = cx.data_mut();
    host.at_most(bytes.len(), EXCHANGE_BYTES, what)?;
    let held = host.exchange.as_ref().map_or(0, |it| it.request.len() + it.reply.len());
    host.memory.make_room((held + bytes.len()) as u64)?;
    Ok(bytes.as_le_slice(&*cx).to_vec())
}

fn exchange(host: &mut Host) -> wasmtime::Result<&mut Exchange> {
    if host.exchange.is_none() {
        return Err(host.protocol("it used `request` or `reply` outside `serve`"));
    }
    Ok(host.exchange.as_mut().expect("checked above"))
}
