//! One repository of a registry, logged in to.
//!
//! oci-client logs in and uploads. Downloads are plain requests with its token, for two reasons: it reads a manifest
//! whole, however long, and its HTTP client sends the login along again after a second redirect on another host.

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{
    IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_INDEX_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use reqwest::header::{ACCEPT, HeaderValue, LOCATION, WWW_AUTHENTICATE};
use reqwest::{Response, StatusCode, Url};

use super::layout::digest_of;
use super::login::{Login, reason_to_withhold};
use crate::process::is_loopback;
use crate::sharing::transfer::{MAX_SILENCE, Transfer};
use crate::text::{excerpt, one_line, warn};
use crate::tls;

const USER_AGENT: &str = concat!("parity/", env!("CARGO_PKG_VERSION"));
const ACCEPTED: [&str; 4] = [
    OCI_IMAGE_MEDIA_TYPE,
    OCI_IMAGE_INDEX_MEDIA_TYPE,
    IMAGE_MANIFEST_MEDIA_TYPE,
    "*/*",
];
const MAX_REDIRECTS: usize = 5;
/// How much is read of the body of an error.
const MAX_ERROR_BYTES: u64 = 64 << 10;
const MAX_QUOTED_CHARS: usize = 300;
/// An upload's progress moves in steps of this size.
const UPLOAD_STEP_BYTES: usize = 64 << 10;

pub struct Connection<'a> {
    reference: &'a Reference,
    transfer: &'a Transfer,
    /// The registry's `/v2/`.
    root: Url,
    client: Client,
    downloader: reqwest::Client,
    login: Option<Login>,
    /// What the registry's token service has given, if it has one.
    token: Option<String>,
}

impl<'a> Connection<'a> {
    pub async fn open(
        reference: &'a Reference,
        operation: RegistryOperation,
        transfer: &'a Transfer,
    ) -> Result<Self> {
        let scheme = if transfer.plain_http { "http" } else { "https" };
        let root = Url::parse(&format!("{scheme}://{}/v2/", reference.resolve_registry()))?;
        let mut connection = Self {
            reference,
            transfer,
            downloader: downloader(&root)?,
            client: client(&root)?,
            root,
            login: None,
            token: None,
        };
        if let Some(challenge) = connection.challenge().await? {
            connection.login = connection.login_for(&challenge).await?;
            connection.token = connection.log_in(operation).await?;
        }
        Ok(connection)
    }

    /// How the registry wants its clients to log in, if it does.
    async fn challenge(&self) -> Result<Option<HeaderValue>> {
        let response = self.downloader.get(self.root.clone()).send().await;
        let response = response.map_err(|error| {
            let registry = self.reference.registry();
            let advice = if self.transfer.plain_http {
                ""
            } else {
                "; for a local registry without TLS, pass --plain-http"
            };
            anyhow!("cannot reach {registry}: {}{advice}", self.cause_of(error))
        })?;
        Ok(response.headers().get(WWW_AUTHENTICATE).cloned())
    }

    async fn login_for(&self, challenge: &HeaderValue) -> Result<Option<Login>> {
        let registry = self.reference.registry();
        let Some(config) = self.transfer.docker_config.clone() else {
            return Ok(None);
        };
        // A credential helper may wait for the user, and the time limit still holds then.
        let key = registry.to_owned();
        let login = tokio::task::spawn_blocking(move || Login::find(&config, &key)).await??;
        if login.is_some()
            && let Some(reason) = reason_to_withhold(&self.root, challenge)
        {
            warn(&format!(
                "your login for {registry} is not used, because {reason}"
            ));
            return Ok(None);
        }
        Ok(login)
    }

