//! Sends each request to its session or to the control routes, and ends the sessions when serving stops.

use std::sync::Arc;

use anyhow::Result;
use hyper::{Method, Uri};
use tokio::net::TcpListener;

use super::browsers::Browsers;
use super::control::{self, Control, MockControl};
use super::sessions::SESSION_PREFIX;
use crate::http::address::{LINK_PREFIX, LinkedTo, SessionPath};
use crate::http::client::Client;
use crate::http::listener::{self, Connections, Request, Response};
use crate::mock::{CaptureAndPlay, Mock};
use crate::model::Received;
use crate::process::Egress;
use crate::recording::cassette::Shelf;
use crate::session::{Session, Verdict};
use crate::text::excerpt;

pub struct Server {
    /// The session of every request whose URL names no other.
    pub default_session: Arc<Session>,
    control: Control,
    browsers: Browsers,
    /// Present if the client has been told to use this server as its proxy for every other host.
    egress: Option<Arc<Egress>>,
}

/// What there is once a server has stopped.
pub struct Served<T> {
    /// The value of the future whose end stopped it.
    pub outcome: T,
    pub verdict: Result<Verdict>,
}

impl Server {
    /// A mock with all the control routes, through which tests open sessions.
    pub fn for_mock(mock: Arc<Mock>, capture_and_play: Option<CaptureAndPlay>) -> Self {
        let session = Session::new(mock.clone());
        let control = MockControl::new(&mock, capture_and_play);
        Self::new(session, Control::Mock(control.into()))
    }

    /// For a case of `parity run`, whose agent may not use the control routes.
    pub fn for_case(session: Arc<Session>) -> Self {
        Self::new(session, Control::Forbidden)
    }

    /// For the recorder or a replay, which have only the route for health.
    pub fn for_recording(session: Arc<Session>) -> Self {
        Self::new(session, Control::HealthOnly)
    }

    fn new(default_session: Arc<Session>, control: Control) -> Self {
        Self {
            default_session,
            control,
            browsers: Browsers::default(),
            egress: None,
        }
    }

    /// Says which web pages may call it. By default, those on loopback origins may.
    pub fn browsers(self, browsers: Browsers) -> Self {
        Self { browsers, ..self }
    }

    /// Lets the sessions of a mock name cassettes.
    pub fn shelf(mut self, shelf: Shelf) -> Self {
        if let Control::Mock(control) = &mut self.control {
            control.shelf = Some(shelf);
        }
        self
    }

    /// Has it refuse, and note in `egress`, every request that takes it for a proxy.
    pub fn watching(self, egress: Arc<Egress>) -> Self {
        Self {
            egress: Some(egress),
            ..self
        }
    }

    /// Serves until `stop` ends. Then it lets the requests that have arrived finish, and judges.
    pub async fn serve<T>(self, listener: TcpListener, stop: impl Future<Output = T>) -> Served<T> {
        self.serve_on_all(vec![listener], stop).await
    }

    /// The same on one or more listeners, since each launch of a sealed agent has a network of its own.
    pub async fn serve_on_all<T>(
        self,
        listeners: Vec<TcpListener>,
        stop: impl Future<Output = T>,
    ) -> Served<T> {
        let server = Arc::new(self);
        let handler = server.clone();
        let mut connections =
            Connections::new(move |request, client| handler.clone().handle(request, client));
        let stop = async {
            tokio::select! {
                outcome = stop => outcome,
                never = server.control.reclaim_sessions() => match never {},
            }
        };
        let outcome = connections.accept_until(listeners, stop).await;
        let verdict = server.end().await;
        connections.close().await;
        Served { outcome, verdict }
    }

    async fn end(&self) -> Result<Verdict> {
        let session = &self.default_session;
        let (verdict, others) = tokio::join!(session.end(), self.control.end(session));
        let mut verdict = verdict?;
        verdict.merge(others);
        Ok(verdict)
    }

    async fn handle(self: Arc<Self>, request: Request, client: Client) -> Response {
        if let Some(host) = self.proxied_host(&request) {
            let message = format!("parity: UnexpectedEgress: {host} cannot be reached in a test");
            return listener::error(403, &message);
        }
        match self.address(request) {
            Addressed::Control(id, request) => {
                // The box keeps the future of every other request small.
                Box::pin(self.control.handle(&self.default_session, id, request)).await
            }
            Addressed::Api(id, request) => self.handle_call(id, request, client).await,
        }
    }

    fn proxied_host(&self, request: &Request) -> Option<String> {
        self.egress.as_ref()?.proxied(request)
    }

