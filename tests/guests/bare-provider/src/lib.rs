//! A provider that knows nothing of outlines, unless a request's body asks for a false one.

use parity_sdk::model::{Outline, Reply};
use parity_sdk::provider::{
    ApiError, Conversation, Decoded, Description, Head, Order, Provider, Response, Route, event,
};
use parity_sdk::{Result, json};

pub struct Bare;

impl Provider for Bare {
    fn describe() -> Description {
        let mut description = Description::default();
        description.routes.push(Route::new("POST", "/bare"));
        description
    }

    fn decode(_: &Head, body: &[u8]) -> Result<Decoded, ApiError> {
        let conversation = Conversation {
            stream: true,
            ..Conversation::default()
        };
        Ok(Decoded::Turn {
            conversation,
            context: json!(body == b"false outline"),
        })
    }

    fn reply(order: &Order, reply: &Reply) -> Result<Response> {
        let words = reply
            .parts
            .iter()
            .flat_map(|part| part.chunks())
            .map(|word| json!({ "word": word }));
        let frames = words
            .chain([json!({ "done": true })])
            .map(|data| event(None, &data))
            .collect();
        let outline = (order.context == true).then(|| Outline {
            deltas: vec![(99, 1)],
            ..Outline::default()
        });
        Ok(Response {
            outline,
            ..Response::events(frames)
        })
    }

    fn error(_: &Order, error: &ApiError) -> Response {
        Response::json(
            error.status,
            &json!({ "error": { "message": error.message } }),
        )
    }
}

parity_sdk::provider!(Bare);
