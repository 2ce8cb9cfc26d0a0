//! The environment variables that point the SDKs at a server. This is the one list of them.

use crate::recording::traffic::FAKE_KEY;

/// Where an SDK looks for its API.
struct BaseUrl {
    variable: &'static str,
    /// What the SDK expects after the server's address.
    path: &'static str,
}

const fn base_url(variable: &'static str, path: &'static str) -> BaseUrl {
    BaseUrl { variable, path }
}

const BASE_URLS: [BaseUrl; 8] = [
    base_url("PARITY_URL", ""),
    base_url("MOCK_ANTHROPIC_BASE_URL", ""),
    base_url("ANTHROPIC_BASE_URL", ""),
    base_url("OPENAI_BASE_URL", "/v1"),
    base_url("OPENAI_API_BASE", "/v1"),
    base_url("AZURE_OPENAI_ENDPOINT", ""),
    base_url("GOOGLE_GEMINI_BASE_URL", ""),
    base_url("GOOGLE_VERTEX_BASE_URL", ""),
];

/// The variables without which an SDK refuses to start.
pub const KEYS: [&str; 5] = [
    "ANTHROPIC_API_KEY",
    "OPENAI_API_KEY",
    "AZURE_OPENAI_API_KEY",
    "GEMINI_API_KEY",
    "DEEPGRAM_API_KEY",
];

/// The base URLs that point every SDK at the server at `url`, and a fake key for each.
pub fn sdk_variables(url: &str) -> Vec<(String, String)> {
    let mut variables = Vec::new();
    for BaseUrl { variable, path } in BASE_URLS {
        variables.push((variable.to_owned(), format!("{url}{path}")));
    }
    for variable in KEYS {
        variables.push((variable.to_owned(), FAKE_KEY.to_owned()));
    }
    variables
}
