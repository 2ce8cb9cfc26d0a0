//! The paths that this provider claims, and which endpoint a request's path names.

use parity_sdk::provider::{Head, Route};

/// What comes before an endpoint's path. The official SDKs add the version to their base URL.
/// Others, such as Vercel's, take it to be part of the base URL, and so may send none.
const ROOTS: [&str; 2] = ["/v1", ""];
const MESSAGES: &str = "/messages";
const COUNT_TOKENS: &str = "/messages/count_tokens";
const VERTEX_MODEL: &str = "/projects/*/locations/*/publishers/anthropic/models/*";
/// In a Vertex path, this stands in place of the model in order to count tokens.
const VERTEX_COUNT_TOKENS: &str = "count-tokens";

pub fn all() -> Vec<Route> {
    let mut routes = Vec::new();
    for root in ROOTS {
        let post = |path: &str| Route::new("POST", &format!("{root}{path}"));
        // Other APIs list their models under the same paths, so a header must tell them apart.
        let get = |path: &str| {
            Route::new("GET", &format!("{root}{path}")).with_header("anthropic-version")
        };
        routes.extend([
            post(MESSAGES),
            post(COUNT_TOKENS),
            post(&format!("{VERTEX_MODEL}:rawPredict")),
            post(&format!("{VERTEX_MODEL}:streamRawPredict")),
            get("/models"),
            get("/models/*"),
        ]);
    }
    routes
}

/// What a request asks for.
pub enum Endpoint<'a> {
    /// The list of models, or one of them.
    Models { id: Option<&'a str> },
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

        if head.method == "GET" {
            let id = path.strip_prefix("/models/");
            return Self::Models { id };
        }
        if path == COUNT_TOKENS {
            return Self::CountTokens { on_vertex: false };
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
