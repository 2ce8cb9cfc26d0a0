//! A provider: the component that reads and writes one API, and the functions that the host runs in it.

use std::fmt;
use std::sync::Arc;

use tokio::sync::OnceCell;
use wildmatch::WildMatch;

use super::document::{self, Blame, ComponentError};
use super::origin::Origin;
use super::variables;
use crate::components::builtin;
use crate::components::sandbox::{Component, Fault, Parcel};
use crate::model::{
    Decoded, Description, Head, MAX_HEADERS, Order, Response, Route, Variables, header_problem,
};
use crate::text::excerpt;

const MAX_ROUTES: usize = 200;

pub struct Provider {
    pub name: String,
    pub origin: Origin,
    pub component: Component,
    description: OnceCell<Description>,
    /// A built-in provider's routes are known from the start, so that routing does not compile it.
    claims: OnceCell<Vec<Claim>>,
}

/// A route, with its path ready to be matched.
struct Claim {
    route: Route,
    path: WildMatch,
    /// What the path has before any wildcard. Comparing it rules out most routes at little cost.
    start: String,
}

impl Claim {
    fn all(routes: &[Route]) -> Vec<Self> {
        let claim = |route: &Route| Self {
            route: route.clone(),
            path: WildMatch::new(&route.path),
            start: route
                .path
                .split(['*', '?'])
                .next()
                .unwrap_or_default()
                .into(),
        };
        routes.iter().map(claim).collect()
    }

    /// Whether the request has its path and its header, under any method.
    fn fits(&self, head: &Head) -> bool {
        let has_header = |name: &String| head.header(name).is_some();
        head.path.starts_with(&self.start)
            && self.path.matches(&head.path)
            && self.route.header.as_ref().is_none_or(has_header)
    }
}

impl Provider {
    pub fn new(name: &str, origin: Origin, component: Component) -> Arc<Self> {
        let is_built_in = origin == Origin::BuiltIn;
        let indexed = is_built_in.then(|| Claim::all(builtin::routes(name)));
        Arc::new(Self {
            name: name.into(),
            origin,
            component,
            description: OnceCell::new(),
            claims: OnceCell::new_with(indexed),
        })
    }

    pub async fn description(&self) -> Result<&Description, ComponentError> {
        self.description
            .get_or_try_init(|| self.describe())
            .await
            .blame(&self.component)
    }

    async fn describe(&self) -> Result<Description, Fault> {
        let json = self.component.describe().await?;
        let description: Description = document::read(&json, "description")?;
        if !(1..=MAX_ROUTES).contains(&description.routes.len()) {
            let problem = format!("it must claim 1 to {MAX_ROUTES} routes");
            return Err(Fault::Unusable(problem));
        }
        if let Err(problem) = variables::check(&description.variables) {
            return Err(Fault::Unusable(problem.to_string()));
        }
        Ok(description)
    }

    /// The variables that point the clients of these providers, and of the built-in ones, at a server.
    ///
    /// A dropped-in provider is described as it loads, so this compiles nothing.
    pub fn variables_of(providers: &[Arc<Self>]) -> Variables {
        let dropped_in = providers
            .iter()
            .filter_map(|provider| provider.dropped_in_variables());
        variables::gather(dropped_in)
    }

    /// The variables that it declares, if it is dropped in.
    pub fn dropped_in_variables(&self) -> Option<&Variables> {
        let description = self.description.get()?;
        (self.origin != Origin::BuiltIn).then_some(&description.variables)
    }

    /// Its routes that fit the request's path and headers, under any method.
    pub(super) async fn routes_for(
        &self,
        head: &Head,
    ) -> Result<impl Iterator<Item = &Route>, ComponentError> {
        let described_claims = || async { Ok(Claim::all(&self.description().await?.routes)) };
        let claims = self.claims.get_or_try_init(described_claims).await?;
        let fitting = claims.iter().filter(|claim| claim.fits(head));
        Ok(fitting.map(|claim| &claim.route))
    }

    /// Has it read a request.
    pub async fn decode(&self, head: &Head, body: &[u8]) -> Result<Decoded, ComponentError> {
        let parcel = self.component.decode(&document::write(head), body).await;
        parcel.and_then(read_decoded).blame(&self.component)
    }

    /// Has it write a response.
    pub async fn encode(&self, order: &Order) -> Result<Response, ComponentError> {
        let parcel = self.component.encode(&document::write(order)).await;
        parcel.and_then(read_response).blame(&self.component)
    }
}

impl fmt::Debug for Provider {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(formatter)
    }
}

/// Puts the bytes that travelled beside the JSON back where they belong.
fn read_decoded(parcel: Parcel) -> Result<Decoded, Fault> {
    let mut decoded = document::read(&parcel.json, "decoded request")?;
    match &mut decoded {
        Decoded::Answer { response, .. } | Decoded::Socket { response, .. } => {
            check_head(response)?;
            response.frames = parcel.frames;
        }
        Decoded::Speech { speech, .. } => speech.audio = parcel.frames.concat(),
        Decoded::Turn { .. }
        | Decoded::Embeddings { .. }
        | Decoded::Refusal(_)
        | Decoded::Unserved(_)
        | Decoded::Recall(_)
        | Decoded::RecallAll(_) => {}
    }
    Ok(decoded)
}

fn read_response(parcel: Parcel) -> Result<Response, Fault> {
    let mut response = document::read(&parcel.json, "response")?;
    check_head(&response)?;
    response.frames = parcel.frames;
    Ok(response)
}

fn check_head(response: &Response) -> Result<(), Fault> {
    let headers = &response.headers;
    let unusable = |problem| Err(Fault::Unusable(format!("its response has {problem}")));
    if !(200..600).contains(&response.status) {
        return unusable(format!("the status {}, not 200 to 599", response.status));
    }
    if headers.len() > MAX_HEADERS {
        return unusable(format!("over {MAX_HEADERS} headers"));
    }
    for (name, value) in headers {
        if let Some(problem) = header_problem(name, value) {
            return unusable(format!(
                "the header {:?}, and {problem}",
                excerpt(name, 100)
            ));
        }
    }
    Ok(())
}