    async fn log_in(&self, operation: RegistryOperation) -> Result<Option<String>> {
        let auth = match &self.login {
            Some(login) => RegistryAuth::Basic(login.user.clone(), login.password.clone()),
            None => RegistryAuth::Anonymous,
        };
        let attempt = self.client.auth(self.reference, &auth, operation);
        let Ok(outcome) = tokio::time::timeout(MAX_SILENCE, attempt).await else {
            bail!("time limit: logging in took over {MAX_SILENCE:?}");
        };
        let token = outcome.map_err(|error| self.explain(error))?;
        ensure!(
            token
                .iter()
                .all(|token| HeaderValue::from_str(token).is_ok()),
            "the registry's token cannot be put in a header"
        );
        Ok(token)
    }

    /// Downloads a path of the repository, such as `blobs/DIGEST`, that may be at most `max_bytes` long.
    pub async fn get(&self, path: &str, max_bytes: u64) -> Result<Vec<u8>> {
        let repository = self.reference.repository();
        let mut url = self.root.join(&format!("./{repository}/{path}"))?;
        for _ in 0..=MAX_REDIRECTS {
            let response = self.request(&url).await?;
            let status = response.status();
            if status.is_success() {
                return self.read(response, max_bytes).await;
            }
            if !status.is_redirection() {
                let body = self.read(response, MAX_ERROR_BYTES).await;
                return Err(
                    self.refusal(status, &String::from_utf8_lossy(&body.unwrap_or_default()))
                );
            }
            url = self.redirection(&url, &response)?;
        }
        bail!("the registry redirects more than {MAX_REDIRECTS} times")
    }

    /// Only the registry itself is sent the login or the token, and never the storage that it redirects to.
    async fn request(&self, url: &Url) -> Result<Response> {
        let is_registry = url.origin() == self.root.origin();
        let client = if is_registry {
            self.downloader.clone()
        } else {
            downloader(url)?
        };
        let mut request = client.get(url.clone()).header(ACCEPT, ACCEPTED.join(", "));
        if is_registry && let Some(token) = &self.token {
            request = request.bearer_auth(token);
        } else if is_registry && let Some(login) = &self.login {
            request = request.basic_auth(&login.user, Some(&login.password));
        }

        let host = url.host_str().unwrap_or_default();
        let sent = request.send().await;
        sent.map_err(|error| anyhow!("no answer from {host}: {}", self.cause_of(error)))
    }

    fn redirection(&self, from: &Url, response: &Response) -> Result<Url> {
        let location = response.headers().get(LOCATION);
        let target = location.and_then(|value| from.join(value.to_str().ok()?).ok());
        let target = target.context("the registry redirects, but to no URL")?;
        ensure!(
            target.scheme() == "https" || self.transfer.plain_http,
            "the registry redirects to a URL without TLS, which needs --plain-http"
        );
        Ok(target)
    }

    async fn read(&self, mut response: Response, max_bytes: u64) -> Result<Vec<u8>> {
        let mut body = Vec::new();
        loop {
            let chunk = response.chunk().await.map_err(|error| {
                let cause = self.cause_of(error);
                anyhow!(
                    "the download was cut short, after {} bytes ({cause}); try again",
                    body.len()
                )
            })?;
            let Some(chunk) = chunk else {
                return Ok(body);
            };
            body.extend_from_slice(&chunk);
            ensure!(
                body.len() as u64 <= max_bytes,
                "size limit: the registry sent more than the {max_bytes} bytes that were due"
            );
            self.transfer.progress.advance(chunk.len());
        }
    }

    pub async fn put_blob(&self, bytes: &Bytes) -> Result<()> {
        let steps = bytes
            .chunks(UPLOAD_STEP_BYTES)
            .map(|step| bytes.slice_ref(step));
        let progress = self.transfer.progress.clone();
        let body = stream::iter(Vec::from_iter(steps)).map(move |step| {
            progress.advance(step.len());
            Ok(step)
        });

        let digest = digest_of(bytes);
        let size = Some(bytes.len() as u64);
        let pushed = self
            .client
            .push_blob_stream(self.reference, body, &digest, size);
        pushed.await.map_err(|error| self.explain(error))?;
        Ok(())
    }

