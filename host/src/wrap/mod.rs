//! Starts the program under test, and points it at the server.

mod variables;

pub use variables::{KEYS, sdk_variables};
