//! How a stream is cut into events on the wire.
