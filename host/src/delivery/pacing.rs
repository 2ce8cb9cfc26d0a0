//! Pacing: its limits, and how long each delta of a response takes.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rand::{RngExt, SeedableRng};

use super::Seeded;
use crate::model::Pacing;

/// The longest that a stall, or all the pacing of one response, may take.
pub const MAX_WAIT: Duration = Duration::from_secs(900);
/// How much content counts as one token.
pub const BYTES_PER_TOKEN: usize = 4;

/// Refuses pacing that is out of bounds.
pub fn check(pacing: &Pacing) -> Result<()> {
    let first = Duration::from_millis(pacing.first_token_ms);
    ensure!(
        first <= MAX_WAIT,
        "delay limit: the first token may take at most {MAX_WAIT:?}"
    );
    ensure!(
        pacing.tokens_per_second.is_none_or(|rate| rate > 0.0),
        "tokens per second must be above 0"
    );
    ensure!(
        (0.0..=1.0).contains(&pacing.jitter),
        "jitter must be from 0 to 1"
    );
    Ok(())
}

/// Reads `250ms` or `1.5s`. A bare number could be either, and is refused.
pub fn milliseconds(text: &str) -> Result<u64> {
    let text = text.trim().to_lowercase();
    let number_of = |unit: &str| text.strip_suffix(unit)?.trim().parse::<f64>().ok();
    let milliseconds = match number_of("s") {
        Some(seconds) => Some(seconds * 1000.0),
        None => number_of("ms"),
    };
    let milliseconds = milliseconds
        .filter(|milliseconds| *milliseconds >= 0.0)
        .context("give a time with its unit, such as 250ms or 1.5s")?;
    Ok(milliseconds.round() as u64)
}

/// The same as [`waits`], with the jitter that this seed gives.
pub fn seeded_waits(
    pacing: &Pacing,
    sizes: impl Iterator<Item = usize>,
    seed: u64,
) -> Result<Vec<Duration>> {
    waits(pacing, sizes, &mut Seeded::seed_from_u64(seed))
}

/// The wait before each of the deltas that have these sizes: the time to generate it.
pub(super) fn waits(
    pacing: &Pacing,
    sizes: impl Iterator<Item = usize>,
    random: &mut Seeded,
) -> Result<Vec<Duration>> {
    let seconds: Vec<f64> = sizes
        .enumerate()
        .map(|(index, bytes)| seconds_to_generate(pacing, bytes, index == 0))
        .collect();
    let total: f64 = seconds.iter().sum();
    ensure!(
        total <= MAX_WAIT.as_secs_f64(),
        "delay limit: at this pace the reply would take over {MAX_WAIT:?}"
    );

    let mut waits = Vec::with_capacity(seconds.len());
    for seconds in seconds {
        let factor = 1.0 + pacing.jitter * random.random_range(-1.0..=1.0);
        waits.push(Duration::from_secs_f64(seconds * factor));
    }
    Ok(waits)
}

fn seconds_to_generate(pacing: &Pacing, bytes: usize, is_first: bool) -> f64 {
    let mut tokens = bytes as f64 / BYTES_PER_TOKEN as f64;
    let mut seconds = 0.0;
    if is_first {
        // The time to the first token covers that token.
        seconds = pacing.first_token_ms as f64 / 1000.0;
        tokens = (tokens - 1.0).max(0.0);
    }
    if let Some(rate) = pacing.tokens_per_second {
        seconds += tokens / rate;
    }
    seconds
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;

    fn in_ms(pacing: Pacing, sizes: &[usize], seed: u64) -> Vec<u128> {
        let waits = waits(
            &pacing,
            sizes.iter().copied(),
            &mut Seeded::seed_from_u64(seed),
        )
        .unwrap();
        waits.iter().map(Duration::as_millis).collect()
    }

    #[test]
    fn a_delta_takes_as_long_as_its_tokens() {
        let pacing = Pacing {
            first_token_ms: 500,
            tokens_per_second: Some(8.0),
            jitter: 0.0,
        };
        assert_eq!(in_ms(pacing, &[4, 8, 0, 2], 0), [500, 250, 0, 62]);
        assert_eq!(in_ms(pacing, &[12], 0), [750]);
    }

    #[test]
    fn jitter_stays_in_its_bounds_and_follows_the_seed() {
        let pacing = Pacing {
            first_token_ms: 1000,
            tokens_per_second: Some(1.0),
            jitter: 0.25,
        };
        for seed in 0..100 {
            let waits = in_ms(pacing, &[4; 20], seed);
            assert!(
                waits.iter().all(|ms| (750..=1250).contains(ms)),
                "{waits:?}"
            );
            assert_eq!(waits, in_ms(pacing, &[4; 20], seed));
            assert_ne!(waits, in_ms(pacing, &[4; 20], seed + 1));
        }
    }
}
