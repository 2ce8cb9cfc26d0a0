//! What each of the client's events does to the state of its socket.

use base64::prelude::{BASE64_STANDARD, Engine};
use parity_sdk::provider::{ApiError, Verdict, merge, parse};
use parity_sdk::{Value, json, require};

use super::audio::Detected;
use super::state::{Job, State};
use crate::common::checks;
use crate::common::errors::missing;

const MIN_COMMIT_MS: u64 = 100;
/// The settings that the beta had at the top of a session, and that have since moved or gone.
const BETA_SETTINGS: [&str; 10] = [
    "modalities",
    "voice",
    "speed",
    "temperature",
    "turn_detection",
    "input_audio_format",
    "output_audio_format",
    "input_audio_transcription",
    "input_audio_noise_reduction",
    "max_response_output_tokens",
];

pub fn apply(state: &mut State, body: &[u8]) -> Verdict {
    let mut event: Value = parse(body)?;
    let kind = event["type"]
        .as_str()
        .ok_or_else(|| missing("type"))?
        .to_owned();
    let item_id = event["item_id"].clone();

    match kind.as_str() {
        "session.update" => update_session(state, event["session"].take())?,
        "conversation.item.create" => {
            create_item(state, event["item"].take(), &event["previous_item_id"])?
        }
        "conversation.item.retrieve" => {
            let item = &state.items[state.position_of(&item_id)?];
            state.send("conversation.item.retrieved", json!({ "item": item }));
        }
        "conversation.item.delete" => {
            state.items.remove(state.position_of(&item_id)?);
            state.send("conversation.item.deleted", json!({ "item_id": item_id }));
        }
        "conversation.item.truncate" => {
            state.position_of(&item_id)?;
            let place = json!({
                "item_id": item_id,
                "content_index": event["content_index"],
                "audio_end_ms": event["audio_end_ms"],
            });
            state.send("conversation.item.truncated", place);
        }
        "input_audio_buffer.append" => append(state, &event["audio"])?,
        "input_audio_buffer.commit" => commit_on_request(state)?,
        "input_audio_buffer.clear" => {
            state.buffer.take();
            state.send("input_audio_buffer.cleared", json!({}));
        }
        "response.create" => create_response(state, event["response"].take())?,
        // Events are answered one at a time, so the response is over by now.
        "response.cancel" => {
            let message = "Cancellation failed: no active response found";
            return Err(ApiError::invalid(message).with_code("response_cancel_not_active"));
        }
        _ => {
            let message = format!("Invalid value: '{kind}' is not the type of a client event.");
            return Err(ApiError::invalid(message)
                .at("type")
                .with_code("invalid_value"));
        }
    }
    Ok(())
}

fn update_session(state: &mut State, update: Value) -> Verdict {
    let Value::Object(update) = update else {
        return Err(missing("session"));
    };
    if !update.contains_key("type") {
        return Err(missing("session.type"));
    }
    if let Some(name) = BETA_SETTINGS
        .iter()
        .find(|name| update.contains_key(**name))
    {
        let path = format!("session.{name}");
        let unknown = ApiError::invalid(format!("Unknown parameter: '{path}'."));
        return Err(unknown.at(path).with_code("unknown_parameter"));
    }
    check_tools("session", update.get("tools"))?;
    // A new list of tools takes the place of the old one.
    if update.contains_key("tools") {
        state.session["tools"] = Value::Null;
    }
    merge(&mut state.session, &update);
    state.send("session.updated", json!({ "session": state.session }));
    Ok(())
}

/// `owner` is the member of the event that has the tools.
fn check_tools(owner: &str, tools: Option<&Value>) -> Verdict {
    let tools = tools.and_then(Value::as_array).into_iter().flatten();
    for (index, tool) in tools.enumerate() {
        if tool["type"] != "mcp" && !tool["name"].is_string() {
            return Err(missing(&format!("{owner}.tools[{index}].name")));
        }
    }
    Ok(())
}

