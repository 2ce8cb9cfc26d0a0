//! Holds an event back until its recorded time, for `--speed`.

use std::time::Duration;

use tokio::time::Instant;

/// A wait is cut to this, which is as good as for ever, so that adding waits up cannot overflow.
pub const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 3600);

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
        let time = self.time_until(at_ms);
        if !time.is_zero() {
            tokio::time::sleep(time).await;
        }
    }

    /// How long it is from now until something that was recorded `at_ms` into the call is due.
    pub fn time_until(&self, at_ms: u64) -> Duration {
        let due = self.time_between(0, at_ms);
        due.saturating_sub(self.started.elapsed())
    }

    /// How long to wait between two things that were recorded at these times.
    pub fn time_between(&self, earlier_ms: u64, later_ms: u64) -> Duration {
        let Some(speed) = self.speed else {
            return Duration::ZERO;
        };
        let recorded = Duration::from_millis(later_ms.saturating_sub(earlier_ms));
        let seconds = recorded.as_secs_f64() / speed;
        Duration::from_secs_f64(seconds.min(LONGEST_WAIT.as_secs_f64()))
    }
}
