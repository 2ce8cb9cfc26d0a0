//! Where the main conversation of a case stands. The mock and the runner's user both go by it.
//!
//! A turn's number is usually read from the request: it is how often the assistant has spoken since the prompt. Once an
//! agent has rewritten its history, that no longer holds, and the bookmark counts on from the turn before.

use tokio::sync::watch;

use crate::model::{Output, Reply};

#[derive(Default)]
pub struct Bookmark(watch::Sender<Progress>);

#[derive(Clone, Default)]
pub struct Progress {
    /// The step that the user has come to, if the agent is driven live.
    pub step: Option<usize>,
    /// The step's latest request, once its reply has begun.
    pub latest: Option<Answered>,
    /// How many replies have begun in all.
    pub replies: usize,
    /// The text of the step's latest summary.
    pub summary: Option<String>,
    /// Whether the agent has rewritten its history during this step.
    is_rewritten: bool,
    /// Whether the case's latest turn was offered tools. It is absent until there has been a turn.
    had_tools: Option<bool>,
    /// The agent's names for the MCP tools that have been called.
    mcp_tools: Vec<String>,
}

/// A request for a turn, and what became of it.
#[derive(Clone)]
pub struct Answered {
    pub turn: usize,
    /// What the request shares with its retries.
    pub id: String,
    pub has_tools: bool,
    pub was_struck: bool,
    pub calls_a_tool: bool,
}

impl Bookmark {
    pub fn follow(&self) -> watch::Receiver<Progress> {
        self.0.subscribe()
    }

    pub fn step(&self) -> Option<usize> {
        self.0.borrow().step
    }

    pub fn begin_step(&self, step: usize) {
        self.0.send_modify(|progress| {
            progress.step = Some(step);
            progress.latest = None;
            progress.summary = None;
            progress.is_rewritten = false;
        });
    }

    pub fn note_rewriting(&self) {
        self.0.send_modify(|progress| progress.is_rewritten = true);
    }

    /// Whether a request without the scenario's token can be the next of this conversation.
    ///
    /// One that drops the tools as well is most likely a side request that the profile does not know.
    pub fn may_continue(&self, has_tools: bool) -> bool {
        let had_tools = self.0.borrow().had_tools;
        had_tools.is_some_and(|had_tools| has_tools || !had_tools)
    }

    /// The number of the turn that the request with this id asks for, if its history cannot tell.
    pub fn counted_turn(&self, id: &str) -> Option<usize> {
        let progress = self.0.borrow();
        progress.is_rewritten.then(|| match &progress.latest {
            Some(latest) if latest.was_struck || latest.id == id => latest.turn,
            Some(latest) => latest.turn + 1,
            None => 0,
        })
    }

    /// The id of the latest request, if that was for this turn and a fault struck it.
    pub fn struck_at(&self, turn: usize) -> Option<String> {
        let progress = self.0.borrow();
        let latest = progress.latest.as_ref()?;
        let is_retried = latest.was_struck && latest.turn == turn && !progress.is_rewritten;
        is_retried.then(|| latest.id.clone())
    }

    pub fn note_summary(&self, summary: &Reply) {
        let texts = summary
            .parts
            .iter()
            .filter(|part| matches!(part, Output::Text(_)));
        let text = texts.map(|part| part.chunks().concat()).collect();
        self.0.send_modify(|progress| progress.summary = Some(text));
    }

    pub fn note_answer(&self, answered: Answered) {
        self.0.send_modify(|progress| {
            progress.replies += 1;
            progress.had_tools = Some(answered.has_tools);
            progress.latest = Some(answered);
        });
    }

    pub fn note_mcp_tool(&self, name: &str) {
        self.0
            .send_modify(|progress| progress.mcp_tools.push(name.to_owned()));
    }

    pub fn is_mcp_tool(&self, name: &str) -> bool {
        self.0.borrow().mcp_tools.iter().any(|known| known == name)
    }
}
