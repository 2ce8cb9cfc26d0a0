//! `parity exec`

use std::process::ExitCode;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::serve::MockFlags;
use super::wrap::{Purpose, WrapFlags};
use crate::components::catalog::Loader;
use crate::mock::Mock;
use crate::model::Received;
use crate::text::{printable, warn};

#[derive(clap::Args)]
#[command(mut_arg("command", |command| command.required(true)))]
pub struct Args {
    #[command(flatten)]
    wrap: WrapFlags,
    #[command(flatten)]
    mock: MockFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let catalog = Loader::load(args.mock.sources.sources()).await?;
    let settings = args.mock.settings(&catalog).await?;
    let calls = settings.calls.clone();
    let mock = Mock::new(catalog.clone(), settings);
    let (wrapped, listener) = args.wrap.prepare(Purpose::Mock).await?;
    let ended = CancellationToken::new();
    let run = async {
        let _ended = ended.drop_guard_ref();
        wrapped.run().await
    };
    let (code, ()) = tokio::join!(run, mock.serve(listener, ended.cancelled()));
    let (code, misses) = (code?, mock.misses());
    if let Some((count, first)) = &misses {
        eprintln!(
            "error: {count} of the command's requests found no answer; the first was told: {}",
            printable(first)
        );
    }
    warn_of_doubts(&mock);
    let failed_play = if let Some(calls) = calls {
        calls.close_all().await
    } else {
        None
    };
    if let Some(failure) = &failed_play {
        eprintln!("error: a play failed: {}", printable(failure));
    }
    Ok(if code == 0 {
        super::verdict(misses.is_none() && failed_play.is_none())
    } else {
        ExitCode::from(code)
    })
}

/// A test may provoke these on purpose, so they do not fail it.
fn warn_of_doubts(mock: &Mock) {
    let (entries, _) = mock.journal.read();
    let mut refused = entries
        .iter()
        .filter(|entry| entry.received.kind == Received::REFUSED);
    if let Some(first) = refused.next() {
        let cause = first.error.as_deref().unwrap_or_default();
        warn(&format!(
            "the real API would refuse {} of the command's requests; the first: {cause}",
            1 + refused.count()
        ));
    } else if entries.is_empty() {
        warn("the mock's journal is empty: the command may never have called it");
    }
}
