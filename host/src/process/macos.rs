//! What starting a process takes on macOS, which has no seal. `linux.rs` offers the same items.
//!
//! This file is checked by the compiler, but has never been run on macOS.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, anyhow, bail};
use rustix::net::RecvFlags;
use rustix::process::Pid;

use super::limits::Limit;
use super::unsealable::Unsealable;
use super::view::View;

/// macOS cannot mark descriptors close-on-exec as they arrive, so the channel does it just after.
pub const RECEIVE_FLAGS: RecvFlags = RecvFlags::empty();

/// There is no bubblewrap on macOS, so this type has no values.
#[derive(Clone, Debug)]
pub enum Bubblewrap {}

impl Bubblewrap {
    pub fn find() -> Result<Self, Unsealable> {
        Err(Unsealable::Machine(anyhow!(
            "the seal needs Linux; run parity in a Linux container or virtual machine"
        )))
    }

    pub fn watching(self) -> Result<Self> {
        match self {}
    }

    pub fn is_watched(&self) -> bool {
        match *self {}
    }

    pub fn tightened(self) -> Self {
        match self {}
    }

    pub fn is_tight(&self) -> bool {
        match *self {}
    }

    pub fn network_command(&self, _program: &Path) -> Result<Command> {
        match *self {}
    }

    pub fn full_command(&self, _program: &Path, _view: &View) -> Result<Command> {
        match *self {}
    }
}

/// A path that starts this program again.
pub fn own_executable() -> io::Result<PathBuf> {
    std::env::current_exe()
}

/// Orphans always go to launchd on macOS. Those in an agent's process group are still killed.
pub fn adopt_orphans() -> io::Result<()> {
    Ok(())
}

/// macOS has no capabilities.
pub fn drop_capabilities() -> Result<()> {
    Ok(())
}

/// There is no seal to tighten on macOS.
pub fn tighten() -> Result<()> {
    bail!("the seal needs Linux")
}

/// With no seal, macOS has no limits to pass.
pub fn passed_limit() -> io::Result<Option<Limit>> {
    Ok(None)
}

/// The supervisor adopts no orphans on macOS, so it has no children once the program has ended.
pub fn children() -> Vec<Pid> {
    Vec::new()
}
