//! Gives a cassette's request its entry in the session's journal, so that a test can look at it as under the mock.

use crate::components::catalog::{Catalog, Routed};
use crate::http::{body, head};
use crate::model::{Decoded, Received};
use crate::recording::traffic::Arrived;
use crate::session::Entry;

/// The entry, as far as the request alone decides it. A provider that cannot read the request does not stop it.
pub async fn entry_for(request: &Arrived, catalog: &Catalog) -> Entry {
    let head = head::masked(&request.parts);
    let plain = body::decompress(&request.parts.headers, request.sent.clone()).await;
    let mut entry = Entry {
        body: plain.unwrap_or_default(),
        ..Entry::default()
    };

    entry.received.kind = "other".into();
    if let Ok(Routed::To(provider)) = catalog.route(&head).await {
        if let Ok(Decoded::Turn { conversation, .. }) = provider.decode(&head, &entry.body).await {
            entry.received.kind = Received::TURN.into();
            entry.received.model = conversation.model;
            entry.received.stream = conversation.stream;
        }
        entry.provider = Some(provider);
    }

    entry.received.method = head.method;
    entry.received.path = head.path;
    entry.query = head.query;
    entry.headers = head.headers;
    entry
}
