//! The one wasmtime engine of a process, and the clock that interrupts its guests.

use super::compiler_settings;
use super::memory::Mapper;
use crate::job::limits;
use crate::platform;
use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, LazyLock};
use std::thread::{self, Thread};
use std::time::Duration;
use wasmtime::{Engine, ProfilingStrategy};

/// How often a running guest is checked for a timeout or a cancellation, and its operation is sampled.
const TICK: Duration = Duration::from_millis(5);

pub fn get() -> &'static Engine {
    static ENGINE: LazyLock<Engine> = LazyLock::new(|| {
        let mut config = compiler_settings::config();
        config
            .max_wasm_stack(limits::APP_STACK)
            // A panic spends about a dozen frames before it traps.
            .wasm_backtrace_max_frames(NonZero::new(32 + limits::FRAMES));
        match platform::address_limit() {
            None => config.with_host_memory(Arc::new(Mapper::default())),
            // Without 4 GiB of addresses for each memory, the code checks the bounds itself.
            Some(_) => config
                .memory_reservation(0)
                .memory_reservation_for_growth(limits::GROWTH_ADDRESSES)
                .memory_guard_size(64 * limits::KIB),
        };
        if std::env::var_os("MR_PERFMAP").is_some() {
            config.profiler(ProfilingStrategy::PerfMap);
        }
        Engine::new(&config).expect("a fixed configuration that wasmtime supports")
    });
    &ENGINE
}

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Keeps the engine's epoch moving while it lives.
pub struct Ticking(());

impl Ticking {
    pub fn start() -> Ticking {
        static TICKER: LazyLock<Thread> = LazyLock::new(|| thread::spawn(tick).thread().clone());
        if RUNNING.fetch_add(1, SeqCst) == 0 {
            TICKER.unpark();
        }
        Ticking(())
    }
}

impl Drop for Ticking {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, SeqCst);
    }
}

fn tick() {
    loop {
        thread::sleep(TICK);
        get().increment_epoch();
        if RUNNING.load(SeqCst) == 0 {
            thread::park();
        }
    }
}
