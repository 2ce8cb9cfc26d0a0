//! The redactors that are at hand: the one to capture with, and whichever made a cassette that is to be played.

use std::sync::Arc;

use anyhow::{Result, bail};
use tokio::sync::OnceCell;

use super::built_in::BuiltIn;
use super::choice::Choice;
use super::redactor::Redactor;
use super::tag_key::Tags;

/// The user's redactor and the built-ins, each compiled when it is first wanted. Clones share them.
#[derive(Clone)]
pub struct Redactors(Arc<Set>);

struct Set {
    chosen: LazyRedactor,
    built_ins: Vec<LazyRedactor>,
}

struct LazyRedactor {
    choice: Choice,
    loaded: OnceCell<Redactor>,
}

impl LazyRedactor {
    fn new(choice: Choice) -> Self {
        Self {
            choice,
            loaded: OnceCell::new(),
        }
    }

    async fn get(&self) -> Result<&Redactor> {
        let load = || Redactor::load(&self.choice);
        self.loaded.get_or_try_init(load).await
    }
}

/// The built-ins, with `strict` as the chosen one.
impl Default for Redactors {
    fn default() -> Self {
        Self::around(LazyRedactor::new(Choice::default()))
    }
}

/// The built-ins, and this redactor as the chosen one.
impl From<Redactor> for Redactors {
    fn from(redactor: Redactor) -> Self {
        Self::around(LazyRedactor {
            choice: redactor.choice().clone(),
            loaded: OnceCell::from(redactor),
        })
    }
}

impl Redactors {
    /// Loads whatever the user named now, so that a mistake in it is reported before any work.
    pub async fn load(choice: &Choice) -> Result<Self> {
        let redactors = Self::around(LazyRedactor::new(choice.clone()));
        if !choice.is_default() {
            redactors.chosen().await?;
        }
        Ok(redactors)
    }

    /// The same redactors for a real person's traffic, in which all personal data is masked and tagged.
    pub(crate) async fn for_real_traffic(&self) -> Result<Self> {
        let choice = Choice {
            tags: Tags::Always,
            keeps_examples: false,
            ..self.0.chosen.choice.clone()
        };
        Ok(match self.0.chosen.loaded.get() {
            Some(loaded) => loaded.restarted(&choice).await?.into(),
            None => Self::around(LazyRedactor::new(choice)),
        })
    }

    /// Puts the built-ins beside the chosen redactor, with the same settings.
    fn around(chosen: LazyRedactor) -> Self {
        // A policy that was given for `strict` is meant for whichever of its algorithms made a cassette.
        let takes_policy = |built_in| built_in != BuiltIn::V0;
        let is_policy_shared = chosen.choice.built_in().is_some_and(takes_policy);
        let mut built_ins = Vec::new();
        for built_in in BuiltIn::ALL {
            let policy = chosen.choice.policy.clone();
            built_ins.push(LazyRedactor::new(Choice {
                redactor: Some(built_in.name().into()),
                policy: policy.filter(|_| is_policy_shared && takes_policy(built_in)),
                ..chosen.choice.clone()
            }));
        }
        Self(Arc::new(Set { chosen, built_ins }))
    }

    /// The redactor to capture with.
    pub async fn chosen(&self) -> Result<&Redactor> {
        self.0.chosen.get().await
    }

    /// The redactor with a cassette's algorithm. It must have the policy that the cassette was made under.
    pub(crate) async fn find(
        &self,
        algorithm: &str,
        policy: Option<&str>,
        file: &str,
    ) -> Result<&Redactor> {
        let wanted = BuiltIn::with_algorithm(algorithm);
        let is_chosen = match self.0.chosen.choice.built_in() {
            Some(chosen) => wanted == Some(chosen),
            None => self.chosen().await?.algorithm() == algorithm,
        };
        let found = if is_chosen {
            Some(&self.0.chosen)
        } else {
            let mut built_ins = self.0.built_ins.iter();
            built_ins.find(|built_in| built_in.choice.built_in() == wanted)
        };

        let Some(found) = found else {
            bail!(
                "{file} has the algorithm {algorithm:?}, which no loaded redactor has; give its .wasm with --redactor"
            )
        };
        let redactor = found.get().await?;
        check_policy(policy, redactor.policy(), file)?;
        Ok(redactor)
    }
}

/// Compares the hash of the policy that a cassette was made under with that of the policy that was given.
fn check_policy(recorded: Option<&str>, given: Option<&str>, file: &str) -> Result<()> {
    if recorded == given {
        Ok(())
    } else if recorded.is_none() {
        bail!("{file} was made with no redaction policy; leave out --policy, or record it again")
    } else if given.is_none() {
        bail!("{file} was made under a redaction policy; give the same one with --policy")
    } else {
        bail!("{file} was made under another redaction policy; give that one, or record it again")
    }
}
