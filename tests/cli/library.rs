//! Wrapping, recording and replaying through the library.
