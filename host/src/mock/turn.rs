//! Has a decoded conversation answered: by an agent's profile, an inline reply or a scenario.

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use super::assignment::Assignment;
use super::attempt::{self, derive_id, derive_id_from};
use super::bookmark::Answered;
use super::call::Call;
use super::complete::{AllowedTools, complete};
use super::encode;
use super::rejection::Rejection;
use super::select::{self, Choice};
use super::settings::Caller;
use crate::agents::profile::SideRequest;
use crate::components::catalog::{Origin, Scenario, Wanted};
use crate::delivery::Answer;
use crate::model::{
    Content, Conversation, Message, Order, Portable, Received, Reply, Request, Role, Thread,
};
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

    let side = find_side_request(&mut call, &mut conversation).await?;
    let thread = side.and_then(|side| side.thread);
    if thread == Some(Thread::Summary) {
        call.bookmark.note_rewriting();
    }
    let scripted = call.settings.case.as_ref().zip(thread);
    let scripted = scripted.filter(|(scenario, thread)| scenario.threads.contains(thread));

    let assigned = if let Some((scenario, thread)) = scripted {
        call.decode_rest(&mut conversation).await?;
        assign_thread(&call, scenario, thread, &conversation).await
    } else if let Some(text) = side.and_then(|side| side.reply.as_deref()) {
        entry.received.kind = thread.map_or(Received::SIDE, Thread::name).into();
        entry.received.step = call.bookmark.step();
        // Agents differ on whether their totals count side requests, so these cost nothing.
        let reply = Reply::text(text).with_usage(0, 0);
        let reply = complete(reply, &conversation, call.agent(), &AllowedTools::All)?;
        if thread == Some(Thread::Summary) {
            call.bookmark.note_summary(&reply);
        }
        let order = order_for(&derive_id(text.as_bytes()), reply);
        return Ok(call.answer_at_once(call.provider.encode(&order).await?));
    } else if thread.is_some() && call.bookmark.step().is_some() {
        let problem = "the agent has started a sub-agent, for which the scenario has no turns";
        return Err(anyhow!(problem).into());
    } else {
        assign(&mut call, &mut conversation).await?
    };

    let reply = ask(&call, &assigned, &mut conversation, entry).await?;
    if assigned.thread == Some(Thread::Summary) {
        call.bookmark.note_summary(&reply);
    }
    let calls_a_tool = reply.calls().next().is_some();
    let reply = finish(reply, &call, side, &conversation)?;
    let assignment = &assigned.assignment;
    assignment.note_overflow(&call, &reply);
    let plan = call
        .settings
        .conditions
        .plan(entry.received.turn, assignment.attempt)
        .for_reply(&reply)?
        .traced(call.settings.case.is_some());
    let order = order_for(&assignment.id, reply);
    let answer = encode::answer(&call, assignment, plan, order, entry).await?;

    if call.settings.case.is_some() && assigned.thread.is_none() {
        call.bookmark.note_answer(Answered {
            turn: entry.received.turn,
            id: assignment.id.clone(),
            has_tools: !conversation.tools.is_empty(),
            was_struck: entry.received.fault.is_some(),
            calls_a_tool,
        });
    }
    Ok(answer)
}

/// The entry of the agent's profile that the request fits, if it is not of the main conversation.
async fn find_side_request<'a>(
    call: &mut Call<'a>,
    conversation: &mut Conversation,
) -> Result<Option<&'a SideRequest>> {
    let Some(agent) = call.agent() else {
        return Ok(None);
    };
    // Only a case follows an agent's threads.
    let is_case = call.settings.case.is_some();
    let candidates = agent.side_requests.iter();
    for side in candidates.filter(|side| is_case || side.thread.is_none()) {
        if side.looks_at_the_system_prompt() {
            call.decode_rest(conversation).await?;
        }
        if side.fits(call.head, &call.body, conversation) {
            return Ok(Some(side));
        }
    }
    Ok(None)
}

/// Turns an answer into the tool call with which the agent, or its sub-agent, must be told that it is done.
fn finish(
    reply: Reply,
    call: &Call<'_>,
    side: Option<&SideRequest>,
    conversation: &Conversation,
) -> Result<Reply> {
    let Some(agent) = call.agent() else {
        return Ok(reply);
    };
    match agent.as_finishing_call(&reply, side)? {
        Some(finishing) => complete(finishing, conversation, Some(agent), &AllowedTools::All),
        None => Ok(reply),
    }
}

