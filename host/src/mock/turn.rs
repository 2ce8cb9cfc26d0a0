//! Has a decoded conversation answered: by an agent's profile, an inline reply or a scenario.

use anyhow::{Context, Result};
use serde_json::Value;

use super::assignment::Assignment;
use super::attempt::{self, derive_id, derive_id_from};
use super::call::Call;
use super::complete::{AllowedTools, complete};
use super::encode;
use super::rejection::Rejection;
use super::select::{self, Choice};
use super::settings::Caller;
use crate::components::catalog::{Origin, Wanted};
use crate::delivery::Answer;
use crate::model::{Content, Conversation, Message, Order, Received, Reply, Request, Role};
use crate::session::{CaseTurn, Entry};
use crate::text::excerpt;

/// How much of a model's name the journal keeps.
pub const MAX_MODEL_CHARS: usize = 200;

/// `context` is what the provider kept from decoding the conversation.
pub async fn answer(
    mut call: Call<'_>,
    mut conversation: Conversation,
    context: &Value,
    entry: &mut Entry,
) -> Result<Answer, Rejection> {
    let stream = conversation.stream;
    entry.received.model = excerpt(&conversation.model, MAX_MODEL_CHARS);
    entry.received.stream = stream;
    let order_for = |id: &str, reply: Reply| Order {
        id: id.to_owned(),
        context: context.clone(),
        stream,
        content: Content::Reply(reply),
        shaping: None,
    };

    let agent = call.agent();
    if let Some(text) = agent.and_then(|agent| agent.side_reply(&conversation, &call.body)) {
        entry.received.kind = Received::SIDE.into();
        // Agents differ on whether their totals count side requests, so these cost nothing.
        let reply = Reply::text(text).with_usage(0, 0);
        let reply = complete(reply, &conversation, agent, &AllowedTools::All)?;
        let order = order_for(&derive_id(text.as_bytes()), reply);
        return Ok(call.answer_at_once(call.provider.encode(&order).await?));
    }

    let Assigned { assignment, start } = assign(&mut call, &mut conversation).await?;
    let reply = ask(&call, &assignment, conversation, start, entry).await?;
    let plan = call
        .settings
        .conditions
        .plan(entry.received.turn, assignment.attempt)
        .for_reply(&reply)
        .traced(call.settings.case.is_some());
    let order = order_for(&assignment.id, reply);
    Ok(encode::answer(&call, &assignment, plan, order, entry).await?)
}

struct Assigned {
    assignment: Assignment,
    /// The index of the first message that the scenario is shown.
    start: usize,
}

/// An inline reply comes first, and then the scenarios.
async fn assign(call: &mut Call<'_>, conversation: &mut Conversation) -> Result<Assigned> {
    if call.session.replies.are_in_use() {
        call.decode_rest(conversation).await?;
        let key = attempt::key_of(conversation);
        if let Some(assignment) = Assignment::inline(call, &key, Wanted::Words, conversation) {
            let latest_prompt = conversation.messages.iter().rposition(Message::is_prompt);
            return Ok(Assigned {
                assignment,
                start: latest_prompt.unwrap_or(0),
            });
        }
    }
    let Choice { scenario, start } = choose_scenario(call, conversation).await?;
    let start = start.min(conversation.messages.len());
    let position = start + conversation.omitted.unwrap_or(0);
    // Neither `stream` nor the model is part of the id: a retry may change both.
    let id = derive_id_from(&(&scenario.name, position, &conversation.messages[start..]));
    let assignment = Assignment {
        attempt: attempt::count(call, &id).await,
        scenario,
        id,
        taken: None,
    };
    Ok(Assigned { assignment, start })
}

/// Has the provider decode the rest of the conversation only if the choice, or the scenario, needs it.
async fn choose_scenario(call: &mut Call<'_>, conversation: &mut Conversation) -> Result<Choice> {
    if conversation.omitted.is_some() && select::token(conversation).is_some() {
        let choice = choose(call, conversation).await?;
        if !choice.scenario.history {
            return Ok(choice);
        }
    }
    call.decode_rest(conversation).await?;
    choose(call, conversation).await
}

/// The scenario for a conversation as it stands. Finding none is an error that says why.
pub async fn choose(call: &Call<'_>, conversation: &Conversation) -> Result<Choice> {
    let choice = select::choose(call, conversation).await?;
    choice.ok_or_else(|| {
        let replies = &call.session.replies;
        // A test that has queued nothing has most likely forgotten to.
        let could_have_replies = replies.are_in_use() || call.settings.caller == Caller::Test;
        let about_replies = could_have_replies.then(|| replies.explain_miss(conversation));
        select::no_choice(call.catalog, conversation, about_replies)
    })
}

/// Gets the scenario's reply, ready to be encoded, and notes the turn in the entry.
async fn ask(
    call: &Call<'_>,
    assignment: &Assignment,
    mut conversation: Conversation,
    start: usize,
    entry: &mut Entry,
) -> Result<Reply> {
    let scenario = &assignment.scenario;
    let messages = conversation.messages.split_off(start);
    let mut request = Request {
        scenario: scenario.name.clone(),
        data: scenario.data.clone(),
        turn: assistant_turns(&messages),
        attempt: assignment.attempt,
        provider: call.provider.name.clone(),
        model: conversation.model.clone(),
        stream: conversation.stream,
        tools: conversation.tools.clone(),
        messages,
        ..Request::default()
    };
    if scenario.history {
        request.history = std::mem::take(&mut conversation.messages);
        request.system = std::mem::take(&mut conversation.system);
    }
    call.turns.count_turn();
    entry.scenario = Some(scenario.name.clone());
    entry.received.kind = Received::TURN.into();
    entry.received.turn = request.turn;
    entry.received.attempt = request.attempt;

    let reply = assignment.respond(&request).await?;
    let allowed_tools = match scenario.pack.origin {
        Origin::Compiled(_) => &call.settings.allowed_tools,
        Origin::BuiltIn | Origin::Script(_) => &AllowedTools::All,
    };
    let reply = complete(reply, &conversation, call.agent(), allowed_tools)
        .with_context(|| assignment.author())?;

    if call.settings.case.is_some() {
        entry.exchange = Some(CaseTurn {
            shown: request.messages,
            reply: reply.clone(),
        });
    }
    Ok(reply)
}

/// How many times the assistant has spoken. Several of its messages in a row are one turn.
fn assistant_turns(messages: &[Message]) -> usize {
    messages
        .chunk_by(|message, next| message.role == next.role)
        .filter(|run| run[0].role == Role::Assistant)
        .count()
}