    pub async fn put_manifest(&self, manifest: &Bytes) -> Result<()> {
        let media_type = HeaderValue::from_static(OCI_IMAGE_MEDIA_TYPE);
        let pushed = self
            .client
            .push_manifest_raw(self.reference, manifest.clone(), media_type);
        pushed.await.map_err(|error| self.explain(error))?;
        Ok(())
    }

    fn explain(&self, error: OciDistributionError) -> anyhow::Error {
        match error {
            OciDistributionError::AuthenticationFailure(body) => {
                self.refusal(StatusCode::UNAUTHORIZED, &body)
            }
            OciDistributionError::ServerError { code, message, .. } => {
                self.refusal(StatusCode::from_u16(code).unwrap_or_default(), &message)
            }
            OciDistributionError::RequestError(error) => {
                anyhow!("no answer from the registry: {}", self.cause_of(error))
            }
            OciDistributionError::RegistryTokenDecodeError(_) => {
                anyhow!("the registry's token service answered with no token")
            }
            other => anyhow!(self.quote(&other.to_string())),
        }
    }

    fn refusal(&self, status: StatusCode, body: &str) -> anyhow::Error {
        let registry = self.reference.registry();
        let advice = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.login.is_some() => {
                format!("; check the name and your rights, or run `docker login {registry}` again")
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                format!("; it was sent no login, so run `docker login {registry}`")
            }
            StatusCode::NOT_FOUND => "; check the name and the tag".into(),
            _ => String::new(),
        };
        let errors: serde_json::Value = serde_json::from_str(body).unwrap_or_default();
        let said = errors["errors"][0]["message"]
            .as_str()
            .unwrap_or(body.trim());
        match self.quote(said).as_str() {
            "" => anyhow!("{registry} answered {status}{advice}"),
            said => anyhow!("{registry} answered {status} ({said}){advice}"),
        }
    }

    /// Why a request failed, without its URL, which may be a signed one.
    fn cause_of(&self, error: reqwest::Error) -> String {
        if error.is_timeout() {
            return format!("it was silent for {MAX_SILENCE:?}");
        }
        let error = anyhow::Error::new(error.without_url());
        self.quote(&error.root_cause().to_string())
    }

    /// A server's words, fit for a message. It may have repeated what it was sent.
    fn quote(&self, text: &str) -> String {
        let secrets = self
            .login
            .iter()
            .flat_map(Login::spellings)
            .chain(self.token.clone());
        let mut text = text.to_owned();
        for secret in secrets.filter(|secret| !secret.is_empty()) {
            text = text.replace(&secret, "[masked]");
        }
        one_line(&excerpt(&text, MAX_QUOTED_CHARS))
    }
}

/// A proxy cannot reach this machine's own registry, and must not be shown its login.
fn avoids_proxy(server: &Url) -> bool {
    is_loopback(server.host_str().unwrap_or_default())
}

fn downloader(server: &Url) -> Result<reqwest::Client> {
    let mut builder = tls::client(server)
        .user_agent(USER_AGENT)
        .connect_timeout(MAX_SILENCE)
        .read_timeout(MAX_SILENCE);
    if avoids_proxy(server) {
        builder = builder.no_proxy();
    }
    builder.build().context("cannot set up TLS")
}

fn client(root: &Url) -> Result<Client> {
    tls::install_provider();
    let mut config = ClientConfig {
        user_agent: USER_AGENT,
        connect_timeout: Some(MAX_SILENCE),
        // Every registry takes a blob in one piece, and not every one takes it in several.
        use_monolithic_push: true,
        ..ClientConfig::default()
    };
    if root.scheme() == "http" {
        config.protocol = ClientProtocol::Http;
    }
    if avoids_proxy(root) {
        // Only a proxy of its own turns off the environment's, so it gets one that applies to no address.
        config.http_proxy = Some(root.to_string());
        config.no_proxy = Some("*,0.0.0.0/0,::/0".into());
    }
    Client::try_from(config).context("cannot set up TLS")
}
