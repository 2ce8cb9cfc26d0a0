//! Deepgram's `/v1/listen`: prerecorded audio by POST, and live audio over a WebSocket.
//!
//! On the way in, `options` reads the query, and the host is told how the audio arrives. On the
//! way out, `results` writes the transcript of a file, `live` answers each event of a live stream,
//! and `errors` words a refusal.

mod errors;
mod ids;
mod live;
mod options;
mod paragraphs;
mod results;

use parity_sdk::model::{Arrival, LiveEvent, Reply, Speech, Transcript};
use parity_sdk::provider::{
    ApiError, Decoded, Description, Head, Order, Provider, Recording, Response, Route, Upstream,
    Variables, Verdict,
};
use parity_sdk::{Result, Value, json, require};

use options::Options;

/// The second path is for a client that takes the version to be part of its base URL.
const PATHS: [&str; 2] = ["/v1/listen", "/listen"];

/// The provider.
pub struct Deepgram;

parity_sdk::provider!(Deepgram);

impl Provider for Deepgram {
    fn describe() -> Description {
        let mut routes = Vec::new();
        for path in PATHS {
            routes.push(Route::new("GET", path));
            routes.push(Route::new("POST", path));
        }
        Description {
            routes,
            recording: recording(),
            variables: variables(),
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        check_key(head)?;
        let options = Options::read(head)?;

        let arrival = if head.method == "GET" {
            options::live_arrival(head, &options)?
        } else {
            file_or_link(head, body)?
        };
        let audio = match arrival {
            Arrival::File => body.to_vec(),
            Arrival::Link | Arrival::Live { .. } => Vec::new(),
        };

        let speech = Speech {
            model: options.model.clone(),
            arrival,
            raw: options::raw_format(head)?,
            audio,
            ..Speech::default()
        };
        Ok(Decoded::Speech {
            speech,
            context: json!(options),
        })
    }

    fn reply(_: &Order, _: &Reply) -> Result<Response> {
        Err("Deepgram writes only transcripts".into())
    }

    fn transcript(order: &Order, transcript: &Transcript) -> Result<Response> {
        let options: Options = order.read_context()?;
        let body = results::prerecorded(order, &options, transcript);
        Ok(ids::with_request_id(Response::json(200, &body), order))
    }

    fn live(order: &Order, event: &LiveEvent) -> Result<Response> {
        let options: Options = order.read_context()?;
        Ok(live::answer(order, &options, event))
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        errors::response(order, error)
    }
}

/// The variables that this API's clients read.
fn variables() -> Variables {
    let deepgram = Upstream::new(&["DEEPGRAM_API_BASE"], &["DEEPGRAM_API_KEY"])
        .vendor_url("https://api.deepgram.com/v1")
        .path("/v1/speak")
        .path("/v1/read");

    Variables::default()
        .upstream(deepgram)
        .base_url("DEEPGRAM_API_BASE", "/v1") // LiteLLM
        .key("DEEPGRAM_API_KEY")
}

/// What the recorder must know of this API.
fn recording() -> Recording {
    // Each result holds whole words, and an interim one is repeated by the next.
    let mut recording = Recording {
        self_contained: true,
        ..Recording::default()
    };
    recording.volatile.messages = vec![json!({ "type": "KeepAlive" })];
    recording
}

fn check_key(head: &Head) -> Verdict {
    // A browser cannot set headers on a WebSocket, and sends its key as a subprotocol.
    if head.has_any(&["authorization", "sec-websocket-protocol"]) {
        return Ok(());
    }
    let message = "Invalid credentials. Send `Authorization: Token KEY`; any key will do.";
    Err(ApiError::new(401, message))
}

/// The body of a POST is the audio itself, or else JSON that says where the audio is.
fn file_or_link(head: &Head, body: &[u8]) -> Result<Arrival, ApiError> {
    let content_type = head.header("content-type").unwrap_or_default();
    let content_type = content_type.to_ascii_lowercase();
    if !content_type.starts_with("application/json") {
        return Ok(Arrival::File);
    }

    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let url = body["url"].as_str().unwrap_or_default();
    require!(
        url.contains("://"),
        "Content-type was application/json, \
         but the body is not a JSON object with the `url` of the audio."
    );
    Ok(Arrival::Link)
}
