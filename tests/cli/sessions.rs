//! Sessions, and the replies that a test queues in them.
