//! Finds bugs in an agent with no test written, for `parity explore`. Start from [`Exploration`].
//!
//! `generate` makes a `sketch` for each case, out of the `themes` and `actions` that the agent's `abilities` allow.
//! `write` turns a sketch into an ordinary script, whose checks are those of `expect.sound`, and the runner runs it.
//! `examine` then tries ever `smaller` sketches for each failure, and sorts the failures by their `cause`.

mod abilities;
mod actions;
mod cause;
mod examine;
mod generate;
mod sketch;
mod smaller;
#[cfg(test)]
mod tests;
mod themes;
mod tool_calls;
mod write;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};

use crate::api::run::options::Options;
use crate::api::run::plan::{Masking, Plan};
use crate::api::run::rerun::RerunCommand;
use crate::components::catalog::{Catalog, Scenario};
use crate::model::Source;
use crate::report::shard::Slot;
use crate::report::{CaseReport, Report, write_file};
use abilities::Abilities;
use cause::Symptom;
use sketch::Sketch;

/// The scenario pack that reports name for every case.
const PACK: &str = "explore";
/// The folder, inside that of the findings, for every script as it was first tried.
const ALL: &str = "all";

pub struct Settings {
    pub cases: usize,
    pub seed: u64,
    /// The folder for a script of each failure.
    pub out: PathBuf,
    pub write_all: bool,
    pub shard: Option<Slot>,
    pub masking: Masking,
}

/// What happens during an exploration.
pub enum News<'a> {
    /// A case has run for the first time.
    Tried,
    Shrinking {
        name: &'a str,
        check: &'a str,
    },
    /// A case has its last verdict, and is no repeat of another.
    Settled(&'a CaseReport),
    /// So many other cases fail for the same cause as the one of this name.
    Repeated {
        name: &'a str,
        count: usize,
    },
}

/// The scripts for one agent, ready to be run.
pub struct Exploration {
    pub plan: Plan,
    settings: Settings,
    catalog: Arc<Catalog>,
    abilities: Abilities,
    /// By the names of their cases.
    sketches: BTreeMap<String, Sketch>,
    /// The name or the file by which the user asked for the agent.
    agent: String,
    /// What the commands share that run a script in `settings.out`.
    rerun: RerunCommand,
}

impl Exploration {
    /// Writes the scripts, and finds all that is wrong with the set-up. `warn` hears of what is odd but allowed.
    pub async fn new(options: &Options, settings: Settings, warn: impl Fn(&str)) -> Result<Self> {
        let catalog = options.load_catalog().await?;
        let agent = options.only_agent()?;
        let mut abilities = Abilities::of(&agent.profile)?;
        if abilities.is_live
            && let Some(advice) = agent.missing_adapter()
        {
            warn(&format!("no script will have steps: {advice}"));
            abilities.is_live = false;
        }
        make_folder(&settings.out)?;

        let mut sketches = BTreeMap::new();
        let mut scenarios = Vec::new();
        let generated = generate::sketches(&abilities, settings.seed);
        for (number, sketch) in (1..=settings.cases).zip(generated) {
            let name = format!("seed{}_case{number}", settings.seed);
            let script = write::script(&sketch, &abilities);
            if settings.write_all {
                save(&settings.out.join(ALL), &name, &script)?;
            }
            scenarios.push(interpret(&catalog, &name, script).await?);
            sketches.insert(name, sketch);
        }

        let mut rerun = options.rerun.clone();
        rerun.flags.push("--scenarios".into());
        rerun.flags.push(settings.out.to_string_lossy().into());
        let planning = options.plan_shard(catalog.clone(), scenarios, settings.shard, warn);
        Ok(Self {
            plan: planning.await?,
            settings,
            catalog,
            abilities,
            sketches,
            agent: options.agents[0].clone(),
            rerun,
        })
    }

    /// Runs every case, and then examines those that failed. Returns `None` if it was interrupted.
    pub async fn run(&self, tell: impl Fn(News)) -> Result<Option<Report>> {
        let running = self.plan.run(self.settings.masking, |_| tell(News::Tried));
        let Some(mut report) = running.await? else {
            return Ok(None);
        };

        let mut failed = BTreeMap::<Symptom, Vec<&mut CaseReport>>::new();
        for case in &mut report.scenarios {
            examine::skip_if_unwritable(case);
            // No file holds the script that such a command would run.
            case.rerun.clear();
            match Symptom::of(case) {
                Some(symptom) => failed.entry(symptom).or_default().push(case),
                None => tell(News::Settled(case)),
            }
        }

        // Failures of different symptoms have different causes, so they can be examined side by side.
        let examining = stream::iter(failed)
            .map(|(symptom, cases)| self.examine(symptom, cases, &tell))
            .buffer_unordered(self.plan.jobs());
        // Every one is awaited, even after an error, so that its cases clear up.
        let outcomes: Vec<_> = examining.collect().await;
        outcomes.into_iter().collect::<Result<()>>()?;

        if self.plan.interrupt().is_cancelled() {
            return Ok(None);
        }
        Ok(Some(Report {
            shard: report.shard,
            ..Report::new(report.scenarios)
        }))
    }

    /// Runs a sketch as the case of this name. Returns `None` if that was interrupted.
    async fn try_sketch(&self, name: &str, sketch: &Sketch) -> Result<Option<CaseReport>> {
        let script = write::script(sketch, &self.abilities);
        let scenarios = [interpret(&self.catalog, name, script).await?];
        let running = self
            .plan
            .run_others(&scenarios, self.settings.masking, |_| {});

        let mut case = running.await?.and_then(|mut report| report.scenarios.pop());
        if let Some(case) = &mut case {
            examine::skip_if_unwritable(case);
        }
        Ok(case)
    }
}

async fn interpret(catalog: &Catalog, name: &str, script: String) -> Result<Scenario> {
    let source = Source {
        path: format!("{name}.toml"),
        text: script,
        inline: false,
    };
    let interpreted = catalog.interpret(PACK, source).await;
    interpreted.context("a bug in parity: it has written a script that it cannot read")
}

fn save(folder: &Path, name: &str, script: &str) -> Result<()> {
    make_folder(folder)?;
    write_file(&folder.join(format!("{name}.toml")), script)
}

fn make_folder(folder: &Path) -> Result<()> {
    std::fs::create_dir_all(folder).with_context(|| {
        format!(
            "cannot make the folder {}; name another with --out",
            folder.display()
        )
    })
}
