//! All that the requests held, for a scenario that inspects them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Role, Sent};
use crate::session::Entry;

/// Each request that the scenario answered.
pub async fn all(entries: &[Arc<Entry>]) -> Vec<Sent> {
    let answered = Vec::from_iter(entries.iter().filter(|entry| entry.exchange.is_some()));
    let mut all = Vec::new();
    for (index, entry) in answered.iter().enumerate() {
        let mut earlier = answered[..index].iter();
        let before = earlier.rfind(|other| is_for_same_turn(entry, other));
        all.push(one(entry, before.map(|before| &***before)).await);
    }
    all
}

fn is_for_same_turn(one: &Entry, other: &Entry) -> bool {
    let place = |entry: &Entry| (entry.received.step, entry.received.turn);
    one.received.kind == other.received.kind && place(one) == place(other)
}

/// `before` is the attempt before this one.
async fn one(entry: &Entry, before: Option<&Entry>) -> Sent {
    let conversation = entry.conversation().await.unwrap_or_default();
    let mut system = vec![conversation.system];
    let messages = conversation.messages.iter();
    system.extend(
        messages
            .filter(|said| said.role == Role::System)
            .map(|said| said.text()),
    );
    system.retain(|text| !text.is_empty());

    let wait = entry.arrived.zip(before.and_then(|before| before.answered));
    let mut headers = joined(&entry.headers);
    headers.extend(joined(&entry.made_up_credentials));
    Sent {
        request: entry.received.clone(),
        waited_ms: wait.map(|(arrived, answered)| (arrived - answered).as_millis() as u64),
        headers,
        body: serde_json::from_slice(&entry.body).unwrap_or_default(),
        system: system.join("\n"),
        tools: conversation.tools,
        messages: conversation.messages,
    }
}

/// Repeated names are joined with commas, as HTTP joins them.
fn joined(headers: &[(String, String)]) -> BTreeMap<String, String> {
    let mut joined = BTreeMap::<String, String>::new();
    for (name, value) in headers {
        joined
            .entry(name.clone())
            .and_modify(|earlier| *earlier += &format!(", {value}"))
            .or_insert_with(|| value.clone());
    }
    joined
}
