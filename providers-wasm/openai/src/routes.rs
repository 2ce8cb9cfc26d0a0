//! The paths that this provider claims, and which endpoint a request's path names.
//!
//! A path is a root, then on Azure perhaps `/deployments/NAME`, and then the endpoint's own path.

use parity_sdk::provider::{ApiError, Head, Route};

/// Azure's older root, which needs an `api-version` in the query.
const OLD_AZURE_ROOT: &str = "/openai";
/// OpenAI's root, Azure's two, and none, which a client sends if its base URL lacks the version.
/// A path has the first of these that it starts with.
const ROOTS: [&str; 4] = ["/v1", "/openai/v1", OLD_AZURE_ROOT, ""];
/// The roots that a deployment may follow. Azure has only the first, but the TypeScript SDK's Azure
/// client takes OpenAI's base URL as its root if the environment has one.
const DEPLOYMENT_ROOTS: [&str; 3] = [OLD_AZURE_ROOT, "/v1", ""];

const CHAT: &str = "/chat/completions";
const EMBEDDINGS: &str = "/embeddings";
const RESPONSES: &str = "/responses";
const INPUT_TOKENS: &str = "/responses/input_tokens";
const TRANSCRIPTIONS: &str = "/audio/transcriptions";
const MODELS: &str = "/models";

pub fn all() -> Vec<Route> {
    let mut routes = Vec::new();
    for root in ROOTS {
        for path in [CHAT, RESPONSES, INPUT_TOKENS, EMBEDDINGS, TRANSCRIPTIONS] {
            routes.push(Route::new("POST", &format!("{root}{path}")));
        }
        for path in [RESPONSES, MODELS, "/models/*"] {
            routes.push(Route::new("GET", &format!("{root}{path}")));
        }
    }
    for root in DEPLOYMENT_ROOTS {
        for path in [CHAT, EMBEDDINGS, TRANSCRIPTIONS] {
            routes.push(Route::new("POST", &format!("{root}/deployments/*{path}")));
        }
    }
    routes
}

/// Where a request is sent.
pub struct Target<'a> {
    /// The name of Azure's deployment, if the path has one.
    pub deployment: Option<&'a str>,
    pub endpoint: Endpoint<'a>,
}

/// What a request asks for.
pub enum Endpoint<'a> {
    Chat,
    Responses,
    /// The size of a request to Responses.
    InputTokens,
    /// Responses over a WebSocket.
    ResponsesSocket,
    Embeddings,
    Transcriptions,
    ListModels,
    Model {
        id: &'a str,
    },
    /// Nothing is served there, as for a GET of Responses that offers no WebSocket.
    Unknown,
}

impl<'a> Target<'a> {
    /// The target of a request that one of the routes has claimed.
    pub fn of(head: &'a Head) -> Result<Self, ApiError> {
        let root = ROOTS.into_iter().find(|root| head.path.starts_with(root));
        let root = root.unwrap_or_default();
        let api_version = head.parameter("api-version").unwrap_or_default();
        if root == OLD_AZURE_ROOT && api_version.is_empty() {
            let message = "Resource not found: this path needs the `api-version` query parameter.";
            return Err(ApiError::new(404, message));
        }

        let below_root = &head.path[root.len()..];
        if let Some(deployed) = below_root.strip_prefix("/deployments/")
            && let Some(slash) = deployed.find('/')
        {
            let (deployment, path) = deployed.split_at(slash);
            return Ok(Self {
                deployment: Some(deployment),
                endpoint: Endpoint::of(head, path),
            });
        }
        Ok(Self {
            deployment: None,
            endpoint: Endpoint::of(head, below_root),
        })
    }
}

impl<'a> Endpoint<'a> {
    /// `path` is what follows the root and the deployment.
    fn of(head: &Head, path: &'a str) -> Self {
        match (head.method.as_str(), path) {
            ("POST", CHAT) => Self::Chat,
            ("POST", RESPONSES) => Self::Responses,
            ("POST", INPUT_TOKENS) => Self::InputTokens,
            ("POST", EMBEDDINGS) => Self::Embeddings,
            ("POST", TRANSCRIPTIONS) => Self::Transcriptions,
            ("GET", RESPONSES) if head.has_any(&["upgrade"]) => Self::ResponsesSocket,
            ("GET", MODELS) => Self::ListModels,
            _ => match path.strip_prefix("/models/") {
                Some(id) => Self::Model { id },
                None => Self::Unknown,
            },
        }
    }
}
