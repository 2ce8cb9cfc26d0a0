//! Runs scenarios against agents, as `parity run` does.