fn create_item(state: &mut State, mut item: Value, previous_id: &Value) -> Verdict {
    if !item["type"].is_string() {
        return Err(missing("item.type"));
    }
    let role = item["role"].as_str().unwrap_or_default();
    require!(
        item["type"] != "message" || ["user", "assistant", "system"].contains(&role),
        at "item.role" => "Invalid value: '{role}'. Supported values are: 'user', 'assistant', and 'system'."
    );
    if item["type"] == "function_call_output" {
        let call_id = &item["call_id"];
        let is_its_call =
            |call: &Value| call["type"] == "function_call" && call["call_id"] == *call_id;
        require!(
            state.items.iter().any(is_its_call),
            at "item.call_id" => "Tool call ID {call_id} not found in conversation."
        );
    }
    let position = match previous_id.as_str() {
        None => state.items.len(),
        Some("root") => 0,
        Some(_) => state.position_of(previous_id)? + 1,
    };

    if item["id"].is_null() {
        item["id"] = json!(state.new_id("item"));
    }
    item["status"] = json!("completed");
    // The API does not send audio back, and the mock does not keep it.
    let parts = item.get_mut("content").and_then(Value::as_array_mut);
    for part in parts.into_iter().flatten().filter_map(Value::as_object_mut) {
        part.shift_remove("audio");
    }
    state.insert(position, item);
    Ok(())
}

fn create_response(state: &mut State, options: Value) -> Verdict {
    require!(
        !state.only_transcribes(),
        "A transcription session cannot create a response."
    );
    check_tools("response", options.get("tools"))?;
    let setting = |name: &str| options.get(name).or(state.session.get(name));
    let tools = setting("tools").and_then(Value::as_array);
    let is_offered = |name: &str| tools.into_iter().flatten().any(|tool| tool["name"] == name);
    checks::tool_choice(setting("tool_choice"), is_offered)?;

    state.jobs.push_back(Job::Respond { options });
    Ok(())
}

fn append(state: &mut State, audio: &Value) -> Verdict {
    let encoded = audio.as_str().ok_or_else(|| missing("audio"))?;
    let Ok(audio) = BASE64_STANDARD.decode(encoded) else {
        let message = "Invalid 'audio'. Expected base64-encoded audio bytes.";
        return Err(ApiError::invalid(message).at("audio"));
    };

    let settings = state.input().clone();
    let detected = state.buffer.append(&audio, &settings);
    state.jobs.extend(detected.into_iter().map(Job::Announce));
    Ok(())
}

/// Tells the client what was found in its audio. The jobs that follow from that come before those that wait.
pub fn announce(state: &mut State, detected: Detected) {
    let waiting = std::mem::take(&mut state.jobs);
    let item_id = state.next_audio_id();
    match detected {
        Detected::Started { at_ms } => {
            let started = json!({ "audio_start_ms": at_ms, "item_id": item_id });
            state.send("input_audio_buffer.speech_started", started);
        }
        Detected::Stopped { at_ms, audio_ms } => {
            let stopped = json!({ "audio_end_ms": at_ms, "item_id": item_id });
            state.send("input_audio_buffer.speech_stopped", stopped);
            commit(state, audio_ms);
            if !state.only_transcribes()
                && state.input()["turn_detection"]["create_response"] != false
            {
                state.jobs.push_back(Job::Respond {
                    options: Value::Null,
                });
            }
        }
    }
    state.jobs.extend(waiting);
}

fn commit_on_request(state: &mut State) -> Verdict {
    let audio_ms = state.buffer.take();
    if audio_ms < MIN_COMMIT_MS {
        let message = format!(
            "Error committing input audio buffer: buffer too small. Expected at least \
             {MIN_COMMIT_MS}ms of audio, but buffer only has {audio_ms}.00ms of audio."
        );
        return Err(ApiError::invalid(message).with_code("input_audio_buffer_commit_empty"));
    }
    commit(state, audio_ms);
    Ok(())
}

/// Makes an item of the audio that has been taken out of the buffer.
fn commit(state: &mut State, audio_ms: u64) {
    let item_id = state.next_audio_id();
    state.commits += 1;
    let position = state.items.len();
    let committed = json!({ "previous_item_id": state.id_before(position), "item_id": item_id });
    state.send("input_audio_buffer.committed", committed);

    let item = json!({
        "id": item_id,
        "type": "message",
        "status": "completed",
        "role": "user",
        "content": [{ "type": "input_audio", "transcript": null }],
    });
    state.insert(position, item);
    if !state.input()["transcription"].is_null() {
        state.jobs.push_back(Job::Transcribe { item_id, audio_ms });
    }
}
