//! What happens when the machine runs short.
