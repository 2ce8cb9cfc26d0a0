//! `parity exec`

use std::process::ExitCode;

use anyhow::Result;

use super::serve::MockFlags;
use super::wrap::{Purpose, WrapFlags};
use crate::components::catalog::{Change, LiveCatalog, Loader};
use crate::text::{message, warn};

#[derive(clap::Args)]
#[command(mut_arg("command", |command| command.required(true)))]
pub struct Args {
    #[command(flatten)]
    wrap: WrapFlags,
    #[command(flatten)]
    mock: MockFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let loader = Loader::loaded(args.mock.sources.sources()).await?;
    let catalog = LiveCatalog::following(loader, Change::warn_if_broken);
    let server = args.mock.server(catalog).await?;
    let (wrapped, listener) = args.wrap.prepare(Purpose::Mock).await?;
    let served = server.serve(listener, wrapped.run()).await;
    let code = served.outcome?;
    let verdict = served.verdict?;
    for failure in &verdict.failures {
        eprintln!("error: {}", message(failure));
    }
    for warning in &verdict.warnings {
        warn(warning);
    }
    Ok(if code == 0 {
        super::verdict(verdict.is_ok())
    } else {
        ExitCode::from(code)
    })
}
