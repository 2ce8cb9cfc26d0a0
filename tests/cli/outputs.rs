//! No output of a command overwrites one of its inputs.
