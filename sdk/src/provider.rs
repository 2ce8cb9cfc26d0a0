//! Providers: one API's wire format, decoded to and encoded from neutral values.

mod body;
mod embedding;
mod gather;
mod live;
pub mod signature;
mod stream;

use std::marker::PhantomData;

use serde::Serialize;
use serde_json::Value;

pub use crate::model::{
    ApiError, Conversation, Decoded, Description, Fragments, Head, Order, Recording, Response,
    Route,
};
use crate::model::{Call, Content, LiveEvent, Reply, Transcript};
use crate::{Result, from_json, to_json};
use bindings::exports::parity::provider::wire::{Guest, Parcel};
pub use body::{Member, TextOr, parse};
pub use embedding::embedding;
pub use gather::Speaker;
pub use stream::{UNKNOWN_EVENT, alternate, sprinkle};

/// Register it with [`provider!`](crate::provider!).
pub trait Provider {
    fn describe() -> Description;

    /// Refuses what the real API would refuse, and decodes the rest.
    fn decode(head: &Head, body: &[u8]) -> Result<Decoded, ApiError>;

    /// Writes a reply. Its `model` and `usage`, and each call's `name`, `input` and `chunks`, are filled in.
    fn reply(order: &Order, reply: &Reply) -> Result<Response>;

    /// Writes an error in the API's own shape.
    fn error(order: &Order, error: &ApiError) -> Response;

    /// Writes the transcript of a file. Needed only where `decode` returns [`Decoded::Speech`].
    fn transcript(_: &Order, _: &Transcript) -> Result<Response> {
        Err("it does not write transcripts".into())
    }

    /// Answers an event of a live session, with [`Response::messages`].
    fn live(_: &Order, _: &LiveEvent) -> Result<Response> {
        Err("it does not hold live sessions".into())
    }
}

/// The result of checking a request.
pub type Verdict = Result<(), ApiError>;

/// Returns a 400 with a formatted message unless the condition holds.
/// `at PARAMETER =>` before the message names the parameter at fault.
#[macro_export]
macro_rules! require {
    ($holds:expr, at $param:expr => $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::provider::ApiError::invalid(format!($($message)*)).at($param));
        }
    };
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::provider::ApiError::invalid(format!($($message)*)));
        }
    };
}

impl ApiError {
    /// Names the parameter at fault.
    pub fn at(self, param: impl Into<String>) -> Self {
        Self {
            param: Some(param.into()),
            ..self
        }
    }

    pub fn with_code(self, code: &str) -> Self {
        Self {
            code: Some(code.into()),
            ..self
        }
    }
}

impl Route {
    /// Claims only the requests that have this header.
    pub fn with_header(self, name: &str) -> Self {
        Self {
            header: Some(name.into()),
            ..self
        }
    }
}

impl Head {
    /// Whether any of these headers is present and not empty.
    pub fn has_any(&self, names: &[&str]) -> bool {
        names
            .iter()
            .any(|name| self.header(name).is_some_and(|value| !value.is_empty()))
    }
}

impl Order {
    /// The context that `decode` returned.
    pub fn read_context<T: serde::de::DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(&self.context)
            .map_err(|error| format!("the order's context is not from this provider: {error}"))
    }

    /// An id for the part of the reply at `index`.
    pub fn part_id(&self, prefix: &str, index: usize) -> String {
        format!("{prefix}_{}{index:02}", self.id)
    }

    /// The id that the scenario gave the call at `index`, or else a derived one.
    pub fn call_id(&self, prefix: &str, index: usize, call: &Call) -> String {
        call.id
            .clone()
            .unwrap_or_else(|| self.part_id(prefix, index))
    }
}

impl Call {
    /// The input, for an API whose tools cannot take free text.
    pub fn object(&self) -> Result<&Value> {
        match self.input.is_object() {
            true => Ok(&self.input),
            false => Err(format!(
                "the input of {:?} is free text, but this API takes only objects",
                self.name
            )),
        }
    }
}

impl Response {
    pub fn json(status: u16, body: &impl Serialize) -> Self {
        Self::new(status, "application/json", vec![serialize(body)])
    }

    /// A stream of server-sent events, each made by [`event`].
    pub fn events(frames: Vec<Vec<u8>>) -> Self {
        Self::new(200, "text/event-stream; charset=utf-8", frames)
            .with_header("cache-control", "no-cache")
    }

    pub fn new(status: u16, content_type: &str, frames: Vec<Vec<u8>>) -> Self {
        Self {
            status,
            frames,
            ..Self::default()
        }
        .with_header("content-type", content_type)
    }

    pub fn with_header(mut self, name: &str, value: impl Into<String>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }

    /// The provider's own answer, which the journal lists as `kind`.
    pub fn answer(self, kind: &str) -> Decoded {
        Decoded::Answer {
            kind: kind.into(),
            response: self,
        }
    }
}

/// One server-sent event, with an `event:` line if it has a name.
pub fn event(name: Option<&str>, data: &impl Serialize) -> Vec<u8> {
    let mut frame = Vec::with_capacity(256);
    for piece in name
        .into_iter()
        .flat_map(|name| ["event: ", name, "\n"])
        .chain(["data: "])
    {
        frame.extend_from_slice(piece.as_bytes());
    }
    serde_json::to_writer(&mut frame, data).expect("an event is made of JSON values");
    frame.extend_from_slice(b"\n\n");
    frame
}

fn serialize(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("a body is made of JSON values")
}

/// 16 hex digits that depend on nothing but `bytes` (FNV-1a), for ids and mock signatures.
pub fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", hash(bytes))
}

fn hash(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)
    })
}

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/provider.wit",
        pub_export_macro: true,
        export_macro_name: "export_provider",
    });
}

#[doc(hidden)]
pub struct Export<P>(PhantomData<P>);

impl<P: Provider> Guest for Export<P> {
    fn describe() -> Result<String> {
        to_json(&P::describe())
    }

    fn decode(head: String, body: Vec<u8>) -> Result<Parcel> {
        let decoded = P::decode(&from_json(&head)?, &body).unwrap_or_else(Decoded::Refusal);
        drop(body);
        let json = to_json(&decoded)?;
        let frames = match decoded {
            Decoded::Answer { response, .. } => response.frames,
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
        };
        Ok(Parcel {
            json: to_json(&response)?,
            frames: response.frames,
        })
    }
}

/// Makes the crate the provider that a [`Provider`] implements.
#[macro_export]
macro_rules! provider {
    ($provider:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::provider::Export<$provider>;
    $crate::provider::bindings::export_provider!(Exported with_types_in $crate::provider::bindings);
        };
    };
}
