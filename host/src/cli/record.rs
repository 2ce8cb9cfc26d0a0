//! `parity record`

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use hyper::header::HeaderName;

use super::subject::{Subject, SubjectFlags, TIMED_OUT};
use super::wrap::Purpose;
use crate::capture::Root;
use crate::recording::recorder::{Plan, Proxy, Upstream, Writer};
use crate::recording::traffic::{Inputs, Paths, is_credential};
use crate::redact::{Redactor, Redactors};
use crate::server::{Browsers, Server};
use crate::session::Session;
use crate::storage::pack::Case;
use crate::text::{printable, warn};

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
    Case::check_id(&args.case)?;
    if let Some(name) = args
        .match_header
        .iter()
        .find(|name| is_credential(name.as_str()))
    {
        bail!("--match-header {name}: a credential cannot count in a match");
    }
    let (volatile, key) = (args.subject.volatile()?, args.key()?);
    let (proxy, calls) = Proxy::new(Upstream::new(&args.upstream, key.clone())?);
    let browsers = match key {
        Some(_) => Browsers::KeptFromKey,
        None => args.subject.origins.browsers(),
    };
    let redactors = Redactors::load(&args.subject.redactor()).await?;
    let subject = args.subject.prepare(Purpose::Record).await?;
    let writing = match args.root() {
        Ok(root) => {
            let headers = args.match_header.iter().map(ToString::to_string).collect();
            let inputs = Inputs {
                headers,
                volatile,
                ..Inputs::default()
            };
            let plan = args
                .plan(
                    root.clone(),
                    redactors.chosen().await?.clone(),
                    inputs,
                    &subject,
                    key,
                )
                .await?;
            Some((root, tokio::spawn(Writer::new(plan)?.run(calls))))
        }
        Err(denial) => {
            warn(&format!(
                "nothing will be recorded, and traffic is only forwarded: {denial:#}"
            ));
            drop(calls);
            None
        }
    };
    let server = Server::for_recording(Session::new(proxy.clone())).browsers(browsers);
    let code = subject.run(server).await.and_then(|served| {
        let failures = served.verdict?.failures;
        ensure!(failures.is_empty(), failures.join("\n"));
        served.outcome
    });
    // A failure is worth recording, but not in place of a case that may be sound.
    let is_whole = |code: &u8| {
        if args.replace {
            *code == 0
        } else {
            ![super::INTERRUPTED, TIMED_OUT].contains(code)
        }
    };
    proxy.end(code.as_ref().is_ok_and(is_whole));
    let Some((root, writing)) = writing else {
        return Ok(code?.into());
    };
    let (written, code) = (writing.await?, code?);
    let own = match written {
        Ok(0) => {
            warn("no call came, so nothing was recorded; point the client at PARITY_URL");
            if args.subject.only_serves() {
                0
            } else {
                super::UNUSABLE
            }
        }
        Ok(calls) => {
            if let Some(exporter) = super::export::exporter() {
                exporter.send_pack(root.path());
            }
            let summary = format!(
                "recorded {:?} in {} (calls: {calls})",
                args.case,
                root.path().display()
            );
            eprintln!("{}", printable(&summary));
            0
        }
        Err(error) => {
            eprintln!(
                "error: nothing was recorded: {}",
                printable(&format!("{error:#}"))
            );
            super::FAILED
        }
    };
    Ok(ExitCode::from(if code == 0 { own } else { code }))
}

impl Args {
    fn root(&self) -> Result<Root> {
        let gate = super::flags::gate();
        gate.check(self.principal.as_deref())?;
        Ok(gate.root()?)
    }

    fn key(&self) -> Result<Option<String>> {
        let read = |name: &String| {
            std::env::var(name)
                .ok()
                .map(|key| key.trim().to_owned())
                .filter(|key| !key.is_empty())
        };
        if let Some(name) = &self.key_env {
            // The name is not quoted, in case it is the key itself.
            return read(name)
                .map(Some)
                .context("--key-env must be the name of a variable that is set");
        }
        let profile = self
            .subject
            .profile()?
            .filter(|_| self.subject.runs_agent());
        let Some(name) = profile.and_then(|profile| profile.recording.key_env.clone()) else {
            return Ok(None);
        };
        if read(&name).is_none() {
            warn(&format!(
                "{name} is not set, so the upstream gets a fake key"
            ));
        }
        Ok(read(&name))
    }

    async fn plan(
        &self,
        root: Root,
        redactor: Redactor,
        inputs: Inputs,
        subject: &Subject,
        key: Option<String>,
    ) -> Result<Plan> {
        let lens = self
            .subject
            .lens(
                &inputs.volatile,
                Paths::for_recording(&subject.folders),
                key,
            )
            .await?;
        let (principal, case) = (
            self.principal.clone().unwrap_or_default(),
            self.case.clone(),
        );
        ensure!(
            lens.without_credentials(case.clone()) == case,
            "the name of the case holds a key"
        );
        Ok(Plan {
            root,
            principal,
            case,
            replace: self.replace,
            redactor,
            lens,
            inputs,
        })
    }
}