    /// Takes the prefixes of a session and of a link off the request's path, and sees what the rest is for.
    fn address(&self, mut request: Request) -> Addressed {
        let mut id = None;
        if self.control.has_sessions()
            && let Some((found, rest)) = split_after(SESSION_PREFIX, request.uri())
        {
            let path = SessionPath(format!("{SESSION_PREFIX}{found}"));
            request.extensions_mut().insert(path);
            id = Some(found);
            *request.uri_mut() = rest;
        }
        if let Some((upstream, rest)) = split_after(LINK_PREFIX, request.uri()) {
            request.extensions_mut().insert(LinkedTo(upstream));
            *request.uri_mut() = rest;
        }
        if request.uri().path().starts_with(control::PREFIX) {
            Addressed::Control(id, request)
        } else {
            Addressed::Api(id, request)
        }
    }

    async fn handle_call(&self, id: Option<String>, request: Request, client: Client) -> Response {
        let answers_preflights = self.default_session.responder().answers_preflights();
        let page = match self.browsers.admit(&request, answers_preflights) {
            Ok(page) => page,
            Err(response) => return *response,
        };
        let mut response = match id {
            None => self.default_session.clone().handle(request, client).await,
            Some(id) => self.handle_in_session(&id, request, client).await,
        };
        if let Some(page) = page {
            page.let_read(&mut response);
        }
        response
    }

    async fn handle_in_session(&self, id: &str, request: Request, client: Client) -> Response {
        let method = request.method().clone();
        let url = request.uri().clone();
        let handle = |session: &Arc<Session>| session.clone().handle(request, client);
        match self.control.with_session(id, handle) {
            Ok(response) => response.await,
            Err(unknown) => {
                // The test is over, so the default session is the only one left to fail.
                let path = url.path();
                let message = format!("parity: {method} {}: {unknown}", excerpt(path, 200));
                let is_probe = method == Method::HEAD;
                if !is_probe {
                    let request = Received {
                        method: method.to_string(),
                        path: path.to_owned(),
                        status: 404,
                        ..Received::default()
                    };
                    self.default_session.note_miss(request, &message);
                }
                listener::error(404, &message)
            }
        }
    }
}

/// What a request is for, with the id of the session that its URL names, if any.
enum Addressed {
    Control(Option<String>, Request),
    Api(Option<String>, Request),
}

/// The segment that follows `prefix` in a URL's path, and the path and query that follow that segment.
fn split_after(prefix: &str, url: &Uri) -> Option<(String, Uri)> {
    let after_prefix = url.path().strip_prefix(prefix)?;
    let (id, path) = after_prefix.split_once('/').unwrap_or((after_prefix, ""));
    let rest = match url.query() {
        Some(query) => format!("/{path}?{query}"),
        None => format!("/{path}"),
    };
    Some((id.to_owned(), rest.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use futures_util::future::BoxFuture;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    use tokio::net::TcpStream;

    use super::*;
    use crate::delivery::Answer;
    use crate::http::client::LeftEarly;
    use crate::session::Responder;

    /// Panics at once, or in work that goes on after its answer.
    struct Broken;

    impl Responder for Broken {
        fn answer(
            self: Arc<Self>,
            session: Arc<Session>,
            request: Request,
            _left_early: LeftEarly,
        ) -> BoxFuture<'static, Answer> {
            assert_eq!(request.uri(), "/later", "broken at once");
            session.spawn(async { panic!("broken later") });
            async { Answer::Whole(listener::json(200, &0)) }.boxed()
        }
    }

    async fn get(path: &str) -> Served<String> {
        let listener = listener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let client = async {
            let mut socket = TcpStream::connect(address).await.unwrap();
            let request = format!("GET {path} HTTP/1.0\r\n\r\n");
            socket.write_all(request.as_bytes()).await.unwrap();
            let mut response = String::new();
            socket.read_to_string(&mut response).await.unwrap();
            response
        };
        let server = Server::for_recording(Session::new(Arc::new(Broken)));
        server.serve(listener, client).await
    }

    #[tokio::test]
    async fn a_panic_in_a_handler_is_a_miss() {
        let served = get("/now").await;
        assert!(served.outcome.starts_with("HTTP/1.0 400"));
        assert!(served.verdict.unwrap().failures[0].contains("broken at once"));

        let served = get("/later").await;
        assert!(served.outcome.starts_with("HTTP/1.0 200"));
        assert!(served.verdict.unwrap().failures[0].contains("broken later"));
    }
}
