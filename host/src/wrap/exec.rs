//! Runs a command beside a mock that lives as long as the command does.

use std::sync::Arc;

use anyhow::Result;

use super::ending::Ending;
use super::options::{Purpose, Signals, SubjectOptions};
use super::subject::{Subject, blocked_warning};
use crate::components::catalog::{Catalog, Provider};
use crate::process::Egress;
use crate::server::Server;
use crate::session::Verdict;

/// A command and its mock, ready to start.
pub struct Prepared {
    pub subject: Subject,
    server: Server,
    egress: Arc<Egress>,
}

/// What came of a command and its mock.
pub struct Executed {
    pub ending: Ending,
    pub verdict: Verdict,
}

/// `catalog` is what the mock starts with. Its providers decide the command's variables.
pub async fn prepare(
    options: &SubjectOptions,
    catalog: &Catalog,
    mock: Server,
) -> Result<Prepared> {
    let declared = Provider::variables_of(&catalog.providers);
    let mut subject = Subject::prepare(options, &declared, Purpose::Mock).await?;
    let egress = Arc::new(Egress::for_https_proxy());
    let server = subject.watch_if_sealed(mock, &egress)?;
    Ok(Prepared {
        subject,
        server,
        egress,
    })
}

impl Prepared {
    pub async fn run(self, signals: Signals) -> Result<Executed> {
        let served = self.subject.run(self.server, signals).await;
        let ending = served.outcome?;
        let mut verdict = served.verdict?;
        if let Some(attempts) = self.egress.unexpected(&[]) {
            verdict.warnings.push(blocked_warning(&attempts));
        }
        Ok(Executed { ending, verdict })
    }
}
