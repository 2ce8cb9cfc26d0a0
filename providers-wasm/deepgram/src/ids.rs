//! The UUIDs in an answer. They are cut from the order's id, so a request always gets the same.

use parity_sdk::provider::{Order, Response};

pub const MODEL_UUID: &str = "00000000-0000-4000-8000-000000000000";

pub fn request_id(order: &Order) -> String {
    uuid(order, 0)
}

/// The id of the utterance at `index` in a file.
pub fn utterance_id(order: &Order, index: usize) -> String {
    uuid(order, index + 1)
}

pub fn with_request_id(response: Response, order: &Order) -> Response {
    response.with_header("dg-request-id", request_id(order))
}

/// The order's 24 hex digits and then `number`, in the form of a version 4 UUID.
fn uuid(order: &Order, number: usize) -> String {
    let id = &order.id;
    format!(
        "{}-{}-4{}-8{}-{}{number:06x}",
        &id[..8],
        &id[8..12],
        &id[12..15],
        &id[15..18],
        &id[18..24]
    )
}
