//! Recording real traffic, and playing it back.
//!
//! The [`recorder`] and [`replay`] are two of the server's responders. Both see a request through
//! [`traffic`], which is why a request that was recorded is found again. What they write and read is
//! kept in a pack, by [`crate::storage`], or else in a test's [`cassette`].

pub mod cassette;
pub mod recorder;
pub mod replay;
pub mod traffic;
