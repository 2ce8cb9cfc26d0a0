//! `parity exec`: reads its flags, has `wrap::exec` run the command, and prints the verdict.

use std::process::ExitCode;

use anyhow::Result;

use super::serve::MockFlags;
use super::signals;
use super::wrap::WrapFlags;
use crate::components::catalog::{Change, LiveCatalog, Loader};
use crate::process::signals::PASSED_ON;
use crate::text::{message, warn};
use crate::wrap::exec::{self, Executed};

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
    let first_catalog = loader.catalog();
    let catalog = LiveCatalog::following(loader, Change::warn_if_broken);
    let server = args.mock.server(catalog).await?;
    let options = args.wrap.options(args.wrap.command()?)?;
    let prepared = exec::prepare(&options, &first_catalog, server).await?;
    for warning in &prepared.subject.warnings {
        warn(warning);
    }

    let Executed { ending, verdict } = prepared.run(signals::listen(&PASSED_ON)?).await?;
    for failure in &verdict.failures {
        eprintln!("error: {}", message(failure));
    }
    for warning in &verdict.warnings {
        warn(warning);
    }
    if ending.code != 0 {
        return Ok(ending.code.into());
    }
    Ok(super::verdict(verdict.is_ok()))
}
