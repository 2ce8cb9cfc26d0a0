//! A payload as the JSON that a cassette holds, and back. No other file knows these members' names.
//!
//! Writing takes two steps, with cleaning between them. [`Payload::document`] has all that a redactor
//! may read. [`Payload::complete`] then adds what it must not: bytes, which it would corrupt, and the
//! exact spelling, which is made anew from the cleaned body.

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::payload::{Data, Payload};
use super::{not_utf8, spelling};
use crate::canonical::{Json, Object};
use crate::recording::traffic::content::{BODY, TEXT, parse_json};
use crate::recording::traffic::json::by_name;

const TYPE: &str = "type";
/// The exact text of a `body`, where that is not its canonical form.
const SPELLING: &str = "spelling";
const AUDIO_BYTES: &str = "audio_b64";
/// Bytes that are no audio. Beside a `text` or a `body`, they are that text as it was encoded.
const OTHER_BYTES: &str = "base64";

/// The `type` of a payload's document.
pub fn type_of(document: &Json) -> &str {
    document.get(TYPE).and_then(Json::as_str).unwrap_or("")
}

/// The audio in a payload's document, if it has any.
pub fn audio_of(document: &Json) -> Option<Vec<u8>> {
    let encoded = document.get(AUDIO_BYTES)?.as_str()?;
    BASE64_STANDARD.decode(encoded).ok()
}

/// The exact text of a stored payload's body, if that is not its canonical form.
pub fn exact_text_of(stored: &Json) -> Option<&str> {
    stored.get(SPELLING)?.as_str()
}

/// Leaves a stored payload only the exact text of its JSON, which is all that replay needs of an answer.
pub fn keep_only_exact_text(stored: &mut Object) {
    if let Some(body) = stored.remove(BODY.as_bytes()) {
        let exact = stored.entry(SPELLING.into());
        exact.or_insert_with(|| body.canonical().into());
    }
}

/// The text of a stored [`Payload::Body`] whose JSON is too long to be parsed, made from the body's
/// canonical form and its exact text.
pub fn json_body_text(canonical: String, exact: String) -> String {
    let mut others = vec![(TYPE, BODY.into())];
    if exact != canonical {
        others.push((SPELLING, exact.into()));
    }
    let others = Json::object(others).canonical();

    // `body` comes before the other members, in the order of their names.
    let mut text = canonical;
    text.insert_str(0, &format!("{{\"{BODY}\":"));
    text.push(',');
    text.push_str(&others[1..]);
    text
}

impl Payload {
    /// All of the payload that a redactor may read.
    pub fn document(&self) -> Json {
        let mut members = self.own_members();
        members.push((TYPE, self.type_name().into()));
        members.extend(self.data().and_then(Data::readable_member));
        Json::object(members)
    }

    fn type_name(&self) -> &'static str {
        match self {
            Self::Request { .. } => "request",
            Self::Response { .. } => "response",
            Self::Body(_) => "body",
            Self::ServerSent { .. } => "event",
            Self::Line(_) => "line",
            Self::AwsEvent { .. } => "aws_event",
            Self::Message { .. } => "message",
            Self::Audio(_) => "audio",
            Self::Close { .. } => "close",
            Self::Cut => "cut",
            Self::Damaged => "damaged",
        }
    }

    /// The members that only this kind of payload has.
    fn own_members(&self) -> Vec<(&'static str, Json)> {
        let text_or_null = |text: &Option<String>| text.as_deref().map_or(Json::Null, Json::from);

        match self {
            Self::Request { method, path } => {
                vec![
                    ("method", text_or_null(method)),
                    ("path", text_or_null(path)),
                ]
            }
            Self::Response { status, headers } => vec![
                ("status", u64::from(*status).into()),
                ("headers", by_name(headers.iter().cloned())),
            ],
            Self::ServerSent {
                name,
                id,
                retry,
                unended,
                ..
            } => {
                let mut members = vec![
                    ("event", text_or_null(name)),
                    ("id", text_or_null(id)),
                    ("retry", text_or_null(retry)),
                ];
                members.retain(|(_, value)| *value != Json::Null);
                if *unended {
                    members.push(("unended", true.into()));
                }
                members
            }
            Self::AwsEvent {
                headers, envelope, ..
            } => {
                let mut members = vec![("headers", by_name(headers.iter().cloned()))];
                let envelope = envelope
                    .clone()
                    .map(|members| Value::Object(members).to_string());
                members.extend(envelope.and_then(|text| Some(("envelope", parse_json(&text)?))));
                members
            }
            Self::Message { binary: true, .. } => vec![("binary", true.into())],
            Self::Close {
                code: Some(code),
                reason,
            } => vec![
                ("code", u64::from(*code).into()),
                ("reason", reason.as_str().into()),
            ],
            _ => Vec::new(),
        }
    }

    /// The payload as it is stored, given its `cleaned` document.
    pub fn complete(self, cleaned: Json) -> Result<Json> {
        let Json::Object(mut members) = cleaned else {
            bail!("the redactor returned an event that is no object");
        };
        if let Some(data) = self.into_data() {
            data.add_unreadable_members(&mut members);
        }
        Ok(Json::Object(members))
    }

    fn into_data(self) -> Option<Data> {
        match self {
            Self::Body(data)
            | Self::Line(data)
            | Self::Message { data, .. }
            | Self::AwsEvent { data, .. } => Some(data),
            Self::ServerSent { data, .. } => data,
            Self::Audio(bytes) => Some(Data::Audio(bytes)),
            _ => None,
        }
    }

    /// Reads a stored payload. Its body is not parsed, so a large one costs no more than its text.
    pub(super) fn parse(json: &[u8]) -> Self {
        let members = serde_json::from_slice(json).ok();
        members
            .and_then(Members::into_payload)
            .unwrap_or(Self::Damaged)
    }
}

