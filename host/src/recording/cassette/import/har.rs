//! The exchanges in a HAR file, as browsers and proxies write it.

use anyhow::{Context, Result, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::CONTENT_TYPE;

use super::exchange::{Exchange, Message, add_header};
use super::tree::Tree;
use crate::text::warn;

pub fn exchanges(entries: &Tree) -> Result<Vec<Exchange>> {
    let mut exchanges = Vec::new();
    for (index, entry) in entries.items().iter().enumerate() {
        let number = index + 1;
        exchanges.extend(exchange(entry, number).with_context(|| format!("entry {number}"))?);
    }
    Ok(exchanges)
}

/// `None` for an entry that is no call to replay.
fn exchange(entry: &Tree, number: usize) -> Result<Option<Exchange>> {
    let request = entry.required("request")?;
    let response = entry.required("response")?;
    let method = request.text_of("method")?;
    let url = request.text_of("url")?;
    let status = response.text_of("status")?;

    // The server answers a browser's preflight itself.
    if method.eq_ignore_ascii_case("OPTIONS") {
        return Ok(None);
    }
    if !url.starts_with("http") || matches!(&*status, "0" | "-1" | "101") {
        warn(&format!(
            "entry {number} is left out, because it has no HTTP response"
        ));
        return Ok(None);
    }

    let request = message(request, request.get("postData")).context("its request")?;
    let content = response.get("content");
    let size = content.map(|content| content.text_of("size")).transpose()?;
    let response = message(response, content).context("its response")?;

    let mut exchange = Exchange::new(&method, &url, request, &status, response)?;
    let had_body = size.is_some_and(|size| size.parse::<u64>().is_ok_and(|size| size > 0));
    exchange.lacks_body = had_body && exchange.response.body.is_empty();
    Ok(Some(exchange))
}

fn message(message: &Tree, content: Option<&Tree>) -> Result<Message> {
    let mut headers = HeaderMap::new();
    for header in message.get("headers").map_or(&[][..], Tree::items) {
        add_header(
            &mut headers,
            &header.text_of("name")?,
            header.text_of("value")?.as_bytes(),
        );
    }
    let Some(content) = content else {
        let body = Vec::new();
        return Ok(Message { headers, body });
    };

    let media_type = content.text_of("mimeType")?;
    if !headers.contains_key(CONTENT_TYPE) && !media_type.is_empty() {
        add_header(&mut headers, CONTENT_TYPE.as_str(), media_type.as_bytes());
    }
    let body = body(content)?;
    Ok(Message { headers, body })
}

fn body(content: &Tree) -> Result<Vec<u8>> {
    let text = content.text_of("text")?;
    if content.text_of("encoding")? == "base64" {
        let encoded: String = text.split_whitespace().collect();
        return BASE64_STANDARD
            .decode(encoded)
            .context("its body is not base64");
    }

    let parameters = content.get("params").map_or(&[][..], Tree::items);
    if !text.is_empty() || parameters.is_empty() {
        return Ok(text.into_bytes());
    }
    ensure!(
        content.text_of("mimeType")?.contains("urlencoded"),
        "the file does not have the bytes of its upload"
    );
    let mut form = form_urlencoded::Serializer::new(String::new());
    for parameter in parameters {
        form.append_pair(&parameter.text_of("name")?, &parameter.text_of("value")?);
    }
    Ok(form.finish().into_bytes())
}
