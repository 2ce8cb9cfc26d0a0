//! One trial of a case: sets up its folder and its mock, runs the agent, and has the result judged.
//!
//! A case has one plain trial. Under `--stress` it has one more for each rerun.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use rustix::process::Signal;
use tokio::task::spawn_blocking;

use super::agent::{Cut, Finished, Prepared};
use super::folder::Folder;
use super::judge::{self, Driven, Evidence, Stop};
use super::likeness::Likeness;
use super::plan::{Case, Runner, Stress};
use super::workspace::{AgentState, Snapshot};
use super::{interrupt, live};
use crate::components::catalog::LiveCatalog;
use crate::delivery::{Conditions, Place, Variants};
use crate::mock::{AllowedTools, Bookmark, Mock, Settings};
use crate::model::{Received, Variant};
use crate::report::{CaseReport, Status};
use crate::server::Server;
use crate::session::{Entry, Session};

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
    /// Each is a number of bytes from the start of a response's body.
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
    pub(super) async fn trial(&self, runner: &Runner, rerun: Option<Rerun>) -> Result<Trial> {
        // Of the dozens of reruns under --stress, the one that matters has a command of its own.
        let is_one_of_many = rerun.is_some() && matches!(runner.stress, Some(Stress::All));
        let keep = runner.keep && !is_one_of_many;
        let folder = Folder::new(keep)?;
        let snapshot = self.set_up_workspace(&folder)?;

        // The box keeps this large future off the stack of every caller, and shrinking has many.
        let evidence = Box::pin(self.play(runner, &folder, rerun.as_ref())).await?;
        let was_killed = evidence.was_cut_off();
        let mut outcome = judge::outcome(self, &folder, &evidence).await;
        if !was_killed {
            outcome.changes = spawn_blocking(|| snapshot.changes()).await??;
        }

        let mut report = CaseReport::new(&self.scenario, &self.agent.profile.name);
        let mut failures = judge::failures(self, runner, &folder, &evidence, &mut outcome).await;
        // A rerun is never undecided, since the plain trial has shown that the time is enough.
        if rerun.is_none()
            && let Some(reason) = judge::undecided(self, runner, &evidence, &failures)
        {
            report.status = Status::Skip;
            report.reason = Some(reason);
            failures.clear();
        } else if failures.is_empty() {
            report.status = Status::Pass;
        } else {
            report.status = Status::Fail;
        }

        let root = folder.root().display().to_string();
        let likeness = Likeness::new(&outcome, &evidence.entries, &root);
        report.record(outcome, &self.scenario.steps, failures, &root);
        report.kept = keep.then_some(root);
        Ok(Trial {
            report,
            likeness,
            was_killed,
            legal: legal_variants(&evidence.entries),
            splits: Splits::of(&evidence.entries),
        })
    }

    /// Writes the scenario's files, and notes how they are before the agent starts.
    fn set_up_workspace(&self, folder: &Folder) -> Result<Snapshot> {
        let scenario = &self.scenario;
        folder
            .write("workspace", scenario.setup.files.iter())
            .with_context(|| format!("scenario {}", scenario.id()))?;
        let agent_state = AgentState::of(&self.agent.profile, scenario)?;
        Snapshot::take(folder.root().join("workspace"), agent_state)
    }

    /// Runs the agent while serving it a mock and a session of its own.
    async fn play(
        &self,
        runner: &Runner,
        folder: &Folder,
        rerun: Option<&Rerun>,
    ) -> Result<Evidence> {
        let catalog = LiveCatalog::fixed(runner.catalog.clone());
        let mock = Mock::new(catalog, self.mock_settings(runner, folder, rerun)?);
        let session = Session::for_case(mock.clone(), runner.max_requests);

        let max_turns = rerun.map_or(0, |rerun| rerun.max_turns);
        let stop = async {
            tokio::select! {
                () = tokio::time::sleep(runner.timeout) => Stop::TimedOut,
                () = session.flooded.cancelled() => Stop::Flooded,
                () = mock.turns.exceeded.cancelled() => Stop::Repeated(max_turns),
                () = runner.interrupt.cancelled() => Stop::Interrupted,
            }
        };
        let server = Server::for_case(session.clone());
        let Self { scenario, agent } = self;
        let parity = &runner.parity;
        let seal = runner.bubblewrap.as_ref();
        let served = if scenario.steps.is_empty() {
            let prompt = self.prompt(&scenario.setup.prompt);
            let (prepared, listener) = agent
                .prepare(scenario, &prompt, folder, parity, seal)
                .await?;
            let running = self.run_with_one_prompt(prepared, &mock.bookmark, folder, stop);
            server.serve(listener, running).await
        } else {
            let (prepared, listeners) = agent.prepare_live(scenario, folder, parity, seal).await?;
            let running = async {
                let (finished, seen) =
                    live::run(self, prepared, &mock.bookmark, parity, stop).await?;
                Ok((finished, Driven::Live(seen)))
            };
            server.serve_on_all(listeners, running).await
        };

        let (mut finished, driven) = served.outcome?;
        if session.flooded.is_cancelled() {
            // The agent may have exited by itself before it could be killed for that.
            finished.end = Err(Cut::Stopped(Stop::Flooded));
        }
        let (entries, dropped) = session.journal.read();
        Ok(Evidence {
            finished,
            driven,
            entries,
            dropped,
            misses: session.misses.read().map_or(0, |misses| misses.count),
            verdict: served.verdict?,
        })
    }

    /// Sends the agent SIGINT if the scenario asks for that.
    async fn run_with_one_prompt(
        &self,
        prepared: Prepared,
        bookmark: &Bookmark,
        folder: &Folder,
        stop: impl Future<Output = Stop>,
    ) -> Result<(Finished<Stop>, Driven)> {
        let signaller = prepared.process.signaller();
        let workspace = folder.root().join("workspace");
        let mut interrupted_at = None;
        let interrupting = async {
            interrupt::moment(self.scenario.setup.interrupt.as_ref(), bookmark, &workspace).await;
            tokio::time::sleep(interrupt::SETTLE_TIME).await;
            signaller.pass_on(Signal::INT);
            interrupted_at = Some(Instant::now());
            std::future::pending().await
        };
        let stop = async {
            tokio::select! {
                reason = stop => reason,
                never = interrupting => never,
            }
        };
        let finished = prepared.run(stop).await?;
        Ok((finished, Driven::OnePrompt { interrupted_at }))
    }

    fn mock_settings(
        &self,
        runner: &Runner,
        folder: &Folder,
        rerun: Option<&Rerun>,
    ) -> Result<Settings> {
        // In the seal, no tool can do harm.
        let allowed_tools = match runner.bubblewrap {
            Some(_) => AllowedTools::All,
            None => runner.allowed_tools.clone(),
        };
        let variants = rerun.map(|rerun| rerun.variants.clone());
        let workspace = folder.path("workspace");
        Ok(Settings {
            case: Some(self.scenario.clone()),
            agent: Some(self.agent.profile.for_case(&self.scenario, workspace)?),
            allowed_tools,
            conditions: Conditions {
                variants: variants.unwrap_or_default(),
                seed: runner.seed,
                ..Conditions::default()
            },
            max_turns: rerun.map(|rerun| rerun.max_turns),
            ..Settings::default()
        })
    }
}

impl Splits {
    fn of(entries: &[Arc<Entry>]) -> Self {
        let mut splits = Self::default();
        for trace in entries.iter().filter_map(|entry| entry.trace.as_deref()) {
            for &(offset, place) in &trace.splits {
                splits.offsets.insert(offset);
                splits.places.push(place);
            }
        }
        splits
    }
}

fn legal_variants(entries: &[Arc<Entry>]) -> BTreeSet<Variant> {
    let traces = entries.iter().filter_map(|entry| entry.trace.as_deref());
    traces.flat_map(|trace| &trace.legal).copied().collect()
}
