//! Answers a test from its cassette, forwards what a record mode asks for, and writes the file once the test has passed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::task::{JoinHandle, spawn_blocking};

use super::call::Contents;
use super::merge::{Made, merge};
use super::surroundings::{Record, Surroundings, add_volatile, volatile_beyond};
use super::{NeedsRecording, file, journal, miss, review};
use crate::components::catalog::{Catalog, Provider};
use crate::delivery::Answer;
use crate::http::client::LeftEarly;
use crate::http::listener::Request;
use crate::model::{Received, Recording, Volatile};
use crate::recording::recorder::{Proxy, Upstreams, Writer};
use crate::recording::replay::{Lookup, Miss, Nearest, Order, Overlay, Replay, Settings, refusal};
use crate::recording::traffic::request::line;
use crate::recording::traffic::{Apis, Arrived, Paths, Rules};
use crate::redact::{Redactor, markers};
use crate::session::{EARLY_CLIENT, Responder, Session, Verdict};

/// How many of the calls that a test did not make are named.
const NAMED: usize = 5;

pub struct TestCassette {
    file: PathBuf,
    /// How messages name the file.
    shown: String,
    catalog: Arc<Catalog>,
    /// What the file held at the start, if there was one.
    earlier: Option<Contents>,
    /// Absent under `all`.
    replay: Option<Arc<Replay>>,
    /// Absent without a record mode.
    recorder: Option<Recorder>,
}

struct Recorder {
    proxy: Arc<Proxy>,
    redactor: Redactor,
    /// Where the answer to each request so far came from.
    sources: Mutex<Vec<Source>>,
    /// Ends with the calls that were forwarded.
    writing: Mutex<Option<JoinHandle<Result<Contents>>>>,
    /// What the file is to hold, once the session has been judged.
    finished: Mutex<Option<Contents>>,
}

enum Source {
    /// The earlier call at this place, whose API is this provider's.
    Played {
        entry: usize,
        provider: Option<Arc<Provider>>,
    },
    Forwarded,
}

impl TestCassette {
    /// Fails now, before any call is paid for, if the file is damaged or could not be written.
    pub async fn open(
        path: &Path,
        surroundings: &Surroundings,
        catalog: Arc<Catalog>,
    ) -> Result<Arc<Self>> {
        let shown = file::shown(path);
        Rules::compile(&surroundings.volatile)?;
        if surroundings.record.is_some() {
            ensure!(
                surroundings.conditions.is_empty(),
                "faults, pacing and variants cannot be used while a cassette is recorded"
            );
            file::check_replaceable(path)?;
        }

        let starts_again = surroundings.record == Some(Record::All);
        let earlier = match file::read(path) {
            Err(_) if starts_again => None,
            read => read?,
        };
        let played = earlier.as_ref().filter(|_| !starts_again);
        // The replay and the recorder share it, so that a secret of a played call is hidden in a new one too.
        let redactor = redactor_for(played, surroundings, &shown)
            .await?
            .for_recording();

        let mut volatile = Volatile::default();
        let mut replay = None;
        if !starts_again {
            let nothing = Contents::default();
            let played = played.unwrap_or(&nothing);
            volatile = played.volatile.clone();
            let opened = replay_of(played, &redactor, surroundings, &catalog, &shown);
            replay = Some(opened.with_context(|| format!("cannot replay {shown}"))?);
        }
        let mut recorder = None;
        if surroundings.record.is_some() {
            add_volatile(&mut volatile, &surroundings.volatile);
            recorder = Some(Recorder::start(redactor, volatile, surroundings, &catalog).await?);
        }

        Ok(Arc::new(Self {
            file: path.to_owned(),
            shown,
            catalog,
            earlier,
            replay,
            recorder,
        }))
    }

    /// An error is a miss, and its text has been redacted.
    async fn try_answer(
        &self,
        session: &Arc<Session>,
        mut request: Arrived,
        provider: Option<Arc<Provider>>,
        left_early: &LeftEarly,
    ) -> Result<Answer> {
        if let Some(replay) = &self.replay {
            match replay.look_up(session, &mut request, left_early).await? {
                Lookup::Played { entry, answer } => {
                    if let Some(recorder) = &self.recorder {
                        let source = Source::Played { entry, provider };
                        recorder.sources.lock().unwrap().push(source);
                    }
                    return Ok(answer);
                }
                Lookup::Missed(miss) if self.recorder.is_none() => {
                    bail!(self.explain(replay, &miss))
                }
                Lookup::Missed(_) => {}
            }
        }
        let recorder = self
            .recorder
            .as_ref()
            .expect("with no replay, there is a recorder");
        recorder.forward(session, request).await
    }

