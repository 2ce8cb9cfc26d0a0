//! Has a scenario answer a decoded conversation.

use std::sync::atomic::Ordering;

use anyhow::{Context, anyhow};

use super::complete::{AllowedTools, complete};
use super::mock::{Exchange, Mock, Rejection, derive_id};
use super::select::{self, Choice};
use crate::agents::profile::Profile;
use crate::components::catalog::{Origin, Provider};
use crate::model::{
    Content, Conversation, Decoded, Head, Order, Received, Reply, Request, Response, Role,
};
use crate::server::delivery::Plan;
use crate::text::excerpt;

impl Mock {
    pub(super) async fn turn(
        &self,
        provider: &Provider,
        exchange: &mut Exchange,
        conversation: Conversation,
    ) -> Result<Response, Rejection> {
        let (stream, agent) = (conversation.stream, self.agent(&exchange.head));
        (
            exchange.entry.received.model,
            exchange.entry.received.stream,
        ) = (excerpt(&conversation.model, 200), stream);
        let (id, reply) =
            match agent.and_then(|agent| agent.side_reply(&conversation, &exchange.entry.body)) {
                Some(text) => {
                    exchange.entry.received.kind = Received::SIDE.into();
                    // Agents differ on whether their totals count side requests, so these cost nothing.
                    let reply = Reply::text(text).with_usage(0, 0);
                    (
                        derive_id(text.as_bytes()),
                        complete(reply, &conversation, agent, &AllowedTools::All)?,
                    )
                }
                None => {
                    self.ask_scenario(provider, exchange, conversation, agent)
                        .await?
                }
            };
        let (received, traced) = (&mut exchange.entry.received, self.settings.case.is_some());
        let plan = (received.kind == Received::TURN)
            .then(|| Plan::new(&self.settings.conditions, &reply, received, traced));
        let order = Order {
            id,
            context: exchange.context.clone(),
            stream,
            content: Content::Reply(reply),
            shaping: None,
        };
        let Some(plan) = plan.flatten() else {
            return Ok(provider.encode(&order).await?);
        };
        let (response, schedule) = plan.encode(provider, order, received).await?;
        (exchange.entry.trace, exchange.schedule) = (schedule.trace.clone(), Some(schedule));
        Ok(response)
    }

    fn agent(&self, head: &Head) -> Option<&Profile> {
        self.settings
            .agent
            .as_ref()
            .or_else(|| Profile::recognise(head))
            .map(AsRef::as_ref)
    }

    /// Returns the seed for the reply's ids, and the reply.
    async fn ask_scenario(
        &self,
        provider: &Provider,
        exchange: &mut Exchange,
        mut conversation: Conversation,
        agent: Option<&Profile>,
    ) -> Result<(String, Reply), Rejection> {
        let Choice { scenario, start } = self.choose(provider, exchange, &mut conversation).await?;
        exchange.entry.scenario = Some(scenario.name.clone());
        let messages = conversation
            .messages
            .split_off(start.min(conversation.messages.len()));
        let turn = messages
            .chunk_by(|a, b| a.role == b.role)
            .filter(|run| run[0].role == Role::Assistant)
            .count();
        // Neither `stream` nor the model is part of it: a retry may change both.
        let position = start + conversation.omitted.unwrap_or(0);
        let id = derive_id(&serde_json::to_vec(&(&scenario.name, position, &messages))?);
        let attempt = self.count_attempt(&id);
        if self
            .settings
            .max_turns
            .is_some_and(|max| self.turns.fetch_add(1, Ordering::Relaxed) >= max)
        {
            self.repeated.cancel();
        }
        let received = &mut exchange.entry.received;
        (received.kind, received.turn, received.attempt) = (Received::TURN.into(), turn, attempt);

        let mut request = Request {
            scenario: scenario.name.clone(),
            data: scenario.data.clone(),
            turn,
            attempt,
            provider: provider.name.clone(),
            model: conversation.model.clone(),
            stream: conversation.stream,
            tools: conversation.tools.clone(),
            messages,
            ..Request::default()
        };
        if scenario.history {
            (request.history, request.system) = (
                std::mem::take(&mut conversation.messages),
                std::mem::take(&mut conversation.system),
            );
        }
        let reply = scenario.respond(&request).await?;
        let compiled = matches!(scenario.pack.origin, Origin::Compiled(_));
        let allowed = if compiled {
            &self.settings.allowed_tools
        } else {
            &AllowedTools::All
        };
        let reply = complete(reply, &conversation, agent, allowed)
            .with_context(|| format!("scenario {}", scenario.id()))?;
        exchange.entry.exchange = self
            .settings
            .case
            .is_some()
            .then(|| (request.messages, reply.clone()));
        Ok((id, reply))
    }

    /// Has the provider decode the rest of the conversation if the choice, or the scenario, needs it.
    async fn choose(
        &self,
        provider: &Provider,
        exchange: &mut Exchange,
        conversation: &mut Conversation,
    ) -> Result<Choice, Rejection> {
        if conversation.omitted.is_none() || select::token(conversation).is_some() {
            let choice = self.choose_in(exchange, conversation).await?;
            if conversation.omitted.is_none() || !choice.scenario.history {
                return Ok(choice);
            }
        }
        exchange.head.whole = true;
        let Decoded::Turn {
            conversation: whole,
            ..
        } = self.decode(provider, exchange).await?
        else {
            return Err(anyhow!(
                "provider {}: it decoded one request in two ways",
                provider.name
            )
            .into());
        };
        *conversation = whole;
        Ok(self.choose_in(exchange, conversation).await?)
    }

    pub(super) async fn choose_in(
        &self,
        exchange: &Exchange,
        conversation: &Conversation,
    ) -> anyhow::Result<Choice> {
        let default = self.settings.default_scenario.as_deref();
        match &self.settings.case {
            Some(scenario) => select::confirm(scenario, conversation),
            None => select::choose(&exchange.catalog, &exchange.head, conversation, default).await,
        }
    }

    pub(super) fn count_attempt(&self, id: &str) -> u32 {
        let mut attempts = self.attempts.lock().unwrap();
        let attempt = attempts
            .get(id)
            .map_or(1, |earlier| earlier.saturating_add(1));
        attempts.insert(id.to_owned(), attempt, 1);
        attempt
    }
}
