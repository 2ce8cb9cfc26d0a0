//! Starts the program under test, and points it at the server.

mod command;
mod ending;
pub mod matrix;
mod purpose;
mod variables;

pub use command::{UserCommand, Wrapped};
pub use ending::Ending;
pub use purpose::Purpose;
pub use variables::{Environment, proxy_variables, sdk_variables};

/// The signals that parity gets while the program runs.
pub type Signals = futures_util::stream::BoxStream<'static, crate::process::signals::Signal>;
