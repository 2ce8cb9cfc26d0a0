//! Records a client's traffic, as `parity record` does.
