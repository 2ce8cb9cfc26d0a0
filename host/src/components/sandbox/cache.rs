//! Keeps compiled code between runs, in files that are mapped as they are.

use std::fs::{DirBuilder, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::NamedTempFile;
use walkdir::WalkDir;
use wasmtime::Engine;
use wasmtime::component::Component;

/// Beyond this, the oldest files are removed.
const MAX_BYTES: u64 = 1 << 30;
/// The permission bits that let anyone but its owner use a folder.
const GROUP_AND_OTHERS: u32 = 0o077;

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(private_folder);

/// The code that an engine like this one has stored under the key, if there is any and it is usable.
pub fn load(engine: &Engine, key: &str) -> Option<Component> {
    let path = path_of(engine, key)?;
    #[allow(unsafe_code)]
    // SAFETY: only this user can write to the folder, and `store` puts a file there whole and never changes it.
    unsafe {
        Component::deserialize_file(engine, path).ok()
    }
}

/// The stored code, or else that of compiling the bytes, which is then stored.
///
/// Of several processes that want it at once, one compiles while the others wait.
pub fn load_or_compile(engine: &Engine, key: &str, bytes: &[u8]) -> wasmtime::Result<Component> {
    if let Some(component) = load(engine, key) {
        return Ok(component);
    }
    let Some(path) = path_of(engine, key) else {
        return compile(engine, bytes);
    };

    // A cache that cannot be locked or written only makes parity slower.
    let _lock = lock(&path.with_extension("lock"));
    if let Some(component) = load(engine, key) {
        return Ok(component);
    }
    let component = compile(engine, bytes)?;
    let _ = store(&path, &component.serialize()?);
    Ok(component)
}

fn compile(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Component> {
    let compiled = Component::from_binary(engine, bytes);
    release_freed_memory();
    compiled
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

fn path_of(engine: &Engine, key: &str) -> Option<PathBuf> {
    let mut settings = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut settings);
    let name = format!("{key}-{:016x}.cwasm", settings.finish());
    Some(FOLDER.as_ref()?.join(name))
}

fn lock(path: &Path) -> std::io::Result<File> {
    let file = File::create(path)?;
    file.lock()?;
    Ok(file)
}

fn store(path: &Path, code: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().expect("the file is in the cache's folder");
    remove_oldest(folder, MAX_BYTES.saturating_sub(code.len() as u64))?;

    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(code)?;
    // After a crash, a file that has its name but not all its bytes would be run.
    file.as_file().sync_data()?;
    file.persist(path)?;
    Ok(())
}

/// Keeps the newest files, up to this many bytes.
fn remove_oldest(folder: &Path, kept_bytes: u64) -> std::io::Result<()> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).into_iter().flatten() {
        if let Ok(metadata) = entry.metadata()
            && metadata.is_file()
        {
            files.push((entry.into_path(), metadata));
        }
    }
    files.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.mtime()));

    let mut bytes = 0;
    for (path, metadata) in files {
        bytes += metadata.len();
        if bytes > kept_bytes {
            std::fs::remove_file(path)?;
        }
    }
    Ok(())
}

/// The cache holds native code that runs unchecked, so a folder that anyone else can reach is not used.
fn private_folder() -> Option<PathBuf> {
    let mut builder = DirBuilder::new();
    builder.recursive(true).mode(0o700);
    let cache = dirs::cache_dir()?.join("parity").join("compiled");
    builder.create(&cache).ok()?;

    let metadata = cache.symlink_metadata().ok()?;
    let is_ours = metadata.uid() == rustix::process::geteuid().as_raw();
    let is_private = metadata.mode() & GROUP_AND_OTHERS == 0;
    if !is_ours || !is_private {
        return None;
    }

    let folder = cache.join("modules");
    builder.create(&folder).ok()?;
    Some(folder)
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    #[test]
    fn the_oldest_files_go_first() {
        let folder = tempfile::tempdir().unwrap();
        for (name, age) in [("new", 0), ("old", 20), ("middle", 10)] {
            let mut file = File::create(folder.path().join(name)).unwrap();
            file.write_all(b"12345").unwrap();
            let written = SystemTime::now() - Duration::from_secs(age);
            file.set_modified(written).unwrap();
        }

        remove_oldest(folder.path(), 14).unwrap();
        let is_kept = ["new", "middle", "old"].map(|name| folder.path().join(name).exists());
        assert_eq!(is_kept, [true, true, false]);
    }
}
