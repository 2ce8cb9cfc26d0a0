//! A pack of scenarios, and calls into it.

use std::collections::HashSet;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::document::{self, Blame, ComponentError};
use crate::components::sandbox::{Component, Fault};
use crate::model::{self, Failure, Outcome, Reply, Request, Source};
use crate::text::excerpt;

const MAX_SCENARIOS: usize = 10_000;
const MAX_FAILURES: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    BuiltIn,
    Script(PathBuf),
    Compiled(PathBuf),
}

impl std::fmt::Display for Origin {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("built-in"),
            Self::Script(path) | Self::Compiled(path) => path.display().fmt(f),
        }
    }
}

pub struct ScenarioPack {
    pub name: String,
    pub origin: Origin,
    pub component: Component,
    source: Source,
    described: OnceCell<Vec<model::Scenario>>,
}

/// A scenario, with the version of its pack that it came from.
#[derive(Clone)]
pub struct Scenario {
    pub pack: Arc<ScenarioPack>,
    index: usize,
}

impl ScenarioPack {
    pub fn new(name: &str, origin: Origin, component: Component, source: Source) -> Arc<Self> {
        Arc::new(Self {
            name: name.into(),
            origin,
            component,
            source,
            described: OnceCell::new(),
        })
    }

    pub async fn scenarios(
        self: &Arc<Self>,
    ) -> Result<impl Iterator<Item = Scenario>, ComponentError> {
        self.described
            .get_or_try_init(|| self.describe())
            .await
            .blame(&self.component)?;
        Ok(self.described())
    }

    /// Empty until [`Self::scenarios`] has succeeded.
    pub(super) fn described(self: &Arc<Self>) -> impl Iterator<Item = Scenario> {
        (0..self.described.get().map_or(0, Vec::len)).map(|index| Scenario {
            pack: self.clone(),
            index,
        })
    }

    async fn describe(&self) -> Result<Vec<model::Scenario>, Fault> {
        let json = self
            .component
            .describe_pack(&document::write(&self.source))
            .await?;
        let model::Pack { scenarios } = document::read(&json, "list of scenarios")?;
        if !(1..=MAX_SCENARIOS).contains(&scenarios.len()) {
            return Err(Fault::Unusable(format!(
                "it has {} scenarios, not 1 to {MAX_SCENARIOS}",
                scenarios.len()
            )));
        }
        let mut seen = HashSet::new();
        for model::Scenario { name, setup, .. } in &scenarios {
            // Both end up in the agent's arguments, where they must not read as flags.
            if let Some(bad) = [name]
                .into_iter()
                .chain(&setup.only_tools)
                .find(|name| !is_name(name))
            {
                let rule = "use up to 100 letters, digits, `_` and `-`, not starting with `-`";
                return Err(Fault::Unusable(format!(
                    "{:?} cannot name a scenario or a tool; {rule}",
                    excerpt(bad, 100)
                )));
            }
            if !seen.insert(name) {
                return Err(Fault::Unusable(format!(
                    "it has two scenarios named {name:?}"
                )));
            }
        }
        Ok(scenarios)
    }
}

fn is_name(name: &str) -> bool {
    (1..=100).contains(&name.chars().count())
        && !name.starts_with('-')
        && name.chars().all(Scenario::is_name_char)
}

impl Scenario {
    pub fn is_name_char(c: char) -> bool {
        c.is_alphanumeric() || matches!(c, '_' | '-')
    }

    /// `pack/name`.
    pub fn id(&self) -> String {
        format!("{}/{}", self.pack.name, self.name)
    }

    pub async fn respond(&self, request: &Request) -> Result<Reply, ComponentError> {
        let json = self
            .pack
            .component
            .respond(&document::write(request), &request.audio)
            .await;
        json.and_then(|json| document::read(&json, "reply"))
            .blame(&self.pack.component)
    }

    /// Runs the scenario's checks, showing it the finished workspace.
    pub async fn check(&self, outcome: &Outcome, workspace: &Path) -> anyhow::Result<Vec<Failure>> {
        let component = &self.pack.component;
        let grants = component.grants.clone().with_workspace(workspace)?;
        let json = component.check(&document::write(outcome), &grants).await;
        let mut failures: Vec<Failure> = json
            .and_then(|json| document::read(&json, "verdict"))
            .blame(component)?;
        failures.truncate(MAX_FAILURES);
        Ok(failures)
    }
}

impl Deref for Scenario {
    type Target = model::Scenario;

    fn deref(&self) -> &model::Scenario {
        &self
            .pack
            .described
            .get()
            .expect("a scenario comes only from a described pack")[self.index]
    }
}