impl Data {
    fn readable_member(&self) -> Option<(&'static str, Json)> {
        let json_or_text = |text: &str| match parse_json(text) {
            Some(json) => (BODY, json),
            None => (TEXT, text.into()),
        };
        match self {
            Self::Json(text) => Some(json_or_text(text)),
            Self::Text(text) => Some((TEXT, text.as_str().into())),
            Self::NotUtf8(bytes) => Some(json_or_text(&not_utf8::decode(bytes))),
            Self::Audio(_) | Self::Binary(_) => None,
        }
    }

    fn add_unreadable_members(self, members: &mut Object) {
        match self {
            Self::Json(sent) => add_spelling(members, sent),
            Self::Text(_) => {}
            Self::NotUtf8(sent) => {
                add_spelling(members, not_utf8::decode(&sent));
                if let Some(cleaned) = text_to_replay(members) {
                    add_bytes(
                        members,
                        OTHER_BYTES,
                        &not_utf8::encode_like(&cleaned, &sent),
                    );
                }
            }
            Self::Audio(bytes) => add_bytes(members, AUDIO_BYTES, &bytes),
            Self::Binary(bytes) => add_bytes(members, OTHER_BYTES, &bytes),
        }
    }
}

fn add_spelling(members: &mut Object, sent: String) {
    let Some(body) = members.get(BODY.as_bytes()) else {
        return;
    };
    let spelling = spelling::respell(sent, body);
    if spelling != body.canonical() {
        members.insert(SPELLING.into(), spelling.into());
    }
}

fn add_bytes(members: &mut Object, name: &str, bytes: &[u8]) {
    members.insert(name.into(), BASE64_STANDARD.encode(bytes).into());
}

fn text_to_replay(members: &Object) -> Option<String> {
    let member = |name: &str| members.get(name.as_bytes());
    match member(SPELLING).or(member(TEXT)) {
        Some(text) => text.as_str().map(String::from),
        None => member(BODY).map(Json::canonical),
    }
}

/// The members of a stored payload. A redactor may have put any value in each, or added others.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Members<'a> {
    #[serde(rename = "type")]
    type_name: Value,
    method: Value,
    path: Value,
    status: Value,
    headers: Value,
    envelope: Value,
    event: Value,
    id: Value,
    retry: Value,
    unended: Value,
    binary: Value,
    code: Value,
    reason: Value,
    #[serde(borrow)]
    body: Option<&'a RawValue>,
    spelling: Value,
    text: Value,
    audio_b64: Value,
    base64: Value,
}

