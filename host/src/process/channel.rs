//! What the host and the supervisor say over the socket between them.
//!
//! The supervisor sends its listeners and probes. The host sends the program's stdin, then a [`Launch`] line.
//! The supervisor ends with an [`Exit`] line. If the host stops writing, the program is killed.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

const MAX_DESCRIPTORS: usize = 200;
const SPACE: usize = rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS));

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The whole environment.
    pub env: Vec<(OsString, OsString)>,
    pub folder: OsString,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    NotStarted(String),
}

impl Exit {
    /// As a shell would give it.
    pub fn code(self, program: impl std::fmt::Display) -> anyhow::Result<u8> {
        match self {
            Self::Code(code) => Ok(code as u8),
            Self::Signal(signal) => Ok(128 + signal as u8),
            Self::NotStarted(error) => anyhow::bail!("cannot run {program}: {error}"),
        }
    }
}

pub fn send_descriptors(socket: impl AsFd, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
        return Err(io::Error::other(format!(
            "more than {MAX_DESCRIPTORS} ports"
        )));
    }
    rustix::net::sendmsg(
        socket,
        &[IoSlice::new(b"+")],
        &mut control,
        SendFlags::empty(),
    )?;
    Ok(())
}

/// Empty if the other side has gone.
pub fn receive_descriptors(socket: impl AsFd) -> io::Result<Vec<OwnedFd>> {
    // Set as they arrive where that is possible: other cases are starting processes meanwhile.
    #[cfg(target_os = "linux")]
    let flags = RecvFlags::CMSG_CLOEXEC;
    #[cfg(not(target_os = "linux"))]
    let flags = RecvFlags::empty();
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(
        socket,
        &mut [IoSliceMut::new(&mut [0])],
        &mut control,
        flags,
    )?;
    let rights = control.drain().filter_map(|message| match message {
        RecvAncillaryMessage::ScmRights(descriptors) => Some(descriptors),
        _ => None,
    });
    rights
        .flatten()
        .map(|descriptor| Ok(fcntl_setfd(&descriptor, FdFlags::CLOEXEC).map(|()| descriptor)?))
        .collect()
}
