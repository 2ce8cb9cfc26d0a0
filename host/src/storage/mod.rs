//! Where recordings are kept.
//!
//! A [`pack`] is a folder of cassettes with a manifest. [`export`] copies one to and from object storage.

pub mod export;
pub mod pack;
pub mod parallel;
pub mod variable;
