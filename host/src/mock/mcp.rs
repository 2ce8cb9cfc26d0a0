//! Finds the MCP server that a request is for, and sends its answer.

use anyhow::{Result, bail};
use hyper::header::{ALLOW, HeaderValue};

use super::select::HEADER;
use super::settings::Settings;
use crate::components::catalog::{Catalog, Scenario};
use crate::delivery::Answer;
use crate::http::listener;
use crate::mcp::{self, PREFIX};
use crate::model::{Head, Received};
use crate::session::{Entry, Session};

/// A server, and the scenario that sets it up.
pub struct Server {
    scenario: Scenario,
    name: String,
    adds_structured_content: bool,
}

/// The server of the case, of a scenario that is named, or else of the only dropped-in one that has it.
pub async fn find(
    head: &Head,
    session: &Session,
    settings: &Settings,
    catalog: &Catalog,
) -> Result<Option<Server>> {
    let Some(name) = head.path.strip_prefix(PREFIX) else {
        return Ok(None);
    };
    let name = name.trim_end_matches('/');
    let has_it = |scenario: &Scenario| scenario.setup.mcp.contains_key(name);
    let live = settings
        .agent
        .as_ref()
        .and_then(|agent| agent.live.as_ref());
    let found = |scenario| Server {
        scenario,
        adds_structured_content: live.is_some_and(|live| live.needs_structured_content),
        name: name.to_owned(),
    };
    if let Some(case) = &settings.case {
        return Ok(has_it(case).then(|| found(case.clone())));
    }

    let of_session = session.options().scenario;
    let by_default = settings.default_scenario.as_deref();
    let named = [head.header(HEADER), of_session.as_deref(), by_default];
    for wanted in named.into_iter().flatten() {
        let scenario = catalog.find(wanted.trim()).await?;
        if has_it(&scenario) {
            return Ok(Some(found(scenario)));
        }
    }

    let mut candidates = catalog.dropped_in().filter(has_it);
    let Some(first) = candidates.next() else {
        return Ok(None);
    };
    if let Some(second) = candidates.find(|other| other.setup.mcp[name] != first.setup.mcp[name]) {
        bail!(
            "{} and {} each have an MCP server {name}; send the header {HEADER}, or start parity with --scenario NAME",
            first.id(),
            second.id()
        );
    }
    Ok(Some(found(first)))
}

impl Server {
    /// The request's body is the entry's.
    pub async fn answer(&self, method: &str, session: &Session, entry: &mut Entry) -> Answer {
        entry.received.kind = Received::MCP.into();
        entry.scenario = Some(self.scenario.name.clone());
        // So a server says that it has no stream of its own to listen to, and no session to end.
        if method != "POST" {
            let mut response = listener::error(405, "this MCP server takes only POST");
            let allowed = HeaderValue::from_static("POST");
            response.headers_mut().insert(ALLOW, allowed);
            return Answer::Whole(response);
        }

        entry.mcp_call = mcp::call_in(&self.name, &entry.body);
        let tools = &self.scenario.setup.mcp[&self.name];
        let mut answer = mcp::answer(&self.name, tools, &entry.body);
        if self.adds_structured_content {
            answer.add_structured_content();
        }
        if !answer.delay.is_zero() {
            let delay = tokio::time::sleep(answer.delay);
            session.closing.run_until_cancelled(delay).await;
        }
        Answer::Whole(match &answer.message {
            Some(message) => listener::json(answer.status, message),
            None => listener::whole(answer.status, "text/plain", ""),
        })
    }
}
