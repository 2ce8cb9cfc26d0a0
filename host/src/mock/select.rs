//! Which scenario answers a request, and from which message on.

use anyhow::{Result, bail, ensure};

use super::bookmark::Bookmark;
use super::call::Call;
use crate::components::catalog::{Catalog, Condition, Scenario, Wanted};
use crate::model::{Conversation, Message, Role};
use crate::text::{excerpt, nearest};

/// What precedes a scenario's name in a prompt.
pub const TOKEN: &str = "PARITY_SCENARIO:";
pub const HEADER: &str = "x-parity-scenario";

pub struct Choice {
    pub scenario: Scenario,
    /// The index of the message that chose it. Its turns are counted from there.
    pub start: usize,
}

/// A token in a conversation.
pub struct Token<'a> {
    name: &'a str,
    /// The index of the message that holds it; 0 for the system prompt.
    index: usize,
}

/// The latest token in the conversation.
pub fn token(conversation: &Conversation) -> Option<Token<'_>> {
    for (index, message) in conversation.messages.iter().enumerate().rev() {
        // A reply may quote the prompt, and that must not start the scenario again.
        if message.role == Role::Assistant {
            continue;
        }
        if let Some(name) = message.texts().rev().find_map(name_after_token) {
            return Some(Token { name, index });
        }
    }
    let name = name_after_token(&conversation.system)?;
    Some(Token { name, index: 0 })
}

fn name_after_token(text: &str) -> Option<&str> {
    let start = memchr::memmem::rfind(text.as_bytes(), TOKEN.as_bytes())? + TOKEN.len();
    let ends_word = |next: char| !Scenario::is_name_char(next) && !matches!(next, '/' | '.');
    let word = text[start..].split(ends_word).next()?;
    // A scenario pack is named by its file, and so may have a dot. After the slash, a dot ends a sentence.
    let own_name_start = word.rfind('/').unwrap_or(0);
    match word[own_name_start..].find('.') {
        Some(dot) => Some(&word[..own_name_start + dot]),
        None => Some(word),
    }
}

/// Chooses by the token, the header, the session's scenario, a `when` or the default, in that order.
///
/// `None` if there is none of these.
pub async fn choose(call: &Call<'_>, conversation: &Conversation) -> Result<Option<Choice>> {
    let Call {
        catalog, settings, ..
    } = call;
    if let Some(scenario) = &settings.case {
        return confirm(scenario, conversation, call.bookmark).map(Some);
    }
    let session_scenario = call.session.options().scenario;
    let mut start = 0;
    let name = if let Some(token) = token(conversation) {
        start = token.index;
        token.name
    } else if let Some(name) = call.head.header(HEADER) {
        name.trim()
    } else if let Some(name) = &session_scenario {
        name
    } else if let Some(choice) = by_when(catalog, Wanted::Words, conversation)? {
        return Ok(Some(choice));
    } else if let Some(name) = &settings.default_scenario {
        name
    } else {
        return Ok(None);
    };
    let scenario = catalog.find(name).await?;
    ensure!(
        scenario.gives() == Wanted::Words,
        "scenario {} answers only requests for embeddings",
        scenario.id()
    );
    Ok(Some(Choice { scenario, start }))
}

/// The scenario for a request for embeddings, if there is one. A case of `parity run` never has one.
///
/// The order is that of [`choose`], without the token. A name that is meant for the chat is passed over.
pub async fn for_embeddings(call: &Call<'_>, inputs: &Conversation) -> Result<Option<Scenario>> {
    if call.settings.case.is_some() {
        return Ok(None);
    }
    let named = async |name: Option<&str>| {
        let scenario = call.catalog.find(name?.trim()).await.ok()?;
        scenario.embeddings.then_some(scenario)
    };

    let session_scenario = call.session.options().scenario;
    for name in [call.head.header(HEADER), session_scenario.as_deref()] {
        if let Some(scenario) = named(name).await {
            return Ok(Some(scenario));
        }
    }
    if let Some(choice) = by_when(call.catalog, Wanted::Embeddings, inputs)? {
        return Ok(Some(choice.scenario));
    }
    Ok(named(call.settings.default_scenario.as_deref()).await)
}

/// Says why [`choose`] found nothing. `about_replies` says why no inline reply answered either.
pub fn no_choice(
    catalog: &Catalog,
    conversation: &Conversation,
    about_replies: Option<String>,
) -> anyhow::Error {
    let prompt = latest_prompt(conversation);
    let cause = match about_replies {
        Some(about_replies) => format!(
            "nothing answers the prompt {:?}: {about_replies}; and the request names no scenario",
            excerpt(prompt, 200)
        ),
        None => format!(
            "the request names no scenario: put {TOKEN}NAME in the prompt, send the header {HEADER}, \
             or start parity with --scenario NAME"
        ),
    };
    let nearest = nearest_when(catalog, conversation).unwrap_or_default();
    anyhow::anyhow!("{cause}{nearest}{}", catalog.broken_note())
}

/// The only scenario of a case, if the request carries its token or goes on from one that did.
fn confirm(
    scenario: &Scenario,
    conversation: &Conversation,
    bookmark: &Bookmark,
) -> Result<Choice> {
    let running = &scenario.name;
    let Some(token) = token(conversation) else {
        if bookmark.may_continue(!conversation.tools.is_empty()) {
            bookmark.note_rewriting();
            return Ok(Choice {
                scenario: scenario.clone(),
                start: 0,
            });
        }
        bail!(
            "the request lacks the prompt's {TOKEN}{running}; if it is a side request of the agent, \
             declare it as a [[side_request]] in the profile"
        );
    };
    if token.name != running {
        let named = excerpt(token.name, 100);
        bail!("the request names the scenario {named:?}, but this case runs {running:?}");
    }
    Ok(Choice {
        scenario: scenario.clone(),
        start: token.index,
    })
}

