//! `parity record`: reads its flags, has `wrap::record` do the recording, and says what was stored.

use std::process::ExitCode;

use anyhow::Result;
use hyper::header::HeaderName;

use super::subject::{SubjectFlags, print_ending};
use crate::text::{printable, warn};
use crate::wrap::record::{self, NO_CALL, Options, Stored};

#[derive(clap::Args)]
pub struct Args {
    /// The real API, such as https://api.anthropic.com
    #[arg(long, value_name = "URL")]
    upstream: String,
    /// Whose traffic this is; it must be in PARITY_ALLOWED_PRINCIPALS
    #[arg(long, value_name = "ID")]
    principal: Option<String>,
    /// What to call the recording, in the pack at PARITY_PACK_ROOT
    #[arg(long, value_name = "NAME")]
    case: String,
    /// Replace a case of this name, once the new recording is whole and its program has succeeded
    #[arg(long)]
    replace: bool,
    /// The variable whose key the upstream gets in place of the fake one [default: the profile's, with --prompt]
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
    /// A request header that counts in a match (repeatable)
    #[arg(long, value_name = "NAME", help_heading = "Matching")]
    match_header: Vec<HeaderName>,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub async fn main(args: Args) -> Result<ExitCode> {
    let prepared = record::prepare(args.options()?).await?;
    let signals = args.subject.begin(&prepared.subject)?;
    let recorded = prepared.run(signals).await?;

    print_ending(&recorded.ending)?;
    for warning in &recorded.warnings {
        warn(warning);
    }
    let recorders_code = args.conclude(recorded.stored);
    if recorded.ending.code != 0 {
        return Ok(recorded.ending.code.into());
    }
    Ok(recorders_code)
}

impl Args {
    fn options(&self) -> Result<Options> {
        let matching = self.subject.matching()?;
        Ok(Options {
            gate: super::flags::gate(),
            upstream: self.upstream.clone(),
            principal: self.principal.clone(),
            case: self.case.clone(),
            replace: self.replace,
            key_variable: self.key_env.clone(),
            matched_headers: self.match_header.clone(),
            browsers: self.subject.origins.browsers(),
            subject: self.subject.options(&matching)?,
            matching,
        })
    }

    /// Says what was stored, starts its export, and returns the exit code for a program that succeeded.
    fn conclude(&self, stored: Stored) -> ExitCode {
        match stored {
            Stored::Case { root, calls } => {
                if let Some(exporter) = super::export::exporter() {
                    exporter.send_pack(root.path());
                }
                let pack = root.path().display();
                let summary = format!("recorded {:?} in {pack} (calls: {calls})", self.case);
                eprintln!("{}", printable(&summary));
                ExitCode::SUCCESS
            }
            Stored::NotAllowed => ExitCode::SUCCESS,
            Stored::NoCall => {
                warn(NO_CALL);
                if self.subject.only_serves() {
                    ExitCode::SUCCESS
                } else {
                    super::UNUSABLE.into()
                }
            }
            Stored::Failed(error) => {
                let cause = printable(&format!("{error:#}"));
                eprintln!("error: nothing was recorded: {cause}");
                super::FAILED.into()
            }
        }
    }
}
