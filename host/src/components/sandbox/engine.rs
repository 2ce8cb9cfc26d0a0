//! The one engine and linker of the process, and the compile cache. They are made when a component is first compiled.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::sync::LazyLock;
use std::time::Duration;

use wasmtime::component::Linker;
use wasmtime::{Cache, CacheConfig, Config, Engine, WasmBacktraceDetails, WasmFeatures};

use super::limits::MIB;
use super::state::State;
use super::system_memory;

/// How often a running guest lets other work in, and so how late its time limit can be noticed.
const TICK: Duration = Duration::from_millis(10);
/// Where address space is limited, this is how far a guest's memory can grow before it has to move.
const SMALL_HEADROOM: u64 = 16 * MIB as u64;
/// Where address space is limited, this much of it is kept unusable on each side of a guest's memory.
const SMALL_GUARD: u64 = 64 << 10;
/// The permission bits that let anyone but its owner use a folder.
const GROUP_AND_OTHERS: u32 = 0o077;

pub static LINKER: LazyLock<Linker<State>> = LazyLock::new(|| {
    let engine = Engine::new(&config()).expect("the engine's settings are fixed and valid");
    start_ticking(&engine);

    let mut linker = Linker::new(&engine);
    // The synchronous WASI cannot be cancelled, so a sleeping guest would outlast any limit.
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)
        .expect("WASI is added once, to an empty linker");
    linker
});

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
        .cache(private_cache());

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

/// The cache holds native code that runs unchecked, so a folder that anyone else can reach is not used.
fn private_cache() -> Option<Cache> {
    let folder = dirs::cache_dir()?.join("parity").join("compiled");
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .ok()?;

    let metadata = folder.symlink_metadata().ok()?;
    let is_ours = metadata.uid() == rustix::process::geteuid().as_raw();
    let is_private = metadata.mode() & GROUP_AND_OTHERS == 0;
    if !is_ours || !is_private {
        return None;
    }

    let mut settings = CacheConfig::new();
    settings.with_directory(folder);
    Cache::new(settings).ok()
}
