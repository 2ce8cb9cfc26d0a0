//! Starts a program under a supervisor, inside the seal if there is one. Start from [`Supervised`].
//!
//! The supervisor is the `parity` binary again. It opens the listening sockets, so that they are
//! inside the seal's network, and hands them to the host over the `channel`. It passes signals on to
//! the program and ends every process that the program leaves, also if the host goes away.
//!
//! What differs between operating systems is in `linux` and `macos`, which offer the same items.
//! Only Linux has the seal. In a tight one, the supervisor also keeps a `watch` on the `limits`.

mod channel;
mod egress;
mod exit;
mod installation;
mod limits;
mod links;
mod output;
mod parity;
mod probes;
mod seal;
mod shortage;
pub mod signals;
mod supervised;
pub mod supervisor;
mod unsealable;
mod view;
mod watch;

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "macos.rs")]
mod system;

pub use channel::Launch;
pub use egress::{Egress, is_loopback};
pub use exit::Exit;
pub use installation::Installation;
pub use output::MAX_OUTPUT_BYTES;
pub use parity::find_parity;
pub use seal::{Seal, SealChoice, SealMode};
pub use shortage::{Shortage, explain_shortage, runtime, start_runtime};
pub use supervised::{Cut, Signaller, Streams, Supervised};
pub use system::{Bubblewrap, own_executable};
pub use view::View;