struct Assigned {
    assignment: Assignment,
    /// The index of the first message that the scenario is shown.
    start: usize,
    thread: Option<Thread>,
}

/// A thread has no token, so the scenario is shown all of it.
async fn assign_thread(
    call: &Call<'_>,
    scenario: &Scenario,
    thread: Thread,
    conversation: &Conversation,
) -> Assigned {
    let id = derive_id_from(&(&scenario.name, thread, &conversation.messages));
    let assignment = Assignment {
        attempt: attempt::count(call, &id, conversation.checksum.as_deref()).await,
        scenario: scenario.clone(),
        id,
        taken: None,
    };
    Assigned {
        assignment,
        start: 0,
        thread: Some(thread),
    }
}

/// An inline reply comes first, and then the scenarios.
async fn assign(call: &mut Call<'_>, conversation: &mut Conversation) -> Result<Assigned> {
    if call.session.replies.are_in_use() {
        if conversation.checksum.is_none() || call.session.replies.look_at_the_system_prompt() {
            call.decode_rest(conversation).await?;
        }
        let key = attempt::key_of(conversation);
        if let Some(assignment) = Assignment::inline(call, &key, Wanted::Words, conversation) {
            let latest_prompt = conversation.messages.iter().rposition(Message::is_prompt);
            return Ok(Assigned {
                assignment,
                start: latest_prompt.unwrap_or(0),
                thread: None,
            });
        }
    }
    let Choice { scenario, start } = choose_scenario(call, conversation).await?;
    let start = start.min(conversation.messages.len());
    let position = start + conversation.omitted.unwrap_or(0);
    // Neither `stream` nor the model is part of the id: a retry may change both.
    let mut id = derive_id_from(&(&scenario.name, position, &conversation.messages[start..]));
    // An agent may forget an interrupted prompt, and the next step may repeat it.
    if let Some(step) = call.bookmark.step() {
        id = derive_id_from(&(id, step));
    }
    // An agent may add words of its own to a retry, such as "Please continue".
    let turn = assistant_turns(&conversation.messages[start..]);
    let id = call.bookmark.struck_at(turn).unwrap_or(id);
    let assignment = Assignment {
        attempt: attempt::count(call, &id, conversation.checksum.as_deref()).await,
        scenario,
        id,
        taken: None,
    };
    Ok(Assigned {
        assignment,
        start,
        thread: None,
    })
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
    assigned: &Assigned,
    conversation: &mut Conversation,
    entry: &mut Entry,
) -> Result<Reply> {
    let Assigned {
        assignment, thread, ..
    } = assigned;
    let scenario = &assignment.scenario;
    let mut messages = conversation.messages.split_off(assigned.start);
    if let Some(agent) = call.agent() {
        agent.unwrap_mcp_results(&mut messages, |name| call.bookmark.is_mcp_tool(name));
    }
    let counted_turn = match thread {
        None => call.bookmark.counted_turn(&assignment.id),
        Some(Thread::Summary) => Some(0),
        Some(Thread::Subagent) => None,
    };
    let mut request = Request {
        scenario: scenario.name.clone(),
        data: scenario.data.clone(),
        turn: counted_turn.unwrap_or_else(|| assistant_turns(&messages)),
        step: call.bookmark.step(),
        thread: *thread,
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
    if thread.is_none() {
        call.turns.count_turn();
    }
    entry.scenario = Some(scenario.name.clone());
    entry.received.kind = thread.map_or(Received::TURN, Thread::name).into();
    entry.received.step = request.step;
    entry.received.turn = request.turn;
    entry.received.attempt = request.attempt;

    let reply = assignment.respond(&request).await?;
    let allowed_tools = match scenario.pack.origin {
        Origin::Compiled(_) | Origin::Added(_) => &call.settings.allowed_tools,
        Origin::BuiltIn | Origin::Script(_) => &AllowedTools::All,
    };
    let portables: Vec<_> = reply.calls().map(|made| made.portable).collect();
    let reply = complete(reply, conversation, call.agent(), allowed_tools)
        .with_context(|| assignment.author())?;

    if call.settings.case.is_some() {
        for (made, portable) in reply.calls().zip(portables) {
            if portable == Some(Portable::Mcp) {
                call.bookmark.note_mcp_tool(&made.name);
            }
        }
        entry.exchange = Some(CaseTurn {
            is_rewritten: counted_turn.is_some(),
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
