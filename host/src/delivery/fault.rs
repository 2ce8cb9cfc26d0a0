//! Faults: their limits, how `--fault` spells them, and the error that each stands for.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hyper::StatusCode;

use super::pacing::{MAX_WAIT, milliseconds};
use crate::model::{ApiError, Fault, FaultKind, MAX_HEADERS, header_problem};
use crate::text::{excerpt, suggestion};

/// How many faults one reply may have.
pub const MAX_FAULTS: usize = 100;
const MAX_ATTEMPTS: usize = 1000;
const MAX_RETRY_AFTER: u32 = 86_400;
const OPTIONS: [&str; 5] = ["on", "status", "retry-after", "after", "for"];
/// Anthropic's status for an API that is overloaded. HTTP has no name for it.
const OVERLOADED: u16 = 529;

/// Refuses a fault that is out of bounds, or has a member that its kind would ignore.
pub fn check(fault: &Fault) -> Result<()> {
    if let Some(member) = needless_member(fault) {
        bail!("the fault `{}` does not take {member}", fault.kind.name());
    }
    ensure!(
        fault
            .status
            .is_none_or(|status| (400..600).contains(&status)),
        "a fault's status must be from 400 to 599"
    );
    ensure!(
        !fault.attempts.contains(&0),
        "a fault's attempts count from 1"
    );
    ensure!(
        fault.attempts.len() <= MAX_ATTEMPTS,
        "a fault may list at most {MAX_ATTEMPTS} attempts"
    );
    ensure!(
        fault.retry_after.unwrap_or(0) <= MAX_RETRY_AFTER,
        "retry-after may be at most {MAX_RETRY_AFTER} seconds"
    );
    check_headers("a fault", &fault.headers)?;
    let stall = Duration::from_millis(fault.stall_ms.unwrap_or(0));
    ensure!(
        stall <= MAX_WAIT,
        "delay limit: a stall may last at most {MAX_WAIT:?}"
    );
    Ok(())
}

/// Refuses headers that could not be sent. `owner` is what a message calls whatever has them.
pub fn check_headers(owner: &str, headers: &BTreeMap<String, String>) -> Result<()> {
    ensure!(
        headers.len() <= MAX_HEADERS,
        "{owner} may have at most {MAX_HEADERS} headers"
    );
    for (name, value) in headers {
        if let Some(problem) = header_problem(name, value) {
            bail!(
                "{owner} has the header {:?}, and {problem}",
                excerpt(name, 100)
            );
        }
    }
    Ok(())
}

fn needless_member(fault: &Fault) -> Option<&'static str> {
    let kind = fault.kind;
    let is_error = matches!(kind, FaultKind::Status | FaultKind::ErrorEvent);
    if fault.status.is_some() && !is_error {
        Some("a status")
    } else if (fault.code.is_some() || fault.message.is_some()) && !is_error {
        Some("a code or a message")
    } else if !fault.headers.is_empty() && kind != FaultKind::Status {
        Some("headers")
    } else if fault.overflow.is_some() && kind != FaultKind::Status {
        Some("an overflow")
    } else if fault.retry_after.is_some() && kind != FaultKind::Status {
        Some("a time to retry after")
    } else if fault.after_deltas.is_some() && kind == FaultKind::Status {
        Some("a count of deltas")
    } else if fault.stall_ms.is_some() && kind != FaultKind::Stall {
        Some("a length of time")
    } else {
        None
    }
}

/// Reads `429,retry-after=2,on=1` or `cut,after=3,on=1-2+5`.
pub fn parse(text: &str) -> Result<Fault> {
    let text = text.to_lowercase().replace('_', "-");
    let mut words = text.split(',').map(str::trim);
    let mut fault = parse_kind(words.next().unwrap_or_default())?;
    for word in words {
        let (option, value) = word.split_once('=').unwrap_or((word, ""));
        set_option(&mut fault, option.trim(), value.trim())?;
    }
    check(&fault)?;
    Ok(fault)
}

fn parse_kind(word: &str) -> Result<Fault> {
    if let Ok(status) = word.parse() {
        return Ok(Fault::status(status));
    }
    let spelling = |kind: FaultKind| kind.name().replace('_', "-");
    if let Some(kind) = FaultKind::ALL
        .into_iter()
        .find(|&kind| spelling(kind) == word)
    {
        return Ok(Fault::new(kind));
    }
    let others: Vec<String> = FaultKind::ALL
        .into_iter()
        .filter(|&kind| kind != FaultKind::Status)
        .map(spelling)
        .collect();
    bail!("give a status such as 429, or one of {}", others.join(", "))
}

