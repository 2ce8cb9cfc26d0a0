//! Holds an event back until its recorded time, for `--speed`.

use std::time::Duration;

use tokio::time::Instant;

/// The clock of one replayed call.
#[derive(Clone, Copy)]
pub struct Pace {
    started: Instant,
    /// How many times faster than it was recorded the call is played. Without it, nothing waits.
    speed: Option<f64>,
}

impl Pace {
    /// Starts the clock now.
    pub fn start(speed: Option<f64>) -> Self {
        Self {
            started: Instant::now(),
            speed,
        }
    }

    /// Waits until something that was recorded `at_ms` into the call is due.
    pub async fn until(&self, at_ms: u64) {
        let Some(speed) = self.speed else {
            return;
        };
        let seconds = Duration::from_millis(at_ms).as_secs_f64() / speed;
        let due = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        tokio::time::sleep(due.saturating_sub(self.started.elapsed())).await;
    }
}
