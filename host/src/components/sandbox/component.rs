//! A component with its grants and limits, and how one of its functions is invoked.
//!
//! An invocation waits for its turn, gets a store and an instance, and runs under the time limit.

use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use anyhow::ensure;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use wasmtime::component::{ComponentNamedList, Instance, Lift, Lower};
use wasmtime::{PoolConcurrencyLimitError, Store};

use super::code::{self, Code};
use super::fault::Fault;
use super::grants::Grants;
use super::limits::{Allowance, Limits, MAX_WAIT, MIB};
use super::shape::Compiled;
use super::state::State;
use super::store;
use super::world::World;
use crate::digest::sha256;
use crate::text::excerpt;

/// An instance that grew past this is not kept, so one huge request does not pin its memory.
const MAX_IDLE_MEMORY: usize = 32 * MIB;
/// How soon an invocation tries again when the pool of instances is full.
const POOL_RETRY_INTERVAL: Duration = Duration::from_millis(5);
/// How much is kept of an error that a component returns.
const MAX_REPORTED_CHARS: usize = 4000;

pub struct Component {
    /// What messages call it: a built-in's name, or a file's path.
    pub label: String,
    pub world: World,
    pub grants: Grants,
    pub limits: Limits,
    code: Arc<Code>,
    /// One permit for each invocation that may run at a time.
    turns: Semaphore,
    /// Guests to use again. Only a built-in has this, since it keeps nothing from one invocation to the next.
    idle: Option<Arc<Mutex<Vec<Guest>>>>,
}

/// What a file turned out to be.
pub struct Identity {
    pub sha256: String,
    /// The file's size.
    pub bytes: usize,
    pub imports: Vec<String>,
    pub exports: Vec<String>,
}

impl Component {
    /// One of the components that the binary embeds. It is compiled when it is first invoked.
    pub fn built_in(name: &str, bytes: &'static [u8], world: World, mut limits: Limits) -> Self {
        // A limit that is tightened for strangers' code must not starve the project's own.
        limits.time = limits.time.max(Limits::default().time);
        Self {
            label: name.into(),
            world,
            grants: Grants::default(),
            limits,
            code: Arc::new(Code::built_in(bytes, world)),
            turns: Semaphore::new(built_in_concurrency(limits, world)),
            idle: Some(Arc::default()),
        }
    }

    /// Reads and compiles a file. If it is not of the `expected` world, the error says what it is.
    pub async fn load(
        path: &Path,
        expected: Option<World>,
        limits: Limits,
    ) -> anyhow::Result<(Self, Identity)> {
        let bytes = code::read_file(path)?;
        let digest = sha256(&bytes);
        let size = bytes.len();

        let code = Arc::new(Code::dropped_in(bytes, &digest, limits).await?);
        let compiled = code.compiled().await?;
        let world = compiled.world;
        if let Some(expected) = expected {
            ensure!(
                world == expected,
                "it is a {world} component, not a {expected}; pass it where a {world} is wanted"
            );
        }

        let identity = Identity {
            sha256: digest,
            bytes: size,
            imports: compiled.imports.clone(),
            exports: compiled.exports.clone(),
        };
        let component = Self {
            label: path.display().to_string(),
            world,
            grants: Grants::default(),
            limits,
            code,
            turns: Semaphore::new(limits.allowance(world).concurrency),
            idle: None,
        };
        Ok((component, identity))
    }

    /// The same code under another label, with these grants.
    pub fn granted(&self, label: &str, grants: Grants) -> Self {
        let concurrency = if self.is_built_in() {
            built_in_concurrency(self.limits, self.world)
        } else {
            self.allowance().concurrency
        };
        let idle = match &self.idle {
            // Without sharing, each of thousands of scripts would keep an instance of the interpreter.
            Some(idle) if grants == self.grants => Some(idle.clone()),
            Some(_) => Some(Arc::default()),
            None => None,
        };
        Self {
            label: label.into(),
            world: self.world,
            grants,
            limits: self.limits,
            code: self.code.clone(),
            turns: Semaphore::new(concurrency),
            idle,
        }
    }

    pub fn is_built_in(&self) -> bool {
        self.idle.is_some()
    }

