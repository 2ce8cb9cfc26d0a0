//! `parity add`: downloads a pack, shows what it is and what has changed, and pins it.

use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::flags::LimitFlags;
use super::inspect;
use super::list::say_line;
use super::transfer::{TransferFlags, with_progress};
use crate::components::catalog::stem;
use crate::components::sandbox::{Limits, World};
use crate::sharing::{Contents, Examined, LOCK_FILE, Lock, Part, Pin, Source, cache, changes};
use crate::text::shell_line;

#[derive(clap::Args)]
pub struct Args {
    /// oci://HOST/NAME:TAG, or git+URL with an optional @REV
    source: String,
    #[command(flatten)]
    transfer: TransferFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let source = Source::parse(&args.source)?;
    // Each `add` in this folder waits for the one before, so that neither loses the other's pin.
    // A file system that cannot lock a folder, as NFS cannot, goes without.
    let turn = File::open(".")?;
    let _turn = tokio::task::spawn_blocking(|| turn.lock().map(|()| turn)).await?;
    let lock = Lock::read(Path::new(LOCK_FILE))?;

    let added = add(&source, lock, &args).await;
    added.with_context(|| format!("cannot add {source}"))?;
    Ok(ExitCode::SUCCESS)
}

async fn add(source: &Source, mut lock: Lock, args: &Args) -> Result<()> {
    let transfer = args.transfer.transfer();
    let doing = format!("downloading {source}");
    let download = with_progress(&doing, &transfer.progress, transfer.download(source)).await?;
    let contents = download.contents;

    let limits = args.limits.limits();
    let examined = Examined::new(&contents, limits).await?;
    let pin = examined.pin(&contents, source.clone(), download.revision);
    let earlier = lock.remove(source);
    let problems = examined.problems(&pin, Some(&lock)).await?;
    let problems = Vec::from_iter(problems.iter().map(|problem| format!("{problem:#}")));
    ensure!(problems.is_empty(), problems.join("\n"));

    for part in &examined.parts {
        show_part(part, &contents, limits).await?;
        say!("")?;
    }
    if let Some(earlier) = &earlier {
        show_changes(earlier, &pin, &contents)?;
    }

    lock.insert(pin.clone());
    save(&lock, &pin, &contents)?;
    say_line(&format!("pinned:   {source}, in {LOCK_FILE}"))?;
    say!("revision: {}", pin.revision)?;
    say!("digest:   {}", pin.digest)?;
    say_line(&format!("folder:   {}", cache::find(&pin)?.display()))?;
    show_how_to_use(&examined.parts, &source.name())
}

/// The lock is written first but moved into place last, so that it never pins what the cache could not take.
fn save(lock: &Lock, pin: &Pin, contents: &Contents) -> Result<()> {
    let cannot_write = || format!("cannot write {LOCK_FILE}");
    let draft = lock.draft(Path::new(".")).with_context(cannot_write)?;
    cache::store(pin, contents)?;
    draft.persist(LOCK_FILE).with_context(cannot_write)?;
    Ok(())
}

async fn show_part(part: &Part, contents: &Contents, limits: Limits) -> Result<()> {
    let Part { file, path, .. } = part;
    match &part.compiled {
        Some((component, identity)) => {
            inspect::show_component(path, file, component, identity).await
        }
        None => inspect::show_script(path, file, &contents.files()[file], limits).await,
    }
}

fn show_changes(earlier: &Pin, pin: &Pin, contents: &Contents) -> Result<()> {
    if earlier.digest == pin.digest {
        say!("No file has changed since it was pinned.\n")?;
        return Ok(());
    }
    say_line(&format!("replaces: {}", earlier.source))?;
    say!("revision: {}", earlier.revision)?;
    say!("digest:   {}", earlier.digest)?;
    say!("changes:")?;
    for line in changes(earlier, contents) {
        say_line(&format!("  {line}"))?;
    }
    Ok(say!("")?)
}

fn show_how_to_use(parts: &[Part], pack_name: &str) -> Result<()> {
    say!("")?;
    if parts.iter().any(|part| part.world() == World::Scenario) {
        let command = shell_line(["parity", "run", pack_name]);
        say_line(&format!("To run its scenarios, sealed: {command}"))?;
        say!("Outside the seal, their tool calls need --allow-tools.")?;
    }
    for part in parts {
        let file = &part.file;
        let name = shell_line([&*stem(&part.path)]);
        match part.world() {
            World::Scenario => {}
            World::Provider => say_line(&format!(
                "{file} is a provider: it writes the raw bytes of responses, so it can put in tool calls \
                 that --allow-tools never sees. It is used only when you name it: --providers {name}"
            ))?,
            World::Redactor => say_line(&format!(
                "{file} is a redactor: it sees your secrets, and decides which of them are stored. \
                 It is used only when you name it: --redactor {name}"
            ))?,
        }
    }
    Ok(())
}
