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
    /// What became of the command's cassette, if it was recorded and the command passed.
    pub kept: Option<String>,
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
        let session = self.server.default_session.clone();
        let served = self.subject.run(self.server, signals).await;
        let ending = served.outcome?;
        let mut verdict = served.verdict?;
        if let Some(attempts) = self.egress.unexpected(&[]) {
            verdict.warnings.push(blocked_warning(&attempts));
        }

        // A command that was cut short may exit with 0.
        let mut kept = None;
        if ending.code == 0 && !ending.interrupted {
            kept = session.keep(&mut verdict).await;
        }
        Ok(Executed {
            ending,
            verdict,
            kept,
        })
    }
}
