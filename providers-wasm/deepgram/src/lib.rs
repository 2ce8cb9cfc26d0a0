//! Deepgram's `/v1/listen`: prerecorded audio by POST, and live audio over a WebSocket.

mod live;
mod options;
mod results;

use parity_sdk::model::{Arrival, LiveEvent, Reply, Speech, Transcript};
use parity_sdk::provider::{
    ApiError, Decoded, Description, Head, Order, Provider, Recording, Response, Route,
};
use parity_sdk::{Result, Value, json, require};

use options::Options;

const PATH: &str = "/v1/listen";
const REQUEST_ID: &str = "dg-request-id";

pub struct Deepgram;

impl Provider for Deepgram {
    fn describe() -> Description {
        // Each result holds whole words, and an interim one is repeated by the next.
        let mut recording = Recording {
            self_contained: true,
            ..Recording::default()
        };
        recording
            .volatile
            .messages
            .push(json!({ "type": "KeepAlive" }));
        Description {
            routes: ["GET", "POST"]
                .map(|method| Route::new(method, PATH))
                .into(),
            recording,
        }
    }

    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        // A browser cannot set headers on a WebSocket, and sends its key as a subprotocol.
        if !head.has_any(&["authorization", "sec-websocket-protocol"]) {
            return Err(ApiError::new(
                401,
                "Invalid credentials. Send `Authorization: Token KEY`; any key will do.",
            ));
        }
        let options = Options::read(head)?;
        let arrival = if head.method == "GET" {
            options::live(head, &options)?
        } else {
            file_or_link(head, body)?
        };
        let audio = if arrival == Arrival::File {
            body.to_vec()
        } else {
            Vec::new()
        };
        let raw = options::raw_format(head)?;
        let speech = Speech {
            model: options.model.clone(),
            arrival,
            raw,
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
        let body = results::prerecorded(order, &order.read_context()?, transcript);
        Ok(Response::json(200, &body).with_header(REQUEST_ID, uuid(order, 0)))
    }

    fn live(order: &Order, event: &LiveEvent) -> Result<Response> {
        Ok(live::answer(order, &order.read_context()?, event))
    }

    fn error(order: &Order, error: &ApiError) -> Response {
        let body = json!({ "err_code": error_code(error), "err_msg": error.message, "request_id": uuid(order, 0) });
        // Most WebSocket clients show the headers of a refusal, but not its body.
        let printable = |c: char| if c.is_ascii_graphic() { c } else { ' ' };
        let summary: String = error.message.chars().take(1000).map(printable).collect();
        Response::json(error.status, &body)
            .with_header(REQUEST_ID, uuid(order, 0))
            .with_header("dg-error", summary)
    }
}

parity_sdk::provider!(Deepgram);

fn file_or_link(head: &Head, body: &[u8]) -> Result<Arrival, ApiError> {
    if !head
        .header("content-type")
        .is_some_and(|kind| kind.to_ascii_lowercase().starts_with("application/json"))
    {
        return Ok(Arrival::File);
    }
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    require!(
        body["url"].as_str().is_some_and(|url| url.contains("://")),
        "Content-type was application/json, but the body is not a JSON object with the `url` of the audio."
    );
    Ok(Arrival::Link)
}

fn error_code(error: &ApiError) -> &'static str {
    match error.status {
        401 => "INVALID_AUTH",
        402 => "ASR_PAYMENT_REQUIRED",
        403 => "INSUFFICIENT_PERMISSIONS",
        413 => "PAYLOAD_TOO_LARGE",
        429 => "TOO_MANY_REQUESTS",
        500.. => "INTERNAL_SERVER_ERROR",
        _ => "Bad Request",
    }
}

/// The request's own at index 0.
fn uuid(order: &Order, index: usize) -> String {
    let id = &order.id;
    format!(
        "{}-{}-4{}-8{}-{}{index:06x}",
        &id[..8],
        &id[8..12],
        &id[12..15],
        &id[15..18],
        &id[18..24]
    )
}
