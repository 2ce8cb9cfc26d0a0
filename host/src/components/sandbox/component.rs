//! A component: compiled on first use, and called under limits.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, ensure};
use tokio::sync::{OnceCell, Semaphore};
use tokio::time::timeout;
use wasmtime::Store;
use wasmtime::component::{ComponentNamedList, Instance, Lift, Lower};

use super::limits::{Allowance, MAX_WAIT, MIB};
use super::shape::{self, Compiled};
use super::store::{self, State};
use super::{Fault, Grants, Limits, World};
use crate::digest::sha256;
use crate::text::excerpt;

/// Python and JavaScript components are 12 to 20 MB.
const MAX_FILE_BYTES: usize = 64 * MIB;
/// An instance that grew past this is not kept, so one huge request does not pin its memory.
const MAX_IDLE_MEMORY: usize = 32 * MIB;

/// Code, shared by every [`Component`] made from it.
struct Code {
    /// Emptied once compiled.
    bytes: Mutex<Cow<'static, [u8]>>,
    compiled: OnceCell<Result<Compiled, String>>,
}

pub struct Component {
    /// For messages: a built-in's name, or a file's path.
    pub label: String,
    pub world: World,
    pub grants: Grants,
    pub limits: Limits,
    code: Arc<Code>,
    turns: Semaphore,
    /// Instances to use again. Only built-ins have any: they keep nothing from call to call.
    idle: Option<Arc<Mutex<Vec<Live>>>>,
}

struct Live {
    store: Store<State>,
    instance: Instance,
}

/// What a file turned out to be.
pub struct Identity {
    pub sha256: String,
    pub bytes: usize,
    pub imports: Vec<String>,
}

impl Component {
    pub fn built_in(name: &str, bytes: &'static [u8], world: World, limits: Limits) -> Self {
        // A limit that is tightened for strangers' code must not starve the project's own.
        let limits = Limits {
            time: limits.time.max(Limits::default().time),
            ..limits
        };
        let code = Code {
            bytes: Mutex::new(Cow::Borrowed(bytes)),
            compiled: OnceCell::new(),
        };
        Self::new(
            name.into(),
            Arc::new(code),
            world,
            Grants::default(),
            limits,
            true,
        )
    }

    /// Reads and compiles a file. If it is not of the `expected` world, the error says what it is.
    pub async fn load(
        path: &Path,
        expected: Option<World>,
        limits: Limits,
    ) -> anyhow::Result<(Self, Identity)> {
        let bytes = read_bounded(path)?;
        super::trial::run(&bytes, limits).await?;
        let (sha256, size) = (sha256(&bytes), bytes.len());
        let code = Code {
            bytes: Mutex::new(Cow::Owned(bytes)),
            compiled: OnceCell::new(),
        };
        let Compiled { world, imports, .. } = code.compiled().await?;
        let (world, identity) = (
            *world,
            Identity {
                sha256,
                bytes: size,
                imports: imports.clone(),
            },
        );
        if let Some(expected) = expected {
            ensure!(
                world == expected,
                "it is a {world} component, not a {expected}; pass it where a {world} is wanted"
            );
        }
        let component = Self::new(
            path.display().to_string(),
            Arc::new(code),
            world,
            Grants::default(),
            limits,
            false,
        );
        Ok((component, identity))
    }

    /// The same code under another label, with these grants.
    pub fn granted(&self, label: &str, grants: Grants) -> Self {
        let alike = grants.folders == self.grants.folders;
        let new = Self::new(
            label.into(),
            self.code.clone(),
            self.world,
            grants,
            self.limits,
            self.is_built_in(),
        );
        // Otherwise each of thousands of scripts would keep an instance of the interpreter.
        if alike {
            Self {
                idle: self.idle.clone(),
                ..new
            }
        } else {
            new
        }
    }

