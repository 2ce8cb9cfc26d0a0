//! Holds the least of something that is known to fail, while a search tries less and less of it.
//!
//! `--stress` searches among variants, and `explore` among scripts. This runs nothing itself: the caller gives it a
//! function that tries one candidate.

use anyhow::Result;

pub struct Shrinker<F, R> {
    /// Tries a candidate, and returns its failure if it fails too.
    rerun: R,
    reruns_left: usize,
    /// The least that is known to fail.
    pub least: F,
}

impl<F, R> Shrinker<F, R> {
    pub fn new(failing: F, max_reruns: usize, rerun: R) -> Self {
        Self {
            rerun,
            reruns_left: max_reruns,
            least: failing,
        }
    }

    /// Tries the candidate, and takes it for the least if it fails too. Says whether it did.
    pub async fn adopt_if_failing<C, T>(&mut self, candidate: C) -> Result<bool>
    where
        R: Fn(C) -> T,
        T: Future<Output = Result<Option<F>>>,
    {
        if self.reruns_left == 0 {
            return Ok(false);
        }
        self.reruns_left -= 1;
        let Some(failing) = (self.rerun)(candidate).await? else {
            return Ok(false);
        };
        self.least = failing;
        Ok(true)
    }
}
