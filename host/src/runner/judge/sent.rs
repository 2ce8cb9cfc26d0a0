//! All that the requests held, for a scenario that inspects them.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::agents::profile::Profile;
use crate::model::{Portable, Role, Sent};
use crate::session::Entry;

/// Each request that the scenario answered.
pub async fn all(entries: &[Arc<Entry>], agent: &Profile) -> Vec<Sent> {
    let answered = Vec::from_iter(entries.iter().filter(|entry| entry.exchange.is_some()));
    let mut all = Vec::new();
    for (index, entry) in answered.iter().enumerate() {
        let mut earlier = answered[..index].iter();
        let before = earlier.rfind(|other| is_retry_of(entry, other));
        all.push(one(entry, before.map(|before| &***before), agent).await);
    }
    all
}

/// Two sub-agents ask for the same turn, and neither request is a retry.
fn is_retry_of(later: &Entry, earlier: &Entry) -> bool {
    let place = |entry: &Entry| (entry.received.step, entry.received.turn);
    later.received.kind == earlier.received.kind
        && place(later) == place(earlier)
        && later.received.attempt == earlier.received.attempt + 1
}

/// `before` is the attempt before this one.
async fn one(entry: &Entry, before: Option<&Entry>, agent: &Profile) -> Sent {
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
        tools: with_portable_names(conversation.tools, agent),
        messages: conversation.messages,
    }
}

/// Without these, a check that `shell` is absent would hold for any agent that has another name for it.
fn with_portable_names(mut names: Vec<String>, agent: &Profile) -> Vec<String> {
    let has = |name: &str| names.iter().any(|offered| offered == name);
    let portable_names: Vec<String> = Portable::every()
        .filter(|&tool| agent.tool_name(tool).is_some_and(has) && !has(tool.name()))
        .map(|tool| tool.name().to_owned())
        .collect();
    names.extend(portable_names);
    names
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
