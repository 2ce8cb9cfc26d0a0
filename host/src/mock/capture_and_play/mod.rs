//! Capture and play under `/_parity/`, for backends in any language.

mod capture;
mod play;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use crate::canonical::Json;
use crate::capture::{Gate, Tap};
use crate::redact::Redactors;
use crate::server::http::body;
use crate::server::http::listener::{Request, Response, error, whole};
use crate::storage::export::Exporter;
use crate::storage::pack::{Fields, Topology};

/// Of captures, and of plays.
const MAX_OPEN: usize = 1000;
const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const ROUTES: &str = "GET metrics and capture/denials; POST capture/start, listen, surface, memory-write, observe, \
                      persist, discard and case; and POST play/open, call and finish";

pub struct CaptureAndPlay {
    gate: Gate,
    tap: Tap,
    redactors: Redactors,
    /// What is played. By default it is the capture root.
    pack: Option<PathBuf>,
    captures: Open<capture::Capture>,
    plays: Open<Topology>,
    /// Why a play first failed. A reset does not clear it.
    failure: Mutex<Option<String>>,
}

impl CaptureAndPlay {
    pub fn new(
        gate: Gate,
        redactors: Redactors,
        pack: Option<PathBuf>,
        exporter: Option<&Exporter>,
    ) -> Self {
        let mut tap = Tap::new(gate.clone(), redactors.clone());
        if let Some(exporter) = exporter {
            tap = exporter.attach(tap, gate.clone());
        }
        Self {
            gate,
            tap,
            redactors,
            pack,
            captures: Open::new("capture"),
            plays: Open::new("play"),
            failure: None.into(),
        }
    }

    pub fn serves(path: &str) -> bool {
        path == "metrics" || path.starts_with("capture/") || path.starts_with("play/")
    }

    pub async fn handle(&self, path: &str, request: Request) -> Response {
        let answer = match (request.method().as_str(), path) {
            ("GET", "metrics") => return whole(200, OPEN_METRICS, self.tap.telemetry().metrics()),
            ("GET", "capture/denials") => {
                Ok(Some(Json::object([("denials", self.tap.denials().into())])))
            }
            ("POST", _) => {
                let (parts, incoming) = request.into_parts();
                match body::read(&parts.headers, incoming).await {
                    Ok(bytes) => self
                        .post(path, &bytes)
                        .await
                        .map_err(|cause| (400, format!("{cause:#}"))),
                    Err(refused) => Err((refused.status, refused.message)),
                }
            }
            _ => Ok(None),
        };
        let (status, cause) = match answer {
            Ok(Some(answer)) => return whole(200, "application/json", answer.canonical()),
            Ok(None) => (404, format!("/_parity/ has {ROUTES}")),
            Err(refusal) => refusal,
        };
        // A play that never opened, or a call that never reached it, has tested nothing.
        if path.starts_with("play/") {
            self.failure
                .lock()
                .unwrap()
                .get_or_insert_with(|| cause.clone());
        }
        error(status, &cause)
    }

    async fn post(&self, path: &str, body: &[u8]) -> Result<Option<Json>> {
        let fields = || {
            let text = str::from_utf8(body)
                .context("it is not UTF-8 text")?
                .trim_start_matches('\u{feff}');
            Fields::of(Json::parse_envelope(text, 1)?)
        };
        let fields = fields().context("the body must be a JSON object");
        Ok(Some(match path {
            "capture/start" => self.start(fields?).await?,
            "capture/listen" => self.listen(fields?).await?,
            "capture/surface" => self.surface(fields?).await?,
            "capture/memory-write" => self.memory_write(fields?).await?,
            "capture/observe" => self.observe(fields?).await?,
            "capture/persist" => self.persist(fields?).await?,
            "capture/discard" => self.discard(fields?).await?,
            "capture/case" => self.add_case(fields?).await?,
            "play/open" => self.open_play(fields?).await?,
            "play/call" => self.play(fields?).await?,
            "play/finish" => self.finish_play(fields?).await?,
            _ => return Ok(None),
        }))
    }

    /// Forgets open captures, and finishes open plays. Returns why a play first failed, if any ever has.
    pub async fn close_all(&self) -> Option<String> {
        self.captures.drain();
        for topology in self.plays.drain() {
            let _noted = self.judge(&topology).await;
        }
        self.failure.lock().unwrap().clone()
    }
}

/// What has been started and not ended, by random ids, so that an id from an earlier server finds nothing.
struct Open<T> {
    kind: &'static str,
    items: Mutex<HashMap<String, Arc<T>>>,
}

impl<T> Open<T> {
    fn new(kind: &'static str) -> Self {
        Self {
            kind,
            items: Mutex::default(),
        }
    }

    fn add(&self, item: T) -> Result<String> {
        let (mut items, id) = (
            self.items.lock().unwrap(),
            format!("{:032x}", rand::random::<u128>()),
        );
        ensure!(
            items.len() < MAX_OPEN,
            "{MAX_OPEN} {}s are open; end some, or POST /_parity/reset",
            self.kind
        );
        items.insert(id.clone(), Arc::new(item));
        Ok(id)
    }

    fn get(&self, id: &str) -> Result<Arc<T>> {
        self.items
            .lock()
            .unwrap()
            .get(id)
            .cloned()
            .with_context(|| self.unknown())
    }

    fn remove(&self, id: &str) -> Result<Arc<T>> {
        self.items
            .lock()
            .unwrap()
            .remove(id)
            .with_context(|| self.unknown())
    }

    fn drain(&self) -> Vec<Arc<T>> {
        self.items
            .lock()
            .unwrap()
            .drain()
            .map(|(_, item)| item)
            .collect()
    }

    fn unknown(&self) -> String {
        format!(
            "no open {} has this id; it has ended, or the server was reset",
            self.kind
        )
    }
}
