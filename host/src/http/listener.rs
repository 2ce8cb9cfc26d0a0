//! Accepts HTTP/1 connections and hands their requests to a function. Every request starts here.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, Result};
use bytes::Bytes;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper::header::CONTENT_TYPE;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::client::Client;
use crate::process::explain_shortage;
use crate::text::warn;

/// How long a connection may be idle, or take over a request's headers.
const HEADER_TIME: Duration = Duration::from_secs(300);
/// How long a listener that stops waits for the bytes that have arrived to be read.
const CATCH_UP_TIME: Duration = Duration::from_secs(3);
const CATCH_UP_INTERVAL: Duration = Duration::from_millis(1);
/// After a failure to accept, a connection that ends may free what was lacking.
const ACCEPT_RETRY_INTERVAL: Duration = Duration::from_millis(20);
/// The default of 128 drops connections when thousands of streams start at once.
const BACKLOG: u32 = 4096;

pub type Request = hyper::Request<Incoming>;
/// An error from the body cuts the connection.
pub type Response = hyper::Response<UnsyncBoxBody<Bytes, std::io::Error>>;

/// Listens on `HOST:PORT`.
pub async fn bind(address: &str) -> Result<TcpListener> {
    try_bind(address).await.with_context(|| {
        format!("cannot listen on {address:?}; give HOST:PORT, with port 0 for any free one")
    })
}

async fn try_bind(address: &str) -> Result<TcpListener> {
    let mut addresses = tokio::net::lookup_host(address).await?;
    let address = addresses.next().context("the name has no address")?;
    let socket = if address.is_ipv4() {
        TcpSocket::new_v4()?
    } else {
        TcpSocket::new_v6()?
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    Ok(socket.listen(BACKLOG)?)
}

/// Waits for the next connection. If the system cannot give it, this says why, and tries until it can.
pub async fn accept(listener: &TcpListener) -> TcpStream {
    // A server that is short of descriptors fails again after every connection that it does accept.
    static WARNING: Once = Once::new();
    loop {
        match listener.accept().await {
            Ok((socket, _)) => return socket,
            // That client gave up while it was waiting, and the next one is not affected.
            Err(error) if error.kind() == std::io::ErrorKind::ConnectionAborted => {}
            Err(error) => {
                let error = explain_shortage(error.into());
                WARNING.call_once(|| warn(&format!("new connections must wait: {error}")));
                sleep(ACCEPT_RETRY_INTERVAL).await;
            }
        }
    }
}

/// The connections of one server. Dropping this closes them all.
pub struct Connections<H> {
    handle: H,
    tasks: JoinSet<()>,
    stopping: CancellationToken,
    /// Counts the connections that may hold a request which `handle` has not been given yet.
    behind: TaskTracker,
}

impl<H, F> Connections<H>
where
    H: Fn(Request, Client) -> F + Clone + Send + 'static,
    F: Future<Output = Response> + Send + 'static,
{
    pub fn new(handle: H) -> Self {
        Self {
            handle,
            tasks: JoinSet::new(),
            stopping: CancellationToken::new(),
            behind: TaskTracker::new(),
        }
    }

    /// Accepts connections until `stop` ends, and returns its value.
    ///
    /// By then `handle` has been given every request that had arrived, since a request counts even if
    /// its client did not wait for the answer. The connections are still open.
    pub async fn accept_until<T>(
        &mut self,
        listeners: Vec<TcpListener>,
        stop: impl Future<Output = T>,
    ) -> T {
        let outcome = tokio::select! {
            outcome = stop => outcome,
            never = self.accept(&listeners) => match never {},
        };
        for listener in listeners {
            self.accept_waiting(listener);
        }
        self.stopping.cancel();
        self.behind.close();
        let _ = timeout(CATCH_UP_TIME, self.behind.wait()).await;
        outcome
    }

    /// Closes the connections that are still open.
    pub async fn close(mut self) {
        self.tasks.shutdown().await;
    }

    async fn accept(&mut self, listeners: &[TcpListener]) -> Infallible {
        loop {
            let accepting = listeners.iter().map(|listener| Box::pin(accept(listener)));
            let (socket, ..) = futures_util::future::select_all(accepting).await;
            self.add(socket);
            while self.tasks.try_join_next().is_some() {}
        }
    }

    /// Asks the system itself for its queue, because the runtime may not have noticed the latest in it.
    fn accept_waiting(&mut self, listener: TcpListener) {
        let Ok(listener) = listener.into_std() else {
            return;
        };
        while let Ok((waiting, _)) = listener.accept() {
            if waiting.set_nonblocking(true).is_ok()
                && let Ok(socket) = TcpStream::from_std(waiting)
            {
                self.add(socket);
            }
        }
    }

    fn add(&mut self, socket: TcpStream) {
        let _ = socket.set_nodelay(true);
        let client = Client::new(socket);
        let conversation = converse(client.clone(), self.handle.clone());
        // A token of its own, so that connections do not contend for one lock.
        let stopping = self.stopping.child_token();
        let behind = self.behind.token();
        self.tasks.spawn(async move {
            let mut conversation = pin!(conversation);
            tokio::select! {
                biased;
                () = &mut conversation => return,
                () = catch_up(&client, &stopping) => drop(behind),
            }
            conversation.await;
        });
    }
}

/// Ends once the listener is stopping and all that the client has sent has been read.
async fn catch_up(client: &Client, stopping: &CancellationToken) {
    stopping.cancelled().await;
    while client.has_unread_bytes() {
        sleep(CATCH_UP_INTERVAL).await;
    }
}

async fn converse<F: Future<Output = Response>>(
    client: Client,
    handle: impl Fn(Request, Client) -> F,
) {
    let sender = client.clone();
    let service = hyper::service::service_fn(move |request| {
        let response = handle(request, sender.clone());
        async { Ok::<_, Infallible>(response.await) }
    });
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIME)
        .half_close(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(client.clone()), service)
        .with_upgrades();
    // A client that breaks off is its own concern.
    if connection.await.is_ok() {
        client.note_clean_end();
    }
}

/// A body that goes out at once, with its length announced.
pub fn full(bytes: impl Into<Bytes>) -> UnsyncBoxBody<Bytes, std::io::Error> {
    Full::new(bytes.into())
        .map_err(|never| match never {})
        .boxed_unsync()
}

/// A response with a body of this type.
pub fn whole(status: u16, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let response = hyper::Response::builder()
        .status(status)
        .header(CONTENT_TYPE, content_type)
        .body(full(body));
    response.expect("the status and the type are valid")
}

/// A response with a JSON body.
pub fn json(status: u16, body: &impl serde::Serialize) -> Response {
    let bytes = serde_json::to_vec(body).expect("documents have only string keys");
    whole(status, "application/json", bytes)
}

/// An error of the host's own, where there is no provider to word it.
pub fn error(status: u16, message: &str) -> Response {
    json(status, &error_body(message))
}

/// The JSON of [`error`]. Every SDK finds `error.message`.
pub fn error_body(message: &str) -> serde_json::Value {
    serde_json::json!({
        "type": "error",
        "error": { "type": "parity_error", "message": message },
    })
}
