//! What the host and the supervisor say over the socket between them, in this order:
//!
//! 1. The supervisor sends its listeners and probes, or no descriptors if it could not open them.
//! 2. The host sends the program's stdin, and then a [`Launch`] line.
//! 3. The host sends a byte with the number of each signal to pass on. If it stops writing, the program is killed.
//! 4. The supervisor ends with a [`Report`] line.

use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, ReturnFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

use super::exit::Exit;
use super::limits::Limit;
use super::system;

/// Raise this with any change to what is said. The library and the binary are installed apart.
pub const PROTOCOL: u32 = 3;
const MAX_DESCRIPTORS: usize = 200;
const CONTROL_BYTES: usize = rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS));

/// The program that the supervisor is to start.
#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    /// The program and its arguments.
    pub command: Vec<OsString>,
    /// The whole environment. Of two variables with one name, the later counts.
    pub env: Vec<(OsString, OsString)>,
    /// The working folder.
    pub folder: OsString,
}

/// The supervisor's last word.
#[derive(Serialize, Deserialize)]
pub enum Report {
    Ended(Ended),
    /// The program was killed, because it had passed this limit.
    OverLimit(Limit),
    /// The supervisor itself failed, which is no fault of the program.
    Failed(String),
}

/// A program that has ended without the host stopping it.
#[derive(Serialize, Deserialize)]
pub struct Ended {
    pub exit: Exit,
    /// Whether a signal had asked it to end. It may have exited with 0 all the same.
    pub interrupted: bool,
}

pub fn send_descriptors(socket: impl AsFd, descriptors: &[BorrowedFd<'_>]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() && !control.push(SendAncillaryMessage::ScmRights(descriptors)) {
        let message = format!("more than {MAX_DESCRIPTORS} ports");
        return Err(io::Error::other(message));
    }
    // Descriptors can only travel beside some data.
    let data = [IoSlice::new(b"+")];
    rustix::net::sendmsg(socket, &data, &mut control, SendFlags::empty())?;
    Ok(())
}

/// All the descriptors that the other side sent, or none if it has gone.
pub fn receive_descriptors(socket: impl AsFd) -> io::Result<Vec<OwnedFd>> {
    let mut space = [MaybeUninit::uninit(); CONTROL_BYTES];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut data = [IoSliceMut::new(&mut byte)];
    let received = rustix::net::recvmsg(socket, &mut data, &mut control, system::RECEIVE_FLAGS)?;

    let mut descriptors = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(rights) = message {
            descriptors.extend(rights);
        }
    }
    // The kernel drops the descriptors for which this process has no room, and only sets this flag.
    if received.flags.contains(ReturnFlags::CTRUNC) {
        return Err(Errno::MFILE.into());
    }
    for descriptor in &descriptors {
        fcntl_setfd(descriptor, FdFlags::CLOEXEC)?;
    }
    Ok(descriptors)
}
