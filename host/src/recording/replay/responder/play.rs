//! Turns the cassette that a request has claimed into its answer: a response, a cut or a WebSocket.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::{Claim, Replay, Treatment, note_miss};
use crate::delivery::Answer;
use crate::http::socket::{Offer, Opening};
use crate::recording::replay::answer::{self, Head, RecordedAnswer};
use crate::recording::replay::matching::Identified;
use crate::recording::replay::pace::Pace;
use crate::recording::replay::socket::SocketPlayer;
use crate::recording::replay::{draft, json_rpc, ledger, timing};
use crate::recording::traffic::{Events, View};
use crate::session::Session;

/// A recorded WebSocket, and the client's that is about to open.
struct SocketCall {
    entry: usize,
    events: Events,
    view: View,
    pace: Pace,
    opening: Opening,
}

impl Replay {
    /// Every cassette reaches its client through here.
    pub(super) async fn play(
        self: &Arc<Self>,
        session: &Arc<Session>,
        claim: Claim<'_>,
        request: Identified,
        offer: Option<Offer>,
        pace: Pace,
    ) -> Result<Answer> {
        let view = request.view;
        let call = &self.recording.calls[claim.entry];
        let recorded = &call.events;
        let mut events = match claim.treatment {
            Treatment::Failed => self.overlaid.failure(recorded),
            Treatment::AsRecorded | Treatment::Planned(..) => self.overlaid.delivery(recorded),
        };
        if !request.numbers.is_empty() {
            events = json_rpc::renumbered(&events, &call.request, &request.numbers);
        }
        let (head, body) = match answer::read(&events, &view.paths)? {
            RecordedAnswer::Http { head, body } => (head, body),
            RecordedAnswer::Unanswered(cut) => {
                return Ok(Answer::Timed(timing::unanswered(cut, pace).into()));
            }
            RecordedAnswer::Socket { head } => {
                let Head { at_ms, headers, .. } = head;
                session.closing.run_until_cancelled(pace.until(at_ms)).await;
                let offer = offer.context(
                    "the recorded call is a WebSocket, and this request is not a valid handshake",
                )?;
                let (response, opening) = offer.accept_as(headers);
                let call = SocketCall {
                    entry: claim.entry,
                    events,
                    view,
                    pace,
                    opening,
                };
                session.spawn(self.clone().play_socket(session.clone(), call));
                return Ok(Answer::Socket(response));
            }
        };

        match claim.treatment {
            Treatment::AsRecorded if call.outlasted_calls > 0 && body.cut.is_none() => {
                let last_entry = self.played.len() - 1;
                let awaited = claim
                    .entry
                    .saturating_add(call.outlasted_calls)
                    .min(last_entry);
                let until = self.played[awaited].clone();
                Ok(Answer::Timed(
                    timing::held_open(head, body, pace, until).into(),
                ))
            }
            Treatment::AsRecorded => {
                Ok(Answer::Timed(timing::as_recorded(head, body, pace).into()))
            }
            Treatment::Failed => {
                let mut playback = timing::as_recorded(head, body, pace);
                playback.silence += self.overlaid.silence().unwrap_or_default();
                Ok(Answer::Timed(playback.into()))
            }
            Treatment::Planned(plan, api) => {
                let draft = draft::draft(head, body, api, &view.declared, &plan, pace).await?;
                let (answer, effects) = plan.apply(draft, &api.wording()).await?;
                let mut strikes = self.strikes.lock().unwrap();
                strikes.has_varied |= !effects.variants.is_empty();
                Ok(answer)
            }
        }
    }

    async fn play_socket(self: Arc<Self>, session: Arc<Session>, call: SocketCall) {
        let name = ledger::name(&self.recording.calls, call.entry);
        let opened = session.closing.run_until_cancelled(call.opening.socket());
        let Some(mut socket) = opened.await.flatten() else {
            let cause = format!("{name}: the client left during the handshake");
            return note_miss(&session, &cause);
        };
        let player = SocketPlayer {
            view: &call.view,
            redactor: &self.recording.redactor,
            late: &self.settings.late,
            pace: call.pace,
            closing: &session.closing,
        };
        if let Err(cause) = player.play(&mut socket, &call.events).await
            && !self.overlaid.ends_early()
        {
            let cause = format!("{cause:#}");
            note_miss(&session, &format!("{name}: {cause}"));
            player.refuse(socket, &cause).await;
        }
    }
}
