//! What every way of serving shares.

pub mod delivery;
pub mod http;
