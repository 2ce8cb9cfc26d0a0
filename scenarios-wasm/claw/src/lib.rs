//! The twelve scenarios of claw-code's mock parity harness, for agents with claw's command line.
//!
//! `contract` has what they all share. The scenarios themselves are in `text`, `files`, `shell`
//! and `plugin`, by the tools that they call.

mod contract;
mod evidence;
mod files;
mod plugin;
mod shell;
mod text;

use parity_sdk::Scenario;

/// The scenarios, in the order of claw's own harness.
pub fn scenarios() -> [Scenario; 12] {
    let scenarios = [
        text::streaming_text(),
        files::read_file_roundtrip(),
        files::grep_chunk_assembly(),
        files::write_file_allowed(),
        files::write_file_denied(),
        files::multi_tool_turn_roundtrip(),
        shell::bash_stdout_roundtrip(),
        shell::bash_permission_prompt_approved(),
        shell::bash_permission_prompt_denied(),
        plugin::plugin_tool_roundtrip(),
        text::auto_compact_triggered(),
        text::token_cost_reporting(),
    ];
    scenarios.map(Scenario::forbid_other_changes)
}

parity_sdk::scenarios!(scenarios);
