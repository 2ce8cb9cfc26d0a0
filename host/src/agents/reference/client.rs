//! Talks to the Messages API, and retries what may go better next time.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use reqwest::Response;
use reqwest::header::{HeaderMap, HeaderValue};
use serde_json::Value;
use tokio::time::timeout;

use super::reply::{Assembly, Reply, complaint};
use super::{Args, sse, warn};

const ATTEMPTS: u32 = 4;
const FIRST_BACKOFF: Duration = Duration::from_millis(100);
/// These two end a response that never ends, and yet is never idle.
const MAX_RESPONSE_TIME: Duration = Duration::from_secs(600);
const MAX_RESPONSE_MIB: usize = 64;

pub struct Client {
    http: reqwest::Client,
    base: String,
    idle: Duration,
    max_wait: Duration,
}

/// An answer with a status other than success.
#[derive(Debug, thiserror::Error)]
#[error("HTTP {status}: {message}")]
struct Refusal {
    status: u16,
    message: String,
    retry_after: Option<Duration>,
}

impl Client {
    pub fn new(args: &Args) -> Result<Self> {
        let mut headers = HeaderMap::new();
        headers.insert(
            "x-api-key",
            args.api_key
                .parse()
                .context("ANTHROPIC_API_KEY cannot be sent in a header")?,
        );
        headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        headers.insert("content-type", HeaderValue::from_static("application/json"));
        let http = crate::tls::client(&args.base_url)
            .default_headers(headers)
            .user_agent(concat!("parity-agent/", env!("CARGO_PKG_VERSION")))
            .no_proxy()
            .pool_max_idle_per_host(0)
            .timeout(MAX_RESPONSE_TIME.max(args.idle_timeout));
        let base = args.base_url.as_str().trim_end_matches('/').to_owned();
        Ok(Self {
            http: http.build()?,
            base,
            idle: args.idle_timeout,
            max_wait: args.max_retry_wait,
        })
    }

    /// Asks once: the count is only advice.
    pub async fn count_tokens(&self, request: &Value) -> Result<u64> {
        let text = self
            .post("/v1/messages/count_tokens", request)
            .await?
            .text()
            .await?;
        serde_json::from_str::<Value>(&text)?["input_tokens"]
            .as_u64()
            .context("the answer has no input_tokens")
    }

    pub async fn reply(&self, request: &Value) -> Result<Reply> {
        let mut attempt = 1;
        loop {
            let error = match self.stream(request).await {
                Ok(reply) => return Ok(reply),
                Err(error) => error,
            };
            let refusal = error.downcast_ref::<Refusal>();
            if refusal.is_some_and(|refusal| !matches!(refusal.status, 408 | 409 | 429 | 500..)) {
                return Err(error.context("the request was refused"));
            }
            if attempt == ATTEMPTS {
                return Err(error.context(format!("gave up after {ATTEMPTS} attempts")));
            }
            let asked = refusal.and_then(|refusal| refusal.retry_after);
            let wait = asked
                .unwrap_or(FIRST_BACKOFF * (1 << (attempt - 1)))
                .min(self.max_wait);
            warn(&format!(
                "attempt {attempt} failed, retrying in {wait:?}: {error:#}"
            ));
            tokio::time::sleep(wait).await;
            attempt += 1;
        }
    }

    async fn stream(&self, request: &Value) -> Result<Reply> {
        let mut body = self.post("/v1/messages", request).await?;
        let (mut parser, mut assembly) = (sse::Parser::default(), Assembly::default());
        while let Some(bytes) = body.next().await? {
            for event in parser.feed(&bytes) {
                if let Some(reply) = assembly.take(&event)? {
                    return Ok(reply);
                }
            }
        }
        bail!("the stream ended before message_stop")
    }

    async fn post(&self, path: &str, request: &Value) -> Result<Body> {
        let sending = self
            .http
            .post(format!("{}{path}", self.base))
            .body(request.to_string())
            .send();
        let response = unless_idle(self.idle, sending).await??;
        let (status, retry_after) = (response.status(), retry_after(response.headers()));
        let body = Body {
            response,
            idle: self.idle,
            received: 0,
        };
        if !status.is_success() {
            let message = complaint(&body.text().await.unwrap_or_default());
            bail!(Refusal {
                status: status.as_u16(),
                message,
                retry_after
            });
        }
        Ok(body)
    }
}

struct Body {
    response: Response,
    idle: Duration,
    received: usize,
}

impl Body {
    async fn next(&mut self) -> Result<Option<Bytes>> {
        let bytes = unless_idle(self.idle, self.response.chunk())
            .await?
            .context("the connection was cut")?;
        self.received += bytes.as_ref().map_or(0, Bytes::len);
        ensure!(
            self.received <= MAX_RESPONSE_MIB << 20,
            "the response is over {MAX_RESPONSE_MIB} MiB"
        );
        Ok(bytes)
    }

    async fn text(mut self) -> Result<String> {
        let mut all = Vec::new();
        while let Some(bytes) = self.next().await? {
            all.extend_from_slice(&bytes);
        }
        Ok(String::from_utf8_lossy(&all).into_owned())
    }
}

async fn unless_idle<T>(idle: Duration, reading: impl Future<Output = T>) -> Result<T> {
    timeout(idle, reading)
        .await
        .map_err(|_| anyhow!("the server sent nothing for {idle:?} (--idle-timeout)"))
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let number = |name| headers.get(name)?.to_str().ok()?.parse::<f64>().ok();
    let seconds = number("retry-after-ms")
        .map(|ms| ms / 1000.0)
        .or_else(|| number("retry-after"))?;
    Duration::try_from_secs_f64(seconds).ok()
}
