//! One call as the file has it, and back. No other file knows the names of a call's members.

use anyhow::{Context, Result, bail, ensure};

use super::history::History;
use crate::canonical::{Json, Object};
use crate::digest::sha256;
use crate::recording::cassette::call::{Call, Written};
use crate::recording::traffic::event::{Payload, StoredEvent, keep_only_exact_text, type_of};
use crate::recording::traffic::{Events, FormerFolders};
use crate::storage::pack::{Direction, Fields};

const REQUEST: &str = "request";
const REPLY: &str = "reply";
/// The event with the status and the headers. Its type is this member's name.
const RESPONSE: &str = "response";
const EVENTS: &str = "events";
const FOLDERS: &str = "folders";
/// A hash of the call's other members, by which a lost or changed line is noticed.
const CHECK: &str = "check";
const CHECK_DIGITS: usize = 16;
/// The member of an event that the client sent, and its value.
const FROM: &str = "from";
const CLIENT: &str = "client";
const TYPE: &str = "type";

pub fn to_json(call: &Call, history: &mut History) -> Result<Json> {
    let mut members = answer_members(&call.events)?;

    // A request stays as it was written for as long as that still means the same.
    let as_it_was = call.written.as_ref().map(|written| &written.request);
    let as_it_was = as_it_was.filter(|written| {
        history
            .restore(written)
            .is_ok_and(|request| request == call.request)
    });
    let request = as_it_was
        .cloned()
        .unwrap_or_else(|| history.shorten(&call.request));
    history.learn(&call.request);
    members.insert(REQUEST.into(), request);

    for (name, texts) in [(REPLY, &call.reply), (FOLDERS, &call.folders)] {
        if !texts.is_empty() {
            members.insert(name.into(), texts.iter().map(String::as_str).collect());
        }
    }
    if let Some(hashes) = &call.folder_hashes {
        members.insert(FormerFolders::MEMBER.into(), hashes.clone());
    }
    let check = check_of(&members);
    members.insert(CHECK.into(), check.into());
    Ok(Json::Object(members))
}

fn check_of(members: &Object) -> String {
    sha256(Json::Object(members.clone()).canonical())[..CHECK_DIGITS].to_owned()
}

/// The events without their times, and without those that only repeat the request.
fn answer_members(events: &Events) -> Result<Object> {
    let mut members = Object::new();
    let mut list = Vec::new();
    let is_of_request = |event: &StoredEvent| {
        event.direction != Direction::Inbound
            && matches!(event.payload(), Payload::Request { .. } | Payload::Audio(_))
    };

    for event in events.iter().skip_while(is_of_request) {
        let document = event.document()?;
        let is_head = type_of(&document) == RESPONSE && members.is_empty();
        let Json::Object(mut stored) = document else {
            bail!("an event is no object");
        };
        if is_head {
            stored.remove(TYPE.as_bytes());
            members.insert(RESPONSE.into(), Json::Object(stored));
            continue;
        }
        if event.direction == Direction::Inbound {
            keep_only_exact_text(&mut stored);
        } else {
            stored.insert(FROM.into(), CLIENT.into());
        }
        list.push(Json::Object(stored));
    }
    members.insert(EVENTS.into(), list.into());
    Ok(members)
}

/// Reads the call that starts on this line.
pub fn from_json(json: Json, line: usize, history: &mut History) -> Result<Call> {
    let Json::Object(mut members) = json else {
        bail!("it is no object");
    };
    if let Some(check) = members.remove(CHECK.as_bytes()) {
        ensure!(
            check.as_str() == Some(&check_of(&members)),
            "it has changed since it was recorded; if that was meant, delete its `{CHECK}`"
        );
    }

    let mut fields = Fields::of(Json::Object(members))?;
    let written = fields.object(REQUEST)?;
    let request = history.restore(&written)?;
    history.learn(&request);

    let call = Call {
        request,
        events: read_events(&mut fields)?,
        reply: fields.optional(REPLY, Fields::texts)?.unwrap_or_default(),
        folders: fields.optional(FOLDERS, Fields::texts)?.unwrap_or_default(),
        folder_hashes: fields.optional(FormerFolders::MEMBER, Fields::take)?,
        written: Some(Written {
            line,
            request: written,
        }),
    };
    fields.finish()?;
    Ok(call)
}

fn read_events(fields: &mut Fields) -> Result<Events> {
    let mut events = Events::default();
    let head = fields.optional(RESPONSE, Fields::object)?;
    let list = fields.array(EVENTS)?;
    let is_only_cut = matches!(&list[..], [only] if type_of(only) == "cut");
    ensure!(head.is_some() || is_only_cut, "it has no `{RESPONSE}`");

    if let Some(Json::Object(mut head)) = head {
        head.insert(TYPE.into(), RESPONSE.into());
        events.push(&read_event(Json::Object(head)).context("its `response` has no valid status")?);
    }
    for (index, event) in list.into_iter().enumerate() {
        let event =
            read_event(event).with_context(|| format!("its event {} is not valid", index + 1))?;
        events.push(&event);
    }
    Ok(events)
}

fn read_event(json: Json) -> Option<StoredEvent> {
    let Json::Object(mut stored) = json else {
        return None;
    };
    let direction = match stored.remove(FROM.as_bytes()) {
        None => Direction::Inbound,
        Some(sender) if sender.as_str() == Some(CLIENT) => Direction::Outbound,
        Some(_) => return None,
    };
    let event = StoredEvent::new(direction, 0, &Json::Object(stored));
    (event.payload() != Payload::Damaged).then_some(event)
}
