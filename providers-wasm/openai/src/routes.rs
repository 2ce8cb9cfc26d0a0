//! The paths that this provider claims, and which endpoint a request's path names.
//!
//! A path is a root, then on Azure perhaps `/deployments/NAME`, and then the endpoint's own path.
//! Other vendors serve the format under roots of their own, which vary too much to list.

use parity_sdk::provider::{ApiError, Head, Route};

/// Azure's older root, which needs an `api-version` in the query.
const OLD_AZURE_ROOT: &str = "/openai";
/// OpenAI's root, Azure's two, and none, which a client sends if its base URL lacks the version.
const OWN_ROOTS: [&str; 4] = ["/v1", "/openai/v1", OLD_AZURE_ROOT, ""];
/// The roots that a deployment may follow. Azure has only the first, but the TypeScript SDK's Azure
/// client takes OpenAI's base URL as its root if the environment has one.
const DEPLOYMENT_ROOTS: [&str; 3] = [OLD_AZURE_ROOT, "/v1", ""];

const CHAT: &str = "/chat/completions";
const COMPLETIONS: &str = "/completions";
const EMBEDDINGS: &str = "/embeddings";
const TRANSCRIPTIONS: &str = "/audio/transcriptions";
const MODERATIONS: &str = "/moderations";
const RESPONSES: &str = "/responses";
const REALTIME: &str = "/realtime";
const CONVERSATIONS: &str = "/conversations";
const FILES: &str = "/files";
const MODELS: &str = "/models";

/// The methods and paths that any vendor may have.
const COMPATIBLE: [(&str, &str); 12] = [
    ("POST", CHAT),
    ("POST", COMPLETIONS),
    ("POST", EMBEDDINGS),
    ("POST", TRANSCRIPTIONS),
    ("POST", MODERATIONS),
    ("POST", RESPONSES),
    ("GET", RESPONSES),
    ("POST", "/responses/*"),
    ("GET", "/responses/*"),
    ("DELETE", "/responses/*"),
    ("GET", MODELS),
    ("GET", "/models/*"),
];
/// Those that are served only under OpenAI's own roots, since other services use the same words.
const OWN: [(&str, &str); 9] = [
    ("GET", REALTIME),
    ("POST", CONVERSATIONS),
    ("POST", "/conversations/*"),
    ("GET", "/conversations/*"),
    ("DELETE", "/conversations/*"),
    ("POST", FILES),
    ("GET", FILES),
    ("GET", "/files/*"),
    ("DELETE", "/files/*"),
];
/// Paths of Mistral's that end as legacy completions do, but have another format.
const NOT_COMPLETIONS: [&str; 2] = ["/fim/completions", "/agents/completions"];

pub fn all() -> Vec<Route> {
    let mut routes = Vec::new();
    for root in OWN_ROOTS {
        for (method, path) in COMPATIBLE.iter().chain(&OWN) {
            routes.push(Route::new(method, &format!("{root}{path}")));
        }
    }
    for root in DEPLOYMENT_ROOTS {
        for path in [CHAT, COMPLETIONS, EMBEDDINGS, TRANSCRIPTIONS] {
            routes.push(Route::new("POST", &format!("{root}/deployments/*{path}")));
        }
    }
    for (method, path) in COMPATIBLE {
        routes.push(Route::under_any_root(method, path));
    }
    routes
}

/// Where a request is sent.
pub struct Target<'a> {
    /// Whether the root is one of OpenAI's or Azure's.
    pub has_own_root: bool,
    /// The name of Azure's deployment, if the path has one.
    pub deployment: Option<&'a str>,
    pub endpoint: Endpoint<'a>,
}

/// What a request asks for. A list of texts is the segments of the path below the endpoint's own.
pub enum Endpoint<'a> {
    Chat,
    /// The API that came before Chat Completions.
    Completions,
    Embeddings,
    Transcriptions,
    Moderations,
    Realtime,
    Responses(Vec<&'a str>),
    Conversations(Vec<&'a str>),
    Files(Vec<&'a str>),
    Models(Vec<&'a str>),
}

impl<'a> Target<'a> {
    /// The target of a request that one of the routes has claimed, unless nothing is served there.
    pub fn of(head: &'a Head) -> Result<Option<Self>, ApiError> {
        let Some((before, endpoint)) = split_at_endpoint(head) else {
            return Ok(None);
        };
        let (root, deployment) = match before.split_once("/deployments/") {
            Some((root, deployment)) => (root, Some(deployment)),
            None => (before, None),
        };

        let api_version = head.parameter("api-version").unwrap_or_default();
        if root == OLD_AZURE_ROOT && api_version.is_empty() {
            let message = "Resource not found: this path needs the `api-version` query parameter.";
            return Err(ApiError::new(404, message));
        }
        Ok(Some(Self {
            has_own_root: OWN_ROOTS.contains(&root),
            deployment,
            endpoint,
        }))
    }
}

/// What comes before the endpoint's own path, and the endpoint.
fn split_at_endpoint(head: &Head) -> Option<(&str, Endpoint<'_>)> {
    let path = head.path.as_str();
    if NOT_COMPLETIONS.iter().any(|ending| path.ends_with(ending)) {
        return None;
    }
    if let Some(before) = path.strip_suffix(REALTIME) {
        return Some((before, Endpoint::Realtime));
    }
    let posted = [
        (CHAT, Endpoint::Chat),
        (COMPLETIONS, Endpoint::Completions),
        (EMBEDDINGS, Endpoint::Embeddings),
        (TRANSCRIPTIONS, Endpoint::Transcriptions),
        (MODERATIONS, Endpoint::Moderations),
    ];
    for (ending, endpoint) in posted {
        if let Some(before) = path.strip_suffix(ending).filter(|_| head.method == "POST") {
            // A base URL that has the endpoint's path in it is a mistake with any vendor.
            return (!before.ends_with(ending)).then_some((before, endpoint));
        }
    }

    // The first segment that names a collection ends the root.
    for (slash, _) in path.match_indices('/') {
        let (before, rest) = path.split_at(slash);
        let mut segments = rest[1..].split('/');
        let name = segments.next()?;
        let collection = match &rest[..=name.len()] {
            RESPONSES => Endpoint::Responses,
            CONVERSATIONS => Endpoint::Conversations,
            FILES => Endpoint::Files,
            MODELS => Endpoint::Models,
            _ => continue,
        };
        return Some((before, collection(segments.collect())));
    }
    None
}
