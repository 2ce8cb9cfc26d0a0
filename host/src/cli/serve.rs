//! `parity serve`

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::TcpListener;

use super::conditions::ConditionFlags;
use super::flags::{SourceFlags, seconds};
use super::redact::RedactorFlags;
use crate::agents::profile::Profile;
use crate::components::catalog::{Catalog, Change, Loader, Watcher};
use crate::mock::{AllowedTools, CaptureAndPlay, Mock, SessionLimits, Settings};
use crate::redact::Redactors;
use crate::server::http::listener;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    bind: String,
    #[command(flatten)]
    mock: MockFlags,
}

/// How a mock behaves outside `parity run`.
#[derive(clap::Args)]
pub struct MockFlags {
    /// The scenario for requests that name none
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
    /// The client's profile, for its tool names and side requests [default: by its User-Agent]
    #[arg(long, value_name = "NAME|FILE")]
    agent: Option<String>,
    /// Tools that dropped-in compiled scenarios may have the client run
    #[arg(long, value_name = "NAMES|all")]
    allow_tools: Option<AllowedTools>,
    /// The pack that /_parity/play/ reads [default: PARITY_PACK_ROOT]
    #[arg(long, value_name = "DIR")]
    pack: Option<PathBuf>,
    #[command(flatten)]
    redactor: RedactorFlags,
    /// How long a live speech session may send nothing [default: its API's own limit]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    speech_idle: Option<Duration>,
    /// How long a live speech session may last [default: 14400]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    speech_length: Option<Duration>,
    #[command(flatten)]
    conditions: ConditionFlags,
    #[command(flatten)]
    pub sources: SourceFlags,
}

impl MockFlags {
    pub async fn settings(&self, catalog: &Catalog) -> Result<Settings> {
        if let Some(name) = &self.scenario {
            catalog.find(name).await?;
        }
        if let Some(pack) = &self.pack {
            ensure!(pack.is_dir(), "--pack {} is not a folder", pack.display());
        }
        let redactors = Redactors::load(&self.redactor.choice(&self.sources.limits)).await?;
        let calls = CaptureAndPlay::new(
            super::flags::gate(),
            redactors,
            self.pack.clone(),
            super::export::exporter(),
        );
        Ok(Settings {
            calls: Some(calls.into()),
            default_scenario: self.scenario.clone(),
            agent: self.agent.as_deref().map(Profile::load).transpose()?,
            allowed_tools: self.allow_tools.clone().unwrap_or_default(),
            conditions: self.conditions.conditions()?,
            sessions: SessionLimits {
                idle: self.speech_idle,
                length: self.speech_length,
            },
            control: true,
            ..Settings::default()
        })
    }
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let interruption = super::signals::interruption()?;
    tokio::select! {
        () = interruption => Ok(ExitCode::SUCCESS),
        ended = serve(args) => ended.map(|()| ExitCode::SUCCESS),
    }
}

async fn serve(args: Args) -> Result<()> {
    let mut loader = Loader::new(args.mock.sources.sources());
    for change in loader.refresh().await? {
        match change {
            Change::Clash(error) => return Err(error),
            // It can be mended while the server runs.
            broken @ Change::Broken(_) => tell(&broken),
            Change::Loaded(_) | Change::Removed(_) => {}
        }
    }
    let watcher = Watcher::new(&loader)?;
    let catalog = loader.catalog();
    let mock = Mock::new(catalog.clone(), args.mock.settings(&catalog).await?);
    tokio::spawn(catalog.prepare());
    let listener = listener::bind(&args.bind).await?;
    announce(&listener)?;
    tokio::join!(
        mock.serve(listener, std::future::pending()),
        reload(loader, watcher, &mock)
    );
    Ok(())
}

/// Gets ready for any number of clients, and prints the first line that claw's mock does.
pub fn announce(listener: &TcpListener) -> Result<()> {
    // The usual 1,024 open files would cap the streams. A process that only serves passes this on to no program.
    let most = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: most,
            maximum: most,
        },
    );
    Ok(say!(
        "MOCK_ANTHROPIC_BASE_URL=http://{}",
        listener.local_addr()?
    )?)
}

async fn reload(mut loader: Loader, watcher: Option<Watcher>, mock: &Mock) {
    let Some(watcher) = watcher else { return };
    let mut last_error = None;
    loop {
        watcher.next().await;
        let publish = |loader: &Loader, changes: Vec<Change>| {
            if !changes.is_empty() {
                mock.replace_catalog(loader.catalog());
                changes.iter().for_each(tell);
            }
        };
        let error = loader
            .refresh_by_steps(publish)
            .await
            .err()
            .map(|error| format!("{error:#}"));
        if let Some(new) = error.as_ref().filter(|_| error != last_error) {
            eprintln!("error: {}", printable(new));
        }
        last_error = error;
    }
}

fn tell(change: &Change) {
    let line = match change {
        Change::Loaded(path) => format!("loaded {}", path.display()),
        Change::Removed(path) => format!("unloaded {}", path.display()),
        Change::Broken(error) | Change::Clash(error) => {
            format!("error: {error:#}\n  any earlier version goes on serving")
        }
    };
    eprintln!("{}", printable(&line));
}
