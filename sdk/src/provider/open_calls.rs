//! Pairs tool results with their tool calls, for an API in which ids are optional on both sides.

/// The tool calls of a history that have no result yet.
#[derive(Default)]
pub struct OpenCalls<'a>(Vec<OpenCall<'a>>);

struct OpenCall<'a> {
    id: String,
    name: &'a str,
}

impl<'a> OpenCalls<'a> {
    /// Notes a tool call, and returns its id. One that has none is named by its place: the index of
    /// its message, and its own index there.
    pub fn open(&mut self, id: Option<&str>, name: &'a str, place: [usize; 2]) -> String {
        let id = match id {
            Some(id) if !id.is_empty() => id.to_owned(),
            _ => format!("call_{}_{}", place[0], place[1]),
        };
        self.0.push(OpenCall {
            id: id.clone(),
            name,
        });
        id
    }

    /// Returns the id of the tool call that a result answers: the one of its id, or else the first
    /// of its name, or else the first of all.
    pub fn answer(&mut self, id: Option<&str>, name: &str) -> Option<String> {
        if self.0.is_empty() {
            return None;
        }
        let by_id = self.0.iter().position(|call| id == Some(&call.id));
        let by_name = || self.0.iter().position(|call| call.name == name);
        let position = by_id.or_else(by_name).unwrap_or(0);
        Some(self.0.remove(position).id)
    }
}
