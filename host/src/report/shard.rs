//! Splits a run over machines. Each report says which part of which run it holds, so that `merge` can join them.

use std::collections::BTreeSet;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

const MAX_SHARDS: usize = 10_000;

/// The value of `--shard I/N`: part `index` of `count`, counting from 1.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Slot {
    pub(super) index: usize,
    pub(super) count: usize,
}

/// Which part of which run a report holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    #[serde(flatten)]
    pub slot: Slot,
    /// The ids of all the scenarios of the whole run, in its order.
    pub scenarios: Vec<String>,
    pub agents: Vec<String>,
    /// The version of parity, a space, and the flags that change what a pass means.
    pub settings: String,
    /// A hash of what the scenarios say of themselves, which for a script is all of it.
    #[serde(default)]
    pub scenarios_sha256: String,
    /// A hash of the text of the agents' profiles.
    #[serde(default)]
    pub profiles_sha256: String,
}

impl Slot {
    pub(super) fn is_valid(self) -> bool {
        (1..=self.count).contains(&self.index) && self.count <= MAX_SHARDS
    }

    fn read(text: &str) -> Option<Self> {
        let (index, count) = text.split_once('/')?;
        Some(Self {
            index: index.trim().parse().ok()?,
            count: count.trim().parse().ok()?,
        })
    }
}

impl FromStr for Slot {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match Self::read(text) {
            Some(slot) if slot.is_valid() => Ok(slot),
            _ => Err(format!(
                "give I/N, such as 2/4, with I from 1 to N and N at most {MAX_SHARDS}"
            )),
        }
    }
}

impl Shard {
    /// The ids of the scenarios that this shard runs.
    ///
    /// They are dealt out in sorted order, which no machine or order of loading changes.
    pub fn share(&self) -> BTreeSet<&String> {
        sorted(&self.scenarios)
            .into_iter()
            .skip(self.slot.index - 1)
            .step_by(self.slot.count)
            .collect()
    }

    /// The version of parity that ran this shard.
    pub(super) fn version(&self) -> &str {
        self.settings.split(' ').next().unwrap_or_default()
    }

    /// Names the first thing that shows the two shards to be of different runs.
    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        if self.slot.count != other.slot.count {
            Some("number of shards")
        } else if sorted(&self.scenarios) != sorted(&other.scenarios) {
            Some("scenarios")
        } else if sorted(&self.agents) != sorted(&other.agents) {
            Some("agents")
        } else if self.settings != other.settings {
            Some("settings or version of parity")
        } else if self.scenarios_sha256 != other.scenarios_sha256 {
            Some("contents of the scenarios")
        } else if self.profiles_sha256 != other.profiles_sha256 {
            Some("agents' profiles")
        } else {
            None
        }
    }
}

fn sorted(names: &[String]) -> BTreeSet<&String> {
    names.iter().collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn shard(index: usize, count: usize, scenarios: &[String]) -> Shard {
        Shard {
            slot: Slot { index, count },
            scenarios: scenarios.to_vec(),
            agents: Vec::new(),
            settings: String::new(),
            scenarios_sha256: String::new(),
            profiles_sha256: String::new(),
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_shards_share_out_every_scenario_once_and_evenly(
            ids in prop::collection::hash_set("[a-d]{1,4}", 0..30),
            count in 1..9_usize,
        ) {
            let mut ids: Vec<_> = ids.into_iter().collect();
            let mut dealt = Vec::new();
            for index in 1..=count {
                // Each machine may have loaded the scenarios in another order.
                ids.reverse();
                let shard = shard(index, count, &ids);
                let share = shard.share();
                prop_assert!(share.len() >= ids.len() / count);
                prop_assert!(share.len() <= ids.len().div_ceil(count));
                dealt.extend(share.into_iter().cloned());
            }

            dealt.sort();
            ids.sort();
            prop_assert_eq!(dealt, ids);
        }
    }
}
