//! Forwards a client's traffic to the real API, and stores it as one case if the gate allows that.

use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use hyper::header::HeaderName;
use tokio::task::JoinHandle;

use super::ending::{Ending, INTERRUPTED, TIMED_OUT};
use super::matching::Matching;
use super::options::{Client, Purpose, Signals, SubjectOptions};
use super::subject::{Subject, blocked_warning};
use crate::capture::{Gate, Root};
use crate::components::catalog::{Catalog, Loader, Provider};
use crate::process::{Egress, explain_shortage};
use crate::recording::recorder::{Draft, PackPlan, Proxy, Upstream, Upstreams, Writer};
use crate::recording::traffic::{Apis, Inputs, Paths, Rules, is_credential};
use crate::redact::{Redactors, Tags};
use crate::server::{Browsers, Served, Server};
use crate::session::Session;
use crate::storage::pack::Case;

/// What to record, where, and whose traffic it is.
pub struct Options {
    pub gate: Gate,
    /// The URL of the real API.
    pub upstream: String,
    pub principal: Option<String>,
    pub case: String,
    /// Whether a case of the same name gives way, once the new one is whole.
    pub replace: bool,
    /// The variable whose key the upstream gets in place of the fake one.
    pub key_variable: Option<String>,
    /// The request headers that count in a match.
    pub matched_headers: Vec<HeaderName>,
    pub browsers: Browsers,
    pub matching: Matching,
    pub subject: SubjectOptions,
}

/// A recorder and its client, ready to start.
pub struct Prepared {
    pub subject: Subject,
    server: Server,
    proxy: Arc<Proxy>,
    /// Absent if the gate is shut.
    writing: Option<Writing>,
    replace: bool,
    egress: Arc<Egress>,
    redactors: Redactors,
}

/// The writer, at work beside the proxy.
struct Writing {
    root: Root,
    /// Ends with the number of calls that it stored.
    task: JoinHandle<Result<usize>>,
}

/// What came of a recording.
pub struct Recorded {
    pub ending: Ending,
    pub stored: Stored,
    pub warnings: Vec<String>,
}

/// What became of the calls.
pub enum Stored {
    /// The case is in the pack at `root`.
    Case { root: Root, calls: usize },
    /// The gate is shut, so they were only forwarded.
    NotAllowed,
    /// There were none.
    NoCall,
    /// The pack is as it was, for this reason.
    Failed(anyhow::Error),
}

/// What to tell the user of [`Stored::NoCall`].
pub const NO_CALL: &str = "no call came, so nothing was recorded; point the client at PARITY_URL";

pub async fn prepare(options: Options) -> Result<Prepared> {
    options.check()?;
    let mut warnings = Vec::new();
    let key = options.upstream_key(&mut warnings)?;
    let upstream = Upstream::new(&options.upstream, key.clone())?;
    let browsers = match key {
        Some(_) => Browsers::KeptFromKey,
        None => options.browsers.clone(),
    };
    let redactors = Redactors::load(&options.matching.redactor.with_tags(Tags::Always)).await?;
    let catalog = Loader::load(options.matching.sources.clone()).await?;
    let declared = Provider::variables_of(&catalog.providers);
    let apis = Apis::new(catalog.clone());
    let variables = options.subject.environment.texts();
    let (proxy, calls) = Proxy::new(Upstreams::only(upstream, apis, variables));

    let mut subject = Subject::prepare(&options.subject, &declared, Purpose::Record).await?;
    subject.warnings.append(&mut warnings);
    let egress = Arc::new(Egress::for_https_proxy());
    let server = Server::for_recording(Session::new(proxy.clone())).browsers(browsers);
    let server = subject.watch_if_sealed(server, &egress)?;

    let writing = match options.allowed_root() {
        Ok(root) => {
            let mut keys = options.subject.environment.real_keys(&declared);
            keys.extend(key);
            let writer = options
                .writer(&root, &subject, &redactors, catalog, &keys)
                .await?;
            let task = tokio::spawn(writer.run(calls));
            Some(Writing { root, task })
        }
        Err(denial) => {
            subject.warnings.push(format!(
                "nothing will be recorded, and traffic is only forwarded: {denial:#}"
            ));
            None
        }
    };
    Ok(Prepared {
        subject,
        server,
        proxy,
        writing,
        replace: options.replace,
        egress,
        redactors,
    })
}

impl Options {
    fn check(&self) -> Result<()> {
        Case::check_id(&self.case)?;
        for name in &self.matched_headers {
            if is_credential(name.as_str()) {
                bail!("--match-header {name}: a credential cannot count in a match");
            }
        }
        Rules::compile(&self.matching.volatile)?;
        self.matching.check_workspace()
    }

