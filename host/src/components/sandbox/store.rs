//! The one function that builds a store, and so decides all that a guest can reach.

use std::cell::Cell;
use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use wasmtime::component::ResourceTable;
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::{FsPerms, HostMonotonicClock, HostWallClock, WasiCtx, WasiCtxView, WasiView};

use super::Grants;
use super::engine::LINKER;
use super::limits::{Allowance, Limiter, MAX_OPEN_HANDLES, MAX_OWN_HANDLES, MAX_RANDOM_BYTES};
use super::output::Tail;

pub struct State {
    wasi: WasiCtx,
    table: ResourceTable,
    pub limiter: Limiter,
    pub printed: Tail,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi,
            table: &mut self.table,
        }
    }
}

pub fn build(grants: &Grants, allowance: &Allowance) -> wasmtime::Result<Store<State>> {
    let printed = Tail::default();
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
    for (at, folder) in &grants.folders {
        wasi.preopened_dir(folder, at, FsPerms::ReadOnly)?;
    }
    let mut table = ResourceTable::new();
    table.set_max_capacity(MAX_OPEN_HANDLES);

    let state = State {
        wasi: wasi.build(),
        table,
        limiter: Limiter::new(allowance.memory),
        printed,
    };
    let mut store = Store::new(LINKER.engine(), state);
    store.limiter(|state| &mut state.limiter);
    store.set_hostcall_fuel(allowance.output);
    store.set_max_component_handles(MAX_OWN_HANDLES);
    // Yielding lets the caller's timeout fire, and other requests be served, while a guest spins.
    store.epoch_deadline_callback(|_| {
        Ok(UpdateDeadline::YieldCustom(
            1,
            Box::pin(tokio::task::yield_now()),
        ))
    });
    store.set_epoch_deadline(1);
    Ok(store)
}

/// Always 2026-01-01T00:00:00Z.
struct FixedDate;

impl HostWallClock for FixedDate {
    fn resolution(&self) -> Duration {
        Duration::from_secs(1)
    }

    fn now(&self) -> Duration {
        Duration::from_secs(1_767_225_600)
    }
}

/// Moves a microsecond at each reading, so that a loop that waits for it ends.
#[derive(Default)]
struct SteppingClock(Cell<u64>);

impl HostMonotonicClock for SteppingClock {
    fn resolution(&self) -> u64 {
        1000
    }

    fn now(&self) -> u64 {
        self.0.replace(self.0.get() + self.resolution())
    }
}
