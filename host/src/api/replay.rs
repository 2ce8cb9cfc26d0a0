//! Plays a recording to a client, as `parity replay` does.
