//! The frames of a stream, in AWS's binary framing.

use aws_smithy_eventstream::frame::write_message_to;
use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use parity_sdk::provider::Response;
use parity_sdk::{Value, json};

/// The padding with which the API hides the size of an event.
const PADDING: &str = "abcd";

pub fn stream(frames: Vec<Vec<u8>>) -> Response {
    Response::new(200, "application/vnd.amazon.eventstream", frames)
}

/// An event, whose name is in a header of its frame and nowhere in its payload.
pub fn event(name: &str, mut payload: Value) -> Vec<u8> {
    payload["p"] = json!(PADDING);
    frame("event", name, &payload)
}

/// An error that ends a stream.
pub fn exception(name: &str, message: &str) -> Vec<u8> {
    frame("exception", name, &json!({ "message": message }))
}

fn frame(kind: &str, name: &str, payload: &Value) -> Vec<u8> {
    let header =
        |name: String, value: &str| Header::new(name, HeaderValue::String(value.to_owned().into()));
    let message = Message::new(payload.to_string())
        .add_header(header(format!(":{kind}-type"), name))
        .add_header(header(":content-type".into(), "application/json"))
        .add_header(header(":message-type".into(), kind));

    let mut bytes = Vec::new();
    write_message_to(&message, &mut bytes).expect("the headers and the payload are short enough");
    bytes
}
