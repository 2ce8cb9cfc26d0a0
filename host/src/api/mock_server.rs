//! The mock server, inside a Rust test.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::request::ReceivedRequest;
use crate::components::catalog::{Change, LiveCatalog, Loader, Sources};
use crate::http::listener;
use crate::mock::{AllowedTools, Mock, Settings};
use crate::server::Server;
use crate::session::{InlineReply, Session, Verdict};
use crate::text::printable;

/// A mock on a free loopback port. It runs on a thread of its own, so a test need not be async.
///
/// Dropping it waits for the requests in flight. It then panics if a request found no answer, even if the
/// client swallowed the error, or if a reply was left unused.
///
/// ```no_run
/// let server = parity_harness::MockServer::builder().start()?;
/// server.reply("Hello")?;
/// // Point the client at server.url(), and run it.
/// assert_eq!(server.requests().len(), 1);
/// # anyhow::Ok(())
/// ```
pub struct MockServer {
    running: Running,
    stop: CancellationToken,
    /// Ends with the server's verdict. It is absent only while the server is being dropped.
    thread: Option<JoinHandle<Result<Verdict>>>,
}

/// What the test's thread holds of a server that runs on another.
struct Running {
    url: String,
    runtime: Handle,
    catalog: Arc<LiveCatalog>,
    session: Arc<Session>,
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

    /// Loads the folders, and returns once the server listens.
    pub fn start(self) -> Result<MockServer> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        let stop = CancellationToken::new();
        let (ready, started) = mpsc::channel();
        let serving = self.serve(ready, stop.clone());
        let thread = std::thread::spawn(move || runtime.block_on(serving));

        let running = started.recv().context("the server's thread ended")??;
        Ok(MockServer {
            running,
            stop,
            thread: Some(thread),
        })
    }

    /// Tells `ready` whether the server has started, and then serves until `stop`.
    async fn serve(
        self,
        ready: mpsc::Sender<Result<Running>>,
        stop: CancellationToken,
    ) -> Result<Verdict> {
        match self.listen().await {
            Ok((running, server, listener)) => {
                let _ = ready.send(Ok(running));
                server.serve(listener, stop.cancelled()).await.verdict
            }
            Err(error) => {
                let _ = ready.send(Err(error));
                Ok(Verdict::default())
            }
        }
    }

    async fn listen(self) -> Result<(Running, Server, TcpListener)> {
        let loader = Loader::loaded(self.sources).await?;
        if let Some(name) = &self.settings.default_scenario {
            loader.catalog().find(name).await?;
        }
        let catalog = LiveCatalog::following(loader, Change::warn_if_broken);
        let server = Server::for_mock(Mock::new(catalog.clone(), self.settings), None);
        let listener = listener::bind("127.0.0.1:0").await?;
        let running = Running {
            url: format!("http://{}", listener.local_addr()?),
            runtime: Handle::current(),
            catalog,
            session: server.default_session.clone(),
        };
        Ok((running, server, listener))
    }
}

impl MockServer {
    /// Starts from the default options: the built-in scenarios and providers only.
    pub fn builder() -> MockBuilder {
        MockBuilder::default()
    }

    /// `http://127.0.0.1:PORT`. OpenAI's SDKs want `/v1` after it.
    pub fn url(&self) -> &str {
        &self.running.url
    }

    /// Queues an inline reply: a text, or an object with the keys of a script's turn, `when` and `times`.
    ///
    /// A key or a template that is wrong is an error here, and not when a request comes.
    ///
    /// ```no_run
    /// # let server = parity_harness::MockServer::builder().start()?;
    /// use serde_json::json;
    ///
    /// server.reply(json!({ "tools": [{ "name": "get_weather", "input": { "city": "Lima" } }] }))?;
    /// server.reply("It is {{ results[0].text }}.")?;
    /// # anyhow::Ok(())
    /// ```
    pub fn reply(&self, reply: impl Serialize) -> Result<()> {
        let json = match serde_json::to_value(reply)? {
            Value::String(text) => json!({ "text": text }),
            other => other,
        };
        // The test may be on a runtime of its own, on which it could not block for this one.
        let (done, read) = mpsc::channel();
        let catalog = self.running.catalog.clone();
        self.running.runtime.spawn(async move {
            let catalog = catalog.current().await;
            let _ = done.send(InlineReply::read(json, &catalog).await);
        });
        let reply = read.recv().context("the server's thread ended")??;
        self.running.session.replies.queue(reply)?;
        Ok(())
    }

    /// The journal, oldest first.
    pub fn requests(&self) -> Vec<ReceivedRequest> {
        let (entries, _dropped) = self.running.session.journal.read();
        entries.into_iter().map(ReceivedRequest).collect()
    }
}

impl Drop for MockServer {
    fn drop(&mut self) {
        self.stop.cancel();
        let Some(thread) = self.thread.take() else {
            return;
        };
        let failures = match thread.join() {
            Ok(Ok(verdict)) => verdict.failures,
            Ok(Err(error)) => vec![format!("the mock could not judge the test: {error:#}")],
            Err(_) => vec!["the mock's thread panicked".to_owned()],
        };
        // A second panic would abort the process, and hide the first.
        if !failures.is_empty() && !std::thread::panicking() {
            panic!("{}", printable(&failures.join("\n")));
        }
    }
}
