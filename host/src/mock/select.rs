//! Which scenario answers a request, and from which message on.

use anyhow::{Result, bail};
use wildmatch::WildMatch;

use crate::components::catalog::{Catalog, Scenario};
use crate::model::{Conversation, Head, Message, Role, When};
use crate::text::{excerpt, nearest};

pub const TOKEN: &str = "PARITY_SCENARIO:";
pub const HEADER: &str = "x-parity-scenario";

pub struct Choice {
    pub scenario: Scenario,
    /// The index of the message that chose it. Its turns are counted from there.
    pub start: usize,
}

/// The name in the latest token, and the index of the message that holds it.
pub fn token(conversation: &Conversation) -> Option<(&str, usize)> {
    fn name(text: &str) -> Option<&str> {
        let after =
            &text[memchr::memmem::rfind(text.as_bytes(), TOKEN.as_bytes())? + TOKEN.len()..];
        // A pack is named by its file, and so may have a dot; a sentence may end in one too.
        let word = after
            .split(|c| !Scenario::is_name_char(c) && !matches!(c, '/' | '.'))
            .next()?;
        let end = word.rfind('/').unwrap_or(0);
        Some(word[end..].find('.').map_or(word, |dot| &word[..end + dot]))
    }
    // A reply may quote the prompt, and that must not start the scenario again.
    let mut spoken = conversation
        .messages
        .iter()
        .enumerate()
        .rev()
        .filter(|(_, message)| message.role != Role::Assistant);
    let found =
        spoken.find_map(|(index, message)| Some((message.texts().rev().find_map(name)?, index)));
    found.or_else(|| Some((name(&conversation.system)?, 0)))
}

/// By the token, the header, a `when` or the default, in that order.
pub async fn choose(
    catalog: &Catalog,
    head: &Head,
    conversation: &Conversation,
    default: Option<&str>,
) -> Result<Choice> {
    let (name, start) = if let Some(found) = token(conversation) {
        found
    } else if let Some(name) = head.header(HEADER) {
        (name.trim(), 0)
    } else if let Some(choice) = by_when(catalog, conversation)? {
        return Ok(choice);
    } else if let Some(name) = default {
        (name, 0)
    } else {
        bail!(
            "the request names no scenario: put {TOKEN}NAME in the prompt, send the header {HEADER}, \
             or start parity with --scenario NAME{}{}",
            nearest_when(catalog, conversation),
            catalog.broken_note()
        )
    };
    Ok(Choice {
        scenario: catalog.find(name).await?,
        start,
    })
}

/// The only scenario of a case, if the request carries its token.
pub fn confirm(scenario: &Scenario, conversation: &Conversation) -> Result<Choice> {
    let running = &scenario.name;
    match token(conversation) {
        Some((name, start)) if name == running => Ok(Choice {
            scenario: scenario.clone(),
            start,
        }),
        Some((name, _)) => {
            bail!(
                "the request names the scenario {:?}, but this case runs {running:?}",
                excerpt(name, 100)
            )
        }
        None => bail!(
            "the request lacks the prompt's {TOKEN}{running}; if it is a side request of the agent, \
             declare it as a [[side_request]] in the profile"
        ),
    }
}

/// The latest prompt wins, then the most particular condition. A tie is a miss, not a guess.
fn by_when(catalog: &Catalog, conversation: &Conversation) -> Result<Option<Choice>> {
    let prompts = conversation
        .messages
        .iter()
        .enumerate()
        .filter(|(_, message)| message.is_prompt());
    let rank = |When {
                    prompt_contains,
                    model,
                    ..
                }: &When| {
        let part = prompt_contains.as_deref();
        let has = |message: &Message, part| message.texts().any(|text| text.contains(part));
        let start = part.map_or(Some(0), |part| {
            Some(prompts.clone().rfind(|(_, message)| has(message, part))?.0)
        })?;
        let fits = model
            .as_ref()
            .is_none_or(|model| WildMatch::new(model).matches(&conversation.model));
        fits.then(|| {
            (
                start,
                part.map_or(0, str::len),
                model.as_ref().map_or(0, String::len),
            )
        })
    };
    let mut matches: Vec<_> = catalog
        .dropped_in()
        .filter_map(|it| Some((rank(it.when.as_ref()?)?, it)))
        .collect();
    matches.sort_by_key(|(rank, _)| *rank);
    if let [.., (a, first), (b, second)] = &matches[..]
        && a == b
    {
        bail!(
            "the request fits the `when` of both {} and {}; make one more particular",
            first.id(),
            second.id()
        );
    }
    Ok(matches
        .pop()
        .map(|((start, ..), scenario)| Choice { scenario, start }))
}

fn nearest_when(catalog: &Catalog, conversation: &Conversation) -> String {
    let prompt = conversation
        .messages
        .iter()
        .rfind(|message| message.is_prompt());
    let prompt = prompt
        .and_then(|message| message.texts().next_back())
        .unwrap_or_default();
    let wanted = |scenario: Scenario| {
        Some((
            scenario.when.as_ref()?.prompt_contains.clone()?,
            scenario.id(),
        ))
    };
    let conditions: std::collections::BTreeMap<_, _> =
        catalog.dropped_in().filter_map(wanted).collect();
    match nearest(prompt, conditions.keys().map(String::as_str)) {
        Some(part) => format!(
            "; the nearest is {}, which wants a prompt containing {part:?}",
            conditions[part]
        ),
        None => String::new(),
    }
}
