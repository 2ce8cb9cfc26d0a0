//! `parity pack export` and `pull`, and the exporter of the commands that capture.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};

use crate::storage::export::{self, Exporter, Settings, Store, Target};
use crate::text::warn;

static EXPORTER: OnceLock<Option<Exporter>> = OnceLock::new();

#[derive(clap::Args)]
pub struct ExportArgs {
    dir: PathBuf,
    /// gs://BUCKET/PREFIX, s3://BUCKET/PREFIX or file:///FOLDER [default: PARITY_EXPORT_URI]
    #[arg(long, value_name = "URI")]
    to: Option<Target>,
    /// Send it even if the stored pack has cases that this one lacks
    #[arg(long)]
    replace: bool,
}

#[derive(clap::Args)]
pub struct PullArgs {
    dir: PathBuf,
    /// gs://BUCKET/PREFIX, s3://BUCKET/PREFIX or file:///FOLDER [default: PARITY_EXPORT_URI]
    #[arg(long, value_name = "URI")]
    from: Option<Target>,
    /// Overwrite local files that differ from the stored ones
    #[arg(long)]
    replace: bool,
}

pub async fn export(args: ExportArgs) -> Result<ExitCode> {
    let target = target(args.to, "--to")?;
    ensure!(args.dir.is_dir(), "{} is not a folder", args.dir.display());
    let sent = export::export(
        &args.dir,
        &Store::create(&target, &settings())?,
        args.replace,
    )
    .await?;
    say!("exported {} (files: {sent})", args.dir.display())?;
    Ok(ExitCode::SUCCESS)
}

pub async fn pull(args: PullArgs) -> Result<ExitCode> {
    let store = Store::open(&target(args.from, "--from")?, &settings())?;
    let written = export::pull(&store, &args.dir, args.replace).await?;
    say!("pulled {} (files written: {written})", args.dir.display())?;
    Ok(ExitCode::SUCCESS)
}

/// `None` unless a target is set. A mistake in the settings is only a warning, since it must not cost a recording.
pub fn exporter() -> Option<&'static Exporter> {
    let start = || {
        Exporter::start(settings()).inspect_err(|error| warn(&format!("export is off: {error:#}")))
    };
    EXPORTER.get_or_init(|| start().ok().flatten()).as_ref()
}

pub async fn finish() {
    if let Some(Some(exporter)) = EXPORTER.get() {
        exporter.finish().await;
    }
}

fn target(given: Option<Target>, flag: &str) -> Result<Target> {
    let target = if given.is_some() {
        given
    } else {
        settings().target()?
    };
    target.with_context(|| format!("give {flag} URI, or set PARITY_EXPORT_URI"))
}

fn settings() -> Settings {
    let text = |word: std::ffi::OsString| word.to_string_lossy().into_owned();
    Settings(
        std::env::vars_os()
            .map(|(name, value)| (text(name), text(value)))
            .collect(),
    )
}