    /// The real key that the proxy sends for a client that holds only a fake one.
    fn upstream_key(&self, warnings: &mut Vec<String>) -> Result<Option<String>> {
        let environment = &self.subject.environment;
        if let Some(name) = &self.key_variable {
            // The name is not quoted, in case it is the key itself.
            let key = environment
                .text(name)
                .context("--key-env must be the name of a variable that is set")?;
            return Ok(Some(key.to_owned()));
        }

        let Client::Agent(agent) = &self.subject.client else {
            return Ok(None);
        };
        let Some(name) = &agent.profile.recording.key_env else {
            return Ok(None);
        };
        let key = environment.text(name);
        if key.is_none() {
            warnings.push(format!(
                "{name} is not set, so the upstream gets a fake key"
            ));
        }
        Ok(key.map(str::to_owned))
    }

    /// Where the gate lets this principal's traffic be stored.
    fn allowed_root(&self) -> Result<Root> {
        self.gate.check(self.principal.as_deref())?;
        Ok(self.gate.root()?)
    }

    /// `keys` are the credentials to keep out of the recording.
    async fn writer(
        &self,
        root: &Root,
        subject: &Subject,
        redactors: &Redactors,
        catalog: Arc<Catalog>,
        keys: &[String],
    ) -> Result<Writer<Draft>> {
        let matching = &self.matching;
        let environment = &self.subject.environment;
        let redactor = redactors.chosen().await?.clone();

        let folders = matching.folders(subject.agent_folder(), environment)?;
        let paths = Paths::for_recording(&folders);
        let normaliser = matching.normaliser(catalog, &matching.volatile, paths, keys)?;
        ensure!(
            normaliser.without_credentials(self.case.clone()) == self.case,
            "the name of the case holds a key"
        );

        let headers = Vec::from_iter(self.matched_headers.iter().map(ToString::to_string));
        let draft = Draft::new(PackPlan {
            root: root.clone(),
            principal: self.principal.clone().unwrap_or_default(),
            case: self.case.clone(),
            replace: self.replace,
            policy: redactor.policy().map(String::from),
            inputs: Inputs {
                headers: headers.clone(),
                volatile: matching.volatile.clone(),
                ..Inputs::default()
            },
        })?;
        Ok(Writer::new(
            draft,
            normaliser,
            redactor.for_recording(),
            headers,
        ))
    }
}

impl Prepared {
    pub async fn run(self, signals: Signals) -> Result<Recorded> {
        let served = self.subject.run(self.server, signals).await;
        let ending = final_ending(served, self.replace);
        let is_whole = |ending: &Ending| is_worth_storing(ending, self.replace);
        self.proxy.end(ending.as_ref().is_ok_and(is_whole));

        // The writer has to clear up even after an error.
        let stored = match self.writing {
            Some(writing) => writing.finish().await?,
            None => Stored::NotAllowed,
        };

        let mut warnings = Vec::new();
        if let Some(attempts) = self.egress.unexpected(&[]) {
            // The command has real keys, and a name that is looked up can hold anything.
            let redactor = self.redactors.chosen().await?;
            let masked = redactor.mask(&attempts.into()).await?;
            warnings.push(blocked_warning(masked.as_str().unwrap_or_default()));
        }
        Ok(Recorded {
            ending: ending?,
            stored,
            warnings,
        })
    }
}

impl Writing {
    async fn finish(self) -> Result<Stored> {
        Ok(match self.task.await? {
            Ok(0) => Stored::NoCall,
            Ok(calls) => Stored::Case {
                root: self.root,
                calls,
            },
            Err(error) => Stored::Failed(explain_shortage(error)),
        })
    }
}

/// How the client ended. It is an error if the proxy lost a call.
fn final_ending(served: Served<Result<Ending>>, replace: bool) -> Result<Ending> {
    let failures = served.verdict?.failures;
    ensure!(failures.is_empty(), failures.join("\n"));

    let mut ending = served.outcome?;
    // A program that was cut short may exit with 0, and must not take the place of a whole case.
    if replace && ending.interrupted && ending.code == 0 {
        ending.code = INTERRUPTED;
    }
    Ok(ending)
}

/// A failure is worth recording, but not in place of a case that may be sound.
fn is_worth_storing(ending: &Ending, replace: bool) -> bool {
    if replace {
        ending.code == 0
    } else {
        ![INTERRUPTED, TIMED_OUT].contains(&ending.code)
    }
}
