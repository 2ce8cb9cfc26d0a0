//! The adapter for a write of memories. It narrows each memory to five members, and captures them through a surface.

use super::adapters::{Session, Surface, log_failure};
use super::call::Saved;
use super::tap::{Refusal, Tap};
use crate::canonical::Json;
use crate::storage::pack::{Direction, is_falsy, text_of};

/// How many of a write's memories are kept.
const MAX_MEMORIES: usize = 100;

/// Keeps `id`, `category`, `visibility`, `content` and `source_type`. The surface adapter cuts a long `content`.
pub fn narrow_memory(memory: &Json) -> Json {
    if memory.as_object().is_none() {
        return Json::object([("content", text_of(memory).into())]);
    }
    let copy = |name| memory.get(name).cloned().unwrap_or_default();
    Json::object([
        ("id", copy("id")),
        ("category", copy("category")),
        ("visibility", copy("visibility")),
        ("content", text_or(memory.get("content"), "")),
        ("source_type", text_or(first_source_type(memory), "unknown")),
    ])
}

fn first_source_type(memory: &Json) -> Option<&Json> {
    let evidence = memory.get("evidence")?.as_array()?;
    evidence.first()?.get("source_type")
}

/// The value as text, or the default if it is absent or Python would take it for false.
fn text_or(value: Option<&Json>, default: &str) -> Json {
    match value {
        Some(value) if !is_falsy(value) => text_of(value).into(),
        _ => default.into(),
    }
}

impl Tap {
    /// Captures a whole memory write: its first 100 memories, narrowed, as asked for and then as accepted.
    ///
    /// It gives `None` if the capture is off or fails, and a failure is only logged.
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

    /// Like [`Self::memory_write`], for a caller that wants the errors.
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

        let kept = memories.iter().take(MAX_MEMORIES);
        let narrowed: Json = kept.map(narrow_memory).collect();
        for (direction, kind) in [
            (Direction::Client, "memory_write_request"),
            (Direction::Inbound, "accepted_memories"),
        ] {
            if memories.len() > MAX_MEMORIES {
                invocation.budget.cut_values += 1;
            }
            let payload = Json::object([("type", kind.into()), ("memories", narrowed.clone())]);
            invocation.observe(direction, payload).await?;
        }
        Ok(invocation.persist().await?)
    }
}
