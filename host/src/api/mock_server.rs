//! The mock server, inside a Rust test.

use std::path::PathBuf;
use std::sync::Arc;
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use tokio_util::sync::CancellationToken;

use super::ReceivedRequest;
use crate::components::catalog::{Loader, Sources};
use crate::mock::{AllowedTools, Mock, Settings};
use crate::server::http::listener;

/// A mock on a free loopback port. It runs on a thread of its own, so a test need not be async.
///
/// Dropping it panics if a request found no scenario, even if the client swallowed the error.
///
/// ```no_run
/// let server = parity_harness::MockServer::builder().scenarios("tests/scenarios").start()?;
/// // Point the client at server.url(), and run it.
/// assert_eq!(server.requests().len(), 2);
/// # anyhow::Ok(())
/// ```
pub struct MockServer {
    url: String,
    mock: Arc<Mock>,
    stop: CancellationToken,
    thread: Option<JoinHandle<()>>,
}

/// The options of a [`MockServer`], named after the flags of `parity serve`.
#[derive(Default)]
pub struct MockBuilder {
    sources: Sources,
    settings: Settings,
}

impl MockBuilder {
    /// Loads the `.wasm` and `.toml` scenarios in a folder.
    pub fn scenarios(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sources.scenarios.push(folder.into());
        self
    }

    /// Loads the `.wasm` providers in a folder.
    pub fn providers(mut self, folder: impl Into<PathBuf>) -> Self {
        self.sources.providers.push(folder.into());
        self
    }

    /// The scenario for requests that name none.
    pub fn scenario(mut self, name: impl Into<String>) -> Self {
        self.settings.default_scenario = Some(name.into());
        self
    }

    /// Tools that compiled scenarios may have the client run: names between commas, or `all`.
    pub fn allow_tools(mut self, names: &str) -> Self {
        self.settings.allowed_tools = AllowedTools::from(names);
        self
    }

    pub fn start(self) -> Result<MockServer> {
        let (stop, (ready, started)) = (CancellationToken::new(), std::sync::mpsc::channel());
        let stopped = stop.clone();
        let serve = async move {
            match self.listen().await {
                Ok((url, mock, listener)) => {
                    let _ = ready.send(Ok((url, mock.clone())));
                    stopped
                        .run_until_cancelled(mock.serve(listener, std::future::pending()))
                        .await;
                }
                Err(error) => _ = ready.send(Err(error)),
            }
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let thread = Some(std::thread::spawn(move || runtime.block_on(serve)));
        let (url, mock) = started.recv().context("the server's thread ended")??;
        Ok(MockServer {
            url,
            mock,
            stop,
            thread,
        })
    }

    async fn listen(self) -> Result<(String, Arc<Mock>, tokio::net::TcpListener)> {
        let catalog = Loader::load(self.sources).await?;
        if let Some(name) = &self.settings.default_scenario {
            catalog.find(name).await?;
        }
        let listener = listener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        Ok((
            url,
            Mock::new(
                catalog,
                Settings {
                    control: true,
                    ..self.settings
                },
            ),
            listener,
        ))
    }
}

impl MockServer {
    pub fn builder() -> MockBuilder {
        MockBuilder::default()
    }

    /// `http://127.0.0.1:PORT`. OpenAI's SDKs want `/v1` after it.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The journal, oldest first.
    pub fn requests(&self) -> Vec<ReceivedRequest> {
        self.mock
            .journal
            .read()
            .0
            .into_iter()
            .map(ReceivedRequest)
            .collect()
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.stop.cancel();
        let _ = self.thread.take().map(JoinHandle::join);
        if let Some((count, first)) = self.mock.misses().filter(|_| !std::thread::panicking()) {
            panic!("{count} requests to the mock found no answer; the first was told: {first}");
        }
    }
}
