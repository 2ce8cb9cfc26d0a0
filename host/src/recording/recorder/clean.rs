//! Makes a call's events safe to store.

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::fragments::{self, Group};
use crate::canonical::{Json, Object};
use crate::recording::traffic::content::{AUDIO, BINARY, BODY, SPELLING};
use crate::recording::traffic::{Field, View, at_mut, kind};
use crate::redact::{Redactor, V0_ALGORITHM};
use crate::storage::pack::{Direction, Event};

pub async fn clean(events: &mut [Event], view: &View, redactor: &Redactor) -> Result<()> {
    let set_aside: Vec<_> = events
        .iter_mut()
        .map(|event| set_aside(&mut event.payload, view))
        .collect::<Result<_>>()?;
    let is_inbound = |event: &&mut Event| event.direction == Direction::Inbound;
    let mut inbound: Vec<_> = events
        .iter_mut()
        .filter(is_inbound)
        .map(|event| std::mem::take(&mut event.payload))
        .collect();
    inbound = mask_stream(inbound, view, redactor).await?;
    let mut inbound = inbound.into_iter();
    for (event, mut kept) in events.iter_mut().zip(set_aside) {
        if event.direction == Direction::Inbound {
            event.payload = inbound.next().context("the redactor lost an event")?;
        } else if kind::of(&event.payload) != kind::AUDIO {
            // The client's messages are stored as they will be compared.
            event.payload = view
                .reduce(std::mem::take(&mut event.payload), redactor)
                .await?
                .json
                .parse()?;
            kept.remove(SPELLING.as_bytes());
        }
        let Json::Object(members) = &mut event.payload else {
            bail!("the redactor returned an event that is no object")
        };
        let spelling = kept.remove(SPELLING.as_bytes());
        let spelling = spelling
            .as_ref()
            .and_then(Json::as_str)
            .zip(members.get(BODY.as_bytes()));
        kept.extend(
            spelling
                .and_then(|(sent, body)| respell(sent, body))
                .map(|text| (SPELLING.into(), text.into())),
        );
        members.extend(kept);
    }
    Ok(())
}

/// Takes out what the redactor must not see: it would corrupt bytes, and the spelling is made anew.
fn set_aside(payload: &mut Json, view: &View) -> Result<Object> {
    let Json::Object(members) = payload else {
        return Ok(Object::new());
    };
    let mut kept: Object = members
        .remove_entry(SPELLING.as_bytes())
        .into_iter()
        .collect();
    for name in [AUDIO, BINARY] {
        if let Some(Json::Text(encoded)) = members.remove(name.as_bytes()) {
            let mut bytes = BASE64_STANDARD.decode(encoded.as_bytes())?;
            view.scrub_bytes(&mut bytes);
            kept.insert(name.into(), BASE64_STANDARD.encode(bytes).into());
        }
    }
    Ok(kept)
}

async fn mask_stream(
    mut payloads: Vec<Json>,
    view: &View,
    redactor: &Redactor,
) -> Result<Vec<Json>> {
    let mut groups = fragments::find(&payloads, &view.declared)?;
    let mut texts: Vec<Json> = groups
        .iter()
        .map(|group| Json::object([("joined", group.joined().into())]))
        .collect();
    texts.iter_mut().for_each(|text| view.scrub(text));
    for (group, text) in groups.iter_mut().zip(redactor.mask_list(&texts).await?) {
        group.share_out(
            text.get("joined")
                .and_then(Json::as_str)
                .context("the redactor lost a text")?,
        );
    }
    // A piece of a declared text is done with: alone, it could look like a secret that the whole is not.
    for group in &groups {
        put(&mut payloads, group, |text, _| {
            Some(if group.declared { "" } else { text })
        });
    }
    payloads.iter_mut().for_each(|payload| view.scrub(payload));
    let mut masked = redactor.mask_list(&payloads).await?;
    for group in groups.iter().filter(|group| group.declared) {
        put(&mut masked, group, |text, now| {
            (now.as_str() == Some("")).then_some(text)
        });
    }
    if redactor.algorithm() == V0_ALGORITHM {
        restore_counts(&mut masked, payloads, &view.declared.counts)?;
    }
    Ok(masked)
}

fn put(
    payloads: &mut [Json],
    group: &Group,
    choose: impl for<'a> Fn(&'a str, &Json) -> Option<&'a str>,
) {
    for piece in &group.pieces {
        if let Some(slot) = at_mut(&mut payloads[piece.payload], &piece.place)
            && let Some(text) = choose(&piece.text, slot)
        {
            *slot = text.into();
        }
    }
}

/// `v0` takes any name with `tokens` in it for a credential's, and no client could read what is left.
fn restore_counts(masked: &mut [Json], mut originals: Vec<Json>, counts: &[String]) -> Result<()> {
    for field in counts {
        let field: Field = field.parse()?;
        for (masked, original) in masked.iter_mut().zip(&mut originals) {
            for place in field.places(original) {
                if let (Some(masked), Some(original)) =
                    (at_mut(masked, &place), at_mut(original, &place))
                {
                    std::mem::swap(masked, original);
                }
            }
        }
    }
    Ok(())
}

/// The text to replay, if it is not the canonical one: as it was sent, or failing that in the same order.
fn respell(sent: &str, body: &Json) -> Option<String> {
    let canonical = body.canonical();
    // Of two members with one name, the redactor has seen only the last. The other would add a colon.
    let colons = |text: &str| memchr::memchr_iter(b':', text.as_bytes()).count();
    let hides_nothing =
        colons(sent) == colons(&canonical) && !sent.to_ascii_lowercase().contains("\\u003a");
    let spelling = match hides_nothing && sent.parse().is_ok_and(|sent: Json| sent == *body) {
        true => sent.to_owned(),
        false => in_order(body, &serde_json::from_str(sent).ok()?),
    };
    (spelling != canonical).then_some(spelling)
}

fn in_order(json: &Json, like: &Value) -> String {
    match (json, like) {
        (Json::Array(items), _) => {
            let items: Vec<_> = items
                .iter()
                .enumerate()
                .map(|(index, item)| in_order(item, &like[index]))
                .collect();
            format!("[{}]", items.join(","))
        }
        (Json::Object(members), Value::Object(sent)) => {
            let known = sent
                .keys()
                .filter_map(|name| members.get_key_value(name.as_bytes()));
            let renamed = members
                .iter()
                .filter(|(name, _)| name.as_str().is_none_or(|name| !sent.contains_key(name)));
            let write = |(name, member): (&crate::canonical::Text, _)| {
                format!(
                    "{}:{}",
                    Json::from(name.clone()),
                    in_order(member, &like[name.to_string()])
                )
            };
            format!(
                "{{{}}}",
                known
                    .chain(renamed)
                    .map(write)
                    .collect::<Vec<_>>()
                    .join(",")
            )
        }
        _ => json.canonical(),
    }
}
