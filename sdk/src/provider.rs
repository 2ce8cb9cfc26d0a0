//! Providers: one API's wire format, decoded to and encoded from neutral values.
//!
//! Start from the [`Provider`] trait. For each request on one of a provider's routes:
//!
//! 1. [`Provider::decode`] checks the request and turns it into a [`Conversation`].
//! 2. The host has a scenario answer that conversation with a [`Reply`].
//! 3. [`Provider::reply`] writes the reply as the API would, in a [`Response`].
//!
//! A provider keeps no state. What step 3 needs to know of the request travels in the `context` of
//! [`Decoded::Turn`], and comes back in the [`Order`]. What a later request needs, the host keeps:
//! see [`recall!`](crate::recall!). The rest of this module is helpers for steps 1 and 3.

mod body;
mod checksum;
mod embedding;
#[cfg(feature = "form")]
mod form;
mod gather;
mod live;
mod memory;
pub mod messages;
mod open_calls;
mod order;
mod page;
mod raw;
mod request;
mod response;
pub mod signature;
mod skim;
mod stream;

use std::marker::PhantomData;

pub use crate::model::{
    ApiError, Conversation, Decoded, Description, Embedded, Fragments, Head, Order, Recording,
    Response, Route, Upstream, Variables,
};
use crate::model::{Content, LiveEvent, Reply, Transcript};
use crate::{Result, from_json, to_json};
use bindings::exports::parity::provider::wire::{Guest, Parcel};
pub use body::{Member, TextOr, parse};
pub use checksum::checksum;
pub use embedding::{Vector, embedding};
#[cfg(feature = "form")]
pub use form::{Form, Upload};
pub use gather::Speaker;
pub use memory::read_remembered;
pub use open_calls::OpenCalls;
pub use page::Page;
pub use raw::merge;
pub use request::Verdict;
pub use response::{CREATED, CREATED_AT, event};
pub use stream::{UNKNOWN_EVENT, alternate, sprinkle};

/// One API's wire format. Register it with [`provider!`](crate::provider!).
pub trait Provider {
    /// Lists the routes that the provider serves, its clients' variables, and what the recorder
    /// must know of the API.
    fn describe() -> Description;

    /// Refuses what the real API would refuse, and decodes the rest.
    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError>;

    /// Writes a reply. The host has filled in its `model` and `usage`, and the `name`, `input` and
    /// `chunks` of each tool call.
    fn reply(order: &Order, reply: &Reply) -> Result<Response>;

    /// Writes an error in the API's own shape.
    fn error(order: &Order, error: &ApiError) -> Response;

    /// Writes the transcript of a file. Needed only where `decode` returns [`Decoded::Speech`].
    fn transcript(_: &Order, _: &Transcript) -> Result<Response> {
        Err("it does not write transcripts".into())
    }

    /// Writes embeddings. Needed only where `decode` returns [`Decoded::Embeddings`].
    fn embeddings(_: &Order, _: &[Embedded]) -> Result<Response> {
        Err("it does not write embeddings".into())
    }

    /// Answers an event of a live stream of audio, with [`Response::messages`].
    fn live(_: &Order, _: &LiveEvent) -> Result<Response> {
        Err("it does not hold live sessions".into())
    }
}

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/provider.wit",
        pub_export_macro: true,
        export_macro_name: "export_provider",
    });
}

/// Adapts a [`Provider`] to the WIT interface, whose documents are JSON text.
#[doc(hidden)]
pub struct Export<P>(PhantomData<P>);

impl<P: Provider> Guest for Export<P> {
    fn describe() -> Result<String> {
        to_json(&P::describe())
    }

    fn decode(head: String, body: Vec<u8>) -> Result<Parcel> {
        let decoded = P::decode(&from_json(&head)?, &body).unwrap_or_else(Decoded::Refusal);
        // A large body and its decoded JSON need not be in memory together.
        drop(body);

        let json = to_json(&decoded)?;
        let frames = match decoded {
            Decoded::Answer { response, .. } | Decoded::Socket { response, .. } => response.frames,
            Decoded::Speech { speech, .. } => vec![speech.audio],
            _ => Vec::new(),
        };
        Ok(Parcel { json, frames })
    }

    fn encode(order: String) -> Result<Parcel> {
        let order: Order = from_json(&order)?;
        let response = match &order.content {
            Content::Reply(reply) => P::reply(&order, reply)?,
            Content::Error(error) => P::error(&order, error),
            Content::Transcript(transcript) => P::transcript(&order, transcript)?,
            Content::Live(event) => P::live(&order, event)?,
            Content::Embeddings(inputs) => P::embeddings(&order, inputs)?,
        };
        Ok(Parcel {
            json: to_json(&response)?,
            frames: response.frames,
        })
    }
}

/// Exports a type that implements [`Provider`](crate::provider::Provider) as the crate's component.
#[macro_export]
macro_rules! provider {
    ($provider:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::provider::Export<$provider>;
            $crate::provider::bindings::export_provider!(
                Exported with_types_in $crate::provider::bindings
            );
        };
    };
}
