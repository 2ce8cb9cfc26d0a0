//! What `push`, `add` and `fetch` share: their flags, the lines that show a slow transfer's progress, and Ctrl-C.

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use indicatif::HumanBytes;
use tokio::time::{Instant, MissedTickBehavior, interval_at};

use super::exit::INTERRUPTED;
use super::flags::seconds;
use super::signals;
use crate::sharing::{Progress, Transfer};
use crate::text::one_line;

/// A transfer that ends sooner shows no progress.
const QUIET_TIME: Duration = Duration::from_secs(1);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct TransferFlags {
    /// Talk to a local registry without TLS
    #[arg(long)]
    plain_http: bool,
    /// How long the transfer of one pack may take
    #[arg(long, value_name = "SECONDS", default_value = "300", value_parser = seconds)]
    timeout: Duration,
}

impl TransferFlags {
    pub fn transfer(&self) -> Transfer {
        let chosen = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
        let usual = || Some(dirs::home_dir()?.join(".docker"));
        let folder = chosen.map(PathBuf::from).or_else(usual);
        Transfer {
            plain_http: self.plain_http,
            timeout: self.timeout,
            docker_config: folder.map(|folder| folder.join("config.json")),
            progress: Default::default(),
        }
    }
}

/// Awaits a transfer, and says on stderr how far a slow one is. Whole lines suit a log, and git's own prompts.
pub async fn with_progress<T>(
    doing: &str,
    progress: &Progress,
    work: impl Future<Output = T>,
) -> T {
    let mut work = std::pin::pin!(work);
    let mut ticks = interval_at(Instant::now() + QUIET_TIME, PROGRESS_INTERVAL);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            outcome = &mut work => return outcome,
            _ = ticks.tick() => {}
        }
        let mut line = format!("{}: {}", one_line(doing), HumanBytes(progress.done()));
        if let Some(total) = progress.total() {
            line += &format!(" of {}", HumanBytes(total));
        }
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}

/// Runs a command. A signal drops it, which ends its `git` and removes its temporary files.
pub async fn until_interrupted(
    command: impl Future<Output = Result<ExitCode>>,
) -> Result<ExitCode> {
    let interruption = signals::interruption()?;
    tokio::select! {
        biased;
        () = interruption => Ok(ExitCode::from(INTERRUPTED)),
        code = command => code,
    }
}
