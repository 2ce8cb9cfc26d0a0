//! What any agent should do for a user who stays: remember, ask, stop, resume and delegate.
//!
//! Every scenario here has steps, so an agent without a live driver skips the pack.

mod history;
mod replies;
mod tools;
mod user;

use parity_sdk::Scenario;

/// The scenarios, in the order in which they run.
fn scenarios() -> [Scenario; 13] {
    [
        history::second_prompt(),
        user::allowed_command(),
        user::denied_command(),
        user::interrupted_reply(),
        user::interrupted_command(),
        history::relaunch(),
        tools::mcp_call(),
        tools::mcp_over_http(),
        tools::mcp_error(),
        tools::edit(),
        history::compaction(),
        tools::subagent(),
        history::retry_after(),
    ]
}

parity_sdk::scenarios!(scenarios);
