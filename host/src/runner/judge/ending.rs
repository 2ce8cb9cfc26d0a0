//! Judges how the agent's process ended.

use rustix::process::Signal;

use super::evidence::Stop;
use crate::model::Failure;
use crate::process::Exit;
use crate::runner::agent::{Cut, MAX_OUTPUT_BYTES};
use crate::runner::plan::{Case, Runner};

/// The exit codes by which a shell says that it cannot run a program, or cannot find it.
const NOT_FOUND_CODES: [i32; 2] = [126, 127];

const SIGINT: i32 = Signal::INT.as_raw();

/// What was wrong with the way in which the agent ended, if anything was.
pub fn failure(
    case: &Case,
    runner: &Runner,
    end: &Result<Exit, Cut<Stop>>,
    was_interrupted: bool,
) -> Option<Failure> {
    match end {
        // An agent may take SIGINT as it likes, so long as it ends and does not crash.
        Ok(Exit::Code(_) | Exit::Signal(SIGINT)) if was_interrupted => None,
        Ok(exit) => of_exit(case, runner, exit),
        Err(Cut::Stopped(stop)) => of_stop(case, runner, stop),
        Err(Cut::OverLimit(limit)) => Some(Failure::new(
            limit.name(),
            limit.to_string(),
            "it used more, and was stopped",
        )),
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

fn of_stop(case: &Case, runner: &Runner, stop: &Stop) -> Option<Failure> {
    let end = if case.scenario.steps.is_empty() {
        "an exit"
    } else {
        "an answer to every step"
    };
    match stop {
        Stop::Interrupted => None,
        Stop::TimedOut => Some(Failure::new(
            "the time limit",
            format!("{end} within {:?} (--timeout)", runner.timeout),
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
