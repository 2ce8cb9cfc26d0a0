//! The paths that this provider claims, and which endpoint a request's path names.
//!
//! The path of a POST is a root and then `/models/MODEL:ACTION`.

use parity_sdk::provider::{Head, Route};

const GENERATE: &str = "generateContent";
const STREAM: &str = "streamGenerateContent";
const COUNT_TOKENS: &str = "countTokens";
const EMBED: &str = "embedContent";
const EMBED_BATCH: &str = "batchEmbedContents";
/// How Vertex is asked for embeddings.
const PREDICT: &str = "predict";

/// The actions of a model that writes content.
pub const GENERATING: [&str; 3] = [GENERATE, STREAM, COUNT_TOKENS];
/// The actions of an embedding model.
pub const EMBEDDING: [&str; 2] = [EMBED, EMBED_BATCH];

/// The roots of the Gemini API. The official SDKs add a version to their base URL. Others, such as
/// Vercel's, take it to be part of the base URL, and so may send none.
const GEMINI_ROOTS: [&str; 3] = ["/v1", "/v1beta", ""];
/// The roots on Vertex, with a version and without. A client may or may not name a project.
const VERTEX_ROOTS: [&str; 4] = [
    "/v1/*publishers/google",
    "/v1beta1/*publishers/google",
    "/projects/*/publishers/google",
    "/publishers/google",
];

pub fn all() -> Vec<Route> {
    let post = |root: &str, action: &str| Route::new("POST", &format!("{root}/models/*:{action}"));

    let mut routes = Vec::new();
    for root in VERTEX_ROOTS {
        routes.push(post(root, PREDICT));
    }
    for root in GEMINI_ROOTS.iter().chain(&VERTEX_ROOTS) {
        for action in GENERATING.iter().chain(&EMBEDDING) {
            routes.push(post(root, action));
        }
    }

    for path in ["/models", "/models/*"] {
        let get = |root: &str| Route::new("GET", &format!("{root}{path}"));
        routes.push(get("/v1beta"));
        // Other APIs list their models under these roots too, so a header must tell them apart.
        routes.push(get("/v1").with_header("x-goog-api-key"));
        routes.push(get("").with_header("x-goog-api-key"));
    }
    routes
}

pub fn is_on_vertex(head: &Head) -> bool {
    head.path.contains("publishers/google")
}

/// What a request asks for.
pub enum Endpoint<'a> {
    /// The model's next content, whole or as a stream.
    Generate { model: &'a str, stream: bool },
    /// The size of a request.
    CountTokens,
    /// One embedding.
    Embed { model: &'a str },
    /// Several embeddings.
    EmbedBatch { model: &'a str },
    /// Several embeddings, in Vertex's own format.
    Predict { model: &'a str },
    /// The list of models.
    ListModels,
    /// One model of that list, or any other.
    Model { id: &'a str },
}

impl<'a> Endpoint<'a> {
    /// The endpoint of a request that one of the routes has claimed.
    pub fn of(head: &'a Head) -> Self {
        let Some((_, resource)) = head.path.rsplit_once("/models/") else {
            return Self::ListModels;
        };
        if head.method == "GET" {
            return Self::Model { id: resource };
        }

        let (model, action) = resource.rsplit_once(':').unwrap_or_default();
        match action {
            GENERATE | STREAM => Self::Generate {
                model,
                stream: action == STREAM,
            },
            COUNT_TOKENS => Self::CountTokens,
            EMBED => Self::Embed { model },
            PREDICT => Self::Predict { model },
            // The routes allow only one more action.
            _ => Self::EmbedBatch { model },
        }
    }
}
