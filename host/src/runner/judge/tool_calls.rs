//! Judges whether the agent sent the model's tool calls back as the model made them.
//!
//! Each request repeats the conversation, and a model that finds other arguments there is misled
//! about what it did. Sound agents do tidy a tool call, though, so only a change of meaning counts.
//! Only the first request after a reply is compared, since later ones may be compacted.

use std::sync::Arc;

use serde_json::Value;

use crate::agents::profile::Profile;
use crate::model::{Call, Failure, Message, Portable, Received, Role, ToolCall};
use crate::session::Entry;

/// The name of this check in a report.
pub const CHECK: &str = "the tool calls that the agent sent back";

/// The first request in which the model's latest tool calls came back altered, as a failure.
pub fn altered(entries: &[Arc<Entry>], profile: &Profile, workspace: &str) -> Option<Failure> {
    let comparison = Comparison { profile, workspace };
    // The turns of several sub-agents have the same numbers, so only the main conversation is compared.
    let requests = entries.iter().enumerate();
    let mut turns = requests.filter(|(_, entry)| entry.received.kind == Received::TURN);
    turns.find_map(|(index, entry)| {
        let turn = entry.exchange.as_ref().filter(|turn| !turn.is_rewritten)?;
        let replies = whole_replies_before(&entry.received, &entries[..index]);
        comparison.failure(&replies, &latest_tool_calls(&turn.shown))
    })
}

/// The tool calls of each reply to the turn before this request's. There are none to compare with if a fault struck the
/// last reply, because the agent may have kept any part of that.
fn whole_replies_before<'a>(request: &Received, entries: &'a [Arc<Entry>]) -> Vec<Vec<&'a Call>> {
    let is_before = |other: &Received| {
        other.kind == request.kind && other.step == request.step && other.turn + 1 == request.turn
    };
    let mut replies = Vec::new();
    for entry in entries.iter().filter(|entry| is_before(&entry.received)) {
        match &entry.exchange {
            Some(_) if entry.received.fault.is_some() => replies.clear(),
            Some(turn) => replies.push(turn.reply.calls().collect()),
            None => {}
        }
    }
    replies
}

/// The tool calls of the assistant's latest turn, which may span several messages.
fn latest_tool_calls(messages: &[Message]) -> Vec<&ToolCall> {
    let mut turns = messages.chunk_by(|a, b| a.role == b.role);
    let latest = turns.rfind(|turn| turn[0].role == Role::Assistant);
    let latest = latest.unwrap_or_default();
    latest.iter().flat_map(Message::calls).collect()
}

/// Compares the tool calls that the model made with those that an agent sent back.
struct Comparison<'a> {
    profile: &'a Profile,
    /// The workspace's path, as the agent saw it.
    workspace: &'a str,
}

impl Comparison<'_> {
    /// A failure unless `sent_back` repeats one of the replies.
    fn failure(&self, replies: &[Vec<&Call>], sent_back: &[&ToolCall]) -> Option<Failure> {
        if replies.iter().any(|made| self.repeats_all(made, sent_back)) {
            return None;
        }
        let made = replies.last()?;
        let expected = made.iter().map(|call| shown(&call.name, &call.input));
        let actual = sent_back.iter().map(|call| shown(&call.name, &call.input));
        Some(Failure::new(CHECK, listing(expected), listing(actual)))
    }

    /// Whether each tool call that came back was made, in this order. Whether all must come back
    /// is for the scenario to say.
    fn repeats_all(&self, made: &[&Call], sent_back: &[&ToolCall]) -> bool {
        let mut unmatched = made.iter();
        for repeated in sent_back {
            if !unmatched.any(|original| self.repeats(original, repeated)) {
                return false;
            }
        }
        true
    }

    fn repeats(&self, made: &Call, sent_back: &ToolCall) -> bool {
        // A reference to an item that the API has stored comes with neither a name nor an input.
        if sent_back.name.is_empty() {
            return true;
        }
        if sent_back.name != made.name {
            // An agent may replace a tool call that it cannot run by a note that names the tool.
            let mut values = sent_back.input.as_object().into_iter().flatten();
            if values.any(|(_, value)| *value == made.name) {
                return true;
            }
            // Any name but the profile's own may be an alias.
            if self.is_in_profile(&made.name) {
                return false;
            }
        }

        // No API takes back arguments that are not JSON in the same way, so any will do.
        if made.raw {
            return true;
        }

        // An agent may drop an argument that its tool does not take, but not one from its profile.
        let is_lost =
            |name: &&str| made.input.get(name).is_some() && sent_back.input.get(name).is_none();
        let taken = self.profile.arguments_of(&made.name);
        !taken.iter().any(is_lost) && self.means_the_same(&made.input, &sent_back.input)
    }

    fn is_in_profile(&self, tool_name: &str) -> bool {
        let mut tools = Portable::every();
        tools.any(|tool| self.profile.tool_name(tool) == Some(tool_name))
    }

    fn means_the_same(&self, made: &Value, sent_back: &Value) -> bool {
        match (made, sent_back) {
            // The agent may have filled in a default.
            (Value::Null, _) => true,
            (Value::String(made), Value::String(sent_back)) => {
                self.tidied(made) == self.tidied(sent_back)
            }
            // The agent may have converted text to the type that its tool takes.
            (Value::String(made), _) => serde_json::from_str(made)
                .is_ok_and(|converted: Value| self.means_the_same(&converted, sent_back)),
            (Value::Number(made), Value::Number(sent_back)) => made.as_f64() == sent_back.as_f64(),
            (Value::Array(made), Value::Array(sent_back)) => {
                let mut pairs = made.iter().zip(sent_back);
                made.len() == sent_back.len() && pairs.all(|(a, b)| self.means_the_same(a, b))
            }
            (Value::Object(made), Value::Object(sent_back)) => {
                let in_both: Vec<_> = made.keys().filter(|n| sent_back.contains_key(*n)).collect();
                let all_are_lost = in_both.is_empty() && !made.values().all(Value::is_null);
                let agrees = |name: &String| self.means_the_same(&made[name], &sent_back[name]);
                !all_are_lost && in_both.into_iter().all(agrees)
            }
            _ => made == sent_back,
        }
    }

    /// The lines of a text without what agents add or remove: space at the end of a line, and the
    /// workspace before a path or a command.
    fn tidied<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let workspace = self.workspace;
        let mut text = text.trim_end();
        for prefix in [
            &format!("cd {workspace} && "),
            &format!("{workspace}/"),
            "./",
        ] {
            text = text.strip_prefix(prefix).unwrap_or(text);
        }
        if text == workspace {
            text = ".";
        }
        text.lines().map(str::trim_end).collect()
    }
}

