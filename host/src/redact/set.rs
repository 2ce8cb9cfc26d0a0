//! Finding the redactor that made a cassette.

use std::sync::Arc;

use anyhow::{Result, bail};
use tokio::sync::OnceCell;

use super::{Choice, Redactor};
use crate::components::builtin;
use crate::components::sandbox::World;

/// The user's redactor and the built-ins, each compiled when it is first wanted. Clones share them.
#[derive(Clone)]
pub struct Redactors(Arc<Vec<(Choice, OnceCell<Redactor>)>>);

impl Default for Redactors {
    fn default() -> Self {
        Self::lazy(&Choice::default())
    }
}

impl From<Redactor> for Redactors {
    fn from(redactor: Redactor) -> Self {
        let set = Self::lazy(&Choice::named(&redactor.0.component.label));
        let _empty = set.0[0].1.set(redactor);
        set
    }
}

impl Redactors {
    /// Whatever the user named is loaded now, so that a mistake in it is reported before any work.
    pub async fn load(choice: &Choice) -> Result<Self> {
        let set = Self::lazy(choice);
        if !choice.is_default() {
            set.chosen().await?;
        }
        Ok(set)
    }

    fn lazy(choice: &Choice) -> Self {
        let built_ins = builtin::all(World::Redactor, choice.limits)
            .into_iter()
            .rev();
        let others = built_ins.map(|component| Choice {
            limits: choice.limits,
            ..Choice::named(&component.label)
        });
        Self(Arc::new(
            [choice.clone()]
                .into_iter()
                .chain(others)
                .map(|choice| (choice, OnceCell::new()))
                .collect(),
        ))
    }

    /// The one to capture with.
    pub async fn chosen(&self) -> Result<&Redactor> {
        self.get(0).await
    }

    async fn get(&self, index: usize) -> Result<&Redactor> {
        let (choice, cell) = &self.0[index];
        cell.get_or_try_init(|| Redactor::load(choice)).await
    }

    /// The redactor with a cassette's algorithm. It must have the policy that the cassette was made under.
    pub(crate) async fn find(
        &self,
        algorithm: &str,
        policy: Option<&str>,
        file: &str,
    ) -> Result<&Redactor> {
        for index in usize::from(self.0[0].0.is_default())..self.0.len() {
            let redactor = self.get(index).await?;
            if redactor.algorithm() != algorithm {
                continue;
            }
            match (policy, redactor.policy()) {
                (recorded, given) if recorded == given => return Ok(redactor),
                (None, _) => bail!(
                    "{file} was made with no redaction policy; leave out --policy, or record it again"
                ),
                (_, None) => bail!(
                    "{file} was made under a redaction policy; give the same one with --policy"
                ),
                _ => bail!(
                    "{file} was made under another redaction policy; give that one, or record it again"
                ),
            }
        }
        bail!(
            "{file} has the algorithm {algorithm:?}, which no loaded redactor has; give its .wasm with --redactor"
        )
    }
}
