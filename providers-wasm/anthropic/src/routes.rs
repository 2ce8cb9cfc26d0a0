//! The paths that this provider claims, and which endpoint a request's path names.

use parity_sdk::provider::{Head, Route};

/// What comes before an endpoint's path. The official SDKs add the version to their base URL.
/// Others, such as Vercel's, take it to be part of the base URL, and so may send none.
const ROOTS: [&str; 2] = ["/v1", ""];
const MESSAGES: &str = "/messages";
const COUNT_TOKENS: &str = "/messages/count_tokens";
const FILES: &str = "/files";
const VERTEX_MODEL: &str = "/projects/*/locations/*/publishers/anthropic/models/*";
/// In a Vertex path, this stands in place of the model in order to count tokens.
const VERTEX_COUNT_TOKENS: &str = "count-tokens";

pub fn all() -> Vec<Route> {
    let mut routes = Vec::new();
    for root in ROOTS {
        let post = |path: &str| Route::new("POST", &format!("{root}{path}"));
        // Other APIs have their models and files under the same paths, so a header must tell them apart.
        let shared = |method: &str, path: &str| {
            Route::new(method, &format!("{root}{path}")).with_header("anthropic-version")
        };
        routes.extend([
            post(MESSAGES),
            post(COUNT_TOKENS),
            post(&format!("{VERTEX_MODEL}:rawPredict")),
            post(&format!("{VERTEX_MODEL}:streamRawPredict")),
            shared("GET", "/models"),
            shared("GET", "/models/*"),
            shared("POST", FILES),
            shared("GET", FILES),
            shared("GET", "/files/*"),
            shared("DELETE", "/files/*"),
        ]);
    }
    // Other vendors and gateways serve the format under roots of their own.
    for path in [MESSAGES, COUNT_TOKENS] {
        routes.push(Route::under_any_root("POST", &format!("/v1{path}")));
    }
    routes
}

/// What a request asks for.
pub enum Endpoint<'a> {
    /// The list of models, or one of them.
    Models { id: Option<&'a str> },
    /// Uploads, with the path that follows `/files`.
    Files { path: &'a str },
    /// The size of a request.
    CountTokens { on_vertex: bool },
    /// The model's next message. On Vertex, the path names the model.
    Messages { vertex_model: Option<&'a str> },
}

impl<'a> Endpoint<'a> {
    /// The endpoint of a request that one of the routes has claimed.
    pub fn of(head: &'a Head) -> Self {
        let below_root = ROOTS.iter().find_map(|root| head.path.strip_prefix(root));
        let path = below_root.unwrap_or_default();

        if path.ends_with(COUNT_TOKENS) && head.method == "POST" {
            return Self::CountTokens { on_vertex: false };
        }
        if path.ends_with(MESSAGES) && head.method == "POST" {
            return Self::Messages { vertex_model: None };
        }
        if let Some(path) = path.strip_prefix(FILES) {
            return Self::Files { path };
        }
        if head.method == "GET" {
            let id = path.strip_prefix("/models/");
            return Self::Models { id };
        }
        match vertex_model(path) {
            Some(VERTEX_COUNT_TOKENS) => Self::CountTokens { on_vertex: true },
            vertex_model => Self::Messages { vertex_model },
        }
    }
}

/// The model in a path that ends in `/models/MODEL:ACTION`.
fn vertex_model(path: &str) -> Option<&str> {
    let (_, model_and_action) = path.rsplit_once("/models/")?;
    let (model, _) = model_and_action.rsplit_once(':')?;
    Some(model)
}