/// A scenario whose `when` the request meets, unless it asks something of a prompt.
struct Candidate<'a> {
    scenario: &'a Scenario,
    condition: &'a Condition,
}

/// The latest prompt that fits a `when` decides. If none does, the other conditions do.
fn by_when(
    catalog: &Catalog,
    wanted: Wanted,
    conversation: &Conversation,
) -> Result<Option<Choice>> {
    let scenarios: Vec<Scenario> = catalog
        .dropped_in()
        .filter(|scenario| scenario.gives() == wanted)
        .collect();
    let mut by_prompt = Vec::new();
    let mut by_others = Vec::new();
    for scenario in &scenarios {
        let Some(condition) = scenario.condition() else {
            continue;
        };
        if condition.unmet_besides_prompt(conversation).is_some() {
            continue;
        }
        let candidate = Candidate {
            scenario,
            condition,
        };
        if condition.is_about_a_prompt() {
            by_prompt.push(candidate);
        } else {
            by_others.push(candidate);
        }
    }

    for (index, message) in conversation.messages.iter().enumerate().rev() {
        if let Some(scenario) = most_particular(fitting(&by_prompt, message))? {
            let earlier = &conversation.messages[..index];
            return Ok(Some(Choice {
                scenario: scenario.clone(),
                start: earlier_start(scenario, &by_prompt, earlier).unwrap_or(index),
            }));
        }
    }
    let scenario = most_particular(by_others.iter())?.cloned();
    Ok(scenario.map(|scenario| Choice { scenario, start: 0 }))
}

fn fitting<'a>(
    candidates: &'a [Candidate<'a>],
    message: &Message,
) -> impl Iterator<Item = &'a Candidate<'a>> {
    let is_prompt = message.is_prompt();
    candidates
        .iter()
        .filter(move |candidate| is_prompt && candidate.condition.fits_prompt(message))
}

/// A tie is a miss, not a guess.
fn most_particular<'a>(
    candidates: impl Iterator<Item = &'a Candidate<'a>>,
) -> Result<Option<&'a Scenario>> {
    let mut candidates: Vec<_> = candidates.collect();
    candidates.sort_by_key(|candidate| candidate.condition.rank());
    if let [.., first, second] = candidates[..]
        && first.condition.rank() == second.condition.rank()
    {
        bail!(
            "the request fits the `when` of both {} and {}; make one more particular",
            first.scenario.id(),
            second.scenario.id()
        );
    }
    Ok(candidates.last().map(|best| best.scenario))
}

/// The earlier prompt from which a script has been answering without a break, if there is one.
///
/// A prompt that repeats a script's words must not restart it. Counting from the first such prompt is
/// safe, because a script starts again by itself after its last turn. A compiled scenario may not.
fn earlier_start(
    scenario: &Scenario,
    candidates: &[Candidate<'_>],
    earlier: &[Message],
) -> Option<usize> {
    if !scenario.pack.origin.is_script() {
        return None;
    }
    let mut start = None;
    for (index, message) in earlier.iter().enumerate().rev() {
        match most_particular(fitting(candidates, message)) {
            Ok(None) => {}
            Ok(Some(chosen)) if chosen.name == scenario.name => start = Some(index),
            Ok(Some(_)) | Err(_) => break,
        }
    }
    start
}

fn latest_prompt(conversation: &Conversation) -> &str {
    let mut messages = conversation.messages.iter();
    let prompt = messages.rfind(|message| message.is_prompt());
    let text = prompt.and_then(|prompt| prompt.texts().next_back());
    text.unwrap_or_default()
}

/// Names the dropped-in scenario whose `when` came nearest, and what it wants, for the end of a miss.
fn nearest_when(catalog: &Catalog, conversation: &Conversation) -> Option<String> {
    let scenarios: Vec<Scenario> = catalog
        .dropped_in()
        .filter(|scenario| scenario.when.is_some() && scenario.gives() == Wanted::Words)
        .collect();
    let wanted_texts = scenarios.iter().map(wanted_text);
    let text = nearest(latest_prompt(conversation), wanted_texts)?;
    let scenario = scenarios
        .iter()
        .find(|scenario| wanted_text(scenario) == text)?;
    let unmet = scenario.condition()?.unmet_by_latest_prompt(conversation)?;
    Some(format!(
        "; the nearest is {}, which wants {unmet}",
        scenario.id()
    ))
}

/// What the scenario's `when` looks for in a prompt, or nothing.
fn wanted_text(scenario: &Scenario) -> &str {
    let Some(when) = &scenario.when else {
        return "";
    };
    let text = when
        .prompt_contains
        .as_ref()
        .or(when.prompt_matches.as_ref());
    text.map_or("", String::as_str)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_ends_where_its_sentence_goes_on() {
        for (text, name) in [
            ("PARITY_SCENARIO:a_b-c now", "a_b-c"),
            ("Run \"PARITY_SCENARIO:a\".", "a"),
            ("PARITY_SCENARIO:a.Then", "a"),
            ("PARITY_SCENARIO:pack.v2/a.", "pack.v2/a"),
            ("PARITY_SCENARIO:first PARITY_SCENARIO:last", "last"),
        ] {
            assert_eq!(name_after_token(text), Some(name));
        }
        assert_eq!(name_after_token("parity_scenario:a"), None);
    }
}
