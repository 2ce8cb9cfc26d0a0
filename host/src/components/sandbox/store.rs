//! Builds the store in which a guest runs, and so decides all that the guest can reach. Each instance has its own.

use std::cell::Cell;
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use wasmtime::component::ResourceTable;
use wasmtime::{Engine, Store, UpdateDeadline};
use wasmtime_wasi::{FsPerms, HostMonotonicClock, HostWallClock, WasiCtx};

use super::grants::Grants;
use super::limiter::Limiter;
use super::limits::{Allowance, MAX_OPEN_HANDLES, MAX_OWN_HANDLES, MAX_RANDOM_BYTES};
use super::output::Tail;
use super::state::State;

/// 2026-01-01T00:00:00Z, as the time since the Unix epoch.
const FIXED_DATE: Duration = Duration::from_secs(1_767_225_600);
const CLOCK_STEP_NANOSECONDS: u64 = 1000;

/// Fails only if a granted folder cannot be opened.
pub fn build(
    engine: &Engine,
    grants: &Grants,
    allowance: &Allowance,
) -> wasmtime::Result<Store<State>> {
    let printed = Tail::default();
    let mut handles = ResourceTable::new();
    handles.set_max_capacity(MAX_OPEN_HANDLES);
    let state = State {
        wasi: wasi_context(grants, &printed)?,
        handles,
        limiter: Limiter::new(allowance.memory),
        printed,
    };

    let mut store = Store::new(engine, state);
    store.limiter(|state| &mut state.limiter);
    store.set_hostcall_fuel(allowance.output);
    store.set_max_component_handles(MAX_OWN_HANDLES);

    // Yielding at each tick lets the time limit fire, and other requests be served, while a guest spins.
    store.epoch_deadline_callback(|_| {
        let pause = Box::pin(tokio::task::yield_now());
        Ok(UpdateDeadline::YieldCustom(1, pause))
    });
    store.set_epoch_deadline(1);
    Ok(store)
}

/// The grants and nothing else: no network, none of the host's environment, and the same time and chance in every run.
fn wasi_context(grants: &Grants, printed: &Tail) -> wasmtime::Result<WasiCtx> {
    let mut wasi = WasiCtx::builder();
    wasi.stdout(printed.clone())
        .stderr(printed.clone())
        .allow_tcp(false)
        .allow_udp(false)
        .allow_ip_name_lookup(false)
        .wall_clock(FixedDate)
        .monotonic_clock(SteppingClock::default())
        .secure_random(Xoshiro256PlusPlus::seed_from_u64(1))
        .insecure_random(Xoshiro256PlusPlus::seed_from_u64(2))
        .insecure_random_seed(3)
        .max_random_size(MAX_RANDOM_BYTES);
    wasi.envs(&grants.variables);
    for folder in &grants.folders {
        wasi.preopened_dir(&folder.host_path, folder.guest_path, FsPerms::ReadOnly)?;
    }
    Ok(wasi.build())
}

/// A wall clock that stands still.
struct FixedDate;

impl HostWallClock for FixedDate {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        FIXED_DATE
    }
}

/// A monotonic clock that moves one step at each reading, so that a loop that waits for it ends.
#[derive(Default)]
struct SteppingClock {
    nanoseconds: Cell<u64>,
}

impl HostMonotonicClock for SteppingClock {
    fn resolution(&self) -> u64 {
        CLOCK_STEP_NANOSECONDS
    }

    fn now(&self) -> u64 {
        let now = self.nanoseconds.get();
        self.nanoseconds.set(now + CLOCK_STEP_NANOSECONDS);
        now
    }
}
