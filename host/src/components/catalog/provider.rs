//! A provider, and calls into it.

use std::sync::Arc;

use hyper::header::{CONNECTION, CONTENT_LENGTH, HeaderName, HeaderValue, TRANSFER_ENCODING};
use tokio::sync::OnceCell;
use wildmatch::WildMatch;

use super::Origin;
use super::document::{self, Blame, ComponentError};
use crate::components::builtin;
use crate::components::sandbox::{Component, Fault, Parcel};
use crate::model::{Decoded, Description, Head, Order, Response, Route, Speech};
use crate::text::excerpt;

const MAX_ROUTES: usize = 200;
const MAX_HEADERS: usize = 100;

pub struct Provider {
    pub name: String,
    pub origin: Origin,
    pub component: Component,
    described: OnceCell<Description>,
    routes: OnceCell<Vec<(Route, WildMatch)>>,
}

impl Provider {
    pub fn new(name: &str, origin: Origin, component: Component) -> Arc<Self> {
        let routes = OnceCell::new_with(
            (origin == Origin::BuiltIn).then(|| with_globs(&builtin::routes(name))),
        );
        Arc::new(Self {
            name: name.into(),
            origin,
            component,
            described: OnceCell::new(),
            routes,
        })
    }

    pub async fn description(&self) -> Result<&Description, ComponentError> {
        let describe = || async {
            let description: Description =
                document::read(&self.component.describe().await?, "description")?;
            if !(1..=MAX_ROUTES).contains(&description.routes.len()) {
                return Err(Fault::Unusable(format!(
                    "it must claim 1 to {MAX_ROUTES} routes"
                )));
            }
            Ok(description)
        };
        self.described
            .get_or_try_init(describe)
            .await
            .blame(&self.component)
    }

    /// Its routes that fit the request's path and headers, under any method.
    pub(super) async fn routes_for(
        &self,
        head: &Head,
    ) -> Result<impl Iterator<Item = &Route>, ComponentError> {
        let routes = self
            .routes
            .get_or_try_init(|| async { Ok(with_globs(&self.description().await?.routes)) });
        let fitting = routes.await?.iter().filter(|(route, path)| {
            path.matches(&head.path)
                && route
                    .header
                    .as_ref()
                    .is_none_or(|name| head.header(name).is_some())
        });
        Ok(fitting.map(|(route, _)| route))
    }

    pub async fn decode(&self, head: &Head, body: &[u8]) -> Result<Decoded, ComponentError> {
        let read = |Parcel { json, frames }| match document::read(&json, "decoded request")? {
            Decoded::Answer { kind, response } => Ok(Decoded::Answer {
                kind,
                response: checked(response, frames)?,
            }),
            Decoded::Speech { speech, context } => Ok(Decoded::Speech {
                speech: Speech {
                    audio: frames.concat(),
                    ..speech
                },
                context,
            }),
            other => Ok(other),
        };
        self.component
            .decode(&document::write(head), body)
            .await
            .and_then(read)
            .blame(&self.component)
    }

    pub async fn encode(&self, order: &Order) -> Result<Response, ComponentError> {
        let read = |Parcel { json, frames }| checked(document::read(&json, "response")?, frames);
        self.component
            .encode(&document::write(order))
            .await
            .and_then(read)
            .blame(&self.component)
    }
}

fn with_globs(routes: &[Route]) -> Vec<(Route, WildMatch)> {
    routes
        .iter()
        .map(|route| (route.clone(), WildMatch::new(&route.path)))
        .collect()
}

/// The host frames the body, so a provider may not say how it is framed.
fn checked(response: Response, frames: Vec<Vec<u8>>) -> Result<Response, Fault> {
    let allowed = |(name, value): &&(String, String)| {
        let name = HeaderName::from_bytes(name.as_bytes());
        name.is_ok_and(|name| ![CONTENT_LENGTH, TRANSFER_ENCODING, CONNECTION].contains(&name))
            && HeaderValue::from_str(value).is_ok()
    };
    let problem = if !(200..600).contains(&response.status) {
        format!("the status {}, not 200 to 599", response.status)
    } else if response.headers.len() > MAX_HEADERS {
        format!("over {MAX_HEADERS} headers")
    } else if let Some((name, _)) = response.headers.iter().find(|header| !allowed(header)) {
        format!(
            "the header {:?}, which is malformed or is the host's to set",
            excerpt(name, 100)
        )
    } else {
        return Ok(Response { frames, ..response });
    };
    Err(Fault::Unusable(format!("its response has {problem}")))
}
