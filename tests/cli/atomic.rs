//! Stored data changes in one step or not at all.