impl Members<'_> {
    fn into_payload(mut self) -> Option<Payload> {
        let data = self.take_data().ok()?;

        Some(match self.type_name.as_str().unwrap_or("") {
            "request" => Payload::Request {
                method: into_text(self.method),
                path: into_text(self.path),
            },
            "response" => Payload::Response {
                status: as_u16(&self.status)?,
                headers: header_pairs(&self.headers),
            },
            "event" => Payload::ServerSent {
                name: into_text(self.event),
                id: into_text(self.id),
                retry: into_text(self.retry),
                data,
                unended: !self.unended.is_null(),
            },
            "line" => Payload::Line(data?),
            "aws_event" => Payload::AwsEvent {
                headers: header_pairs(&self.headers),
                data: data?,
                envelope: self.envelope.as_object().cloned(),
            },
            "message" => Payload::Message {
                data: data?,
                binary: !self.binary.is_null(),
            },
            "audio" => match data? {
                Data::Audio(bytes) => Payload::Audio(bytes),
                _ => return None,
            },
            "close" => Payload::Close {
                code: as_u16(&self.code),
                reason: into_text(self.reason).unwrap_or_default(),
            },
            "cut" => Payload::Cut,
            // Whatever else has content is played as it is.
            _ => Payload::Body(data?),
        })
    }

    fn take_data(&mut self) -> Result<Option<Data>, base64::DecodeError> {
        if let Some(encoded) = self.audio_b64.as_str() {
            return Ok(Some(Data::Audio(BASE64_STANDARD.decode(encoded)?)));
        }
        let text = self.take_text();
        let Some(encoded) = self.base64.as_str() else {
            return Ok(text);
        };

        let bytes = BASE64_STANDARD.decode(encoded)?;
        Ok(Some(match text {
            Some(_) => Data::NotUtf8(bytes),
            None => Data::Binary(bytes),
        }))
    }

    fn take_text(&mut self) -> Option<Data> {
        if let Some(spelling) = into_text(self.spelling.take()) {
            return Some(Data::Json(spelling));
        }
        match self.body {
            Some(body) => Some(Data::Json(body.get().into())),
            None => into_text(self.text.take()).map(Data::Text),
        }
    }
}

fn into_text(value: Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text),
        _ => None,
    }
}

fn as_u16(value: &Value) -> Option<u16> {
    value.as_u64()?.try_into().ok()
}

/// A header that came more than once is stored as a list of its values.
fn header_pairs(headers: &Value) -> Vec<(String, String)> {
    let mut pairs = Vec::new();
    for (name, stored) in headers.as_object().into_iter().flatten() {
        let values = match stored {
            Value::Array(values) => values.as_slice(),
            value => std::slice::from_ref(value),
        };
        for value in values.iter().filter_map(Value::as_str) {
            pairs.push((name.clone(), value.to_owned()));
        }
    }
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored_again(stored: &str) -> String {
        let payload = Payload::parse(stored.as_bytes());
        let document = payload.document();
        payload.complete(document).unwrap().canonical()
    }

    #[test]
    fn each_kind_of_payload_is_stored_as_it_was_read() {
        let payloads = [
            r#"{"method":"GET","path":null,"type":"request"}"#,
            r#"{"headers":{"a":"1","b":["2","3"]},"status":200,"type":"response"}"#,
            r#"{"body":{"a":1,"z":"\ud83d"},"type":"body"}"#,
            r#"{"body":[1],"spelling":"[ 1 ]\n","type":"body"}"#,
            r#"{"audio_b64":"UklGRg==","type":"body"}"#,
            r#"{"base64":"/wA=","type":"body"}"#,
            r#"{"base64":"6Q==","text":"\u00e9","type":"body"}"#,
            r#"{"event":"a","id":"1","retry":"5","text":"","type":"event","unended":true}"#,
            r#"{"id":"1","type":"event"}"#,
            r#"{"text":"[1]","type":"line"}"#,
            r#"{"body":{},"headers":{":event-type":"a"},"type":"aws_event"}"#,
            r#"{"body":{},"envelope":{"p":"ab"},"headers":{},"type":"aws_event"}"#,
            r#"{"binary":true,"body":{},"type":"message"}"#,
            r#"{"text":"hi","type":"message"}"#,
            r#"{"audio_b64":"","type":"audio"}"#,
            r#"{"code":1000,"reason":"","type":"close"}"#,
            r#"{"type":"close"}"#,
            r#"{"type":"cut"}"#,
        ];
        for stored in payloads {
            assert_eq!(stored_again(stored), stored);
        }
    }

    #[test]
    fn every_payload_of_the_first_release_is_read_whole() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/frozen/pack/cassettes");
        let mut payloads = Vec::new();
        for file in std::fs::read_dir(folder).unwrap() {
            let text = std::fs::read_to_string(file.unwrap().path()).unwrap();
            let cassette: Json = text.parse().unwrap();
            for event in cassette.get("events").and_then(Json::as_array).unwrap() {
                payloads.push(event.get("payload").unwrap().canonical());
            }
        }

        assert!(payloads.len() > 10);
        for stored in payloads {
            assert_eq!(stored_again(&stored), stored);
        }
    }

    #[test]
    fn a_payload_that_cannot_be_played_is_damaged() {
        let payloads = [
            r#"{"status":"[REDACTED]","type":"response"}"#,
            r#"{"base64":"?","type":"body"}"#,
            r#"{"type":"line"}"#,
            r#"{"type":"other"}"#,
        ];
        for stored in payloads {
            assert_eq!(Payload::parse(stored.as_bytes()), Payload::Damaged);
        }
    }
}
