//! The headers that the API puts on its responses.

use parity_sdk::provider::Response;

const USUAL: [(&str, &str); 3] = [
    ("openai-organization", "parity"),
    ("openai-processing-ms", "1"),
    ("openai-version", "2020-10-01"),
];
/// Limits that no test reaches, so that a client which obeys them never waits.
const RATE_LIMITS: [(&str, &str); 6] = [
    ("x-ratelimit-limit-requests", "10000"),
    ("x-ratelimit-remaining-requests", "9999"),
    ("x-ratelimit-reset-requests", "6ms"),
    ("x-ratelimit-limit-tokens", "10000000"),
    ("x-ratelimit-remaining-tokens", "10000000"),
    ("x-ratelimit-reset-tokens", "0s"),
];

/// Adds those that every response has.
pub fn usual(mut response: Response, id: &str) -> Response {
    for (name, value) in USUAL {
        response = response.with_header(name, value);
    }
    response.with_header("x-request-id", format!("req_{id}"))
}

/// Adds those of a response that a model has written.
pub fn of_a_model(mut response: Response, id: &str) -> Response {
    for (name, value) in RATE_LIMITS {
        response = response.with_header(name, value);
    }
    usual(response, id)
}
