//! Runs an agent with one prompt, sealed on a copy of the workspace, for `record` and `replay`.

use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::StreamExt;
use tokio::net::TcpListener;

use super::ending::Ending;
use super::options::{AgentRun, Purpose, Signals, SubjectOptions};
use super::variables::proxy_variables;
use crate::model::{Scenario, Setup};
use crate::process::{Bubblewrap, find_parity};
use crate::runner::{Agent, Cut, Folder, Prepared};

/// An agent that is ready to start.
pub struct ReadyAgent {
    pub prepared: Prepared,
    pub folder: Folder,
    timeout: Duration,
}

/// Why parity ends an agent.
enum Stop {
    Interrupted,
    TimedOut,
}

impl ReadyAgent {
    /// Copies the workspace and starts the agent's supervisor. Returns the listener that the agent will call.
    pub async fn prepare(
        run: &AgentRun,
        options: &SubjectOptions,
        purpose: Purpose,
        mut bubblewrap: Option<Bubblewrap>,
    ) -> Result<(Self, TcpListener)> {
        let parity = find_parity(options.parity.as_deref())?;
        let profile = run.profile.clone();
        let agent = Agent::find(profile, run.bin.as_deref(), &run.mounts, &parity)?;
        if purpose == Purpose::Replay {
            bubblewrap = bubblewrap.map(Bubblewrap::watching).transpose()?;
        }
        let folder = Folder::new(false)?;
        folder.copy_workspace(&run.workspace)?;

        // A profile takes its permission mode from a scenario, whose name it gives if it lacks that mode.
        let scenario = Scenario {
            name: "--permission".into(),
            setup: Setup {
                permission: run.permission,
                ..Setup::default()
            },
            ..Scenario::default()
        };
        let (mut prepared, listener) = agent
            .prepare(
                &scenario,
                &run.prompt,
                &folder,
                &parity,
                bubblewrap.as_ref(),
            )
            .await?;
        if purpose == Purpose::Replay {
            // A host that the agent asks the server for is one that can be named.
            let url = format!("http://{}", listener.local_addr()?);
            prepared.launch.env.extend(proxy_variables(&url));
        }

        let ready = Self {
            prepared,
            folder,
            timeout: run.timeout,
        };
        Ok((ready, listener))
    }

    /// Runs the agent to its end. It is killed at the first signal, or when its time is up.
    pub async fn run(self, mut signals: Signals) -> Result<Ending> {
        let stop = async {
            tokio::select! {
                _ = signals.next() => Stop::Interrupted,
                () = tokio::time::sleep(self.timeout) => Stop::TimedOut,
            }
        };
        let finished = self.prepared.run(stop).await?;

        let mut ending = match finished.end {
            Ok(exit) => Ending::of(&exit, false)?,
            Err(Cut::Stopped(Stop::Interrupted)) => Ending::interrupted(),
            Err(Cut::Stopped(Stop::TimedOut)) => Ending::timed_out(self.timeout),
            Err(Cut::OverLimit(limit)) => bail!("the agent was stopped; it may use {limit}"),
            Err(Cut::TooMuchOutput) => bail!("the agent was stopped, because it printed too much"),
        };
        ending.stdout = finished.stdout.into_bytes();
        ending.stderr = finished.stderr.into_bytes();
        Ok(ending)
    }
}