    fn explain(&self, replay: &Replay, miss: &Miss) -> String {
        let route = line(&miss.request);
        let shown = &self.shown;
        match (&self.earlier, replay.nearest(miss)) {
            (Some(earlier), Some(Nearest { entry, request })) => {
                miss::explain(&miss.request, &request, shown, earlier.calls[entry].line())
            }
            (Some(_), None) => format!("{route} is not in {shown}, which has no calls"),
            (None, _) => format!("{route} has no answer, because {shown} does not exist"),
        }
    }

    /// What is wrong with a replay, besides its misses.
    fn replay_failure(&self, replay: &Replay, session: &Session) -> Option<String> {
        let shown = &self.shown;
        let Some(earlier) = &self.earlier else {
            let is_told_already = session
                .misses
                .read()
                .is_some_and(|misses| misses.count > session.options().allowed_misses);
            return (!is_told_already).then(|| format!("{shown} does not exist"));
        };

        let unplayed = replay.unplayed();
        let mut failure = format!("calls in {shown} that were not made: {}", unplayed.len());
        for &entry in unplayed.iter().take(NAMED) {
            let call = &earlier.calls[entry];
            failure += &format!("\n  line {}: {}", call.line(), line(&call.request));
        }
        (!unplayed.is_empty()).then_some(failure)
    }

    /// Waits for the recorder, and works out what the file is to hold. Returns what to warn of.
    async fn finish_recording(&self, recorder: &Recorder) -> Result<Vec<String>> {
        // The two share their redactor, so a key that only a played call sent is hidden in the new ones.
        if let Some(replay) = &self.replay {
            replay.note_credentials();
        }
        recorder.proxy.end(true);
        let writing = recorder.writing.lock().unwrap().take();
        let mut contents = writing.context("it was judged twice")?.await??;
        let mut warnings = Vec::from_iter(review::warning_of_answers(&contents.calls, &self.shown));

        let mut earlier = self.earlier.clone().unwrap_or_default();
        let newly_volatile =
            Rules::compile(&volatile_beyond(&earlier.volatile, &contents.volatile))?;
        for call in &mut earlier.calls {
            newly_volatile.apply(&mut call.request);
        }

        let mut forwarded = std::mem::take(&mut contents.calls).into_iter();
        let sources = std::mem::take(&mut *recorder.sources.lock().unwrap());
        let mut made = Vec::new();
        for source in sources {
            let Source::Played { entry, provider } = source else {
                made.extend(forwarded.next().map(Made::Forwarded));
                continue;
            };
            let declared = match &provider {
                Some(provider) => &provider.description().await?.recording,
                None => &Recording::default(),
            };
            let call = &mut earlier.calls[entry];
            warnings.extend(review::hide_new_secrets(
                call,
                declared,
                &recorder.redactor,
            )?);
            made.push(Made::Played(entry));
        }
        contents.calls = merge(&earlier.calls, made);

        // An empty cassette would replay happily while its test went on calling the real API.
        ensure!(
            !contents.calls.is_empty(),
            "no call came; make the client after its variables are set, or give this test no cassette\n  {EARLY_CLIENT}"
        );
        *recorder.finished.lock().unwrap() = Some(contents);
        Ok(warnings)
    }

    async fn write(&self) -> Result<Option<String>> {
        let finished = self
            .recorder
            .as_ref()
            .and_then(|recorder| recorder.finished.lock().unwrap().take());
        let Some(contents) = finished else {
            return Ok(None);
        };
        let call_count = contents.calls.len();
        let path = self.file.clone();
        let has_changed = spawn_blocking(move || file::write(&path, contents)).await??;

        let verb = if has_changed {
            "recorded"
        } else {
            "nothing changed in"
        };
        Ok(Some(format!("{verb} {} (calls: {call_count})", self.shown)))
    }
}

/// The redactor that the `played` calls went through, or else the user's.
async fn redactor_for(
    played: Option<&Contents>,
    surroundings: &Surroundings,
    shown: &str,
) -> Result<Redactor> {
    let chosen = surroundings.redactors.chosen().await?;
    let is_other = |played: &&Contents| {
        played.algorithm != chosen.algorithm() || played.policy.as_deref() != chosen.policy()
    };
    let Some(played) = played.filter(is_other) else {
        return Ok(chosen.clone());
    };

    // New calls must not be stored through another redactor than the one that was asked for.
    if surroundings.record.is_some() && surroundings.is_redactor_named {
        return Err(NeedsRecording::because(anyhow!(
            "{shown} was made with another redactor or policy; to change them, record it in the mode `all`"
        )));
    }
    let found = surroundings
        .redactors
        .find(&played.algorithm, played.policy.as_deref(), shown);
    found.await.cloned().map_err(NeedsRecording::because)
}

