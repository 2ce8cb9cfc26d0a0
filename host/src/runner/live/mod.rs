//! Runs an agent through a scenario's steps. Start from [`run`].
//!
//! For each launch, the `user` takes its steps through a `driver`, which speaks `acp` on the agent's stdio. The agent
//! is then ended as an editor would end it, so that it can store its conversation.

mod acp;
mod driver;
mod user;

use std::collections::BTreeMap;
use std::path::Path;
use std::pin::{Pin, pin};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};
use rustix::process::Signal;
use tokio::net::unix::pipe;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::agent::{Cut, Finished, PreparedLive};
use super::judge::Stop;
use super::plan::Case;
use crate::mcp;
use crate::mock::Bookmark;
use crate::model::{McpTransport, StepOutcome};
use crate::process::{Exit, Launch, Supervised};
use acp::Acp;
use driver::{Log, McpAddress, Opening};
use user::User;

/// How long an agent has to exit once its stdin is closed, before it is sent SIGTERM.
const CLOSE_TIME: Duration = Duration::from_secs(1);
/// How long it then has before it is killed.
const TERM_TIME: Duration = Duration::from_secs(3);
/// How long its last messages may take to be read once it has ended.
const DRAIN_TIME: Duration = Duration::from_secs(2);
/// The signals of a crash. Any other may come from the way in which the agent is ended.
const CRASHES: [Signal; 5] = [
    Signal::ABORT,
    Signal::BUS,
    Signal::FPE,
    Signal::ILL,
    Signal::SEGV,
];

/// What the user saw of a live run.
pub struct Seen {
    /// What came of each step that was begun.
    pub steps: Vec<StepOutcome>,
    /// How many steps the agent answered.
    pub answered: usize,
    /// Why the next step could not be finished, if the agent went away or broke the protocol.
    pub breakdown: Option<String>,
    /// When each step that was interrupted was, by its index.
    pub interrupts: BTreeMap<usize, Instant>,
    /// The title of a question that came after the last answer of a launch.
    pub late_question: Option<String>,
    /// The signal by which a launch crashed after it had answered its steps.
    pub crash: Option<i32>,
    /// The last messages in either direction.
    pub last_messages: String,
}

/// The end of one launch.
struct Launched {
    /// A stop without a reason means that the agent had to be killed after the user had left.
    end: Result<Exit, Cut<Option<Stop>>>,
    stderr: Vec<u8>,
    steps: Result<()>,
}

/// Takes all the steps, unless `stop` comes first. An error is one of set-up.
pub async fn run(
    case: &Case,
    prepared: PreparedLive,
    bookmark: &Bookmark,
    parity: &Path,
    stop: impl Future<Output = Stop>,
) -> Result<(Finished<Stop>, Seen)> {
    let mut user = User::new(case, bookmark, opening(case, &prepared, parity));
    let mut log = Log::default();
    let mut stop = pin!(stop);
    let mut stderr = Vec::new();
    let mut cut = None;
    let mut breakdown = None;
    let mut crash = None;

    for process in prepared.processes {
        let launched = launch(
            process,
            &prepared.launch,
            &mut user,
            &mut log,
            stop.as_mut(),
        )
        .await?;
        stderr.extend(launched.stderr);
        let mut exit = None;
        match launched.end {
            Ok(ended) => exit = Some(ended),
            Err(Cut::Stopped(reason)) => cut = reason.map(Cut::Stopped),
            Err(Cut::OverLimit(limit)) => cut = Some(Cut::OverLimit(limit)),
            Err(Cut::TooMuchOutput) => cut = Some(Cut::TooMuchOutput),
        }
        if let Some(Exit::Signal(signal)) = exit
            && CRASHES.map(Signal::as_raw).contains(&signal)
        {
            crash = Some(signal);
        }
        breakdown = launched.steps.err().map(|error| explain(&error, exit));
        if cut.is_some() || breakdown.is_some() {
            break;
        }
    }

    let gave_up = breakdown.is_some()
        || user
            .outcomes
            .last()
            .is_some_and(|step| step.error.is_some());
    let finished = Finished {
        end: cut.map_or(Ok(Exit::Code(gave_up.into())), Err),
        stdout: String::from_utf8_lossy(&log.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&stderr).into_owned(),
    };
    let seen = Seen {
        steps: user.outcomes,
        answered: user.answered,
        breakdown,
        interrupts: user.interrupts,
        late_question: user.late_question,
        crash,
        last_messages: log.latest(),
    };
    Ok((finished, seen))
}

fn opening(case: &Case, prepared: &PreparedLive, parity: &Path) -> Opening {
    let setup = &case.scenario.setup;
    let address = |name: &String| McpAddress {
        name: name.clone(),
        url: format!("{}{}{name}", prepared.url, mcp::PREFIX),
        bridge: (setup.mcp_transport == McpTransport::Stdio).then(|| parity.to_owned()),
    };
    Opening {
        workspace: prepared.launch.folder.to_string_lossy().into_owned(),
        mcp_servers: setup.mcp.keys().map(address).collect(),
    }
}

/// Starts the agent once, has the user take the steps of that launch, and ends it.
async fn launch(
    mut process: Supervised,
    launch: &Launch,
    user: &mut User<'_>,
    log: &mut Log,
    stop: Pin<&mut impl Future<Output = Stop>>,
) -> Result<Launched> {
    let (stdin, agents_end) = pipe::pipe()?;
    let agents_end = agents_end.into_blocking_fd()?;
    let stdout = process.take_stdout().context("stdout is not captured")?;
    let mut driver = Acp::new(stdin, stdout, log);
    let signaller = process.signaller();
    let kill = CancellationToken::new();
    let has_ended = CancellationToken::new();

    let running = async {
        let _has_ended = has_ended.drop_guard_ref();
        let stop = kill.run_until_cancelled(stop);
        process.run(launch, agents_end, stop).await
    };
    let driving = async {
        // An unsealed agent may leave a process behind that holds its stdout open.
        let abandoned = async {
            has_ended.cancelled().await;
            sleep(DRAIN_TIME).await;
        };
        let steps = tokio::select! {
            steps = user.take_steps(&mut driver) => steps,
            () = abandoned => Err(anyhow!("it has ended")),
        };

        let insisting = async {
            sleep(CLOSE_TIME).await;
            signaller.pass_on(Signal::TERM);
            sleep(TERM_TIME).await;
            kill.cancel();
        };
        let leaving = async { tokio::join!(user.leave(&mut driver), insisting) };
        has_ended.run_until_cancelled(leaving).await;
        steps
    };

    let (ran, steps) = tokio::join!(running, driving);
    let ran = ran?;
    Ok(Launched {
        end: ran.end.map(|ended| ended.exit),
        stderr: ran.stderr,
        steps,
    })
}

fn explain(error: &anyhow::Error, exit: Option<Exit>) -> String {
    match exit {
        Some(Exit::NotStarted(cause)) => cause,
        Some(Exit::Code(code)) => format!("{error:#}, and exited with {code}"),
        Some(Exit::Signal(signal)) => format!("{error:#}, and ended by signal {signal}"),
        None => format!("{error:#}"),
    }
}
