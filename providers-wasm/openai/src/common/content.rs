//! From what a message of either API says to the parts of a neutral conversation.

use std::borrow::Cow;

use parity_sdk::model::{Part, ToolCall, ToolResult};
use parity_sdk::provider::{Member, Speaker};
use parity_sdk::{Value, json};
use serde::Deserialize;

/// The speaker of a message, if its role is one that both APIs know.
pub fn speaker(role: &str) -> Option<Speaker> {
    match role {
        "system" | "developer" => Some(Speaker::System),
        "user" => Some(Speaker::User),
        "assistant" => Some(Speaker::Assistant),
        _ => None,
    }
}

/// An entry in a list of content.
#[derive(Deserialize)]
#[serde(expecting = "a content part object")]
pub struct ContentPart<'a> {
    #[serde(rename = "type", borrow)]
    pub kind: Cow<'a, str>,
    #[serde(default)]
    pub text: Member<'a>,
    #[serde(default)]
    pub file_data: Member<'a>,
    #[serde(default)]
    file: Member<'a>,
    #[serde(default)]
    image_url: Member<'a>,
    #[serde(default)]
    input_audio: Member<'a>,
}

impl ContentPart<'_> {
    pub fn is_text(&self) -> bool {
        matches!(
            &*self.kind,
            "text" | "input_text" | "output_text" | "summary_text"
        )
    }

    fn media_bytes(&self) -> usize {
        let members = [self.file_data, self.file, self.image_url, self.input_audio];
        members.iter().map(|member| member.json().len()).sum()
    }

    fn into_neutral(self) -> Part {
        if self.is_text() {
            Part::Text(self.text.get())
        } else {
            Part::Other(self.kind.into())
        }
    }
}

/// Converts content, which is a string or a list of parts.
pub fn parts(content: Member) -> Vec<Part> {
    if content.is_string() {
        return vec![Part::Text(content.get())];
    }
    let parts: Vec<ContentPart> = content.get();
    parts.into_iter().map(ContentPart::into_neutral).collect()
}

/// The size of some content without its images, audio and files, whose sizes say little about their tokens.
pub fn text_bytes(content: Member) -> usize {
    let bytes = content.json().len();
    if !content.json().starts_with('[') {
        return bytes;
    }
    let parts: Vec<ContentPart> = content.get();
    bytes - parts.iter().map(ContentPart::media_bytes).sum::<usize>()
}

/// The texts in some content, a line apart.
pub fn text(content: Member) -> String {
    let mut texts = Vec::new();
    for part in parts(content) {
        if let Part::Text(text) = part {
            texts.push(text);
        }
    }
    texts.join("\n")
}

/// The result of the tool call with this id. Neither API marks a result as an error.
pub fn tool_result(id: String, content: Member) -> Part {
    Part::ToolResult(ToolResult {
        id,
        text: text(content),
        is_error: false,
    })
}

/// A tool call whose input is JSON. Arguments that are not JSON stay a string, since the API does
/// not check them either.
pub fn function_call(id: String, name: String, arguments: String) -> Part {
    let input = match arguments.trim() {
        "" => json!({}),
        text => serde_json::from_str(text).unwrap_or_else(|_| Value::from(text)),
    };
    Part::ToolCall(ToolCall { id, name, input })
}
