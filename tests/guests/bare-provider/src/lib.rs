//! A provider that knows nothing of outlines, unless a request's body asks for a false one.
//!
//! Tests drop it in to see how the host delivers a stream that it has been told nothing about.

use parity_sdk::model::{Outline, Reply};
use parity_sdk::provider::{
    ApiError, Conversation, Decoded, Description, Head, Order, Provider, Response, Route, event,
};
use parity_sdk::{Result, json};

/// The index of a frame that no stream in the tests has.
const NO_SUCH_FRAME: usize = 99;

/// The provider.
pub struct Bare;

parity_sdk::provider!(Bare);

impl Provider for Bare {
    fn describe() -> Description {
        Description {
            routes: vec![Route::new("POST", "/bare")],
            ..Description::default()
        }
    }

    fn decode(_: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        let conversation = Conversation {
            stream: true,
            ..Conversation::default()
        };
        let wants_false_outline = body == b"false outline";
        Ok(Decoded::Turn {
            conversation,
            context: json!(wants_false_outline),
        })
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let mut frames = Vec::new();
        for part in &reply.parts {
            for word in part.chunks() {
                frames.push(event(None, &json!({ "word": word })));
            }
        }
        frames.push(event(None, &json!({ "done": true })));
        let mut response = Response::events(frames);

        let wants_false_outline: bool = order.read_context()?;
        if wants_false_outline {
            response.outline = Some(Outline {
                deltas: vec![(NO_SUCH_FRAME, 1)],
                ..Outline::default()
            });
        }
        Ok(response)
    }

    fn error(_: &Order, error: &ApiError) -> Response {
        let body = json!({ "error": { "message": error.message } });
        Response::json(error.status, &body)
    }
}
