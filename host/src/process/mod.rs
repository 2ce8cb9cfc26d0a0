//! Starts a program under a supervisor, inside bubblewrap if it is sealed.
//!
//! The supervisor is this same binary. It opens the listening sockets, so that they are inside the
//! seal's network, and hands them to the host. It ends every process that the program leaves,
//! and does so too if the host goes away.

mod bubblewrap;
mod channel;
mod egress;
mod installation;
mod parity;
mod process;
pub mod supervisor;

pub use bubblewrap::{Bubblewrap, Seal, View};
pub use channel::{Exit, Launch};
pub use egress::{Egress, is_loopback};
pub use installation::Installation;
pub use parity::find_parity;
pub use process::{Streams, Supervised};