fn replay_of(
    played: &Contents,
    redactor: &Redactor,
    surroundings: &Surroundings,
    catalog: &Arc<Catalog>,
    shown: &str,
) -> Result<Arc<Replay>> {
    let recording = played.recording(redactor.clone(), shown);
    let paths = Paths::for_replay(&surroundings.folders, &recording.inputs.folders)?;
    let normaliser = surroundings.normaliser(catalog, &played.volatile, paths)?;
    let settings = Settings {
        order: Order::Any,
        overlay: Overlay::Baseline,
        speed: None,
        late: Rules::compile(&volatile_beyond(&played.volatile, &surroundings.volatile))?,
        conditions: surroundings.conditions.clone(),
        harmless_hosts: Vec::new(),
    };
    Ok(Replay::new(recording, normaliser, settings))
}

impl Recorder {
    async fn start(
        redactor: Redactor,
        volatile: Volatile,
        surroundings: &Surroundings,
        catalog: &Arc<Catalog>,
    ) -> Result<Self> {
        let paths = Paths::for_recording(&surroundings.folders);
        let normaliser = surroundings.normaliser(catalog, &volatile, paths)?;
        let mut contents = Contents::new(&redactor, volatile);
        if let Some(test) = &surroundings.test {
            // A test's name may hold its parameters.
            let name = normaliser.without_credentials(test.clone());
            let masked = redactor.mask(&name.into()).await?;
            contents.test = masked.as_str().map(markers::untagged);
        }
        let writer = Writer::new(contents, normaliser, redactor.clone(), Vec::new());

        let apis = Apis::new(catalog.clone());
        let (proxy, calls) = Proxy::new(Upstreams::by_api(apis, surroundings.variables.clone()));
        Ok(Self {
            proxy,
            redactor,
            sources: Mutex::default(),
            writing: Some(tokio::spawn(writer.run(calls))).into(),
            finished: Mutex::default(),
        })
    }

    async fn forward(&self, session: &Arc<Session>, request: Arrived) -> Result<Answer> {
        let target = self.proxy.target(&request.parts).await?;
        let answer = {
            // The lock keeps the sources in the order of the proxy's calls.
            let mut sources = self.sources.lock().unwrap();
            sources.push(Source::Forwarded);
            self.proxy.forward(session, target, request)
        };
        Ok(answer.await)
    }
}

impl Responder for TestCassette {
    fn answer(
        self: Arc<Self>,
        session: Arc<Session>,
        request: Request,
        left_early: LeftEarly,
    ) -> BoxFuture<'static, Answer> {
        Box::pin(async move {
            let request = match Arrived::read(request, &session.closing).await {
                Ok(request) => request,
                Err(unread) => {
                    let cause = format!("{unread:#}");
                    session.note_miss(Received::default(), &cause);
                    return refusal(&cause);
                }
            };

            let mut entry = journal::entry_for(&request, &self.catalog).await;
            let provider = entry.provider.clone();
            let answered = self
                .try_answer(&session, request, provider, &left_early)
                .await;
            let answer = answered.unwrap_or_else(|miss| {
                let cause = format!("{miss:#}");
                session.misses.add(&cause);
                entry.received.kind = Received::MISS.into();
                refusal(entry.error.insert(cause))
            });
            entry.received.status = answer.status();
            entry.left_early = left_early;
            session.journal.push(entry);
            answer
        })
    }

    fn judge<'a>(&'a self, session: &'a Session) -> BoxFuture<'a, Result<Verdict>> {
        Box::pin(async move {
            let mut verdict = Verdict::default();
            if let Some(recorder) = &self.recorder {
                match self.finish_recording(recorder).await {
                    Ok(warnings) => verdict.warnings = warnings,
                    Err(error) => {
                        let failure = format!("{} was not recorded: {error:#}", self.shown);
                        verdict.failures.push(failure);
                    }
                }
            } else if let Some(replay) = &self.replay {
                verdict
                    .failures
                    .extend(self.replay_failure(replay, session));
            }
            if let Some(replay) = &self.replay {
                verdict.warnings.extend(replay.warnings());
            }
            Ok(verdict)
        })
    }

    fn keep(&self) -> BoxFuture<'_, Result<Option<String>>> {
        self.write().boxed()
    }
}
