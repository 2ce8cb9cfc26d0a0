//! What the host remembers of one socket, and the events that are about to be sent on it.

use std::collections::VecDeque;

use parity_sdk::model::Step;
use parity_sdk::provider::{ApiError, Response, merge};
use parity_sdk::{Value, json};
use serde::{Deserialize, Serialize};

use super::audio::{Buffer, Detected};

#[derive(Serialize, Deserialize)]
pub struct State {
    socket: u64,
    /// The session's settings, as the API shows them.
    pub session: Value,
    /// The conversation's items, oldest first.
    pub items: Vec<Value>,
    pub buffer: Buffer,
    /// How many times the buffer has been committed.
    pub commits: usize,
    /// How many pieces of audio have been given to a scenario.
    pub transcribed: usize,
    /// What is still to do, in order.
    pub jobs: VecDeque<Job>,
    /// How many ids have been given out.
    ids: u64,
    #[serde(skip)]
    outbox: Vec<Value>,
}

#[derive(Serialize, Deserialize)]
pub enum Job {
    /// One piece of audio may hold several turns, and each is answered before the next is heard.
    Announce(Detected),
    /// `options` is the `response` of a `response.create`.
    Respond {
        options: Value,
    },
    Transcribe {
        item_id: String,
        audio_ms: u64,
    },
}

pub fn key(socket: u64) -> String {
    format!("realtime/{socket}")
}

impl State {
    /// Without a model, the session only transcribes.
    pub fn new(socket: u64, model: Option<&str>) -> Self {
        let format = json!({ "type": "audio/pcm", "rate": 24000 });
        let input = json!({
            "format": format,
            "transcription": null,
            "turn_detection": {
                "type": "server_vad",
                "threshold": 0.5,
                "prefix_padding_ms": 300,
                "silence_duration_ms": 500,
            },
        });
        let mut session = match model {
            Some(model) => json!({
                "type": "realtime",
                "object": "realtime.session",
                "model": model,
                "output_modalities": ["audio"],
                "instructions": "",
                "tools": [],
                "tool_choice": "auto",
                "max_output_tokens": "inf",
                "audio": { "input": input, "output": { "format": format, "voice": "alloy", "speed": 1.0 } },
            }),
            None => json!({
                "type": "transcription",
                "object": "realtime.transcription_session",
                "audio": { "input": input },
            }),
        };
        session["id"] = json!(format!("sess_{socket:024}"));

        Self {
            socket,
            session,
            items: Vec::new(),
            buffer: Buffer::default(),
            commits: 0,
            transcribed: 0,
            jobs: VecDeque::new(),
            ids: 0,
            outbox: Vec::new(),
        }
    }

    /// The settings for the audio that the client sends.
    pub fn input(&self) -> &Value {
        &self.session["audio"]["input"]
    }

    pub fn only_transcribes(&self) -> bool {
        self.session["type"] == "transcription"
    }

    pub fn new_id(&mut self, prefix: &str) -> String {
        self.ids += 1;
        format!("{prefix}_{:021}", self.ids)
    }

    /// The id that the audio in the buffer will have as an item.
    pub fn next_audio_id(&self) -> String {
        format!("item_audio{:016}", self.commits)
    }

    /// An event of this type, with an id of its own.
    pub fn event(&mut self, kind: &str, members: &Value) -> Value {
        let mut event = json!({ "type": kind, "event_id": self.new_id("event") });
        if let Value::Object(members) = members {
            merge(&mut event, members);
        }
        event
    }

    pub fn send(&mut self, kind: &str, members: Value) {
        let event = self.event(kind, &members);
        self.outbox.push(event);
    }

    pub fn has_events_to_send(&self) -> bool {
        !self.outbox.is_empty()
    }

    /// For each event that is to be sent: the bytes in its delta, if it has one of text.
    pub fn delta_sizes(&self) -> Vec<Option<usize>> {
        let size = |event: &Value| {
            let delta = event["delta"].as_str()?;
            (event["type"] != "response.output_audio.delta").then_some(delta.len())
        };
        self.outbox.iter().map(size).collect()
    }

    pub fn position_of(&self, item_id: &Value) -> Result<usize, ApiError> {
        let position = self.items.iter().position(|item| item["id"] == *item_id);
        position.ok_or_else(|| {
            let message = format!("The item with id {item_id} does not exist.");
            ApiError::invalid(message).with_code("item_not_found")
        })
    }

    /// The id of the item that comes before this position, or null.
    pub fn id_before(&self, position: usize) -> Value {
        let before = self.items[..position].last();
        before.map_or(Value::Null, |item| item["id"].clone())
    }

    /// Puts a finished item into the conversation, and tells the client.
    pub fn insert(&mut self, position: usize, item: Value) {
        let members = json!({ "previous_item_id": self.id_before(position), "item": item });
        self.send("conversation.item.added", members.clone());
        self.send("conversation.item.done", members);
        self.items.insert(position, item);
    }

    /// Sends the events, has the host remember the rest, and has it come back if a job is waiting.
    pub fn into_response(self) -> Response {
        let mut response = Response::messages(&self.outbox);
        if !self.jobs.is_empty() {
            response = response.then(Step::Continue);
        }
        response.remembering(key(self.socket), json!(self).to_string())
    }
}
