//! What an instance may allocate.

use super::trap;
use crate::job::limits;
use wasmtime::ResourceLimiter;

/// The sum of an instance's memories, tables and overhead, and the host's copies of its records.
#[derive(Clone)]
pub struct MemoryLimiter {
    pub limit: u64,
    /// For the instance and the copies together.
    pub ceiling: u64,
    used: u64,
    /// The most so far for the input and for the output, since a buffer that has grown stays so.
    pub input_copies: u64,
    pub output_copies: u64,
    pub exceeded: Option<Exceeded>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Exceeded {
    Limit,
    Ceiling,
}

impl MemoryLimiter {
    pub fn new(limit: u64, ceiling: u64) -> MemoryLimiter {
        MemoryLimiter { limit, ceiling, used: 0, input_copies: 0, output_copies: 0, exceeded: None }
    }

    /// An error, not a refusal: an app that could go on would depend on its worker's limit.
    pub fn grow(&mut self, bytes: u64) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(bytes);
        self.make_room(0).map(|()| true)
    }

    /// Whether the host can take `bytes` more for a moment.
    pub fn has_room(&self, bytes: u64) -> bool {
        self.used.saturating_add(self.input_copies + self.output_copies + bytes) <= self.ceiling
    }

    /// Stops the app if it cannot.
    pub fn make_room(&mut self, bytes: u64) -> wasmtime::Result<()> {
        self.exceeded = match self.used > self.limit {
            true => Some(Exceeded::Limit),
            false => (!self.has_room(bytes)).then_some(Exceeded::Ceiling),
        };
        wasmtime::ensure!(self.exceeded.is_none(), "out of memory");
        Ok(())
    }
}

impl ResourceLimiter for MemoryLimiter {
    fn memory_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(desired.saturating_sub(current) as u64)
    }

    /// An app that saw the machine's refusal would fail, and be blamed for it.
    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        if trap::is_refused_memory(&error) { Err(error) } else { Ok(()) }
    }

    fn table_growing(
        &mut self,
        current: usize,
        desired: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(
            (desired.saturating_sub(current) as u64).saturating_mul(size_of::<usize>() as u64),
        )
    }

    fn instances(&self) -> usize {
        limits::INSTANCES
    }

    fn tables(&self) -> usize {
        limits::INSTANCES
    }

    fn memories(&self) -> usize {
        limits::MEMORIES
    }
}
