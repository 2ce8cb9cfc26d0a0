//! Checks a finished run: first what holds for every script, then what this one expects.

use std::collections::BTreeSet;

use parity_sdk::model::Usage;
use parity_sdk::{Checks, Outcome, Result};

use crate::program::{Fact, Program, Subject, Test};

const FINAL: &str = "the final message";

pub fn judge(program: &Program, run: &Outcome, checks: &mut Checks) -> Result<()> {
    played_through(program, run, checks)?;
    let expect = program.expect()?;
    for (subject, tests) in &expect.texts {
        let (name, texts) = texts(subject, run, checks);
        for (text, test) in texts
            .iter()
            .flat_map(|text| tests.iter().map(move |test| (text, test)))
        {
            match test {
                Test::Equals(expected) => checks.equal(&name, text, expected),
                Test::Contains(part) => checks.contains(&name, text, part),
                Test::Lacks(part) => checks.lacks(&name, text, part),
            }
        }
    }
    expect
        .facts
        .iter()
        .for_each(|fact| holds(fact, run, checks));
    Ok(())
}

fn played_through(program: &Program, run: &Outcome, checks: &mut Checks) -> Result<()> {
    let turns = program.turn_count();
    let asked: BTreeSet<_> = run.turns().map(|request| request.turn).collect();
    if !asked.iter().copied().eq(0..turns) {
        let expected = format!("requests for the turns {:?}", Vec::from_iter(0..turns));
        checks.fail(
            "the turns",
            expected,
            format!("requests for the turns {:?}", Vec::from_iter(asked)),
        );
    }
    let calls = (0..turns)
        .map(|index| Ok(program.turn(index)?.reply.calls().count()))
        .sum::<Result<usize>>()?;
    let results = run.results().len();
    if results != calls {
        checks.fail(
            "the tool results",
            format!("{calls}, one for each call"),
            results.to_string(),
        );
    }
    // An agent that gives up has no answer to show. Whether it may is a matter of the exit code.
    if run.exit_code == Some(0) {
        let said = run.last_reply();
        match &run.final_message {
            Some(shown) => checks.equal(FINAL, shown.trim(), said.trim()),
            None if said.trim().is_empty() => {}
            None => checks.fail(
                FINAL,
                format!("{said:?}"),
                format!("none in the output {:?}", run.stdout),
            ),
        }
    }
    Ok(())
}

/// The check's name, and the texts to test. A text that is missing is a failure.
fn texts(subject: &Subject, run: &Outcome, checks: &mut Checks) -> (String, Vec<String>) {
    let (name, text) = match subject {
        Subject::Final => (FINAL.into(), run.final_message.clone()),
        Subject::Stdout => ("stdout".into(), Some(run.stdout.clone())),
        Subject::Stderr => ("stderr".into(), Some(run.stderr.clone())),
        Subject::Result(index) => (
            result_name(*index),
            run.results().get(*index).map(|result| result.text.clone()),
        ),
        Subject::File(path) => {
            return (
                format!("the file {path}"),
                Vec::from_iter(checks.read(path)),
            );
        }
        Subject::Model => {
            let models: BTreeSet<_> = run.turns().map(|request| request.model.clone()).collect();
            return ("the requested model".into(), Vec::from_iter(models));
        }
    };
    if text.is_none() {
        checks.fail(&name, "a text to check", "there is none");
    }
    (name, Vec::from_iter(text))
}

fn result_name(index: usize) -> String {
    format!("tool result {index}")
}

fn holds(fact: &Fact, run: &Outcome, checks: &mut Checks) {
    match fact {
        Fact::Absent(path) => checks.absent(path),
        // A missing result has been reported with its text.
        Fact::IsError(index, expected) => {
            if let Some(result) = run
                .results()
                .get(*index)
                .filter(|result| result.is_error != *expected)
            {
                let kind = |is_error| if is_error { "an error" } else { "no error" };
                let actual = format!("{}: {:?}", kind(result.is_error), result.text);
                checks.fail(&result_name(*index), kind(*expected), actual);
            }
        }
        Fact::Requests(count) => {
            checks.equal("the number of requests", run.turns().count(), *count)
        }
        Fact::Attempts(counts) => {
            let made = (0..counts.len())
                .map(|turn| run.turns().filter(|request| request.turn == turn).count());
            checks.equal(
                "the attempts at each turn",
                &made.collect::<Vec<_>>(),
                counts,
            );
        }
        Fact::Streamed(expected) => {
            if let Some(other) = run.turns().find(|request| request.stream != *expected) {
                checks.equal("whether requests are streamed", other.stream, *expected);
            }
        }
        Fact::Usage(expected) => {
            let words = |usage: Usage| {
                format!(
                    "{} tokens in, {} out",
                    usage.input_tokens, usage.output_tokens
                )
            };
            if run.usage != Some(*expected) {
                checks.fail(
                    "the reported usage",
                    words(*expected),
                    run.usage.map_or("none".into(), words),
                );
            }
        }
        Fact::ExitCode(code) => {
            if let Some(actual) = run.exit_code {
                checks.equal("the exit code", actual, *code);
            }
        }
    }
}
