//! One scenario against one agent.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::agent::{Cut, Finished};
use super::folder::Folder;
use super::judge::{self, Stop};
use super::stress::{Likeness, Stress};
use super::{Case, Runner};
use crate::mock::{AllowedTools, Mock, Settings, TOKEN};
use crate::model::{Received, Variant};
use crate::report::{CaseReport, Status};
use crate::server::delivery::{Conditions, Place, Variants};

/// One run of the agent.
pub struct Trial {
    pub report: CaseReport,
    pub likeness: Likeness,
    /// The variants that any of its streams would allow.
    pub legal: BTreeSet<Variant>,
    /// Where any of its responses was split.
    pub splits: Vec<(usize, Place)>,
}

/// How a run differs from the plain one.
pub struct Rerun {
    pub variants: Variants,
    /// A retry would hide a stream that was misread, and may take minutes: the first one ends the run.
    pub max_turns: usize,
}

impl Trial {
    pub fn turns(&self) -> usize {
        self.report
            .requests
            .iter()
            .filter(|request| request.kind == Received::TURN)
            .count()
    }

    /// Whether a variant changed any response.
    pub fn varied(&self) -> bool {
        self.report
            .requests
            .iter()
            .any(|request| request.variant.is_some())
    }
}

impl Case {
    /// `None` if the run was interrupted. An error is one of set-up, and no fault of the agent.
    pub(super) async fn run(&self, runner: &Runner) -> Result<Option<CaseReport>> {
        let Self { scenario, agent } = self;
        if let Some(reason) = agent.profile.cannot_run(scenario) {
            let report = CaseReport::new(scenario, &agent.profile.name);
            return Ok(Some(CaseReport {
                status: Status::Skip,
                reason: Some(reason),
                ..report
            }));
        }
        let started = Instant::now();
        let plain = self.trial(runner, None).await?;
        let mut report = match &runner.stress {
            Some(stress) if plain.report.status == Status::Pass => {
                stress.judge(self, runner, plain).await?
            }
            _ => plain.report,
        };
        report.reason = agent
            .profile
            .excuse(&scenario.id(), &report.failures)
            .map(str::to_owned)
            .or(report.reason);
        if report.status == Status::Pass {
            let tried: Vec<_> = report
                .stress
                .iter()
                .map(|tried| tried.variant.as_str())
                .collect();
            report.reason = agent.profile.needless_excuse(&scenario.id(), &tried);
        }
        report.duration_ms = started.elapsed().as_millis() as u64;
        Ok((!runner.interrupt.is_cancelled()).then_some(report))
    }

    pub async fn trial(&self, runner: &Runner, rerun: Option<Rerun>) -> Result<Trial> {
        let Self { scenario, agent } = self;
        // Of the dozens of reruns under --stress, the one that matters has a command of its own.
        let keep = runner.keep && !(rerun.is_some() && matches!(runner.stress, Some(Stress::All)));
        let folder = Folder::new(keep)?;
        folder
            .write("workspace", scenario.setup.files.iter())
            .with_context(|| format!("scenario {}", scenario.id()))?;
        let max_turns = rerun.as_ref().map(|rerun| rerun.max_turns);
        let variants = rerun.map(|rerun| rerun.variants).unwrap_or_default();
        let settings = Settings {
            case: Some(scenario.clone()),
            agent: Some(agent.profile.clone()),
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
            max_requests: Some(runner.max_requests),
            max_turns,
            ..Settings::default()
        };
        let mock = Mock::new(runner.catalog.clone(), settings);
        let finished = self.play(runner, &folder, &mock, max_turns).await?;
        let mut trial = self.judge(runner, &folder, &mock, &finished).await;
        trial.report.kept = keep.then(|| folder.root().display().to_string());
        Ok(trial)
    }

    async fn judge(
        &self,
        runner: &Runner,
        folder: &Folder,
        mock: &Mock,
        finished: &Finished<Stop>,
    ) -> Trial {
        let (entries, dropped) = mock.journal.read();
        let outcome = judge::outcome(self, folder, finished, &entries);
        let mut failures = judge::conduct(self, runner, finished, &entries, dropped);
        // What a killed agent left behind would only add noise to the reason why it was killed.
        if finished.end.is_ok() {
            failures.extend(judge::by_scenario(&self.scenario, &outcome, folder).await);
            failures.extend(judge::idle_faults(&entries));
        }
        let mut report = CaseReport::new(&self.scenario, &self.agent.profile.name);
        report.status = if failures.is_empty() {
            Status::Pass
        } else {
            Status::Fail
        };
        // The one failure is then the time limit.
        if let Some(reason) =
            judge::undecided(self, runner, finished, &outcome).filter(|_| failures.len() == 1)
        {
            (report.status, report.reason, failures) = (Status::Skip, Some(reason), Vec::new());
        }
        let root = folder.root().display().to_string();
        let likeness = Likeness::new(&outcome, &entries, &root);
        report.record(outcome, failures, &root);
        let traces = || entries.iter().filter_map(|entry| entry.trace.as_deref());
        let legal = traces().flat_map(|trace| &trace.legal).copied().collect();
        Trial {
            report,
            likeness,
            legal,
            splits: traces().flat_map(|trace| &trace.splits).copied().collect(),
        }
    }

    /// Runs the agent while serving its mock.
    async fn play(
        &self,
        runner: &Runner,
        folder: &Folder,
        mock: &Arc<Mock>,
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
                () = mock.flooded.cancelled() => Stop::Flooded,
                () = mock.repeated.cancelled() => Stop::Repeated(max_turns.unwrap_or(0)),
                () = runner.interrupt.cancelled() => Stop::Interrupted,
            }
        };
        let ended = CancellationToken::new();
        let run = async {
            let _ended = ended.drop_guard_ref();
            prepared.run(stop).await
        };
        let (finished, ()) = tokio::join!(run, mock.serve(listener, ended.cancelled()));
        let mut finished = finished?;
        if mock.flooded.is_cancelled() {
            finished.end = Err(Cut::Stopped(Stop::Flooded));
        }
        Ok(finished)
    }
}
