//! One trial of a case: sets up its folder and its mock, runs the agent, and has the result judged.
//!
//! A case has one plain trial. Under `--stress` it has one more for each rerun.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::agent::{Cut, Finished};
use super::folder::Folder;
use super::judge::{self, Evidence, Stop};
use super::likeness::Likeness;
use super::plan::{Case, Runner, Stress};
use super::workspace::{AgentState, Snapshot};
use crate::components::catalog::LiveCatalog;
use crate::mock::{AllowedTools, Mock, Settings, TOKEN};
use crate::model::{Change, Received, Variant};
use crate::report::{CaseReport, Status};
use crate::server::Server;
use crate::server::delivery::{Conditions, Place, Variants};
use crate::session::Session;

/// One run of the agent.
pub struct Trial {
    pub report: CaseReport,
    pub likeness: Likeness,
    /// Whether the runner had to kill the agent.
    pub was_killed: bool,
    /// The variants that any of its streams would allow.
    pub legal: BTreeSet<Variant>,
    pub splits: Splits,
}

/// Where any of a trial's responses was split.
#[derive(Clone, Default)]
pub struct Splits {
    /// How many bytes into a response's body.
    pub offsets: BTreeSet<usize>,
    /// The kinds of place at those offsets.
    pub places: Vec<Place>,
}

/// How a trial differs from the plain one.
pub struct Rerun {
    pub variants: Variants,
    /// How often the agent may ask the model. A retry would hide a stream that was misread, and may
    /// take minutes, so the first one ends the trial.
    pub max_turns: usize,
}

impl Trial {
    /// How often the agent asked the model, retries included.
    pub fn turn_requests(&self) -> usize {
        let requests = self.report.requests.iter();
        requests
            .filter(|request| request.kind == Received::TURN)
            .count()
    }

    /// Whether a variant changed any response.
    pub fn was_varied(&self) -> bool {
        let mut requests = self.report.requests.iter();
        requests.any(|request| request.variant.is_some())
    }
}

impl Case {
    /// Runs the agent once. An error is one of set-up, and no fault of the agent.
    pub async fn trial(&self, runner: &Runner, rerun: Option<Rerun>) -> Result<Trial> {
        let Self { scenario, agent } = self;
        // Of the dozens of reruns under --stress, the one that matters has a command of its own.
        let keep = runner.keep && !(rerun.is_some() && matches!(runner.stress, Some(Stress::All)));
        let folder = Folder::new(keep)?;
        folder
            .write("workspace", scenario.setup.files.iter())
            .with_context(|| format!("scenario {}", scenario.id()))?;
        let agent_state = AgentState::of(&agent.profile, scenario)?;
        let snapshot = Snapshot::take(folder.root().join("workspace"), agent_state)?;
        let is_rerun = rerun.is_some();
        let max_turns = rerun.as_ref().map(|rerun| rerun.max_turns);
        let variants = rerun.map(|rerun| rerun.variants).unwrap_or_default();
        let settings = Settings {
            case: Some(scenario.clone()),
            agent: Some(agent.profile.in_workspace(folder.path("workspace"))),
            allowed_tools: if runner.bubblewrap.is_some() {
                AllowedTools::All
            } else {
                runner.allowed_tools.clone()
            },
            conditions: Conditions {
                variants,
                seed: runner.seed,
                ..Conditions::default()
            },
            max_turns,
            ..Settings::default()
        };
        let mock = Mock::new(LiveCatalog::fixed(runner.catalog.clone()), settings);
        let session = Session::for_case(mock.clone(), runner.max_requests);
        let finished = self
            .play(runner, &folder, &mock, &session, max_turns)
            .await?;
        let changes = match finished.end {
            Ok(_) => tokio::task::spawn_blocking(|| snapshot.changes()).await??,
            Err(_) => BTreeMap::new(),
        };
        let judged = self.judge(runner, &folder, &session, &finished, changes, is_rerun);
        let mut trial = judged.await;
        trial.report.kept = keep.then(|| folder.root().display().to_string());
        Ok(trial)
    }

    async fn judge(
        &self,
        runner: &Runner,
        folder: &Folder,
        session: &Session,
        finished: &Finished<Stop>,
        changes: BTreeMap<String, Change>,
        is_rerun: bool,
    ) -> Trial {
        let (entries, dropped) = session.journal.read();
        let outcome = judge::outcome(self, folder, finished, &entries, changes);
        let evidence = Evidence {
            folder,
            finished,
            entries: &entries,
            dropped,
            outcome: &outcome,
        };
        let mut failures = judge::failures(self, runner, &evidence).await;

        let mut report = CaseReport::new(&self.scenario, &self.agent.profile.name);
        // A rerun is never undecided, since the plain trial has shown that the time is enough.
        if !is_rerun && let Some(reason) = judge::undecided(self, runner, &evidence, &failures) {
            report.status = Status::Skip;
            report.reason = Some(reason);
            failures.clear();
        } else if failures.is_empty() {
            report.status = Status::Pass;
        } else {
            report.status = Status::Fail;
        }
        let root = folder.root().display().to_string();
        let likeness = Likeness::new(&outcome, &entries, &root);
        report.record(outcome, failures, &root);

        let mut legal = BTreeSet::new();
        let mut splits = Splits::default();
        for trace in entries.iter().filter_map(|entry| entry.trace.as_deref()) {
            legal.extend(&trace.legal);
            for &(offset, place) in &trace.splits {
                splits.offsets.insert(offset);
                splits.places.push(place);
            }
        }
        Trial {
            report,
            likeness,
            was_killed: finished.end.is_err(),
            legal,
            splits,
        }
    }

    /// Runs the agent while serving its mock.
    async fn play(
        &self,
        runner: &Runner,
        folder: &Folder,
        mock: &Mock,
        session: &Arc<Session>,
        max_turns: Option<usize>,
    ) -> Result<Finished<Stop>> {
        let Self { scenario, agent } = self;
        // The token comes first, so that no scenario's words can be read as a flag or a slash command.
        let prompt = format!("{TOKEN}{} {}", scenario.name, scenario.setup.prompt);
        let prepared = agent.prepare(
            scenario,
            prompt.trim_end(),
            folder,
            &runner.parity,
            runner.bubblewrap.as_ref(),
        );
        let (prepared, listener) = prepared.await?;
        let stop = async {
            tokio::select! {
                () = tokio::time::sleep(runner.timeout) => Stop::TimedOut,
                () = session.flooded.cancelled() => Stop::Flooded,
                () = mock.turns.exceeded.cancelled() => Stop::Repeated(max_turns.unwrap_or(0)),
                () = runner.interrupt.cancelled() => Stop::Interrupted,
            }
        };
        let server = Server::for_case(session.clone());
        let served = server.serve(listener, prepared.run(stop)).await;
        let mut finished = served.outcome?;
        if session.flooded.is_cancelled() {
            finished.end = Err(Cut::Stopped(Stop::Flooded));
        }
        Ok(finished)
    }
}
