//! A conversation on disk, for `--resume` and `--save`. It is read before the task and written after it.
//!
//! The layout is claw's: `.claw/sessions/ID.jsonl`, with one record a line.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::conversation::{Conversation, text_block};
use crate::text::read_typed;

/// The file in which the conversation is to be saved, and the records in it that are not messages.
pub struct History {
    path: PathBuf,
    /// The file's first record.
    meta: Value,
    /// Records that this agent does not use, and writes back as they came.
    other_records: Vec<Value>,
}

impl History {
    /// The history to be saved as `id` under `folder`. Reads the one that is resumed into the conversation.
    pub fn open(
        folder: &Path,
        id: &str,
        resumed_id: Option<&str>,
        conversation: &mut Conversation,
    ) -> Result<Self> {
        let path = file_of(folder, id);
        ensure!(
            resumed_id == Some(id) || !path.exists(),
            "{} exists; continue it with --resume {id}",
            path.display()
        );

        let mut history = Self {
            path,
            meta: json!({ "type": "session_meta", "version": 1, "created_at_ms": now_ms() }),
            other_records: Vec::new(),
        };
        if let Some(resumed_id) = resumed_id {
            history.read(&file_of(folder, resumed_id), conversation)?;
        }
        history.meta["session_id"] = id.into();
        Ok(history)
    }

    fn read(&mut self, file: &Path, conversation: &mut Conversation) -> Result<()> {
        for (index, line) in read_typed(file)?.lines().enumerate() {
            if line.trim().is_empty() {
                continue;
            }
            self.read_record(line, conversation)
                .with_context(|| format!("{}, line {}", file.display(), index + 1))?;
        }
        Ok(())
    }

    fn read_record(&mut self, line: &str, conversation: &mut Conversation) -> Result<()> {
        let record: Value = serde_json::from_str(line).context("not JSON")?;
        let Some(kind) = record["type"].as_str() else {
            bail!("the record has no \"type\"");
        };
        match kind {
            "session_meta" => self.meta = record,
            "message" => read_message(&record["message"], conversation)?,
            "compaction" | "prompt_history" => self.other_records.push(record),
            _ => bail!(
                "the type is {kind:?}, not message, session_meta, compaction or prompt_history"
            ),
        }
        Ok(())
    }

    pub fn save(&mut self, conversation: &Conversation) -> Result<()> {
        self.meta["updated_at_ms"] = now_ms().into();
        let mut records = vec![self.meta.clone()];
        records.extend(self.other_records.iter().cloned());
        records.extend(message_records(conversation));

        let text: String = records.iter().map(|record| format!("{record}\n")).collect();
        replace_file(&self.path, &text)
            .with_context(|| format!("cannot save {}", self.path.display()))
    }
}

fn file_of(folder: &Path, id: &str) -> PathBuf {
    folder.join(format!(".claw/sessions/{id}.jsonl"))
}

fn now_ms() -> u64 {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_epoch.as_millis() as u64
}

/// Writes all or nothing, so that a failure leaves the earlier file whole.
fn replace_file(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

/// Adds a stored message to the conversation. One from the `system` is a digest.
fn read_message(message: &Value, conversation: &mut Conversation) -> Result<()> {
    let blocks = message["blocks"]
        .as_array()
        .context("the message has no list of \"blocks\"")?;
    let role = match message["role"].as_str() {
        Some("user" | "tool") => "user",
        Some("assistant") => "assistant",
        Some("system") => {
            let texts = blocks.iter().filter_map(|block| block["text"].as_str());
            conversation.digest.extend(texts.map(str::to_owned));
            return Ok(());
        }
        _ => bail!(
            "the role is {}, not user, assistant, tool or system",
            message["role"]
        ),
    };

    let content = blocks.iter().map(read_block).collect::<Result<_>>()?;
    conversation.push(role, content);
    Ok(())
}

/// Turns a stored block into the API's form.
fn read_block(block: &Value) -> Result<Value> {
    let text = |name| {
        block[name]
            .as_str()
            .with_context(|| format!("a block lacks the text {name:?}"))
    };
    Ok(match text("type")? {
        "text" => text_block(text("text")?),
        "tool_use" => {
            let input: Value =
                serde_json::from_str(text("input")?).context("a call's input is not JSON")?;
            json!({ "type": "tool_use", "id": text("id")?, "name": text("name")?, "input": input })
        }
        "tool_result" => json!({
            "type": "tool_result",
            "tool_use_id": text("tool_use_id")?,
            "content": text("output")?,
            "is_error": block["is_error"] == true,
        }),
        _ => block.clone(),
    })
}

/// A record for the digest, if there is one, and for each message.
fn message_records(conversation: &Conversation) -> Vec<Value> {
    let mut records = Vec::new();
    if !conversation.digest.is_empty() {
        let lines = conversation.digest.iter().map(|line| text_block(line));
        records.push(message_record("system", lines.collect()));
    }

    // A stored result names its tool, which only the tool call before it knows.
    let mut tool_names_by_id = HashMap::new();
    for message in &conversation.messages {
        let mut blocks = Vec::new();
        for block in &message.content {
            if block["type"] == "tool_use" {
                tool_names_by_id.insert(&block["id"], &block["name"]);
            }
            blocks.push(stored_block(block, &tool_names_by_id));
        }
        let is_results = message.content[0]["type"] == "tool_result";
        let role = if is_results { "tool" } else { message.role };
        records.push(message_record(role, blocks));
    }
    records
}

fn message_record(role: &str, blocks: Vec<Value>) -> Value {
    json!({ "type": "message", "message": { "role": role, "blocks": blocks } })
}

/// Turns a block of the API's into the stored form.
fn stored_block(block: &Value, tool_names_by_id: &HashMap<&Value, &Value>) -> Value {
    match block["type"].as_str() {
        Some("tool_use") => json!({
            "type": "tool_use",
            "id": block["id"],
            "name": block["name"],
            "input": block["input"].to_string(),
        }),
        Some("tool_result") => json!({
            "type": "tool_result",
            "tool_use_id": block["tool_use_id"],
            "tool_name": tool_names_by_id.get(&block["tool_use_id"]),
            "output": block["content"],
            "is_error": block["is_error"],
        }),
        _ => block.clone(),
    }
}
