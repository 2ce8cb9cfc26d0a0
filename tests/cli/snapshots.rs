//! What users read: help, reports and errors, pinned whole.
