//! Judges how the agent's process ended.

use super::evidence::Stop;
use crate::model::Failure;
use crate::process::Exit;
use crate::runner::agent::{Cut, MAX_OUTPUT_BYTES};
use crate::runner::plan::{Case, Runner};

/// The exit codes by which a shell says that it cannot run a program, or cannot find it.
const NOT_FOUND_CODES: [i32; 2] = [126, 127];

/// What was wrong with the way in which the agent ended, if anything was.
pub fn failure(case: &Case, runner: &Runner, end: &Result<Exit, Cut<Stop>>) -> Option<Failure> {
    match end {
        Ok(exit) => of_exit(case, runner, exit),
        Err(Cut::Stopped(stop)) => of_stop(runner, stop),
        Err(Cut::TooMuchOutput) => {
            let mebibytes = MAX_OUTPUT_BYTES >> 20;
            Some(Failure::new(
                "the output limit",
                format!("at most {mebibytes} MiB each of stdout and stderr"),
                "it printed more, and was stopped",
            ))
        }
    }
}

fn of_exit(case: &Case, runner: &Runner, exit: &Exit) -> Option<Failure> {
    let hint = match runner.bubblewrap {
        Some(_) => "; if the agent needs files that the seal hides, pass --mount PATH",
        None => "",
    };
    let actual = match exit {
        Exit::Code(0) => return None,
        Exit::Code(code) if NOT_FOUND_CODES.contains(code) => {
            format!("{code}, a program was not found{hint}")
        }
        Exit::Code(_) if case.scenario.setup.any_exit => return None,
        Exit::Code(code) => code.to_string(),
        Exit::Signal(signal) => format!("killed by signal {signal}"),
        Exit::NotStarted(error) => {
            let actual = format!("{error}{hint}");
            return Some(Failure::new("starting the agent", "it starts", actual));
        }
    };
    Some(Failure::new("the exit code", "0", actual))
}

fn of_stop(runner: &Runner, stop: &Stop) -> Option<Failure> {
    match stop {
        Stop::Interrupted => None,
        Stop::TimedOut => Some(Failure::new(
            "the time limit",
            format!("an exit within {:?} (--timeout)", runner.timeout),
            "timed out, and was killed",
        )),
        Stop::Flooded => Some(Failure::new(
            "the request cap",
            format!("at most {} requests (--max-requests)", runner.max_requests),
            "it sent more, and was stopped",
        )),
        Stop::Repeated(turns) => Some(Failure::new(
            "requests to the model",
            format!("{turns}, as in the plain run"),
            "it asked again, and was stopped",
        )),
    }
}
