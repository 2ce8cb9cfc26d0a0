//! `parity pack export` and `pull`, and the one background exporter that the commands which capture share.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use tokio::task::spawn_blocking;

use super::outputs::check_pack_copy;
use crate::capture::Exporter;
use crate::storage::export::{self, Settings, Store, Target};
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
    let target = choose_target(args.to, "--to")?;
    ensure!(args.dir.is_dir(), "{} is not a folder", args.dir.display());
    if let Target::Folder(to) = &target {
        check_pack_copy(&args.dir, to)?;
    }

    let store = Store::create(&target, &settings())?;
    let dir = args.dir.clone();
    let count = spawn_blocking(move || export::export(&dir, &store, args.replace)).await??;
    say!("exported {} (files: {count})", args.dir.display())?;
    Ok(ExitCode::SUCCESS)
}

pub async fn pull(args: PullArgs) -> Result<ExitCode> {
    let target = choose_target(args.from, "--from")?;
    if let Target::Folder(from) = &target {
        check_pack_copy(from, &args.dir)?;
    }

    let store = Store::open(&target, &settings())?;
    let dir = args.dir.clone();
    let count = spawn_blocking(move || export::pull(&store, &dir, args.replace)).await??;
    say!("pulled {} (files written: {count})", args.dir.display())?;
    Ok(ExitCode::SUCCESS)
}

/// The background exporter, if a target is set. It is started when it is first asked for.
pub fn exporter() -> Option<&'static Exporter> {
    EXPORTER.get_or_init(start_exporter).as_ref()
}

/// A mistake in the settings is only a warning, since it must not cost a recording.
fn start_exporter() -> Option<Exporter> {
    match Exporter::start(settings()) {
        Ok(exporter) => exporter,
        Err(error) => {
            warn(&format!("export is off: {error:#}"));
            None
        }
    }
}

/// Gives the background exporter, if one was started, a last chance before parity exits.
pub async fn finish() {
    if let Some(Some(exporter)) = EXPORTER.get() {
        exporter.finish().await;
    }
}

/// The target that `flag` gave, or else the one in the environment.
fn choose_target(given: Option<Target>, flag: &str) -> Result<Target> {
    if let Some(target) = given {
        return Ok(target);
    }
    let target = settings().target()?;
    target.with_context(|| format!("give {flag} URI, or set PARITY_EXPORT_URI"))
}

fn settings() -> Settings {
    let text = |word: OsString| word.to_string_lossy().into_owned();
    let variables = std::env::vars_os().map(|(name, value)| (text(name), text(value)));
    Settings(variables.collect())
}
