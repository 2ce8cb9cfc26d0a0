//! What the host keeps for one instance of a guest. `engine` links WASI against this type, and `store` fills it in.

use wasmtime::component::ResourceTable;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

use super::limiter::Limiter;
use super::output::Tail;

pub struct State {
    pub wasi: WasiCtx,
    /// The files, streams and timers that the guest has open.
    pub handles: ResourceTable,
    pub limiter: Limiter,
    /// The end of the guest's stdout and stderr.
    pub printed: Tail,
}

impl WasiView for State {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView {
            ctx: &mut self.wasi,
            table: &mut self.handles,
        }
    }
}
