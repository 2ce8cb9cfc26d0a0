//! `parity serve`, and the flags of a mock, which `parity exec` shares.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::net::TcpListener;

use super::conditions::ConditionFlags;
use super::flags::{SourceFlags, seconds};
use super::redact::RedactorFlags;
use crate::agents::profile::Profile;
use crate::components::catalog::{Change, LiveCatalog, Loader};
use crate::http::listener;
use crate::mock::{AllowedTools, Caller, CaptureAndPlay, LiveLimits, Mock, Settings};
use crate::model::Volatile;
use crate::recording::cassette::{Record, Shelf, Surroundings};
use crate::redact::Redactors;
use crate::server::{AllowedOrigin, Browsers, Server};
use crate::text::message;
use crate::wrap::{Environment, Matching};

#[derive(clap::Args)]
#[command(mut_arg("record", |record| record.requires("cassettes")))]
pub struct Args {
    /// Where to listen; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:0")]
    bind: String,
    /// Exit when stdin closes, so as not to outlive the process that holds its other end
    #[arg(long)]
    until_stdin_closes: bool,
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
    /// Tools that compiled or added scenarios may have the client run
    #[arg(long, value_name = "NAMES|all")]
    allow_tools: Option<AllowedTools>,
    #[command(flatten)]
    origins: OriginFlags,
    /// Let sessions name cassettes below this folder; under `exec`, the current one is the default (repeatable)
    #[arg(long, value_name = "DIR")]
    pub cassettes: Vec<PathBuf>,
    /// Forward calls to the real APIs, and write the cassette of each test that passes
    #[arg(long, value_name = "MODE")]
    pub record: Option<Record>,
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

/// Which web pages may call a server.
#[derive(clap::Args)]
pub struct OriginFlags {
    /// Let web pages on this origin in, besides those on loopback; `*` is any (repeatable)
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<AllowedOrigin>,
}

impl OriginFlags {
    pub fn browsers(&self) -> Browsers {
        Browsers::Allowed(self.allow_origin.clone())
    }
}

impl MockFlags {
    /// What the server's cassettes are played and recorded in.
    pub async fn surroundings(&self, volatile: Volatile) -> Result<Surroundings> {
        let matching = Matching {
            volatile,
            profile: self.agent.as_deref().map(Profile::load).transpose()?,
            redactor: self.redactor.choice(&self.sources.limits),
            ..Matching::default()
        };
        let environment = Environment::of_this_process();
        Ok(Surroundings {
            conditions: self.conditions.conditions()?,
            ..matching.surroundings(&environment, self.record).await?
        })
    }

    /// The server that these flags describe. It shares what was loaded for the `surroundings`.
    pub async fn server(
        &self,
        catalog: Arc<LiveCatalog>,
        surroundings: &Surroundings,
    ) -> Result<Server> {
        if let Some(name) = &self.scenario {
            catalog.current().await.find(name).await?;
        }
        let capture_and_play = self.capture_and_play(&surroundings.redactors).await?;
        let mock = Mock::new(catalog, self.settings(surroundings));
        let mut server = Server::for_mock(mock, Some(capture_and_play));

        if !self.cassettes.is_empty() {
            let limits = self.sources.limits.limits();
            server = server.shelf(Shelf::new(&self.cassettes, surroundings.clone(), limits)?);
        }
        Ok(server.browsers(match self.record {
            Some(_) => Browsers::KeptFromKey,
            None => self.origins.browsers(),
        }))
    }

    fn settings(&self, surroundings: &Surroundings) -> Settings {
        Settings {
            caller: Caller::Command,
            default_scenario: self.scenario.clone(),
            agent: surroundings.agent.clone(),
            allowed_tools: self.allow_tools.clone().unwrap_or_default(),
            conditions: surroundings.conditions.clone(),
            live_limits: LiveLimits {
                idle: self.speech_idle,
                length: self.speech_length,
            },
            ..Settings::default()
        }
    }

    async fn capture_and_play(&self, loaded: &Redactors) -> Result<CaptureAndPlay> {
        if let Some(pack) = &self.pack {
            ensure!(pack.is_dir(), "--pack {} is not a folder", pack.display());
        }
        let redactors = loaded.for_real_traffic().await?;
        Ok(CaptureAndPlay::new(
            super::flags::gate(),
            redactors,
            self.pack.clone(),
            super::export::exporter(),
        ))
    }
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let interruption = super::signals::interruption()?;
    // Nobody waits for a verdict here, so a signal ends the server at once.
    tokio::select! {
        () = interruption => {}
        () = stdin_closes(), if args.until_stdin_closes => {}
        served = serve(args) => served?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn stdin_closes() {
    // tokio's own stdin would keep the process from exiting on a signal, for as long as a read is waiting.
    let (closed, wait) = tokio::sync::oneshot::channel::<()>();
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        drop(closed);
    });
    let _ = wait.await;
}

async fn serve(args: Args) -> Result<()> {
    let mut loader = Loader::new(args.mock.sources.sources()?);
    for change in loader.refresh().await? {
        match change {
            Change::Clash(error) => return Err(error),
            // A broken file can be mended while the server runs.
            Change::Broken(_) => tell(&change),
            Change::Loaded(_) | Change::Removed(_) => {}
        }
    }
    tokio::spawn(loader.catalog().prepare());
    let catalog = LiveCatalog::following(loader, tell);
    let surroundings = args.mock.surroundings(Volatile::default()).await?;
    let server = args.mock.server(catalog.clone(), &surroundings).await?;
    let listener = listener::bind(&args.bind).await?;
    announce(&listener)?;
    server.serve(listener, catalog.follow()).await;
    Ok(())
}

/// Gets ready for any number of clients, and prints the first line that claw's mock does.
pub fn announce(listener: &TcpListener) -> Result<()> {
    // The usual 1,024 open files would cap the streams. A process that only serves passes this on to no program.
    let mut open_files = getrlimit(Resource::Nofile);
    open_files.current = open_files.maximum;
    let _ = setrlimit(Resource::Nofile, open_files);

    let address = listener.local_addr()?;
    say!("MOCK_ANTHROPIC_BASE_URL=http://{address}")?;
    Ok(())
}

fn tell(change: &Change) {
    let line = match change {
        Change::Loaded(path) => format!("loaded {}", path.display()),
        Change::Removed(path) => format!("unloaded {}", path.display()),
        Change::Broken(error) | Change::Clash(error) => {
            format!("error: {error:#}\n  any earlier version goes on serving")
        }
    };
    eprintln!("{}", message(&line));
}
