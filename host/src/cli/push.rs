//! `parity push`: checks that a pack loads, uploads it, and prints what was sent.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};

use super::flags::LimitFlags;
use super::list::say_line;
use super::transfer::{TransferFlags, with_progress};
use crate::components::catalog::Reserved;
use crate::sharing::registry::{self, Artifact};
use crate::sharing::{Examined, Source, folder};
use crate::text::warn;

#[derive(clap::Args)]
pub struct Args {
    /// A component, a script, or a folder of them with their data
    path: PathBuf,
    /// Where to store it: oci://HOST/NAME:TAG
    reference: String,
    #[command(flatten)]
    transfer: TransferFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let cannot = format!("cannot push {}", args.path.display());
    push(args).await.context(cannot)?;
    Ok(ExitCode::SUCCESS)
}

async fn push(args: Args) -> Result<()> {
    let reference = Source::parse_destination(&args.reference)?;
    let contents = folder::read(&args.path)?;
    let examined = Examined::new(&contents, args.limits.limits()).await?;
    let artifact = Artifact::new(&contents, &examined)?;

    let source = Source::Registry(reference.clone());
    let pin = examined.pin(&contents, source, artifact.revision());
    for problem in examined.problems(&pin, None).await? {
        // Such a pack is still of use to someone who pulls it by hand.
        let reserved = problem.downcast::<Reserved>()?;
        warn(&format!("`parity add` will refuse this pack: {reserved}"));
    }

    let transfer = args.transfer.transfer();
    let upload = registry::push(&artifact, &reference, &transfer);
    let doing = format!("uploading {}", pin.source);
    with_progress(&doing, &transfer.progress, upload).await?;

    say_line(&format!("pushed:   {}", pin.source))?;
    say!("revision: {}", pin.revision)?;
    say!("digest:   {}", pin.digest)?;
    say!("files:")?;
    for file in pin.files.keys() {
        say_line(&format!("  {file}"))?;
    }
    Ok(())
}
