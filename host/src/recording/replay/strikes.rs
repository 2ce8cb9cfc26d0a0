//! What the faults and variants of a replay have done so far.

use crate::delivery::fault::only_delays;
use crate::http::client::LeftEarly;
use crate::model::Fault;

#[derive(Default)]
pub struct Strikes {
    /// The faults that have struck, each once.
    faults: Vec<Fault>,
    /// The calls that were played with a stall, which their clients may give up on and send again.
    stalled: Vec<Stalled>,
    /// Whether a variant has changed any response.
    pub has_varied: bool,
}

struct Stalled {
    digest: String,
    entry: usize,
    left_early: LeftEarly,
}

impl Strikes {
    /// Notes that a fault strikes the request that has this digest and this cassette.
    pub fn note(&mut self, fault: &Fault, digest: &str, entry: usize, left_early: &LeftEarly) {
        if !self.faults.contains(fault) {
            self.faults.push(fault.clone());
        }
        if only_delays(fault) {
            self.stalled.push(Stalled {
                digest: digest.to_owned(),
                entry,
                left_early: left_early.clone(),
            });
        }
    }

    /// The cassette of an equal request whose client left during a stall, if there is one.
    pub fn take_abandoned(&mut self, digest: &str) -> Option<usize> {
        let is_abandoned = |call: &Stalled| call.digest == digest && call.left_early.get();
        let index = self.stalled.iter().position(is_abandoned)?;
        Some(self.stalled.remove(index).entry)
    }

    /// Whether the program had good reason to leave cassettes unplayed: a fault hit all its attempts.
    pub fn excuse_the_rest(&self) -> bool {
        let is_endless = |fault: &Fault| fault.attempts.is_empty() && !only_delays(fault);
        self.faults.iter().any(is_endless)
    }

    pub fn have_struck(&self, fault: &Fault) -> bool {
        self.faults.contains(fault)
    }
}
