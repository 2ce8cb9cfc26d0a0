//! The paths that this provider claims, and which endpoint a request's path names.
//!
//! The path of a POST is a root and then `/models/MODEL:ACTION`. A tuned model has another word than `models`.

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
const GEMINI_ROOTS: [&str; 4] = ["/v1", "/v1beta", "/v1alpha", ""];
/// The roots on Vertex, with a version and without. A client may or may not name a project.
const VERTEX_ROOTS: [&str; 4] = [
    "/v1/*publishers/google",
    "/v1beta1/*publishers/google",
    "/projects/*/publishers/google",
    "/publishers/google",
];

/// Where tuned models are, and Vertex's models of other publishers.
const OTHER_COLLECTIONS: [&str; 5] = [
    "/v1beta/tunedModels",
    "/v1/projects/*/endpoints",
    "/v1beta1/projects/*/endpoints",
    "/v1/projects/*/publishers/*/models",
    "/v1beta1/projects/*/publishers/*/models",
];

/// The roots of caches on Vertex.
const VERTEX_CACHE_ROOTS: [&str; 2] = ["/v1/projects/*", "/v1beta1/projects/*"];
pub const CACHES: &str = "/cachedContents";
const FILES: &str = "/files";
/// What comes before the root in the path of an upload.
const UPLOAD: &str = "/upload";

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

    for action in GENERATING.iter().chain(&EMBEDDING) {
        for collection in OTHER_COLLECTIONS {
            routes.push(Route::new("POST", &format!("{collection}/*:{action}")));
        }
        // A gateway puts a root of its own before the version.
        routes.push(Route::under_any_root(
            "POST",
            &format!("/v1beta/models/*:{action}"),
        ));
    }
    for root in VERTEX_ROOTS {
        for path in ["/models", "/models/*"] {
            routes.push(Route::new("GET", &format!("{root}{path}")));
        }
    }

    for root in GEMINI_ROOTS {
        let shared = [
            ("GET", "/models"),
            ("GET", "/models/*"),
            ("GET", FILES),
            ("GET", "/files/*"),
            ("DELETE", "/files/*"),
        ];
        for (method, path) in shared {
            let route = Route::new(method, &format!("{root}{path}"));
            routes.push(match root {
                // Other APIs have their models and files there too, so a header must tell them apart.
                "/v1" | "" => route.with_header("x-goog-api-key"),
                _ => route,
            });
        }
        routes.push(Route::new("POST", &format!("{UPLOAD}{root}{FILES}")));
    }

    for root in GEMINI_ROOTS.iter().chain(&VERTEX_CACHE_ROOTS) {
        for (method, path) in [
            ("POST", ""),
            ("GET", ""),
            ("GET", "/*"),
            ("PATCH", "/*"),
            ("DELETE", "/*"),
        ] {
            routes.push(Route::new(method, &format!("{root}{CACHES}{path}")));
        }
    }
    routes
}

pub fn is_on_vertex(head: &Head) -> bool {
    head.path.contains("publishers/google") || head.path.contains("/projects/")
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
    /// The list of caches, or one of them.
    Caches { id: Option<&'a str> },
    /// The list of files, or one of them.
    Files { id: Option<&'a str> },
    /// The start of an upload, or a piece of it.
    Upload,
    /// The list of models.
    ListModels,
    /// One model of that list, or any other.
    Model { id: &'a str },
}

impl<'a> Endpoint<'a> {
    /// The endpoint of a request that one of the routes has claimed.
    pub fn of(head: &'a Head) -> Self {
        if head.path.starts_with(UPLOAD) {
            return Self::Upload;
        }
        let below_files = |root: &&str| head.path.strip_prefix(root)?.strip_prefix(FILES);
        if let Some(rest) = GEMINI_ROOTS.iter().find_map(below_files) {
            let id = rest.strip_prefix('/');
            return Self::Files { id };
        }
        if let Some((_, rest)) = head.path.split_once(CACHES) {
            let id = rest.strip_prefix('/');
            return Self::Caches { id };
        }

        let below_models = head
            .path
            .rsplit_once("/models/")
            .map(|(_, resource)| resource);
        if head.method == "GET" {
            return below_models.map_or(Self::ListModels, |id| Self::Model { id });
        }

        let resource = below_models
            .or(head.path.rsplit('/').next())
            .unwrap_or_default();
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
