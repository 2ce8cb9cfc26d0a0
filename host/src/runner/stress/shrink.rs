//! Narrows a failing mixture of variants to the least of it that still fails.
//!
//! It drops each member in turn, narrows a split to one kind of place, and then halves the offsets.

#[cfg(test)]
mod tests;

use anyhow::Result;

use crate::delivery::{Place, Split, Variants};
use crate::runner::Shrinker;
use crate::runner::trial::Splits;

const MAX_RERUNS: usize = 24;
/// More offsets than this say less than the name of their kind of place.
const MAX_NAMED_OFFSETS: usize = 3;

/// A trial that failed under these variants.
pub struct Failing<T> {
    pub variants: Variants,
    pub splits: Splits,
    pub trial: T,
}

/// The end of shrinking.
pub struct Shrunk<T> {
    /// The least that fails, unless that has too many offsets to be worth naming.
    pub variants: Variants,
    /// What failures are named after. It has a kind of place where `variants` may have offsets,
    /// which change with the stream.
    pub name: String,
    /// The trial under the least that fails.
    pub trial: T,
}

impl<T> Shrunk<T> {
    /// For variants that the user chose, which are reported as they are.
    pub fn unchanged(failing: Failing<T>) -> Self {
        Self {
            name: failing.variants.to_string(),
            variants: failing.variants,
            trial: failing.trial,
        }
    }
}

/// `rerun` tries a candidate, and returns its trial if that fails too.
pub async fn shrink<T, R, F>(failing: Failing<T>, rerun: R) -> Result<Shrunk<T>>
where
    R: Fn(Variants) -> F,
    F: Future<Output = Result<Option<Failing<T>>>>,
{
    let mut shrinker = Shrinker::new(failing, MAX_RERUNS, rerun);
    shrinker.drop_members().await?;
    shrinker.find_place().await?;
    let without_offsets = shrinker.least.variants.clone();
    shrinker.halve_offsets().await?;

    let name = without_offsets.to_string();
    let variants = match &shrinker.least.variants.split {
        Some(Split::At(offsets)) if offsets.len() > MAX_NAMED_OFFSETS => without_offsets,
        _ => shrinker.least.variants,
    };
    Ok(Shrunk {
        variants,
        name,
        trial: shrinker.least.trial,
    })
}

impl<T, R, F> Shrinker<Failing<T>, R>
where
    R: Fn(Variants) -> F,
    F: Future<Output = Result<Option<Failing<T>>>>,
{
    async fn drop_members(&mut self) -> Result<()> {
        if self.least.variants.split.is_some() && self.least.variants.len() > 1 {
            let unsplit = Variants::of(self.least.variants.kinds.clone());
            self.adopt_if_failing(unsplit).await?;
        }
        for kind in self.least.variants.kinds.clone() {
            let mut fewer = self.least.variants.clone();
            fewer.kinds.remove(&kind);
            if !fewer.is_empty() {
                self.adopt_if_failing(fewer).await?;
            }
        }
        Ok(())
    }

    /// Narrows a split that is anywhere to the first kind of place that fails alone.
    async fn find_place(&mut self) -> Result<()> {
        if self.least.variants.split != Some(Split::Anywhere) {
            return Ok(());
        }
        for place in Place::ALL {
            if !self.least.splits.places.contains(&place) {
                continue;
            }
            let narrower = self.least.variants.with_split(Split::In(place));
            if self.adopt_if_failing(narrower).await? {
                break;
            }
        }
        Ok(())
    }

    /// Halves the offsets at which the responses were split, for as long as one half fails.
    async fn halve_offsets(&mut self) -> Result<()> {
        let mut suspects = Vec::from_iter(self.least.splits.offsets.clone());
        while let Some(half) = self.failing_half(&suspects).await?
            && half.len() > 1
        {
            suspects = half;
        }
        Ok(())
    }

    async fn failing_half(&mut self, offsets: &[usize]) -> Result<Option<Vec<usize>>> {
        let half_len = offsets.len().div_ceil(2).max(1);
        for half in offsets.chunks(half_len) {
            let split = Split::At(half.iter().copied().collect());
            let candidate = self.least.variants.with_split(split);
            if self.adopt_if_failing(candidate).await? {
                return Ok(Some(half.to_vec()));
            }
        }
        Ok(None)
    }
}
