//! The one engine and linker, and the compile cache.

use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::sync::LazyLock;
use std::time::Duration;

use wasmtime::component::Linker;
use wasmtime::{Cache, CacheConfig, Config, Engine, WasmBacktraceDetails, WasmFeatures};

use super::store::State;

/// How often a running guest lets other work in, and so how late its time limit can be noticed.
const TICK: Duration = Duration::from_millis(10);

pub static LINKER: LazyLock<Linker<State>> = LazyLock::new(|| {
    let mut linker = Linker::new(&engine());
    // The synchronous WASI cannot be cancelled, so a sleeping guest would outlast any limit.
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)
        .expect("WASI is added once, to an empty linker");
    linker
});

fn engine() -> Engine {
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
    let engine = Engine::new(&config).expect("the engine's settings are fixed and valid");
    let weak = engine.weak();
    std::thread::spawn(move || {
        while let Some(engine) = weak.upgrade() {
            engine.increment_epoch();
            drop(engine);
            std::thread::sleep(TICK);
        }
    });
    engine
}

/// Entries are native code that runs unchecked, so a folder that anyone else can reach is not used.
fn private_cache() -> Option<Cache> {
    let folder = dirs::cache_dir()?.join("parity").join("compiled");
    DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(&folder)
        .ok()?;
    let metadata = folder.symlink_metadata().ok()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
        return None;
    }
    Cache::new(CacheConfig::new().with_directory(folder).clone()).ok()
}
