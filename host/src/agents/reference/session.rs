//! Conversations on disk, in claw's layout: `.claw/sessions/ID.jsonl`, one record a line.

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use super::conversation::{Conversation, text_block};
use crate::text::read_typed;

pub struct Session {
    path: PathBuf,
    /// The records that are not messages, with `session_meta` first.
    header: Vec<Value>,
}

impl Session {
    /// Reads the conversation to `resume`. The session is where it would be saved, if it has a name.
    pub fn open(
        workspace: &Path,
        resume: Option<&str>,
        save: Option<&str>,
    ) -> Result<(Option<Self>, Conversation)> {
        let file = |id| workspace.join(format!(".claw/sessions/{id}.jsonl"));
        let mut conversation = Conversation::default();
        let Some(id) = save.or(resume) else {
            return Ok((None, conversation));
        };
        let path = file(id);
        ensure!(
            resume == Some(id) || !path.exists(),
            "{} exists; continue it with --resume {id}",
            path.display()
        );

        let mut header =
            vec![json!({ "type": "session_meta", "version": 1, "created_at_ms": now_ms() })];
        if let Some(path) = resume.map(file) {
            for (index, line) in read_typed(&path)?
                .lines()
                .enumerate()
                .filter(|(_, line)| !line.trim().is_empty())
            {
                read_record(line, &mut header, &mut conversation)
                    .with_context(|| format!("{}, line {}", path.display(), index + 1))?;
            }
        }
        header[0]["session_id"] = id.into();
        Ok((Some(Self { path, header }), conversation))
    }

    pub fn save(mut self, conversation: &Conversation) -> Result<()> {
        self.header[0]["updated_at_ms"] = now_ms().into();
        let lines: String = self
            .header
            .iter()
            .chain(&records(conversation))
            .map(|line| format!("{line}\n"))
            .collect();
        replace(&self.path, &lines).with_context(|| format!("cannot save {}", self.path.display()))
    }
}

fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .map_or(0, |time| time.as_millis() as u64)
}

/// All or nothing, so that a failure leaves the earlier session whole.
fn replace(path: &Path, text: &str) -> Result<()> {
    let folder = path.parent().context("it has no folder")?;
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.persist(path)?;
    Ok(())
}

fn read_record(line: &str, header: &mut Vec<Value>, conversation: &mut Conversation) -> Result<()> {
    let record: Value = serde_json::from_str(line).context("not JSON")?;
    match record["type"]
        .as_str()
        .context("the record has no \"type\"")?
    {
        "session_meta" => header[0] = record,
        "message" => read_message(&record["message"], conversation)?,
        "compaction" | "prompt_history" => header.push(record),
        other => {
            bail!("the type is {other:?}, not message, session_meta, compaction or prompt_history")
        }
    }
    Ok(())
}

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
    conversation.push(role, blocks.iter().map(read_block).collect::<Result<_>>()?);
    Ok(())
}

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

fn records(conversation: &Conversation) -> Vec<Value> {
    let record = |role, blocks: Vec<Value>| json!({ "type": "message", "message": { "role": role, "blocks": blocks } });
    let mut records = Vec::new();
    if !conversation.digest.is_empty() {
        records.push(record(
            "system",
            conversation
                .digest
                .iter()
                .map(|line| text_block(line))
                .collect(),
        ));
    }
    let mut tool_names = HashMap::new();
    for message in &conversation.messages {
        let role = if message.content[0]["type"] == "tool_result" {
            "tool"
        } else {
            message.role
        };
        records.push(record(
            role,
            message
                .content
                .iter()
                .map(|block| stored_block(block, &mut tool_names))
                .collect(),
        ));
    }
    records
}

/// A stored result names its tool, which only the call before it knows.
fn stored_block<'a>(block: &'a Value, tool_names: &mut HashMap<&'a Value, &'a Value>) -> Value {
    match block["type"].as_str() {
        Some("tool_use") => {
            tool_names.insert(&block["id"], &block["name"]);
            json!({ "type": "tool_use", "id": block["id"], "name": block["name"], "input": block["input"].to_string() })
        }
        Some("tool_result") => json!({
            "type": "tool_result",
            "tool_use_id": block["tool_use_id"],
            "tool_name": tool_names.get(&block["tool_use_id"]),
            "output": block["content"],
            "is_error": block["is_error"],
        }),
        _ => block.clone(),
    }
}
