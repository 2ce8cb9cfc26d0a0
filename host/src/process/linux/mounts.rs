//! The file system of a full seal, as bubblewrap's options. Their order counts: a later mount covers an earlier one.

use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::view::View;

/// The sealed program's user and group. Some agents refuse their full-access mode to root.
pub const UID: &str = "1000";
const SYSTEM: [&str; 8] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
];
/// Places under /usr where people keep their own files.
const PERSONAL: [&str; 3] = ["/usr/home", "/usr/src", "/usr/local/etc"];
/// The harmless part of /etc. The rest may hold keys and passwords.
const SETTINGS: [&str; 6] = [
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/localtime",
    "/etc/os-release",
    "/etc/ssl/certs",
    "/etc/terminfo",
];
/// Folders that the kernel fills afresh for each seal.
const KERNEL: [&str; 2] = ["/proc", "/dev"];

/// Shows the system's files, read-only.
pub fn add_system(bwrap: &mut Command) {
    bwrap.args(["--proc", "/proc", "--dev", "/dev"]);
    for path in SYSTEM.into_iter().chain(SETTINGS) {
        bwrap.args(["--ro-bind-try", path, path]);
    }
}

/// Shows `program` and what `view` lists, and makes all else read-only. It follows [`add_system`].
pub fn add_view(bwrap: &mut Command, view: &View, program: &Path) -> io::Result<()> {
    let hidden = personal_folders();
    for path in &hidden {
        bwrap.args(["--tmpfs", path]);
    }

    // These come first, so that none can cover the agent or its case.
    add_empty_places(bwrap, view)?;
    add_links(bwrap, view, &hidden);

    let readable = view.readable.iter().map(PathBuf::as_path);
    for path in readable.chain([program]) {
        if !is_shown_already(path, &hidden) {
            bwrap.arg("--ro-bind").args([path, path]);
        }
    }
    for path in &view.writable {
        bwrap.arg("--bind").args([path, path]);
    }
    add_made_up_files(bwrap, &view.scratch)?;

    for path in hidden.into_iter().chain(["/dev", "/"]) {
        bwrap.args(["--remount-ro", path]);
    }
    Ok(())
}

/// The [`PERSONAL`] places that this machine has.
fn personal_folders() -> Vec<&'static str> {
    let is_folder = |path: &&str| {
        let metadata = Path::new(path).symlink_metadata();
        metadata.is_ok_and(|metadata| metadata.is_dir())
    };
    PERSONAL.into_iter().filter(is_folder).collect()
}

/// Whether [`add_system`] shows this path, and it has not been hidden since.
fn is_shown_already(path: &Path, hidden: &[&str]) -> bool {
    (is_under(path, &SYSTEM) || is_under(path, &SETTINGS)) && !is_under(path, hidden)
}

fn is_under(path: &Path, folders: &[&str]) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
}

fn add_empty_places(bwrap: &mut Command, view: &View) -> io::Result<()> {
    // Programs expect a /tmp, even one that they cannot write to.
    let tmp = view.links.resolve(Path::new("/tmp"));
    bwrap.arg("--dir").arg(tmp);

    for (index, place) in view.empty.iter().enumerate() {
        let folder = view.scratch.join(format!("empty-{index}"));
        std::fs::DirBuilder::new().mode(0o700).create(&folder)?;
        let place = view.links.resolve(place);
        bwrap.arg("--bind").args([folder, place]);
    }
    Ok(())
}

/// Makes each link again, as it is outside, without showing what else is in its folder.
fn add_links(bwrap: &mut Command, view: &View, hidden: &[&str]) {
    let is_missing = |path: &Path| !is_shown_already(path, hidden) && !is_under(path, &KERNEL);
    for folder in &view.links.detours {
        if is_missing(folder) {
            bwrap.arg("--dir").arg(folder);
        }
    }
    for (link, target) in &view.links.targets {
        if is_missing(link) {
            bwrap.arg("--symlink").args([target, link]);
        }
    }
}

/// Gives the seal a user, a host name and shared memory of its own.
fn add_made_up_files(bwrap: &mut Command, scratch: &Path) -> io::Result<()> {
    let mut add_setting = |name: &str, text: &str| {
        let file = scratch.join(name);
        std::fs::write(&file, text)?;
        let place = Path::new("/etc").join(name);
        bwrap.arg("--ro-bind").args([file, place]);
        io::Result::Ok(())
    };
    let user = format!("agent:x:{UID}:{UID}::/nonexistent:/bin/bash\n");
    add_setting("passwd", &user)?;
    add_setting("group", &format!("agent:x:{UID}:\n"))?;
    add_setting("hosts", "127.0.0.1 localhost parity\n::1 localhost\n")?;

    let shared_memory = scratch.join("shm");
    std::fs::create_dir(&shared_memory)?;
    bwrap.arg("--bind").arg(shared_memory).arg("/dev/shm");
    Ok(())
}
