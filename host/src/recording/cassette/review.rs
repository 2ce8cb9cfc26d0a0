//! Looks over a recording once it has ended: for secrets in the calls that were only played, and for answers that
//! nobody means to keep.

use anyhow::Result;

use super::call::Call;
use super::reply;
use crate::model::Recording;
use crate::recording::recorder::{Changes, Hindsight};
use crate::recording::traffic::event::Payload;
use crate::recording::traffic::request::line;
use crate::redact::{Redactor, Said};
use crate::storage::pack::Direction;

/// Hides in a call of an earlier recording what this one has found to be secret. Returns a warning if its reply changed.
pub fn hide_new_secrets(
    call: &mut Call,
    declared: &Recording,
    redactor: &Redactor,
) -> Result<Option<String>> {
    if redactor.secret_count() == 0 {
        return Ok(None);
    }
    redactor.hide_known(&mut call.request, Said::InRequest);

    let mut changes = Changes::default();
    let hindsight = Hindsight::new(redactor.clone());
    call.events = hindsight.revised_events(&call.events, declared, &mut changes)?;
    if changes.is_empty() {
        return Ok(None);
    }
    call.reply = reply::lines(&call.events, declared)?;
    Ok(Some(format!(
        "the call at line {} held a secret that a new call gave away: redaction changed its reply at {changes}; \
         if that secret is real and the cassette was shared, replace the secret",
        call.line()
    )))
}

/// A warning if an API answered one of the new calls for the account or the moment, and not for the request.
pub fn warning_of_answers(calls: &[Call], shown: &str) -> Option<String> {
    calls.iter().find_map(|call| {
        let trouble = match status_of(call) {
            Some(status @ (401..=403 | 407)) => format!("{status}: it refused the key or the account"),
            Some(status @ (408 | 429 | 500..)) => format!("{status}: it was busy or broken"),
            _ if was_cut_by_the_api(call) => "a connection that it cut".into(),
            _ => return None,
        };
        Some(format!(
            "the API answered {} with {trouble}. If {shown} is written, every replay gets that answer; \
             unless the test wants it, record again in the mode `all`",
            line(&call.request)
        ))
    })
}

fn was_cut_by_the_api(call: &Call) -> bool {
    let mut events = call.events.iter();
    events.any(|event| event.direction == Direction::Inbound && event.payload() == Payload::Cut)
}

fn status_of(call: &Call) -> Option<u16> {
    call.events.iter().find_map(|event| match event.payload() {
        Payload::Response { status, .. } => Some(status),
        _ => None,
    })
}
