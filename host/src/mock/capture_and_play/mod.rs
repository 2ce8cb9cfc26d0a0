//! Capture and play over HTTP, for backends in any language.
//!
//! The server hands over each request under `/_parity/` that [`CaptureAndPlay::serves`]. This module reads its body, and
//! passes it to the `capture` routes or the `play` routes.

mod capture;
mod open;
mod play;

use std::path::PathBuf;

use anyhow::{Context, Result};

use self::capture::CaptureRoutes;
use self::play::PlayRoutes;
use crate::canonical::Json;
use crate::capture::Exporter;
use crate::capture::{Gate, Tap};
use crate::http::body;
use crate::http::listener::{Request, Response, error, whole};
use crate::redact::Redactors;
use crate::storage::pack::Fields;

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const ROUTES: &str = "GET metrics and capture/denials; POST capture/start, listen, surface, memory-write, observe, \
                      persist, discard and case; and POST play/open, call and finish";
/// A body puts one level of JSON around the requests and payloads that it holds.
const BODY_LEVELS: usize = 1;

/// One server's open captures and plays, and the routes that reach them.
pub struct CaptureAndPlay {
    capture: CaptureRoutes,
    play: PlayRoutes,
}

/// Why a request is answered with an error.
struct Rejection {
    status: u16,
    message: String,
}

impl Rejection {
    fn unknown_route() -> Self {
        Self {
            status: 404,
            message: format!("/_parity/ has {ROUTES}"),
        }
    }
}

impl From<anyhow::Error> for Rejection {
    fn from(cause: anyhow::Error) -> Self {
        Self {
            status: 400,
            message: format!("{cause:#}"),
        }
    }
}

impl CaptureAndPlay {
    /// `pack` is the folder to play. Without one, the capture root is played.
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
            capture: CaptureRoutes::new(tap, gate.clone(), redactors.clone()),
            play: PlayRoutes::new(pack, gate, redactors),
        }
    }

    /// Whether a path, without its `/_parity/`, is one for [`Self::handle`].
    pub fn serves(path: &str) -> bool {
        path == "metrics" || path.starts_with("capture/") || path.starts_with("play/")
    }

    pub async fn handle(&self, path: &str, request: Request) -> Response {
        let tap = &self.capture.tap;
        let answer = match (request.method().as_str(), path) {
            ("GET", "metrics") => return whole(200, OPEN_METRICS, tap.telemetry().metrics()),
            ("GET", "capture/denials") => Ok(Json::object([("denials", tap.denials().into())])),
            ("POST", _) => self.post(path, request).await,
            _ => Err(Rejection::unknown_route()),
        };

        match answer {
            Ok(answer) => whole(200, "application/json", answer.canonical()),
            Err(Rejection { status, message }) => {
                // A play that never opened, or a call that never reached it, has tested nothing.
                if path.starts_with("play/") {
                    self.play.note_failure(&message);
                }
                error(status, &message)
            }
        }
    }

    async fn post(&self, path: &str, request: Request) -> Result<Json, Rejection> {
        let (head, incoming) = request.into_parts();
        let read = body::read(&head.headers, incoming).await;
        let bytes = read.map_err(|refused| Rejection {
            status: refused.status,
            message: refused.message,
        })?;

        // An unknown route is reported before a bad body.
        let fields = parse_body(&bytes).context("the body must be a JSON object");
        let answer = match path {
            "capture/start" => self.capture.start(fields?).await,
            "capture/listen" => self.capture.listen(fields?).await,
            "capture/surface" => self.capture.surface(fields?).await,
            "capture/memory-write" => self.capture.memory_write(fields?).await,
            "capture/observe" => self.capture.observe(fields?).await,
            "capture/persist" => self.capture.persist(fields?).await,
            "capture/discard" => self.capture.discard(fields?).await,
            "capture/case" => self.capture.case(fields?).await,
            "play/open" => self.play.open(fields?).await,
            "play/call" => self.play.call(fields?).await,
            "play/finish" => self.play.finish(fields?).await,
            _ => return Err(Rejection::unknown_route()),
        };
        Ok(answer?)
    }

    /// Forgets open captures, and finishes open plays. Returns why a play first failed, if any ever has.
    pub async fn close_all(&self) -> Option<String> {
        self.capture.discard_all();
        self.play.finish_all().await
    }
}

fn parse_body(bytes: &[u8]) -> Result<Fields> {
    let text = str::from_utf8(bytes).context("it is not UTF-8 text")?;
    let json = Json::parse_envelope(text.trim_start_matches('\u{feff}'), BODY_LEVELS)?;
    Fields::of(json)
}
