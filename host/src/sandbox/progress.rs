//! An app's count of the records that it has read and emitted within its batches.
//!
//! A call for each record would cost most of the speed, and an app has no clock by which to space
//! its calls. So it keeps a count in its own memory, and the host looks at that now and then. The
//! app says where the count is with `watch-count`.

use crate::job::limits::RECORDS_WITHIN_BATCH;
use wasmtime::component::WasmList;

#[derive(Default)]
pub struct RecordCount {
    /// A list of one number. It stays in bounds, since a memory never shrinks.
    pub place: Option<WasmList<u32>>,
    last: u32,
    /// What it has counted since a batch last crossed the wall.
    within_batch: u64,
}

impl RecordCount {
    /// Whether the count, which is `now`, shows progress. A combiner can soak up an endless loop's
    /// pairs for ever, so only so many do.
    pub fn has_advanced(&mut self, now: u32) -> bool {
        let records = now.wrapping_sub(std::mem::replace(&mut self.last, now));
        self.within_batch = self.within_batch.saturating_add(records.into());
        records > 0 && !self.is_endless()
    }

    /// Each of two components has a count of its own.
    pub fn swap_places(&mut self, other: &mut RecordCount) {
        std::mem::swap(&mut self.place, &mut other.place);
        std::mem::swap(&mut self.last, &mut other.last);
    }

    pub fn is_endless(&self) -> bool {
        self.within_batch > RECORDS_WITHIN_BATCH
    }

    pub fn begin_batch(&mut self) {
        self.within_batch = 0;
    }
}
