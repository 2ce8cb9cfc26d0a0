//! Why there is no seal. `seal` decides from this whether a run may go on without one.

/// Why an attempt to seal failed. Each error says how to mend its cause.
#[derive(Debug)]
pub enum Unsealable {
    /// This machine cannot seal until its set-up is changed.
    Machine(anyhow::Error),
    /// This attempt failed, for want of descriptors or by a signal perhaps, and another might not.
    Attempt(anyhow::Error),
}
