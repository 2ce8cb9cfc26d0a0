//! `parity fetch`: fills the cache with what parity.lock pins. It never changes the lock.

use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::list::say_line;
use super::transfer::{TransferFlags, with_progress};
use crate::sharing::{LOCK_FILE, Lock, Pin, Transfer, cache};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    transfer: TransferFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let file = Path::new(LOCK_FILE);
    let lock = Lock::read(file)?;
    ensure!(
        file.exists(),
        "there is no {LOCK_FILE} in this folder; `parity add SOURCE` writes one"
    );

    // One source that is down does not keep the others from being fetched.
    let mut failures = Vec::new();
    for pin in &lock.pins {
        let fetched = fetch(pin, &args.transfer.transfer()).await;
        if let Err(error) = fetched.with_context(|| format!("cannot fetch {}", pin.source)) {
            failures.push(format!("{error:#}"));
        }
    }
    ensure!(failures.is_empty(), failures.join("\n"));
    Ok(ExitCode::SUCCESS)
}

async fn fetch(pin: &Pin, transfer: &Transfer) -> Result<()> {
    let source = &pin.source;
    // The tag is not asked for, and may have moved or been edited since.
    let pinned = format!("{source}, as pinned at {}", pin.revision);
    if cache::find(pin).is_ok() {
        return Ok(say_line(&format!("cached  {pinned}"))?);
    }
    let doing = format!("downloading {source}");
    let contents = with_progress(&doing, &transfer.progress, transfer.download_pinned(pin)).await?;
    cache::store(pin, &contents)?;
    Ok(say_line(&format!("fetched {pinned}"))?)
}
