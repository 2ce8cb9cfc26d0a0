//! Answers a request for embeddings: with the vectors of an inline reply or a scenario, if one is
//! meant for it, and otherwise with those that the provider derives. So none is a miss for want of a reply.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::assignment::Assignment;
use super::attempt::derive_id_from;
use super::call::Call;
use super::complete::check_delivery;
use super::turn::MAX_MODEL_CHARS;
use super::{encode, select};
use crate::components::catalog::Wanted;
use crate::delivery::{Answer, Conditions};
use crate::model::{Content, Conversation, Embedded, Message, Order, Received, Reply, Request};
use crate::session::Entry;
use crate::text::excerpt;

/// `inputs` has a message for each text. `context` is what the provider kept from decoding them.
pub async fn answer(
    call: Call<'_>,
    inputs: Conversation,
    context: &Value,
    entry: &mut Entry,
) -> Result<Answer> {
    entry.received.kind = Received::EMBEDDINGS.into();
    entry.received.model = excerpt(&inputs.model, MAX_MODEL_CHARS);
    let key = derive_id_from(&inputs.messages);
    let order_for = |id: &str, vectors: Vec<Vec<f64>>| Order {
        id: id.to_owned(),
        context: context.clone(),
        stream: false,
        content: Content::Embeddings(pair(&inputs.messages, vectors)),
        shaping: None,
    };

    let Some(assignment) = assign(&call, &key, &inputs).await? else {
        entry.scenario = call.settings.case.as_ref().map(|case| case.name.clone());
        let response = call.provider.encode(&order_for(&key, Vec::new())).await?;
        return Ok(call.answer_at_once(response));
    };

    entry.scenario = Some(assignment.scenario.name.clone());
    entry.received.attempt = assignment.attempt;
    let request = Request {
        scenario: assignment.scenario.name.clone(),
        data: assignment.scenario.data.clone(),
        attempt: assignment.attempt,
        provider: call.provider.name.clone(),
        model: inputs.model.clone(),
        messages: inputs.messages.clone(),
        ..Request::default()
    };
    let mut reply = assignment.respond(&request).await?;
    let vectors =
        take_vectors(&mut reply, inputs.messages.len()).with_context(|| assignment.author())?;

    // The faults and pacing of the flags are for the model's words, and spare embeddings.
    let conditions = Conditions {
        seed: call.settings.conditions.seed,
        ..Conditions::default()
    };
    let plan = conditions.plan(0, assignment.attempt).for_reply(&reply)?;
    let order = order_for(&assignment.id, vectors);
    encode::answer(&call, &assignment, plan, order, entry).await
}

/// An inline reply comes first, and then the scenarios.
async fn assign(call: &Call<'_>, key: &str, inputs: &Conversation) -> Result<Option<Assignment>> {
    if let Some(assignment) = Assignment::inline(call, key, Wanted::Embeddings, inputs) {
        return Ok(Some(assignment));
    }
    let Some(scenario) = select::for_embeddings(call, inputs).await? else {
        return Ok(None);
    };
    let id = derive_id_from(&(&scenario.name, key));
    Ok(Some(Assignment {
        attempt: call.session.attempts.count(&id),
        scenario,
        id,
        taken: None,
    }))
}

/// Checks the reply, and takes its vectors: one for each input, or none at all.
fn take_vectors(reply: &mut Reply, input_count: usize) -> Result<Vec<Vec<f64>>> {
    check_delivery(reply)?;
    ensure!(
        reply.parts.is_empty() && reply.utterance.is_none(),
        "it answers with words, but the request is for embeddings"
    );
    let vectors = reply.embeddings.take().context("it has no `embeddings`")?;
    ensure!(
        vectors.is_empty() || vectors.len() == input_count,
        "the number of its vectors is {}, but that of the request's inputs is {input_count}",
        vectors.len()
    );
    Ok(vectors)
}

fn pair(inputs: &[Message], vectors: Vec<Vec<f64>>) -> Vec<Embedded> {
    let mut vectors = vectors.into_iter();
    let mut paired = Vec::new();
    for input in inputs {
        paired.push(Embedded {
            input: input.text(),
            vector: vectors.next(),
        });
    }
    paired
}
