//! After a task has failed: finding the record that caused it, and skipping or saving that.
//!
//! Once one is found, the rest of the input is tried without output, so that any number of bad
//! records costs about two more passes over it.

mod search;

use super::call::AppCall;
use super::input::{Input, Reached, TaskData};
use super::numbered::Picker;
use super::skipped::BadRecord;
use super::{saved, summary};
use crate::input;
use crate::job::{AttemptFile, AttemptFiles, ErrorKind, Fault, Phase, Result};
use search::{Cause, Crash, try_on};

const STREAM_VALUES: &str = "all the values of this key may not fit in memory: `.reduce` on pairs \
                             streams them, and `agg` holds only its results";

/// Succeeds if the task should run again, without what `input` now skips or with the time that
/// `call` now allows. Otherwise gives the fault to report, and saves its record in `store`.
pub fn diagnose(
    call: &mut AppCall,
    input: &mut Input,
    fault: Fault,
    store: Option<&dyn AttemptFiles>,
) -> Result<()> {
    if call.step().is_tentative() && fault.kind.is_app_failure() {
        return Err(fault);
    }
    // A search also shows whether a batch is merely slow.
    let is_worth_a_search = may_blame(call, fault.kind) || fault.kind == ErrorKind::Timeout;
    // What a query does after its last row, it does with groups. To skip a row would change them.
    let is_past_rows = runs_a_query(call) && matches!(input.reached, Reached::End);
    let skipped = match is_worth_a_search && has_records(call) && !is_past_rows {
        true => skip_causes(call, input, Crash { fault, reached: input.reached.clone() }),
        false => Err(fault),
    };
    let Some(mut record) = input.skipped.fatal.take() else { return skipped };
    if skip_file_if_corrupt(input, record.position.piece)? {
        return Ok(());
    }
    if let (Reached::Batch(batch), Some(_)) = (&input.reached, &record.batch)
        && search::others_fail_too(call, batch, &record)
    {
        // To skip them all would hide the fault, and leave nothing.
        input.skipped.withdraw_advice(&mut record.fault);
        record.fault.help.push("every other record that was tried fails too".into());
    }
    if is_key_too_large(call, &record.fault) {
        input.skipped.withdraw_advice(&mut record.fault);
        record.fault.help.insert(0, STREAM_VALUES.into());
    }
    let batch = record.batch.take();
    let mut fault = summary::locate(call, input.data, vec![record])?.remove(0);
    if let (Some(batch), Some(store)) = (batch, store) {
        let batches = search::whole_record(input, batch)?;
        match store
            .create(AttemptFile::SavedRecord)
            .and_then(|to| saved::save(call, &fault, batches, to))
        {
            Ok(()) => fault.saved_by = Some(store.attempt()),
            Err(why) => fault.help.push(format!("the record was not saved: {}", why.what)),
        }
    }
    Err(fault)
}

/// The largest key is seldom a bad record, and often the one that matters most.
fn is_key_too_large(call: &AppCall, fault: &Fault) -> bool {
    call.app.is_script() && call.id.phase == Phase::Reduce && fault.kind == ErrorKind::Memory
}

/// A query that runs away does so by its joins and recursions, whichever row it has in hand.
fn may_blame(call: &AppCall, kind: ErrorKind) -> bool {
    let runs_away = matches!(kind, ErrorKind::Timeout | ErrorKind::Memory | ErrorKind::Quota);
    kind.is_app_failure() && !(runs_away && runs_a_query(call))
}

fn runs_a_query(call: &AppCall) -> bool {
    call.app.is_query() || (call.app.is_script() && call.step().has_blocks())
}

/// To skip a pair that is a block would lose rows that are not to blame.
fn has_records(call: &AppCall) -> bool {
    let step = call.step();
    let reads_input =
        call.id.phase == Phase::Map && step.sources[call.source as usize].input().is_some();
    !step.has_blocks() || reads_input
}

