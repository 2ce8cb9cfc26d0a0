//! A component's code: read once, compiled on first use, and shared by every `Component` that is made from it.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Context, ensure};
use tokio::sync::OnceCell;

use super::fault::Fault;
use super::limits::MIB;
use super::shape::{self, Compiled};

/// Python and JavaScript components are 12 to 20 MB.
const MAX_FILE_BYTES: usize = 64 * MIB;

pub struct Code {
    /// The WebAssembly, until it has been compiled.
    bytes: Mutex<Cow<'static, [u8]>>,
    compiled: OnceCell<Result<Compiled, String>>,
}

impl Code {
    pub fn new(bytes: Cow<'static, [u8]>) -> Self {
        Self {
            bytes: Mutex::new(bytes),
            compiled: OnceCell::new(),
        }
    }

    /// Compiles the code the first time. Later callers get the same result, be it an error.
    pub async fn compiled(&self) -> Result<&Compiled, Fault> {
        match self.compiled.get_or_init(|| self.compile()).await {
            Ok(compiled) => Ok(compiled),
            Err(problem) => Err(Fault::Unusable(problem.clone())),
        }
    }

    async fn compile(&self) -> Result<Compiled, String> {
        // The bytes are copied and not taken, so that if this caller is cancelled, the next one can start again.
        let bytes = self.bytes.lock().unwrap().clone();
        let compiling = tokio::task::spawn_blocking(move || {
            let compiled = shape::compile(&bytes);
            release_freed_memory();
            compiled
        });
        let outcome = compiling.await;

        *self.bytes.lock().unwrap() = Cow::Borrowed(&[]);
        outcome.unwrap_or_else(|_| Err("the compiler crashed on it".into()))
    }
}

/// glibc would keep the tens of megabytes that the compiler's threads have freed.
fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: it takes no pointer, and locks each arena that it trims.
    unsafe {
        nix::libc::malloc_trim(0);
    }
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
