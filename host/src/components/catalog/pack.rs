//! A scenario pack: one component with its scenarios, and the functions that the host runs in it.

use std::collections::HashSet;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use tokio::sync::OnceCell;

use super::condition::Condition;
use super::description;
use super::document::{self, Blame, ComponentError};
use super::origin::Origin;
use crate::components::sandbox::{Component, Fault};
use crate::model::{self, Failure, Outcome, Reply, Request, Source};
use crate::text::excerpt;

const MAX_SCENARIOS: usize = 10_000;
const MAX_FAILURES: usize = 100;
const MAX_NAME_CHARS: usize = 100;

pub struct ScenarioPack {
    pub name: String,
    pub origin: Origin,
    pub component: Component,
    source: Source,
    /// Filled the first time that the scenarios are asked for, which compiles the component.
    described: OnceCell<Vec<Described>>,
}

struct Described {
    scenario: model::Scenario,
    condition: Option<Condition>,
}

/// A scenario, with the version of its scenario pack that it came from.
#[derive(Clone)]
pub struct Scenario {
    pub pack: Arc<ScenarioPack>,
    index: usize,
}

/// What a request asks for. A scenario gives one of these, and never answers a request for the other.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// The model's side of a chat, or a transcript.
    Words,
    Embeddings,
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

    /// Its scenarios, of which there is at least one.
    pub async fn scenarios(
        self: &Arc<Self>,
    ) -> Result<impl Iterator<Item = Scenario>, ComponentError> {
        self.described
            .get_or_try_init(|| self.describe())
            .await
            .blame(&self.component)?;
        Ok(self.described())
    }

    /// Its scenarios, or none until [`Self::scenarios`] has succeeded.
    pub(super) fn described(self: &Arc<Self>) -> impl Iterator<Item = Scenario> {
        let count = self.described.get().map_or(0, Vec::len);
        (0..count).map(|index| Scenario {
            pack: self.clone(),
            index,
        })
    }

    async fn describe(&self) -> Result<Vec<Described>, Fault> {
        let source = document::write(&self.source);
        let json = self.component.describe_pack(&source).await?;
        let model::Pack { scenarios } = document::read(&json, "list of scenarios")?;
        if !(1..=MAX_SCENARIOS).contains(&scenarios.len()) {
            return Err(Fault::Unusable(format!(
                "it has {} scenarios, not 1 to {MAX_SCENARIOS}",
                scenarios.len()
            )));
        }
        check_names(&scenarios)?;
        scenarios.into_iter().map(Described::new).collect()
    }
}

impl Described {
    fn new(scenario: model::Scenario) -> Result<Self, Fault> {
        if let Err(error) = description::check(&scenario) {
            return Err(Fault::Unusable(format!("{}: {error}", scenario.name)));
        }
        match scenario.when.as_ref().map(Condition::new).transpose() {
            Ok(condition) => Ok(Self {
                scenario,
                condition,
            }),
            Err(error) => {
                let cause = excerpt(&format!("{error:#}"), 500);
                let name = &scenario.name;
                Err(Fault::Unusable(format!("the `when` of {name}: {cause}")))
            }
        }
    }
}

fn check_names(scenarios: &[model::Scenario]) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    for scenario in scenarios {
        let name = &scenario.name;
        check_name(name)?;
        for name in scenario
            .setup
            .only_tools
            .iter()
            .chain(&scenario.setup.options)
        {
            check_name(name)?;
        }
        if !seen.insert(name) {
            let problem = format!("it has two scenarios named {name:?}");
            return Err(Fault::Unusable(problem));
        }
    }
    Ok(())
}

/// The names of scenarios and tools end up in an agent's arguments, where they must not read as flags.
fn check_name(name: &str) -> Result<(), Fault> {
    let is_valid = (1..=MAX_NAME_CHARS).contains(&name.chars().count())
        && !name.starts_with('-')
        && name.chars().all(Scenario::is_name_char);
    if is_valid {
        return Ok(());
    }
    Err(Fault::Unusable(format!(
        "{:?} cannot name a scenario or a tool; \
         use up to {MAX_NAME_CHARS} letters, digits, `_` and `-`, not starting with `-`",
        excerpt(name, MAX_NAME_CHARS)
    )))
}

impl Scenario {
    pub fn is_name_char(character: char) -> bool {
        character.is_alphanumeric() || matches!(character, '_' | '-')
    }

    /// Its scenario pack's name and its own, with a slash between them.
    pub fn id(&self) -> String {
        format!("{}/{}", self.pack.name, self.name)
    }

    pub fn gives(&self) -> Wanted {
        if self.embeddings {
            Wanted::Embeddings
        } else {
            Wanted::Words
        }
    }

    /// Its `when`, if it has one.
    pub fn condition(&self) -> Option<&Condition> {
        self.described().condition.as_ref()
    }

    pub async fn respond(&self, request: &Request) -> Result<Reply, ComponentError> {
        let component = &self.pack.component;
        let json = component
            .respond(&document::write(request), &request.audio)
            .await
            .blame(component)?;
        document::read(&json, "reply").blame(component)
    }

    /// Runs the scenario's checks, showing it the finished workspace.
    pub async fn check(&self, outcome: &Outcome, workspace: &Path) -> anyhow::Result<Vec<Failure>> {
        let component = &self.pack.component;
        let grants = component.grants.clone().with_workspace(workspace)?;
        let json = component
            .check(&document::write(outcome), &grants)
            .await
            .blame(component)?;
        let mut failures: Vec<Failure> = document::read(&json, "verdict").blame(component)?;
        failures.truncate(MAX_FAILURES);
        Ok(failures)
    }

    fn described(&self) -> &Described {
        let all = self.pack.described.get();
        &all.expect("a scenario comes only from a described scenario pack")[self.index]
    }
}

impl Deref for Scenario {
    type Target = model::Scenario;

    fn deref(&self) -> &model::Scenario {
        &self.described().scenario
    }
}
