//! Narrows a failing variant to the least of it that still fails.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Finding, Subject};
use crate::server::delivery::{Place, Split, Variants};

const MAX_RERUNS: usize = 24;
/// More offsets than this say less than the name of their kind of place.
const MAX_NAMED_OFFSETS: usize = 3;

struct Shrinking<'a> {
    subject: &'a Subject<'a>,
    smallest: Finding,
    reruns: usize,
}

impl Subject<'_> {
    pub(super) async fn shrink(&self, finding: Finding) -> Result<Finding> {
        let mut shrinking = Shrinking {
            subject: self,
            smallest: finding,
            reruns: 0,
        };
        shrinking.drop_members().await?;
        shrinking.find_place().await?;
        let general = shrinking.smallest.variants.clone();
        shrinking.halve_offsets().await?;
        let mut finding = Finding {
            name: general.to_string(),
            ..shrinking.smallest
        };
        if matches!(&finding.variants.split, Some(Split::At(offsets)) if offsets.len() > MAX_NAMED_OFFSETS)
        {
            finding.variants = general;
        }
        Ok(finding)
    }
}

impl Shrinking<'_> {
    /// Adopts the candidate if it fails too.
    async fn fails(&mut self, variants: Variants) -> Result<bool> {
        if variants.is_empty()
            || self.reruns == MAX_RERUNS
            || self.subject.runner.interrupt.is_cancelled()
        {
            return Ok(false);
        }
        self.reruns += 1;
        let trial = self.subject.run(&variants).await?;
        let fails = !trial.report.failures.is_empty();
        if fails {
            (self.smallest.variants, self.smallest.trial) = (variants, trial);
        }
        Ok(fails)
    }

    async fn drop_members(&mut self) -> Result<()> {
        if self.smallest.variants.split.is_some() {
            self.fails(Variants {
                split: None,
                ..self.smallest.variants.clone()
            })
            .await?;
        }
        for kind in self.smallest.variants.kinds.clone() {
            let mut fewer = self.smallest.variants.clone();
            fewer.kinds.remove(&kind);
            self.fails(fewer).await?;
        }
        Ok(())
    }

    async fn find_place(&mut self) -> Result<()> {
        for place in Place::ALL {
            let Finding {
                variants, trial, ..
            } = &self.smallest;
            if variants.split == Some(Split::Anywhere)
                && trial.splits.iter().any(|(_, found)| *found == place)
            {
                self.fails(variants.with_split(Split::In(place))).await?;
            }
        }
        Ok(())
    }

    async fn halve_offsets(&mut self) -> Result<()> {
        let offsets: BTreeSet<_> = self
            .smallest
            .trial
            .splits
            .iter()
            .map(|(offset, _)| *offset)
            .collect();
        let offsets = Vec::from_iter(offsets);
        let mut suspects = &offsets[..];
        while let Some(half) = self
            .failing_half(suspects)
            .await?
            .filter(|half| half.len() > 1)
        {
            suspects = half;
        }
        Ok(())
    }

    async fn failing_half<'o>(&mut self, offsets: &'o [usize]) -> Result<Option<&'o [usize]>> {
        for half in offsets.chunks(offsets.len().div_ceil(2).max(1)) {
            if self
                .fails(
                    self.smallest
                        .variants
                        .with_split(Split::At(half.iter().copied().collect())),
                )
                .await?
            {
                return Ok(Some(half));
            }
        }
        Ok(None)
    }
}
