//! The signals that parity passes on to a user's command. The host and the supervisor share this list.

pub use rustix::process::Signal;

/// The signals that ask parity and its program to end.
pub const INTERRUPTING: [Signal; 3] = [Signal::INT, Signal::TERM, Signal::HUP];

/// Every signal that reaches the command when it is sent to parity.
pub const PASSED_ON: [Signal; 8] = [
    Signal::INT,
    Signal::TERM,
    Signal::HUP,
    Signal::QUIT,
    Signal::USR1,
    Signal::USR2,
    Signal::ALARM,
    Signal::WINCH,
];