fn shown(name: &str, input: &Value) -> String {
    format!("{name} {input}")
}

fn listing(tool_calls: impl Iterator<Item = String>) -> String {
    let listed: Vec<_> = tool_calls.collect();
    if listed.is_empty() {
        return "none".into();
    }
    listed.join(", ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn sent_back(name: &str, input: Value) -> ToolCall {
        ToolCall {
            id: "1".into(),
            name: name.into(),
            input,
        }
    }

    fn is_accepted(made: &[&Call], sent_back: &[&ToolCall]) -> bool {
        let comparison = Comparison {
            profile: &Profile::load("reference").unwrap(),
            workspace: "/w",
        };
        comparison.failure(&[made.into()], sent_back).is_none()
    }

    fn accepts_input(name: &str, made: Value, repeated: Value) -> bool {
        is_accepted(&[&Call::named(name, made)], &[&sent_back(name, repeated)])
    }

    fn accepts_value(made: Value, repeated: Value) -> bool {
        accepts_input("other", json!({ "a": made }), json!({ "a": repeated }))
    }

    #[test]
    fn a_value_may_be_tidied() {
        assert!(accepts_value(json!("a.txt"), json!("/w/a.txt")));
        assert!(accepts_value(json!("."), json!("/w")));
        assert!(accepts_value(json!("cd /w && ls"), json!("ls")));
        assert!(accepts_value(json!("a \nb\n"), json!("a\nb")));
        assert!(accepts_value(json!("5"), json!(5)));
        assert!(accepts_value(json!([1.0]), json!([1])));
        assert!(accepts_value(Value::Null, json!(false)));
    }

    #[test]
    fn a_value_may_not_change_its_meaning() {
        assert!(!accepts_value(json!("a.txt"), json!("/elsewhere/a.txt")));
        assert!(!accepts_value(json!("a.txt"), json!("A.txt")));
        assert!(!accepts_value(json!("a\n\n  b"), json!("a\nb")));
        assert!(!accepts_value(json!("5"), json!(6)));
        assert!(!accepts_value(json!([1, 2]), json!([1])));
        assert!(!accepts_value(json!({ "b": true }), json!({ "b": false })));
        assert!(!accepts_input("patch", json!("free text"), json!("free")));
    }

    #[test]
    fn only_an_argument_that_the_profile_does_not_name_may_be_dropped() {
        let write = |repeated| {
            let made = json!({ "path": "a", "content": "b", "note": "c" });
            accepts_input("write_file", made, repeated)
        };
        assert!(write(
            json!({ "path": "a", "content": "b", "append": false })
        ));
        assert!(!write(json!({ "path": "a", "note": "c" })));
        assert!(!accepts_input("other", json!({ "a": 1 }), json!({})));
        assert!(accepts_input("other", json!({}), json!({})));
    }

    #[test]
    fn a_name_may_change_only_to_a_note_or_from_an_alias() {
        let input = json!({ "path": "a" });
        let read = Call::named("read_file", input.clone());
        let note = sent_back("invalid", json!({ "tool": "read_file" }));
        assert!(is_accepted(&[&read], &[&note]));
        assert!(is_accepted(&[&read], &[&sent_back("", Value::Null)]));
        assert!(!is_accepted(&[&read], &[&sent_back("cat", input.clone())]));

        let alias = Call::named("ReadFile", input.clone());
        assert!(is_accepted(&[&alias], &[&sent_back("read_file", input)]));
    }

    #[test]
    fn tool_calls_may_not_be_swapped_doubled_or_invented() {
        let made = |path| Call::named("read_file", json!({ "path": path }));
        let first = sent_back("read_file", json!({ "path": "a" }));
        let second = sent_back("read_file", json!({ "path": "b" }));
        let both = [&made("a"), &made("b")];
        assert!(is_accepted(&both, &[&first, &second]));
        assert!(!is_accepted(&both, &[&second, &first]));
        assert!(!is_accepted(&both, &[&first, &first]));
        assert!(!is_accepted(&[], &[&first]));
    }
}
