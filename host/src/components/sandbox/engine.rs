//! The engines that compile and run components. Each is made, with its linker, when it is first needed.
//!
//! All give a guest the same features and limits. They differ in what they are fast at.

use std::sync::LazyLock;
use std::time::Duration;

use wasmtime::component::Linker;
use wasmtime::{
    Config, Enabled, Engine, PoolingAllocationConfig, Strategy, WasmBacktraceDetails, WasmFeatures,
};

use super::limits::{MAX_PARTS, MAX_TABLE_ELEMENTS, MIB};
use super::state::State;
use super::system_memory;

/// How often a running guest lets other work in, and so how late its time limit can be noticed.
const TICK: Duration = Duration::from_millis(10);
/// Where address space is limited, this is how far a guest's memory can grow before it has to move.
const SMALL_HEADROOM: u64 = 16 * MIB as u64;
/// Where address space is limited, this much of it is kept unusable on each side of a guest's memory.
const SMALL_GUARD: u64 = 64 << 10;
/// How many guests the pool can run at once. Further ones wait.
const POOLED_GUESTS: u32 = 64;
/// How much of a pooled memory or table is wiped for the next guest. The system takes back the rest.
const WIPED_BYTES: usize = 2 * MIB;

/// Compiles optimised code.
pub static OPTIMISING: LazyLock<Linker<State>> =
    LazyLock::new(|| link(&config()).expect("the engine's settings are fixed and valid"));

/// Compiles several times as fast, to slower code. It is absent where its compiler does not support the machine.
pub static QUICK: LazyLock<Option<Linker<State>>> =
    LazyLock::new(|| link(config().strategy(Strategy::Winch)).ok());

/// Runs optimised code, and reuses the address space of guests that have ended, so that a fresh instance is cheap.
/// It is absent where the system will not reserve that space.
pub static POOLING: LazyLock<Option<Linker<State>>> = LazyLock::new(|| {
    if system_memory::is_limited() {
        return None;
    }
    link(config().allocation_strategy(pool())).ok()
});

/// An engine whose code [`OPTIMISING`] can run on nearly any processor of this machine's architecture.
pub fn for_any_processor() -> wasmtime::Result<Engine> {
    let mut config = config();
    // With a target, wasmtime assumes none of this processor's features.
    config.target(&target_lexicon::HOST.to_string())?;
    #[cfg(target_arch = "x86_64")]
    #[allow(unsafe_code)]
    // SAFETY: this engine runs nothing, and one that loads its code first checks that the processor has these features.
    unsafe {
        config.cranelift_flag_enable("x86-64-v2");
    }
    Engine::new(&config)
}

fn link(config: &Config) -> wasmtime::Result<Linker<State>> {
    let engine = Engine::new(config)?;
    start_ticking(&engine);

    let mut linker = Linker::new(&engine);
    // The synchronous WASI cannot be cancelled, so a sleeping guest would outlast any limit.
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    Ok(linker)
}

fn config() -> Config {
    // Multi-memory stays on: the adapters inside composed components need it.
    let unused = WasmFeatures::GC
        | WasmFeatures::EXCEPTIONS
        | WasmFeatures::THREADS
        | WasmFeatures::MEMORY64
        | WasmFeatures::RELAXED_SIMD;
    let mut config = Config::new();
    config
        .wasm_features(unused, false)
        .epoch_interruption(true)
        .cranelift_nan_canonicalization(true)
        .wasm_backtrace_details(WasmBacktraceDetails::Disable)
        // No message shows a backtrace, and what one needs is half of the compiled code's size.
        .generate_address_map(false);

    // wasmtime reserves 4 GiB for each memory, so that the compiled code need not check its bounds.
    // Where that may not fit, the code checks them instead, which is as safe and somewhat slower.
    if system_memory::address_space_is_limited() {
        config
            .memory_reservation(0)
            .memory_reservation_for_growth(SMALL_HEADROOM)
            .memory_guard_size(SMALL_GUARD);
    }
    config
}

/// It has room for the largest guest that the limiter allows, so that only the limiter ever refuses one.
fn pool() -> PoolingAllocationConfig {
    let parts = MAX_PARTS as u32;
    let mut pool = PoolingAllocationConfig::new();
    pool.total_stacks(POOLED_GUESTS)
        .total_core_instances(POOLED_GUESTS * parts)
        .total_memories(parts)
        .total_tables(parts)
        .table_elements(MAX_TABLE_ELEMENTS + 1);

    // Wiping is cheaper than asking the system only if the system can say which pages were written.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.pagemap_scan(Enabled::Yes)
            .linear_memory_keep_resident(WIPED_BYTES)
            .table_keep_resident(WIPED_BYTES);
    }
    pool
}

/// Advances the engine's epoch for as long as the engine lives. A running guest yields at each tick.
fn start_ticking(engine: &Engine) {
    let weak = engine.weak();
    std::thread::spawn(move || {
        while let Some(engine) = weak.upgrade() {
            engine.increment_epoch();
            drop(engine);
            std::thread::sleep(TICK);
        }
    });
}
