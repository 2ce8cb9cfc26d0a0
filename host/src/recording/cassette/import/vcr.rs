//! The exchanges in a cassette of vcrpy.

use anyhow::{Context, Result};
use hyper::HeaderMap;

use super::exchange::{Exchange, Message, add_header};
use super::tree::Tree;

pub fn exchanges(interactions: &Tree) -> Result<Vec<Exchange>> {
    let mut exchanges = Vec::new();
    for (index, interaction) in interactions.items().iter().enumerate() {
        exchanges
            .push(exchange(interaction).with_context(|| format!("interaction {}", index + 1))?);
    }
    Ok(exchanges)
}

fn exchange(interaction: &Tree) -> Result<Exchange> {
    let request = interaction.required("request")?;
    let response = interaction.required("response")?;
    // Before its version 6, vcrpy wrote httpx's responses with `status_code` and `content`.
    let status = match response.get("status") {
        Some(status) => status.text_of("code")?,
        None => response.text_of("status_code")?,
    };

    Exchange::new(
        &request.text_of("method")?,
        &request.text_of("uri")?,
        message(request, request.get("body")).context("its request")?,
        &status,
        message(response, response.get("body").or(response.get("content")))
            .context("its response")?,
    )
}

fn message(message: &Tree, body: Option<&Tree>) -> Result<Message> {
    let mut headers = HeaderMap::new();
    for (name, values) in message.get("headers").map_or(&[][..], Tree::members) {
        for value in values.items() {
            add_header(&mut headers, name, value.bytes()?);
        }
    }

    let mut bytes = Vec::new();
    for piece in body.map_or(&[][..], pieces) {
        bytes.extend_from_slice(piece.bytes().context("its body")?);
    }
    Ok(Message {
        headers,
        body: bytes,
    })
}

/// A body is a text or a list of them. A response's is wrapped in `string`. A request's that came from
/// a file or an iterator is that Python object, whose `state` or `args` starts with the content.
fn pieces(body: &Tree) -> &[Tree] {
    match body
        .members()
        .iter()
        .find(|(name, _)| matches!(name.as_str(), "string" | "state" | "args"))
    {
        Some((_, content)) => content.items().first().map_or(&[], Tree::items),
        None => body.items(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::recording::cassette::import::tree;

    #[test]
    fn each_way_in_which_vcrpy_writes_a_body_is_read() {
        let bodies = [
            "Hello",
            "{string: !!binary SGVsbG8=}",
            "!!python/object/new:_io.BytesIO {state: !!python/tuple [!!binary SGVsbG8=, 0, null]}",
            "!!python/object/apply:builtins.iter {args: [[He, llo]], state: 0}",
        ];
        for body in bodies {
            let request = tree::parse(&format!("body: {body}")).unwrap();
            assert_eq!(
                message(&request, request.get("body")).unwrap().body,
                b"Hello"
            );
        }
    }
}
