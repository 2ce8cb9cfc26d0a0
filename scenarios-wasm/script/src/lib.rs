//! Interprets a script, which is a scenario in TOML, or an inline reply, which is one turn in JSON.
//!
//! `document` parses either into one kind of tree. `read` checks that tree once and turns it into a
//! `Program`, which the host hands back with every invocation. `play` answers a request from the
//! program, and `judge` checks a finished run against it.

mod document;
mod judge;
mod play;
mod program;
mod read;
mod template;
mod wording;

use parity_sdk::model::{Pack, Source};
use parity_sdk::scenario::ScenarioPack;
use parity_sdk::{Checks, Outcome, Reply, Request, Result};

use program::Program;

/// The scenario pack whose one scenario is whatever script or inline reply it is given.
pub struct Interpreter;

impl ScenarioPack for Interpreter {
    fn describe(source: &Source) -> Result<Pack> {
        let scenario = if source.inline {
            read::inline_reply(&source.text).map_err(|mistake| mistake.sentence())?
        } else {
            read::script(source).map_err(|mistake| mistake.draw(source))?
        };
        Ok(Pack {
            scenarios: vec![scenario],
        })
    }

    fn respond(request: &Request) -> Result<Reply> {
        let program = Program::new(&request.data);
        play::respond(&program, request).map_err(|problem| wording::one_line(&problem))
    }

    fn check(outcome: &Outcome, checks: &mut Checks) -> Result<()> {
        judge::judge(&Program::new(&outcome.data), outcome, checks)
    }
}

parity_sdk::scenario_pack!(Interpreter);
