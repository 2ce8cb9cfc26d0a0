//! Plays one recorded case to a client, and says how the client used it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::ending::Ending;
use super::matching::Matching;
use super::options::{Purpose, Signals, SubjectOptions};
use super::subject::Subject;
use crate::components::catalog::{Loader, Provider};
use crate::delivery::Conditions;
use crate::recording::replay::{Order, Overlay, Recording, Replay, Settings};
use crate::recording::traffic::{Paths, Rules};
use crate::redact::{Redactors, Tags};
use crate::server::{Browsers, Server};
use crate::session::{Session, Verdict};

/// What to replay, how, and to whom.
pub struct Options {
    /// The folder that holds the pack's manifest.
    pub pack: PathBuf,
    pub case: String,
    pub order: Order,
    pub overlay: Overlay,
    /// How many times faster than it was recorded. If absent, nothing waits.
    pub speed: Option<f64>,
    pub conditions: Conditions,
    /// The hosts that the program may try in vain.
    pub harmless_hosts: Vec<String>,
    pub browsers: Browsers,
    pub matching: Matching,
    pub subject: SubjectOptions,
}

/// A replay and its client, ready to start.
pub struct Prepared {
    pub subject: Subject,
    server: Server,
    replay: Arc<Replay>,
}

/// What came of a replay.
pub struct Replayed {
    pub ending: Ending,
    pub verdict: Verdict,
    /// How many calls the recording has.
    pub calls: usize,
    /// Says which overlay, fault or variant was asked for and changed nothing.
    pub idle_request: Option<String>,
}

pub async fn prepare(options: Options) -> Result<Prepared> {
    let matching = &options.matching;
    let late = Rules::compile(&matching.volatile)?;
    let redactors = Redactors::load(&matching.redactor.with_tags(Tags::IfKeyExists)).await?;
    let recording = Recording::open(&options.pack, &options.case, &redactors).await?;
    matching.check_workspace()?;
    let catalog = Loader::load(matching.sources.clone()).await?;
    let declared = Provider::variables_of(&catalog.providers);
    let mut subject = Subject::prepare(&options.subject, &declared, Purpose::Replay).await?;

    let environment = &options.subject.environment;
    let folders = matching.folders(subject.agent_folder(), environment)?;
    let paths = Paths::for_replay(&folders, &recording.inputs.folders)?;
    let keys = environment.real_keys(&declared);
    let normaliser = matching.normaliser(catalog, &recording.inputs.volatile, paths, &keys)?;

    let settings = Settings {
        order: options.order,
        overlay: options.overlay,
        speed: options.speed,
        late,
        conditions: options.conditions,
        harmless_hosts: options.harmless_hosts,
    };
    let replay = Replay::new(recording, normaliser, settings);
    subject.watch(&replay.egress)?;
    let server = Server::for_recording(Session::new(replay.clone()))
        .browsers(options.browsers)
        .watching(replay.egress.clone());
    Ok(Prepared {
        subject,
        server,
        replay,
    })
}

impl Prepared {
    pub async fn run(self, signals: Signals) -> Result<Replayed> {
        let served = self.subject.run(self.server, signals).await;
        Ok(Replayed {
            ending: served.outcome?,
            verdict: served.verdict?,
            calls: self.replay.calls(),
            idle_request: self.replay.idle_request(),
        })
    }
}