    pub fn allowance(&self) -> Allowance {
        self.limits.allowance(self.world)
    }

    /// Runs one of the component's functions. If `grants` are given, they replace the component's own this once.
    pub(super) async fn invoke<P, R>(
        &self,
        function: &str,
        params: P,
        grants: Option<&Grants>,
    ) -> Result<R, Fault>
    where
        P: ComponentNamedList + Lower + Copy + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        let compiled = self.code.compiled().await?;
        let Ok(_turn) = timeout(MAX_WAIT, self.turns.acquire()).await else {
            return Err(Fault::Busy);
        };

        let mut waited = Duration::ZERO;
        let (guest, returned) = loop {
            let mut guest = match grants {
                Some(grants) => self.new_guest(compiled, grants)?,
                None => self.idle_or_new_guest(compiled)?,
            };
            let running = guest.run(compiled, function, params);
            match timeout(self.limits.time, running).await {
                Ok(Ok(returned)) => break (guest, returned),
                // Other components' guests fill the pool, and each must end within its time limit.
                Ok(Err(error)) if error.is::<PoolConcurrencyLimitError>() => drop(guest),
                Ok(Err(error)) => return Err(self.explain(&error, &guest)),
                Err(_elapsed) => return Err(Fault::Time(self.limits.time)),
            }
            if waited > MAX_WAIT {
                return Err(Fault::Busy);
            }
            sleep(POOL_RETRY_INTERVAL).await;
            waited += POOL_RETRY_INTERVAL;
        };

        if grants.is_none() {
            self.keep_for_reuse(guest);
        }
        returned.map_err(|message| Fault::Reported(excerpt(&message, MAX_REPORTED_CHARS)))
    }

    fn idle_or_new_guest(&self, compiled: &Compiled) -> Result<Guest, Fault> {
        // A guest is dropped if its code has been optimised since it last ran.
        if let Some(idle) = &self.idle
            && let Some(guest) = idle.lock().unwrap().pop()
            && compiled.runs_on(guest.store.engine())
        {
            return Ok(guest);
        }
        self.new_guest(compiled, &self.grants)
    }

    fn new_guest(&self, compiled: &Compiled, grants: &Grants) -> Result<Guest, Fault> {
        let store = store::build(compiled.linked.engine(), grants, &self.allowance())
            .map_err(|error| Fault::Unusable(format!("cannot open its folder: {error:#}")))?;
        Ok(Guest {
            store,
            instance: None,
        })
    }

    fn keep_for_reuse(&self, guest: Guest) {
        if let Some(idle) = &self.idle
            && guest.store.data().limiter.memory <= MAX_IDLE_MEMORY
        {
            idle.lock().unwrap().push(guest);
        }
    }

    fn explain(&self, error: &wasmtime::Error, guest: &Guest) -> Fault {
        let printed = match self.world {
            // A redactor may have printed the secrets that it was given.
            World::Redactor => String::new(),
            World::Scenario | World::Provider => guest.store.data().printed.text(),
        };
        Fault::classify(error, self.allowance().output, &printed)
    }
}

/// A built-in is trusted to run on every core at once.
fn built_in_concurrency(limits: Limits, world: World) -> usize {
    // Counting them reads three files, and each inline reply comes through here.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    limits.allowance(world).concurrency.max(*CORES)
}

/// A store, and the component's instance in it once it has run.
struct Guest {
    store: Store<State>,
    instance: Option<Instance>,
}

impl Guest {
    /// The outer error is a trap or a limit. The inner one is a message that the function returned.
    async fn run<P, R>(
        &mut self,
        compiled: &Compiled,
        name: &str,
        params: P,
    ) -> wasmtime::Result<Result<R, String>>
    where
        P: ComponentNamedList + Lower + Send + Sync,
        R: Lift + Send + Sync + 'static,
    {
        self.store.set_epoch_deadline(1);
        let instance = match self.instance {
            Some(instance) => instance,
            None => compiled.linked.instantiate_async(&mut self.store).await?,
        };
        self.instance = Some(instance);

        let function = compiled.function::<P, R>(&mut self.store, instance, name)?;
        let (returned,) = function.call_async(&mut self.store, params).await?;
        Ok(returned)
    }
}
