//! Runs a command against the mock, as `parity exec` does.
