//! `--first`, in a task: ending a file at the last record that planning let in.

use crate::job::{Batch, Found, Ids, Records};

/// `found` less what follows the record `last`, and whether that record has now been given. A bad
/// record may come ahead of the batch that holds the records before it.
pub(super) fn up_to(found: Found, last: u64) -> (Found, bool) {
    match found {
        Found::Bad { id, .. } if id > last => (Found::Nothing, false),
        Found::Batch(mut batch) => {
            let ids = batch.ids();
            let count = ids.partition_point(|&id| id <= last);
            let is_over = ids.last().is_some_and(|&id| id >= last);
            truncate(&mut batch, count);
            (if count > 0 { Found::Batch(batch) } else { Found::Nothing }, is_over)
        }
        other => (other, false),
    }
}

fn truncate(batch: &mut Batch, count: usize) {
    match &mut batch.records {
        Records::Lines(lines) => {
            let last = memchr::memchr_iter(b'\n', lines).take(count).last();
            lines.truncate(last.map_or(0, |end| end + 1));
        }
        Records::Multiline(records) => records.truncate(count),
        Records::Rows(fields) => fields.iter_mut().for_each(|field| field.truncate(count)),
        Records::Typed(typed) => *typed = typed.slice(0, count),
        _ => {}
    }
    if let Some(Ids::Listed(ids)) = batch.origin.as_mut().map(|origin| &mut origin.ids) {
        ids.truncate(count);
    }
}