fn set_option(fault: &mut Fault, option: &str, value: &str) -> Result<()> {
    match option {
        "on" => {
            let attempts =
                parse_attempts(value).context("`on` takes attempts such as 1, 1-3 or 1+4")?;
            fault.attempts.extend(attempts);
        }
        "status" => {
            let status = value.parse().ok();
            fault.status = Some(status.context("`status` takes one such as 529")?);
        }
        "retry-after" => {
            let seconds = value.trim_end_matches('s');
            fault.retry_after = Some(whole_number(option, seconds)?);
        }
        "after" => fault.after_deltas = Some(whole_number(option, value)?),
        "for" => fault.stall_ms = Some(milliseconds(value)?),
        _ => {
            let nearest = suggestion(option, OPTIONS);
            bail!("a fault has no option {option:?}{nearest}");
        }
    }
    Ok(())
}

fn whole_number<T: FromStr>(option: &str, value: &str) -> Result<T> {
    let number = value.parse().ok();
    number.with_context(|| format!("`{option}` takes a whole number, as in {option}=2"))
}

/// Reads `1`, `1-3` or `1+4`. A huge range is cut just past the limit, which [`check`] then names.
fn parse_attempts(text: &str) -> Option<Vec<u32>> {
    let mut attempts = Vec::new();
    for range in text.split('+') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let first: u32 = first.parse().ok()?;
        let last: u32 = last.parse().ok()?;
        if first > last {
            return None;
        }
        attempts.extend((first..=last).take(MAX_ATTEMPTS + 1));
    }
    Some(attempts)
}

/// The first of the faults that hits this attempt.
pub fn first_to_hit(faults: &[Fault], attempt: u32) -> Option<Fault> {
    faults.iter().find(|fault| fault.hits(attempt)).cloned()
}

/// Whether the client still gets the whole response, if only it waits.
pub fn only_delays(fault: &Fault) -> bool {
    fault.kind == FaultKind::Stall && fault.stall_ms.is_some()
}

/// Whether the client gets an HTTP error. Without a stream, there is nowhere to put an error event.
pub fn is_http_error(fault: &Fault, is_stream: bool) -> bool {
    match fault.kind {
        FaultKind::Status => true,
        FaultKind::ErrorEvent => !is_stream,
        _ => false,
    }
}

/// How many deltas get through before the fault strikes.
pub(super) fn after_deltas(fault: &Fault) -> usize {
    fault.after_deltas.unwrap_or(1)
}

/// The error that a status or an error event stands for.
pub fn api_error(fault: &Fault) -> ApiError {
    let status = fault.status.unwrap_or(500);
    let usual_message = || {
        format!(
            "{} (a fault that parity was asked for)",
            reason_phrase(status)
        )
    };
    ApiError {
        status,
        message: fault.message.clone().unwrap_or_else(usual_message),
        code: fault.code.clone(),
        param: None,
        retry_after: fault.retry_after,
        overflow: fault.overflow,
    }
}

/// Some clients decide whether to retry by these words.
fn reason_phrase(status: u16) -> &'static str {
    if status == OVERLOADED {
        return "Overloaded";
    }
    let known = StatusCode::from_u16(status).ok();
    known
        .and_then(|status| status.canonical_reason())
        .unwrap_or("Error")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_may_come_in_any_case_and_with_spaces() {
        let fault = parse("Error_Event, status = 529, ON=1-2+5, after=3").unwrap();
        let expected = Fault {
            attempts: vec![1, 2, 5],
            status: Some(529),
            after_deltas: Some(3),
            ..Fault::new(FaultKind::ErrorEvent)
        };
        assert_eq!(fault, expected);
    }

    #[test]
    fn a_fault_that_would_do_something_else_than_it_says_is_refused() {
        for (text, words) in [
            ("cut,status=500", "does not take a status"),
            ("429,on=3-1", "`on` takes attempts"),
            ("429,on=0", "count from 1"),
            ("429,on=1-4000000000", "at most 1000 attempts"),
            ("200", "from 400 to 599"),
        ] {
            let message = parse(text).unwrap_err().to_string();
            assert!(message.contains(words), "{text}: {message}");
        }
    }
}
