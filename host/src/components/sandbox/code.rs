//! A component's code: read once, compiled on first use, and shared by every `Component` that is made from it.
//!
//! A built-in takes the best code that is at hand: the binary's `precompiled` code, or optimised code from the `cache`.
//! Failing that it starts on quickly compiled code, and is optimised in the background once it has proved busy.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use crc_fast::CrcAlgorithm;
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;
use wasmtime::component::Linker;

use super::engine::{OPTIMISING, POOLING, QUICK};
use super::fault::Fault;
use super::limits::{Limits, MIB};
use super::shape::{self, Compiled};
use super::state::State;
use super::world::World;
use super::{cache, dry_run, precompiled};

/// Python and JavaScript components are 12 to 20 MB.
const MAX_FILE_BYTES: usize = 64 * MIB;
/// Quickly compiled code is optimised once it has been invoked this often.
const BUSY_INVOCATIONS: usize = 200;

pub enum Code {
    BuiltIn(Arc<BuiltIn>),
    DroppedIn(Box<Compiled>),
}

pub struct BuiltIn {
    bytes: &'static [u8],
    world: World,
    first: OnceCell<Result<Compiled, String>>,
    /// Takes the place of `first`, if that was compiled quickly.
    optimised: OnceLock<Compiled>,
    invocations: AtomicUsize,
}

impl Code {
    pub fn built_in(bytes: &'static [u8], world: World) -> Self {
        Self::BuiltIn(Arc::new(BuiltIn {
            bytes,
            world,
            first: OnceCell::new(),
            optimised: OnceLock::new(),
            invocations: AtomicUsize::new(0),
        }))
    }

    /// Compiles a file's bytes, which have this SHA-256.
    pub async fn dropped_in(bytes: Vec<u8>, digest: &str, limits: Limits) -> anyhow::Result<Self> {
        let linker = POOLING.as_ref().unwrap_or(&OPTIMISING);
        if let Some(component) = cache::load(linker.engine(), digest) {
            let compiled = shape::link(linker, &component).map_err(Fault::Unusable)?;
            return Ok(Self::DroppedIn(compiled.into()));
        }

        dry_run::run(&bytes, limits).await?;
        let key = digest.to_owned();
        let compiling = in_background(move || {
            // The pool refuses a component that has an unusual shape, such as a module with two tables.
            let pooled = POOLING.as_ref().map(|pool| compile(pool, &key, &bytes));
            match pooled {
                Some(Ok(compiled)) => Ok(compiled),
                _ => compile(&OPTIMISING, &key, &bytes),
            }
        });
        let compiled = compiling.await.map_err(Fault::Unusable)?;
        Ok(Self::DroppedIn(compiled.into()))
    }

    /// The code for the next invocation. If it cannot be compiled, every caller gets the same error.
    pub async fn compiled(&self) -> Result<&Compiled, Fault> {
        match self {
            Self::BuiltIn(built_in) => built_in.compiled().await,
            Self::DroppedIn(compiled) => Ok(compiled),
        }
    }
}

impl BuiltIn {
    async fn compiled(self: &Arc<Self>) -> Result<&Compiled, Fault> {
        if let Some(optimised) = self.optimised.get() {
            return Ok(optimised);
        }
        let start = || {
            let this = self.clone();
            in_background(move || this.start())
        };
        let first = match self.first.get_or_init(start).await {
            Ok(first) => first,
            Err(problem) => return Err(Fault::Unusable(problem.clone())),
        };

        let earlier_invocations = self.invocations.fetch_add(1, Ordering::Relaxed);
        if earlier_invocations == BUSY_INVOCATIONS && !first.runs_on(OPTIMISING.engine()) {
            let this = self.clone();
            // A runtime would wait for one of its own threads at the end.
            std::thread::spawn(move || this.optimise());
        }
        Ok(first)
    }

    fn start(&self) -> Result<Compiled, String> {
        let key = built_in_key(self.bytes);
        let engine = OPTIMISING.engine();
        let at_hand = precompiled::load(engine, &key).or_else(|| cache::load(engine, &key));
        if let Some(component) = at_hand {
            return shape::link(&OPTIMISING, &component);
        }

        // A redactor may be given megabytes at once, and slower code would bring it nearer to its time limit.
        if self.world != World::Redactor
            && let Some(quick) = QUICK.as_ref()
            && let Ok(compiled) = compile(quick, &key, self.bytes)
        {
            return Ok(compiled);
        }
        compile(&OPTIMISING, &key, self.bytes)
    }

    fn optimise(&self) {
        if let Ok(compiled) = compile(&OPTIMISING, &built_in_key(self.bytes), self.bytes) {
            let _ = self.optimised.set(compiled);
        }
    }
}

/// What names a built-in's compiled code. No stranger chooses its bytes, so a checksum will do for a hash.
pub fn built_in_key(bytes: &[u8]) -> String {
    let checksum = crc_fast::checksum(CrcAlgorithm::Crc64Nvme, bytes);
    format!("built-in-{checksum:016x}")
}

/// Compiles the bytes, unless the cache has their code under the key. An error says what is wrong with them.
pub fn compile(linker: &Linker<State>, key: &str, bytes: &[u8]) -> Result<Compiled, String> {
    shape::check_header(bytes)?;
    let component = cache::load_or_compile(linker.engine(), key, bytes);
    shape::link(linker, &component.map_err(shape::explain_compile_error)?)
}

async fn in_background(
    compile: impl FnOnce() -> Result<Compiled, String> + Send + 'static,
) -> Result<Compiled, String> {
    let outcome = spawn_blocking(compile).await;
    outcome.unwrap_or_else(|_| Err("the compiler crashed on it".into()))
}

/// Reads a component's file. Do so once, so that what is hashed is what is compiled.
pub fn read_file(path: &Path) -> anyhow::Result<Vec<u8>> {
    let metadata = path.metadata().context("cannot read it")?;
    ensure!(metadata.is_file(), "it is not a regular file");

    let mut bytes = Vec::new();
    let mut bounded = File::open(path)?.take(MAX_FILE_BYTES as u64 + 1);
    bounded.read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_FILE_BYTES,
        "size limit: a component is at most {} MiB",
        MAX_FILE_BYTES / MIB
    );
    Ok(bytes)
}
