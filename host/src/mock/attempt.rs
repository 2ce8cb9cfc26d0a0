//! Tells a retry from a new request, and derives the ids of a response from its request.
//!
//! A retry has the same system prompt, tools and messages as an earlier request. It may differ in its
//! model and in whether it is streamed.

use serde::Serialize;
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

use super::call::Call;
use crate::model::Conversation;
use crate::session::{Decoding, KeptRequest};

/// An id has twice as many hex digits as this.
const ID_BYTES: usize = 12;

/// The seed of every id in a response.
pub fn derive_id(bytes: &[u8]) -> String {
    hex::encode(&Sha256::digest(bytes)[..ID_BYTES])
}

/// The same for anything that can be written as JSON.
pub fn derive_id_from(value: &impl Serialize) -> String {
    derive_id(&serde_json::to_vec(value).expect("documents have only string keys"))
}

/// What a conversation has in common with its retries, and with no other request. It must be whole, or have a checksum.
pub fn key_of(conversation: &Conversation) -> String {
    if let Some(checksum) = &conversation.checksum {
        return checksum.clone();
    }
    let Conversation {
        system,
        tools,
        messages,
        ..
    } = conversation;
    derive_id_from(&(system, tools, messages))
}

/// Counts one more attempt at a turn, and returns its number. `ending` is the id of its last messages.
///
/// Without the provider's `checksum`, hashing all of each conversation would take longer than the rest of the request.
/// So there the ending stands for the request, until a request comes that has the same ending and another body.
pub async fn count(call: &Call<'_>, ending: &str, checksum: Option<&str>) -> u32 {
    let attempts = &call.session.attempts;
    // A case has one conversation, whatever its agent adds to the system prompt between attempts.
    if call.settings.case.is_some() {
        return attempts.count(ending);
    }
    if let Some(checksum) = checksum {
        return attempts.count(&[ending, checksum].concat());
    }

    let this_request = || KeptRequest {
        decoding: Decoding {
            provider: call.provider.clone(),
            head: call.head.clone(),
        },
        body: call.body.clone(),
        key: OnceCell::new(),
    };
    let first = attempts.first_with_ending(ending, this_request);
    if first.body == call.body {
        return attempts.count(ending);
    }

    let this_key = Box::pin(whole_key(&this_request())).await;
    let first_key = Box::pin(first.key.get_or_init(|| whole_key(&first))).await;
    if this_key == *first_key {
        attempts.count(ending)
    } else {
        attempts.count(&format!("{ending} {this_key}"))
    }
}

async fn whole_key(request: &KeptRequest) -> String {
    match request.decoding.conversation(&request.body).await {
        Some(conversation) => key_of(&conversation),
        // A provider that cannot read the request again leaves only its bytes to go by.
        None => derive_id(&request.body),
    }
}
