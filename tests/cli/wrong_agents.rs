//! Agents that are wrong in one way each, and the checks that catch them.
