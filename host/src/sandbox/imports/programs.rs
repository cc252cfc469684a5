//! For an app that is an engine: the programs of its steps, and revising its plan.

use super::{Context, args};
use crate::job::{Program, clip, limits};
use crate::sandbox::bindings::mr::app::programs as wit;
use crate::sandbox::caller::{Demands, Revision};
use crate::sandbox::host::Host;
use clap::ValueEnum;
use wasmtime::component::{ComponentType, Lift, LinkerInstance, WasmList, WasmStr};

/// A `step-program` whose lists are still in the app's memory.
#[derive(ComponentType, Lift)]
#[component(record)]
struct StepProgram {
    code: WasmList<u8>,
    whole: WasmList<u32>,
    #[component(name = "most-bytes")]
    most_bytes: Option<u64>,
    #[component(name = "has-blocks")]
    has_blocks: bool,
    #[component(name = "is-tentative")]
    is_tentative: bool,
    #[component(name = "leaves-notes")]
    leaves_notes: bool,
}

pub fn link(programs: &mut LinkerInstance<Host>) -> wasmtime::Result<()> {
    programs.func_wrap("input-names", |cx: Context, ()| {
        Ok((cx.data().environment().facts.map(|facts| facts.input_names()).unwrap_or_default(),))
    })?;
    programs.func_wrap("job-demands", |cx: Context, ()| {
        let Demands { splits, shuffles, fixed, cautious, output_format } =
            cx.data().environment().facts.map(|facts| facts.demands()).unwrap_or_default();
        let output_format =
            output_format.and_then(|it| Some(it.to_possible_value()?.get_name().into()));
        Ok((wit::Demands { splits, shuffles, fixed, cautious, output_format },))
    })?;
    programs.func_wrap("declare-program", declare_program)?;
    programs.func_wrap("keep-draft", |mut cx: Context, (draft,): (WasmList<u8>,)| {
        if may_keep(cx.data_mut(), draft.len())? {
            cx.data_mut().programs.draft = draft.as_le_slice(&cx).to_vec();
        }
        Ok(())
    })?;
    programs.func_wrap("current-revision", |cx: Context, ()| {
        let revision = cx.data().environment().facts.and_then(|facts| facts.revision());
        Ok((revision.map(|Revision { draft, outgrown, notes }| wit::Revision {
            draft: draft.into(),
            outgrown: outgrown.into(),
            notes: notes.iter().map(|(step, notes)| (*step, notes.to_vec())).collect(),
        }),))
    })?;
    programs.func_wrap("program", |mut cx: Context, ()| {
        let program = &cx.data_mut().role()?.step.program;
        Ok((program.as_ref().map(|program| program.code.clone()).unwrap_or_default(),))
    })?;
    programs.func_wrap("partitions", |mut cx: Context, ()| {
        let reducers = cx.data_mut().role()?.reducers;
        Ok((reducers.unwrap_or(limits::PIPE_PARTITIONS).max(1),))
    })?;
    programs.func_wrap("leave-note", |mut cx: Context, (note,): (WasmStr,)| {
        let role = cx.data_mut().role()?;
        if role.step.leaves_notes() && role.step.writes_parts(role.id.phase) {
            let note = args::text(&mut cx, &note, limits::NOTE_BYTES, "bytes in a note")?;
            cx.data_mut().note = Some(note);
        }
        Ok(())
    })?;
    programs.func_wrap("skip-raised", |mut cx: Context, (index, error): (u32, WasmStr)| {
        // Its frames come before its message.
        let error = clip(&error.to_str(&cx)?, 4 * limits::MESSAGE_BYTES);
        Ok((cx.data_mut().skip_raised(index, &error)?,))
    })?;
    programs.func_wrap("skip-input", |mut cx: Context, ()| cx.data_mut().skip_input())
}

fn declare_program(mut cx: Context, (step, program): (u32, StepProgram)) -> wasmtime::Result<()> {
    let StepProgram { code, whole, most_bytes, has_blocks, is_tentative, leaves_notes } = program;
    cx.data_mut().at_most(whole.len(), limits::SOURCES, "sources in a step")?;
    if may_keep(cx.data_mut(), code.len())? {
        let (code, whole) = (code.as_le_slice(&cx).to_vec(), whole.as_le_slice(&cx).to_vec());
        let is_partners = cx.data().is_partner;
        let program = Program {
            code,
            whole,
            most_bytes,
            has_blocks,
            is_tentative,
            leaves_notes,
            is_partners,
        };
        cx.data_mut().programs.has_tentative |= is_tentative;
        cx.data_mut().programs.steps.insert(step, program);
    }
    Ok(())
}

/// False outside `plan`.
fn may_keep(host: &mut Host, bytes: usize) -> wasmtime::Result<bool> {
    if !host.is_planning() {
        return Ok(false);
    }
    let room = host.programs.make_room(bytes).map_err(|why| why.fault(host.title()));
    room.map(|()| true).map_err(|fault| host.stop(fault))
}
