//! Sends the task's requests to the Messages API, and retries what may go better next time.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use reqwest::Response;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use tokio::time::timeout;

use super::args::Args;
use super::assembly::Assembly;
use super::reply::{Reply, error_message};
use super::sse;
use crate::text::warn;

const ATTEMPTS: u32 = 4;
/// The wait before the first retry. It doubles with each further one.
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// This ends a response that trickles in for ever, and so is never idle.
const MAX_RESPONSE_TIME: Duration = Duration::from_secs(600);
/// This ends a response that pours in for ever.
const MAX_RESPONSE_MIB: usize = 64;

pub struct Client {
    http: reqwest::Client,
    base_url: String,
    idle_timeout: Duration,
    max_retry_wait: Duration,
}

/// An answer with a status other than success.
#[derive(Debug, thiserror::Error)]
#[error("HTTP {status}: {message}")]
struct Refusal {
    status: u16,
    message: String,
    retry_after: Option<Duration>,
}

impl Refusal {
    /// A timeout, a conflict, a rate limit and a server's error may pass. Anything else would only be refused again.
    fn is_final(&self) -> bool {
        !matches!(self.status, 408 | 409 | 429 | 500..)
    }
}

impl Client {
    pub fn new(args: &Args) -> Result<Self> {
        let api_key = HeaderValue::from_str(&args.api_key)
            .context("ANTHROPIC_API_KEY cannot be sent in a header")?;
        let mut headers = HeaderMap::new();
        headers.insert("x-api-key", api_key);
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        headers.insert("content-type", HeaderValue::from_static("application/json"));

        let http = crate::tls::client(&args.base_url)
            .default_headers(headers)
            .user_agent(concat!("parity-agent/", env!("CARGO_PKG_VERSION")))
            .no_proxy()
            .pool_max_idle_per_host(0)
            .timeout(MAX_RESPONSE_TIME.max(args.idle_timeout))
            .build()?;
        Ok(Self {
            http,
            base_url: args.base_url.as_str().trim_end_matches('/').to_owned(),
            idle_timeout: args.idle_timeout,
            max_retry_wait: args.max_retry_wait,
        })
    }

    /// Asks only once, because the count is only advice.
    pub async fn count_tokens(&self, request: &Value) -> Result<u64> {
        let body = self.post("/v1/messages/count_tokens", request).await?;
        let answer: Value = serde_json::from_str(&body.text().await?)?;
        answer["input_tokens"]
            .as_u64()
            .context("the answer has no input_tokens")
    }

    /// Asks until a stream runs to its end, the request is refused for good, or the attempts are used up.
    pub async fn reply(&self, request: &Value) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            let error = match self.stream(request).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let refusal = error.downcast_ref::<Refusal>();
            if refusal.is_some_and(Refusal::is_final) {
                return Err(error.context("the request was refused"));
            }
            if attempt == ATTEMPTS {
                return Err(error.context(format!("gave up after {ATTEMPTS} attempts")));
            }

            let wait = self.wait_after(attempt, refusal);
            warn(&format!(
                "attempt {attempt} failed, retrying in {wait:?}: {error:#}"
            ));
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    fn wait_after(&self, attempt: u32, refusal: Option<&Refusal>) -> Duration {
        let asked_for = refusal.and_then(|refusal| refusal.retry_after);
        let backoff = FIRST_BACKOFF * 2_u32.pow(attempt - 1);
        asked_for.unwrap_or(backoff).min(self.max_retry_wait)
    }

    async fn stream(&self, request: &Value) -> Result<Reply> {
        let mut body = self.post("/v1/messages", request).await?;
        let mut parser = sse::Parser::default();
        let mut assembly = Assembly::default();
        while let Some(bytes) = body.next().await? {
            for event in parser.feed(&bytes) {
                if let Some(reply) = assembly.add(&event)? {
                    return Ok(reply);
                }
            }
        }
        bail!("the stream ended before message_stop")
    }

    /// A status other than success is a [`Refusal`].
    async fn post(&self, path: &str, request: &Value) -> Result<Body> {
        let url = format!("{}{path}", self.base_url);
        let sending = self.http.post(url).body(request.to_string()).send();
        let response = unless_idle(self.idle_timeout, sending).await??;

        let status = response.status();
        let retry_after = retry_after(response.headers());
        let body = Body {
            response,
            idle_timeout: self.idle_timeout,
            received_bytes: 0,
        };
        if !status.is_success() {
            let text = body.text().await.unwrap_or_default();
            bail!(Refusal {
                status: status.as_u16(),
                message: error_message(&text),
                retry_after
            });
        }
        Ok(body)
    }
}

/// A response's body, read under the limits of silence and size.
struct Body {
    response: Response,
    idle_timeout: Duration,
    received_bytes: usize,
}

impl Body {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        let read = unless_idle(self.idle_timeout, self.response.chunk()).await?;
        let Some(bytes) = read.context("the connection was cut")? else {
            return Ok(None);
        };
        self.received_bytes += bytes.len();
        ensure!(
            self.received_bytes <= MAX_RESPONSE_MIB << 20,
            "the response is over {MAX_RESPONSE_MIB} MiB"
        );
        Ok(Some(bytes))
    }

    async fn text(mut self) -> Result<String> {
        let mut all = Vec::new();
        while let Some(bytes) = self.next().await? {
            all.extend_from_slice(&bytes);
        }
        Ok(String::from_utf8_lossy(&all).into_owned())
    }
}

async fn unless_idle<T>(limit: Duration, reading: impl Future<Output = T>) -> Result<T> {
    timeout(limit, reading)
        .await
        .map_err(|_| anyhow!("the server sent nothing for {limit:?} (--idle-timeout)"))
}

/// How long the server asks the client to wait. The header in milliseconds wins.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let seconds = match number_in(headers, "retry-after-ms") {
        Some(milliseconds) => milliseconds / 1000.0,
        None => number_in(headers, "retry-after")?,
    };
    Duration::try_from_secs_f64(seconds).ok()
}

fn number_in(headers: &HeaderMap, name: &str) -> Option<f64> {
    let text = headers.get(name)?.to_str().ok()?;
    text.parse().ok()
}
