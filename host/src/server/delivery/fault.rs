//! Faults: their limits, how `--fault` spells them, and what each does to a schedule.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::Schedule;
use super::pacing::{MAX_WAIT, milliseconds};
use crate::components::catalog::Provider;
use crate::model::{ApiError, Content, Fault, FaultKind, Order, Outline, Response};
use crate::text::suggestion;

pub const MAX_FAULTS: usize = 100;
const MAX_ATTEMPTS: usize = 1000;
const MAX_RETRY_AFTER: u32 = 86_400;
const OPTIONS: [&str; 5] = ["on", "status", "retry-after", "after", "for"];

/// Refuses a fault that is out of bounds, or has a member that its kind would ignore.
pub fn check(fault: &Fault) -> Result<()> {
    let Fault {
        kind,
        attempts,
        status,
        retry_after,
        after_deltas,
        stall_ms,
    } = fault;
    let members = [
        (
            "a status",
            status.is_some(),
            matches!(kind, FaultKind::Status | FaultKind::ErrorEvent),
        ),
        (
            "a time to retry after",
            retry_after.is_some(),
            *kind == FaultKind::Status,
        ),
        (
            "a count of deltas",
            after_deltas.is_some(),
            *kind != FaultKind::Status,
        ),
        (
            "a length of time",
            stall_ms.is_some(),
            *kind == FaultKind::Stall,
        ),
    ];
    for (member, given, fits) in members {
        ensure!(
            fits || !given,
            "the fault `{}` does not take {member}",
            kind.name()
        );
    }
    ensure!(
        status.is_none_or(|status| (400..600).contains(&status)),
        "a fault's status must be from 400 to 599"
    );
    ensure!(!attempts.contains(&0), "a fault's attempts count from 1");
    ensure!(
        attempts.len() <= MAX_ATTEMPTS,
        "a fault may list at most {MAX_ATTEMPTS} attempts"
    );
    ensure!(
        retry_after.unwrap_or(0) <= MAX_RETRY_AFTER,
        "retry-after may be at most {MAX_RETRY_AFTER} seconds"
    );
    let stall = Duration::from_millis(stall_ms.unwrap_or(0));
    ensure!(
        stall <= MAX_WAIT,
        "delay limit: a stall may last at most {MAX_WAIT:?}"
    );
    Ok(())
}

/// Reads `429,retry-after=2,on=1` or `cut,after=3,on=1-2+5`.
pub fn parse(text: &str) -> Result<Fault> {
    let text = text.to_lowercase().replace('_', "-");
    let mut words = text.split(',').map(str::trim);
    let mut fault = parse_kind(words.next().unwrap_or_default())?;
    for word in words {
        let (option, value) = word.split_once('=').unwrap_or((word, ""));
        let (option, value) = (option.trim(), value.trim());
        let number = || format!("`{option}` takes a whole number, as in {option}=2");
        match option {
            "on" => fault.attempts.extend(
                parse_attempts(value).context("`on` takes attempts such as 1, 1-3 or 1+4")?,
            ),
            "status" => {
                fault.status = Some(
                    value
                        .parse()
                        .ok()
                        .context("`status` takes one such as 529")?,
                )
            }
            "retry-after" => {
                fault.retry_after = Some(
                    value
                        .trim_end_matches('s')
                        .parse()
                        .ok()
                        .with_context(number)?,
                )
            }
            "after" => fault.after_deltas = Some(value.parse().ok().with_context(number)?),
            "for" => fault.stall_ms = Some(milliseconds(value)?),
            _ => bail!(
                "a fault has no option {option:?}{}",
                suggestion(option, OPTIONS)
            ),
        }
    }
    check(&fault).map(|()| fault)
}

fn parse_kind(word: &str) -> Result<Fault> {
    if let Ok(status) = word.parse() {
        return Ok(Fault::status(status));
    }
    let names = FaultKind::ALL.map(|kind| kind.name().replace('_', "-"));
    let found = names.iter().position(|name| name == word);
    let found = found.with_context(|| {
        format!(
            "give a status such as 429, or one of {}",
            names[1..].join(", ")
        )
    })?;
    Ok(Fault::new(FaultKind::ALL[found]))
}

fn parse_attempts(text: &str) -> Option<Vec<u32>> {
    let mut attempts = Vec::new();
    for range in text.split('+') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let range = Some(first.parse().ok()?..=last.parse::<u32>().ok()?)
            .filter(|range| !range.is_empty())?;
        attempts.extend(range.take(MAX_ATTEMPTS + 1));
    }
    Some(attempts)
}

/// Whether the client gets an HTTP error. Without a stream, there is nowhere to put an error event.
pub(super) fn replaces_reply(fault: &Fault, stream: bool) -> bool {
    fault.kind == FaultKind::Status || fault.kind == FaultKind::ErrorEvent && !stream
}

pub(super) fn after_deltas(fault: &Fault) -> usize {
    fault.after_deltas.unwrap_or(1)
}

pub fn api_error(fault: &Fault) -> ApiError {
    let status = fault.status.unwrap_or(500);
    // Some clients decide whether to retry by these words.
    let reason = match hyper::StatusCode::from_u16(status)
        .ok()
        .and_then(|status| status.canonical_reason())
    {
        Some(reason) => reason,
        None if status == 529 => "Overloaded",
        None => "Error",
    };
    ApiError::new(
        status,
        format!("{reason} (a fault that parity was asked for)"),
    )
}

pub async fn error_response(provider: &Provider, order: &Order, fault: &Fault) -> Result<Response> {
    let (id, context, content) = (
        order.id.clone(),
        order.context.clone(),
        Content::Error(api_error(fault)),
    );
    let mut response = provider
        .encode(&Order {
            id,
            context,
            stream: false,
            content,
            shaping: None,
        })
        .await?;
    response.headers.extend(
        fault
            .retry_after
            .map(|seconds| ("retry-after".into(), seconds.to_string())),
    );
    Ok(response)
}

pub(super) async fn strike(
    schedule: &mut Schedule,
    fault: &Fault,
    outline: &Outline,
    provider: &Provider,
    order: &Order,
) -> Result<()> {
    let label = fault.kind.name();
    if replaces_reply(fault, order.stream) {
        schedule.replace_reply(label);
        return Ok(());
    }
    let at = if order.stream {
        outline.frames_before_fault(after_deltas(fault))
    } else {
        schedule.halve()
    };
    match (fault.kind, fault.stall_ms) {
        (FaultKind::Status | FaultKind::ErrorEvent, _) => {
            let error = match &outline.error {
                Some(text) => text.clone().into_bytes(),
                None => schedule.wrap_error(
                    &error_response(provider, order, fault)
                        .await?
                        .frames
                        .concat(),
                ),
            };
            schedule.end_with(at, error, label);
        }
        (FaultKind::EarlyEnd, _) => schedule.end_with(at, Vec::new(), label),
        (FaultKind::Cut, _) => schedule.cut(at, Duration::ZERO, label),
        (FaultKind::Stall, Some(ms)) => schedule.stall(at, Duration::from_millis(ms), label),
        // A client that has gone cannot be told from one that is waiting, so even this must end.
        (FaultKind::Stall, None) => schedule.cut(at, MAX_WAIT, label),
        // Not simply the next frame, which may be one that a client has no need to parse.
        (FaultKind::Malformed, _) if order.stream => {
            let next_delta = outline.deltas.get(after_deltas(fault));
            schedule.garble(
                next_delta.map_or(outline.ending, |(frame, _)| *frame),
                label,
            );
        }
        (FaultKind::Malformed, _) => schedule.garble(at, label),
    }
    Ok(())
}
