//! Guest memories on huge pages, which wasmtime's own mappings do not ask for. They spare a large
//! hash table most of its TLB misses and page faults. A small memory is cleared and used again,
//! which costs a short task far less than a fault for each page.

use crate::job::lock;
use crate::platform;
use rustix::mm::{self, MapFlags, MprotectFlags, ProtFlags};
use std::sync::{Arc, Mutex};
use wasmtime::{LinearMemory, MemoryCreator, MemoryType};

const HUGE_PAGE: usize = 2 << 20;
/// A small guest keeps small pages, so that it starts quickly.
const SMALL_PAGES_UP_TO: usize = 2 * HUGE_PAGE;
/// A script starts with 20 MiB.
const REUSED_UP_TO: usize = 16 * HUGE_PAGE;

const PAGE: usize = 4 << 10;

/// They have no accessible bytes, and hold only zeros. There are never more than have run at once.
type Spares = Arc<Mutex<Vec<Mapping>>>;

#[derive(Default)]
pub struct Mapper(Spares);

/// A mapping while a guest has it, and where it goes afterwards.
struct Memory(Option<Mapping>, Spares);

/// One reservation: a guard, the memory, and another guard. Only `base..base + size` is accessible.
struct Mapping {
    start: usize,
    len: usize,
    base: usize,
    size: usize,
    capacity: usize,
    guard: usize,
    /// It is small, and no failed call can have left more of it open than `size`.
    is_reusable: bool,
}

// SAFETY: each memory is a zeroed, page-aligned mapping of its own that never moves, and everything
// from its end to `reserved + guard` faults, which is what compiled code relies on.
unsafe impl MemoryCreator for Mapper {
    fn new_memory(
        &self,
        _: MemoryType,
        minimum: usize,
        _: Option<usize>,
        reserved: Option<usize>,
        guard: usize,
    ) -> Result<Box<dyn LinearMemory>, String> {
        let capacity = reserved.ok_or("a memory must have a fixed reservation")?;
        let spare = lock(&self.0).pop().filter(|it| (it.capacity, it.guard) == (capacity, guard));
        let mapping = spare.map_or_else(|| Mapping::new(capacity, guard), Ok);
        let mut memory = Memory(Some(mapping.map_err(|it| it.to_string())?), self.0.clone());
        memory.grow_to(minimum).map_err(|error| error.to_string())?;
        Ok(Box::new(memory))
    }
}

impl Mapping {
    fn new(capacity: usize, guard: usize) -> rustix::io::Result<Mapping> {
        let len = guard + HUGE_PAGE + capacity + guard;
        let flags = MapFlags::PRIVATE | MapFlags::NORESERVE;
        // SAFETY: the kernel picks the address, so nothing is overwritten.
        let start =
            unsafe { mm::mmap_anonymous(std::ptr::null_mut(), len, ProtFlags::empty(), flags) }?;
        let base = (start as usize + guard).next_multiple_of(HUGE_PAGE);
        if let Some(rest) = capacity.checked_sub(SMALL_PAGES_UP_TO) {
            platform::prefer_huge_pages((base + SMALL_PAGES_UP_TO) as _, rest);
        }
        Ok(Mapping {
            start: start as usize,
            len,
            base,
            size: 0,
            capacity,
            guard,
            is_reusable: true,
        })
    }

    /// Clears every byte that its guest could reach, and closes them again.
    fn reset(mut self) -> rustix::io::Result<Mapping> {
        // SAFETY: those bytes are accessible, and nothing else uses them any more.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.base as *mut u8, self.size) };
        // Writing to a page that was never used would make it take memory.
        bytes.chunks_mut(PAGE).filter(|page| **page != [0; PAGE]).for_each(|page| page.fill(0));
        // SAFETY: the range lies in the mapping.
        unsafe { mm::mprotect(self.base as _, self.size, MprotectFlags::empty()) }?;
        self.size = 0;
        Ok(self)
    }
}

impl Memory {
    fn mapping(&self) -> &Mapping {
        self.0.as_ref().expect("present until dropped")
    }
}

// SAFETY: as above; `grow_to` opens exactly the new bytes, which are whole wasm pages.
unsafe impl LinearMemory for Memory {
    fn byte_size(&self) -> usize {
        self.mapping().size
    }

    fn byte_capacity(&self) -> usize {
        self.mapping().capacity
    }

    fn grow_to(&mut self, size: usize) -> wasmtime::Result<()> {
        let it = self.0.as_mut().expect("present until dropped");
        wasmtime::ensure!((it.size..=it.capacity).contains(&size), "a memory cannot move");
        let (end, access) = (it.base + it.size, MprotectFlags::READ | MprotectFlags::WRITE);
        // SAFETY: the range lies in the mapping, below its guard.
        let opened = unsafe { mm::mprotect(end as _, size - it.size, access) };
        it.is_reusable &= opened.is_ok() && size <= REUSED_UP_TO;
        opened?;
        it.size = size;
        Ok(())
    }

    fn as_ptr(&self) -> *mut u8 {
        self.mapping().base as _
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let cleared = self.0.take().filter(|it| it.is_reusable).and_then(|it| it.reset().ok());
        lock(&self.1).extend(cleared);
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours, and no store uses it any more.
        let _ = unsafe { mm::munmap(self.start as _, self.len) };
    }
}

#[cfg(test)]
mod tests {
    use super::{Arc, Mapper};
    use crate::sandbox::compiler_settings;
    use wasmtime::{Engine, Instance, Module, Store};

    #[test]
    fn a_memory_that_is_used_again_shows_nothing_of_its_last_guest() {
        let text = r#"(module (memory (export "memory") 1)
        (func (export "load") (param i32) (result i32) (i32.load8_u (local.get 0))))"#;
        let mut config = compiler_settings::config();
        let engine = Engine::new(config.with_host_memory(Arc::new(Mapper::default()))).unwrap();
        let module = Module::new(&engine, wat::parse_str(text).unwrap()).unwrap();
        let mut bases = Vec::new();
        for pages in [40, 3, 511, 600, 70] {
            let mut store = Store::new(module.engine(), ());
            store.set_epoch_deadline(u64::MAX / 2);
            let instance = Instance::new(&mut store, &module, &[]).unwrap();
            let load = instance.get_typed_func::<u32, u32>(&mut store, "load").unwrap();
            assert!(load.call(&mut store, 1 << 16).is_err(), "only the first page is open");
            let memory = instance.get_memory(&mut store, "memory").unwrap();
            memory.grow(&mut store, pages).unwrap();
            assert!(memory.data(&store).iter().all(|&byte| byte == 0), "{pages} pages");
            memory.data_mut(&mut store).iter_mut().rev().step_by(5_000).for_each(|byte| *byte = 7);
            bases.push(memory.data_ptr(&store));
        }
        assert_eq!(bases[0], bases[3]);
    }
}
