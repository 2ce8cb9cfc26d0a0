//! The built-ins' native code, which the binary of a package embeds so that it need not compile them.
//!
//! `scripts/dist` has a first binary [`write`] the code, and links a second one that holds it.

use std::path::Path;
use std::sync::OnceLock;

use include_dir::Dir;
use wasmtime::Engine;
use wasmtime::component::Component;

use super::code::built_in_key;
use super::engine;

/// The hidden subcommand that runs [`write`].
pub const COMMAND: &str = "__precompile";

static EMBEDDED: OnceLock<&Dir<'_>> = OnceLock::new();

/// Names the folder that the binary has embedded.
pub fn enable(embedded: &'static Dir<'static>) {
    let _ = EMBEDDED.set(embedded);
}

/// The embedded code that has this key, if there is any and it fits the processor and the engine's settings.
pub(super) fn load(engine: &Engine, key: &str) -> Option<Component> {
    let file = EMBEDDED.get()?.get_file(key)?;
    #[allow(unsafe_code)]
    // SAFETY: the bytes are a part of this binary, and `write` has made them.
    unsafe {
        Component::deserialize(engine, file.contents()).ok()
    }
}

/// Compiles each component into a file of the folder.
pub fn write(components: &[&[u8]], folder: &Path) -> wasmtime::Result<()> {
    let engine = engine::for_any_processor()?;
    std::fs::create_dir_all(folder)?;
    for bytes in components {
        let code = engine.precompile_component(bytes)?;
        std::fs::write(folder.join(built_in_key(bytes)), code)?;
    }
    Ok(())
}
