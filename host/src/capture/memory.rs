//! Memories, of which a capture keeps five members.

use super::adapters::log_failure;
use super::{Refusal, Saved, Session, Surface, Tap};
use crate::canonical::Json;
use crate::storage::pack::{Direction, is_falsy, text_of};

const MAX_MEMORIES: usize = 100;

/// Keeps `id`, `category`, `visibility`, `content` and `source_type`. The surface adapter cuts a long `content`.
pub fn narrow_memory(memory: &Json) -> Json {
    if memory.as_object().is_none() {
        return Json::object([("content", text_of(memory).into())]);
    }
    let text = |value: Option<&Json>, otherwise: &str| match value.filter(|value| !is_falsy(value))
    {
        Some(value) => text_of(value).into(),
        None => otherwise.into(),
    };
    let source_type = memory
        .get("evidence")
        .and_then(|evidence| evidence.as_array()?.first()?.get("source_type"));
    let copied = ["id", "category", "visibility"]
        .map(|name| (name, memory.get(name).cloned().unwrap_or_default()));
    let made = [
        ("content", text(memory.get("content"), "")),
        ("source_type", text(source_type, "unknown")),
    ];
    Json::object(copied.into_iter().chain(made))
}

impl Tap {
    /// Captures a whole memory write: its first 100 memories, narrowed, as asked for and then as accepted.
    pub async fn memory_write(
        &self,
        session: Session<'_>,
        source: &str,
        memories: &[Json],
    ) -> Option<Saved> {
        let saved = self.try_memory_write(session, source, memories).await;
        if let Err(Refusal::Failed(error)) = &saved {
            log_failure("record a memory write", error);
        }
        saved.ok()
    }

    pub(crate) async fn try_memory_write(
        &self,
        session: Session<'_>,
        source: &str,
        memories: &[Json],
    ) -> Result<Saved, Refusal> {
        let surface = Surface {
            route: "memory-write",
            ..Surface::new("memory_write", source)
        };
        let request = Json::object([
            ("memory_count", memories.len().into()),
            ("source", source.into()),
        ]);
        let mut invocation = self.start_surface(session, surface, &request).await?;
        let narrowed: Json = memories
            .iter()
            .take(MAX_MEMORIES)
            .map(narrow_memory)
            .collect();
        for (direction, kind) in [
            (Direction::Client, "memory_write_request"),
            (Direction::Inbound, "accepted_memories"),
        ] {
            invocation.cut_values += usize::from(memories.len() > MAX_MEMORIES);
            invocation
                .observe(
                    direction,
                    Json::object([("type", kind.into()), ("memories", narrowed.clone())]),
                )
                .await?;
        }
        Ok(invocation.persist().await?)
    }
}
