//! Keeping a partial aggregate small.

use crate::limits::PARTIAL_AGGREGATE_BYTES;
use datafusion::common::{Result, resources_err};
use datafusion::execution::memory_pool::{MemoryPool, MemoryReservation};
use std::fmt;

/// Refuses memory only to a partial aggregate, which then gives out its groups and starts afresh.
/// All else is sized by the plan, and bounded by the sandbox. The limit is a constant, since where
/// groups are given out decides the order of a float sum.
#[derive(Debug)]
pub struct PartialAggregateLimit;

impl MemoryPool for PartialAggregateLimit {
    fn name(&self) -> &str {
        "partial aggregate limit"
    }

    fn grow(&self, _: &MemoryReservation, _: usize) {}

    fn shrink(&self, _: &MemoryReservation, _: usize) {}

    fn try_grow(&self, reservation: &MemoryReservation, more: usize) -> Result<()> {
        let is_full = reservation.size() > 0 && reservation.size() + more > PARTIAL_AGGREGATE_BYTES;
        match is_full && reservation.consumer().name().starts_with("PartialHashAggregate") {
            true => resources_err!("a partial aggregate is full"),
            false => Ok(()),
        }
    }

    fn reserved(&self) -> usize {
        0
    }
}

impl fmt::Display for PartialAggregateLimit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}