    fn new(
        label: String,
        code: Arc<Code>,
        world: World,
        grants: Grants,
        limits: Limits,
        built_in: bool,
    ) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let calls = limits
            .allowance(world)
            .calls
            .max(if built_in { cores } else { 0 });
        Self {
            label,
            world,
            grants,
            limits,
            code,
            turns: Semaphore::new(calls),
            idle: built_in.then(Arc::default),
        }
    }

    pub fn is_built_in(&self) -> bool {
        self.idle.is_some()
    }

    pub fn allowance(&self) -> Allowance {
        self.limits.allowance(self.world)
    }

    /// Calls an export. With `grants`, they replace the component's own for this one call.
    pub(super) async fn call<P, R>(
        &self,
        function: &str,
        params: P,
        grants: Option<&Grants>,
    ) -> Result<R, Fault>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let compiled = self.code.compiled().await?;
        let _turn = timeout(MAX_WAIT, self.turns.acquire())
            .await
            .map_err(|_| Fault::Busy)?;
        let idle = self.idle.as_ref().filter(|_| grants.is_none());
        let allowance = self.allowance();
        let (mut store, reused) = match idle.and_then(|idle| idle.lock().unwrap().pop()) {
            Some(Live { store, instance }) => (store, Some(instance)),
            None => {
                let store = store::build(grants.unwrap_or(&self.grants), &allowance);
                (
                    store.map_err(|error| {
                        Fault::Unusable(format!("cannot open its folder: {error:#}"))
                    })?,
                    None,
                )
            }
        };
        store.set_epoch_deadline(1);
        let run = async {
            let instance = match reused {
                Some(instance) => instance,
                None => compiled.pre.instantiate_async(&mut store).await?,
            };
            let export = compiled.export::<P, R>(&mut store, instance, function)?;
            let (returned,) = export.call_async(&mut store, params).await?;
            wasmtime::Result::<_>::Ok((instance, returned))
        };
        let ended = timeout(self.limits.time, run)
            .await
            .map_err(|_| Fault::Time(self.limits.time))?;
        let (instance, returned) = ended.map_err(|error| {
            // A redactor may have printed what it was given.
            let printed = if self.world == World::Redactor {
                String::new()
            } else {
                store.data().printed.text()
            };
            Fault::classify(&error, allowance.output, &printed)
        })?;
        if let Some(idle) = idle.filter(|_| store.data().limiter.memory <= MAX_IDLE_MEMORY) {
            idle.lock().unwrap().push(Live { store, instance });
        }
        returned.map_err(|message| Fault::Reported(excerpt(&message, 4000)))
    }
}

impl Code {
    async fn compiled(&self) -> Result<&Compiled, Fault> {
        let compile = || async {
            // Copied, not taken: if this caller is cancelled, the next one starts again.
            let bytes = self.bytes.lock().unwrap().clone();
            let compiled =
                tokio::task::spawn_blocking(move || (shape::compile(&bytes), release_memory()).0)
                    .await;
            *self.bytes.lock().unwrap() = Cow::Borrowed(&[]);
            compiled.unwrap_or_else(|_| Err("the compiler crashed on it".into()))
        };
        self.compiled
            .get_or_init(compile)
            .await
            .as_ref()
            .map_err(|message| Fault::Unusable(message.clone()))
    }
}

/// glibc would keep the tens of megabytes that the compiler's threads have freed.
fn release_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes no pointer, and locks each arena that it trims.
    unsafe {
        nix::libc::malloc_trim(0);
    }
}

/// Reads once, so that what is hashed is what is compiled.
fn read_bounded(path: &Path) -> anyhow::Result<Vec<u8>> {
    ensure!(
        path.metadata().context("cannot read it")?.is_file(),
        "it is not a regular file"
    );
    let mut bytes = Vec::new();
    std::fs::File::open(path)?
        .take(MAX_FILE_BYTES as u64 + 1)
        .read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_FILE_BYTES,
        "size limit: a component is at most {} MiB",
        MAX_FILE_BYTES / MIB
    );
    Ok(bytes)
}