/// Skips the record behind `crash`, or says that there is none.
fn skip_causes(call: &mut AppCall, input: &mut Input, crash: Crash) -> Result<()> {
    let timeout = call.budget.guest().timeout;
    let note = if matches!(crash.reached, Reached::Start) || try_on(call, [])?.is_some() {
        // Nothing less than failing in the middle of a record shows that the record is the cause.
        if let Some(cause) = search::in_last_batch(call, input, &crash)?
            && matches!(cause.crash.reached, Reached::Batch(_))
        {
            return skip_and_try_the_rest(call, input, cause, Reached::End);
        }
        "; no single record causes it: it also fails with no input"
    } else if let Some(cause) = search::in_last_batch(call, input, &crash)? {
        return skip_and_try_the_rest(call, input, cause, crash.reached);
    } else {
        let at_end = matches!(crash.reached, Reached::End);
        // Each try at a hang after the last record would cost a timeout.
        let too_costly = at_end && crash.fault.kind == ErrorKind::Timeout && input.given != 1;
        let can_reopen = input.data.is_some();
        if at_end
            && can_reopen
            && !too_costly
            && let Some(cause) = search::in_all_batches(call, input, &crash)?
        {
            return skip_and_try_the_rest(call, input, cause, Reached::End);
        }
        // The next pass has more time, or lacks records that may have built up the app's state.
        if can_reopen && (call.budget.guest().timeout > timeout || !input.is_final()) {
            return Ok(());
        }
        match (at_end && !can_reopen, too_costly) {
            (true, _) => "",
            (_, true) => "; it hung after its last record, so none was searched for",
            _ => "; no single record causes it",
        }
    };
    let mut fault = crash.fault;
    // A query is not written record by record, so its author expects none to be named.
    if !runs_a_query(call) {
        fault.what += note;
    }
    Err(fault)
}

/// Skips `cause`, and whichever of the records after it fail too. The app had `reached` it.
fn skip_and_try_the_rest(
    call: &mut AppCall,
    input: &mut Input,
    mut cause: Cause,
    mut reached: Reached,
) -> Result<()> {
    loop {
        if !may_blame(call, cause.crash.fault.kind) {
            return Err(cause.crash.fault);
        }
        let (skipped, had_panic) = (cause.record.position(), input.skipped.has_panic);
        input.skipped.add_record(BadRecord::of(cause.record, cause.crash.fault))?;
        // From now on a script reports its exceptions as it goes, so one pass finds them all.
        let reports_the_rest =
            call.app.is_script() && !call.step().has_blocks() && input.data.is_some();
        if reports_the_rest && input.skipped.has_panic && !had_panic {
            return Ok(());
        }
        let Reached::Batch(batch) = reached else { return Ok(()) };
        let rest = Picker::new(batch).filter(|position| position > skipped);
        let crash = try_on(call, rest.map(Ok).into_iter().chain(&mut *input))?;
        // Whatever no single record explains here, the next pass will meet for itself.
        let Some(crash) = crash else { return Ok(()) };
        let Some(next) = search::in_last_batch(call, input, &crash)? else { return Ok(()) };
        cause = next;
        reached = crash.reached;
    }
}

/// A corrupt archive can yield garbage long before its checksum fails. If that is the matter with
/// `piece`, and files may be left out, leaves it out and says so.
fn skip_file_if_corrupt(input: &mut Input, piece: usize) -> Result<bool> {
    let Some(TaskData::Split(split, meter)) = input.data.filter(|_| input.skipped.max_files > 0)
    else {
        return Ok(false);
    };
    let others = (0..split.split.pieces.len()).filter(|&other| other != piece).collect();
    let mut reader = input::Reader::new(split, others);
    loop {
        match reader.next() {
            Ok(Some(_)) => meter.beat()?,
            Err(fault) if reader.leave_file() => {
                return input.skipped.add_file(piece, fault).map(|()| true);
            }
            Ok(None) | Err(_) => return Ok(false),
        }
    }
}
