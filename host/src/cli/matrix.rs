//! `parity pack matrix`, and the flags that it shares with `parity pack gold -- CMD`.

pub(super) mod tally;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::flags::{LimitFlags, seconds};
use super::redact::RedactorFlags;
use crate::canonical::Json;
use crate::recording::replay::matrix::expected;
use crate::redact::{Choice, Redactor};
use crate::storage::pack::Pack;
use crate::wrap::matrix::{Cell, Matrix};
use tally::Tally;

#[derive(clap::Args)]
#[command(mut_arg("command", |command| command.required(true)))]
pub struct Args {
    dir: PathBuf,
    /// Only this case (repeatable)
    #[arg(long, value_name = "NAME")]
    case: Vec<String>,
    #[command(flatten)]
    program: Program,
    #[command(flatten)]
    redactor: RedactorFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

/// A command, and how to replay around it.
#[derive(clap::Args)]
pub struct Program {
    /// How long one run of the command may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds, requires = "command")]
    timeout: Duration,
    /// A flag for each `parity replay`, as in --replay-flag=--order=any (repeatable)
    #[arg(
        long,
        value_name = "FLAG",
        allow_hyphen_values = true,
        requires = "command"
    )]
    replay_flag: Vec<OsString>,
    /// The command and its arguments. PARITY_CASE names the case
    #[arg(last = true, value_name = "CMD")]
    pub command: Vec<OsString>,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let pack = Pack::open(&args.dir)?;
    let mut cases = args.case.clone();
    if cases.is_empty() {
        cases.extend(pack.case_ids().map(str::to_owned));
    }
    let redactor = args.redactor.choice(&args.limits);
    let matrix = args.program.matrix(&args.dir, &redactor)?;
    let strict = Redactor::load(&Choice::default()).await?;

    let mut tally = Tally::default();
    for case in &cases {
        let show = |cell: Cell| {
            let overlay = cell.overlay.name();
            let name = format!("{case}  {overlay:<19}  {}", expected(cell.overlay));
            tally.show(&name, &cell.judgement, cell.stderr.as_deref())
        };
        matrix.judge_case(case, &strict, show).await?;
    }

    tally.summarise()?;
    let judged = tally.passed + tally.failed;
    ensure!(judged > 0, "nothing ran: the pack has no cases");
    Ok(super::verdict(tally.failed == 0))
}

impl Program {
    /// A case's result, for gold.
    pub async fn result(&self, pack: &Path, case: &str, redactor: &Choice) -> Result<Json> {
        self.matrix(pack, redactor)?.result(case).await
    }

    fn matrix<'a>(&'a self, pack: &'a Path, redactor: &'a Choice) -> Result<Matrix<'a>> {
        Ok(Matrix {
            parity: std::env::current_exe()?,
            pack,
            command: &self.command,
            timeout: self.timeout,
            replay_flags: &self.replay_flag,
            redactor,
        })
    }
}
