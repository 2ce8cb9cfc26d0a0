//! Accepts HTTP/1 connections and hands their requests to a function.

use std::convert::Infallible;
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

/// How long a connection may be idle, or take over a request's headers.
const HEADER_TIME: Duration = Duration::from_secs(300);
const FINISH_TIME: Duration = Duration::from_secs(6);
/// The default of 128 drops connections when thousands of streams start at once.
const BACKLOG: u32 = 4096;

pub type Request = hyper::Request<Incoming>;
/// An error from the body cuts the connection.
pub type Response = hyper::Response<UnsyncBoxBody<Bytes, std::io::Error>>;

pub async fn bind(address: &str) -> Result<TcpListener> {
    let bind = async {
        let address = tokio::net::lookup_host(address)
            .await?
            .next()
            .context("the name has no address")?;
        let socket = if address.is_ipv4() {
            TcpSocket::new_v4()?
        } else {
            TcpSocket::new_v6()?
        };
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        anyhow::Ok(socket.listen(BACKLOG)?)
    };
    bind.await.with_context(|| {
        format!("cannot listen on {address:?}; give HOST:PORT, with port 0 for any free one")
    })
}

/// Serves until it is dropped, which closes every connection, or until `stop`, which first finishes
/// what has arrived: a request counts even if its client did not wait for the answer.
pub async fn serve<F>(
    listener: TcpListener,
    handle: impl Fn(Request) -> F + Clone + Send + 'static,
    stop: impl Future<Output = ()>,
) where
    F: Future<Output = Response> + Send + 'static,
{
    let mut connections = JoinSet::new();
    let mut stop = std::pin::pin!(stop);
    loop {
        match tokio::select! { () = &mut stop => break, accepted = listener.accept() => accepted } {
            Ok((socket, _)) => _ = connections.spawn(converse(socket, handle.clone())),
            // Out of descriptors, most likely, and a connection that ends will free one.
            Err(_) => tokio::time::sleep(Duration::from_millis(20)).await,
        }
        while connections.try_join_next().is_some() {}
    }
    for waiting in listener
        .into_std()
        .iter()
        .flat_map(|listener| listener.incoming().map_while(Result::ok))
    {
        if let Ok(socket) = waiting
            .set_nonblocking(true)
            .and_then(|()| TcpStream::from_std(waiting))
        {
            connections.spawn(converse(socket, handle.clone()));
        }
    }
    let _ = tokio::time::timeout(FINISH_TIME, connections.join_all()).await;
}

async fn converse<F: Future<Output = Response>>(socket: TcpStream, handle: impl Fn(Request) -> F) {
    let _ = socket.set_nodelay(true);
    let service = hyper::service::service_fn(move |request| {
        let response = handle(request);
        async { Ok::<_, Infallible>(response.await) }
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIME)
        .half_close(true)
        .auto_date_header(false);
    // A client that breaks off is its own concern.
    let _ = http
        .serve_connection(TokioIo::new(socket), service)
        .with_upgrades()
        .await;
}

pub fn full(bytes: impl Into<Bytes>) -> UnsyncBoxBody<Bytes, std::io::Error> {
    Full::new(bytes.into())
        .map_err(|never| match never {})
        .boxed_unsync()
}

pub fn whole(status: u16, content_type: &'static str, body: impl Into<Bytes>) -> Response {
    let response = hyper::Response::builder()
        .status(status)
        .header(CONTENT_TYPE, content_type)
        .body(full(body));
    response.expect("the status and the type are valid")
}

pub fn json(status: u16, body: &impl serde::Serialize) -> Response {
    whole(
        status,
        "application/json",
        serde_json::to_vec(body).expect("documents have only string keys"),
    )
}

/// An error of the host's own, where there is no provider to word it. Every SDK finds `error.message`.
pub fn error(status: u16, message: &str) -> Response {
    json(
        status,
        &serde_json::json!({ "type": "error", "error": { "type": "parity_error", "message": message } }),
    )
}
