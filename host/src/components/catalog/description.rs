//! Refuses a scenario whose description the host could not safely or sensibly act on.

use std::path::{Component, Path};

use anyhow::{Result, ensure};

use crate::model::{Interrupt, Scenario};
use crate::text::excerpt;

const MAX_STEPS: usize = 100;
const MAX_RELAUNCHES: usize = 10;
const MAX_MCP_SERVERS: usize = 20;
const MAX_MCP_NAME_CHARS: usize = 64;
const MAX_MCP_DELAY_MS: u64 = 900_000;
const MAX_HOME_PATTERNS: usize = 100;

pub fn check(scenario: &Scenario) -> Result<()> {
    check_steps(scenario)?;
    check_mcp(scenario)?;
    ensure!(
        scenario.setup.home_files.len() <= MAX_HOME_PATTERNS,
        "it names over {MAX_HOME_PATTERNS} files in the agent's home"
    );

    let of_steps = scenario.steps.iter().flat_map(|step| &step.interrupt);
    for interrupt in of_steps.chain(&scenario.setup.interrupt) {
        if let Interrupt::File(path) = interrupt {
            let mut parts = Path::new(path).components();
            ensure!(
                !path.is_empty() && parts.all(|part| matches!(part, Component::Normal(_))),
                "it waits for the file {:?}; use a path inside the workspace, without `..`",
                excerpt(path, 100)
            );
        }
    }
    Ok(())
}

fn check_steps(scenario: &Scenario) -> Result<()> {
    let Scenario { steps, setup, .. } = scenario;
    let Some(first) = steps.first() else {
        return Ok(());
    };
    ensure!(steps.len() <= MAX_STEPS, "it has over {MAX_STEPS} steps");
    ensure!(
        steps.iter().filter(|step| step.relaunch).count() <= MAX_RELAUNCHES,
        "it relaunches the agent over {MAX_RELAUNCHES} times"
    );
    ensure!(
        !first.relaunch,
        "its first step relaunches, but has no conversation to resume"
    );
    let is_for_one_prompt = !setup.prompt.is_empty()
        || !setup.stdin.is_empty()
        || !setup.only_tools.is_empty()
        || !setup.resume.is_empty()
        || setup.interrupt.is_some();
    ensure!(
        !is_for_one_prompt,
        "it has steps, so its set-up cannot have `prompt`, `stdin`, `only_tools`, `resume` or `interrupt`"
    );
    Ok(())
}

/// The names end up in a URL, and in the names of the agent's tools.
fn check_mcp(scenario: &Scenario) -> Result<()> {
    let servers = &scenario.setup.mcp;
    ensure!(
        servers.len() <= MAX_MCP_SERVERS,
        "it has over {MAX_MCP_SERVERS} MCP servers"
    );
    for (server, tools) in servers {
        for name in tools.keys().chain([server]) {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
            ensure!(
                (1..=MAX_MCP_NAME_CHARS).contains(&name.len()) && name.bytes().all(is_plain),
                "{:?} cannot name an MCP server or tool; use up to {MAX_MCP_NAME_CHARS} ASCII letters, digits, `_` and `-`",
                excerpt(name, 100)
            );
        }
        ensure!(
            tools.values().all(|tool| tool.delay_ms <= MAX_MCP_DELAY_MS),
            "a tool of the MCP server {server} has a `delay_ms` over {MAX_MCP_DELAY_MS}"
        );
    }
    Ok(())
}
