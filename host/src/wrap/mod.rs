//! Starts the program under test, and points it at the server.
