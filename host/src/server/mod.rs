//! The one server behind `serve`, `exec`, `run`, `record`, `replay` and `MockServer`.
//!
//! A request comes from the `http` listener, past the rules for `browsers`, to its session. The session's
//! responder answers it, and `delivery` writes the answer. A request under `/_parity/` goes to `control`
//! instead, through which tests open `sessions` of their own. Start from [`Server`].

mod browsers;
mod control;
mod dispatch;
mod listing;
mod sessions;
mod variables;

pub use browsers::{AllowedOrigin, Browsers};
pub use dispatch::{Served, Server};
pub use variables::base_urls;
