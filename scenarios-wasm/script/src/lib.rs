//! Interprets a scenario that is written in TOML.
//!
//! `read` checks a script once and turns it into a [`Program`], which the host hands back with
//! every call. `play` answers from it, and `judge` checks a run against it.

mod judge;
mod node;
mod play;
mod program;
mod read;
mod template;

use parity_sdk::model::{Pack, Source};
use parity_sdk::scenario::ScenarioPack;
use parity_sdk::{Checks, Outcome, Reply, Request, Result};

use program::Program;

pub struct Interpreter;

impl ScenarioPack for Interpreter {
    fn describe(source: &Source) -> Result<Pack> {
        Ok(Pack {
            scenarios: vec![read::scenario(source)?],
        })
    }

    fn respond(request: &Request) -> Result<Reply> {
        play::respond(&Program(&request.data), request)
    }

    fn check(outcome: &Outcome, checks: &mut Checks) -> Result<()> {
        judge::judge(&Program(&outcome.data), outcome, checks)
    }
}

parity_sdk::scenario_pack!(Interpreter);
