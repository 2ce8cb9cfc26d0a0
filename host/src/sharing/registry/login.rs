//! The user's login for one registry, from Docker's configuration, and where it may be sent.

use std::path::Path;

use anyhow::{Result, bail};
use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use docker_credential::{CredentialRetrievalError, DockerCredential};
use reqwest::{Url, header::HeaderValue};

use crate::process::is_loopback;
use crate::text::{read_typed, warn};

/// Docker keeps the login for its own registry under this name.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// The user's name that goes with an identity token, in the registries that take one as a password.
const TOKEN_USER: &str = "00000000-0000-0000-0000-000000000000";
/// What a credential helper prints if it has no login for a registry.
const NOT_IN_HELPER: &str = "credentials not found";

/// It has no `Debug`, so that it cannot be printed by accident.
pub struct Login {
    pub user: String,
    pub password: String,
}

impl Login {
    /// The login for `registry` in Docker's `config.json`, or in the credential helper that this names.
    pub fn find(config: &Path, registry: &str) -> Result<Option<Self>> {
        if !config.exists() {
            return Ok(None);
        }
        let key = match registry {
            "docker.io" => DOCKER_HUB_KEY,
            other => other,
        };
        let text = read_typed(config)?;
        let (user, password) =
            match docker_credential::get_credential_from_reader(text.as_bytes(), key) {
                Ok(DockerCredential::UsernamePassword(user, password)) => (user, password),
                Ok(DockerCredential::IdentityToken(token)) => (TOKEN_USER.into(), token),
                Err(error) => return explain(error, config, registry).map(|()| None),
            };
        Ok(Some(Self { user, password }))
    }

    /// Each form in which a server could repeat the password.
    pub fn spellings(&self) -> [String; 2] {
        let in_header = BASE64_STANDARD_NO_PAD.encode(format!("{}:{}", self.user, self.password));
        [in_header, self.password.clone()]
    }
}

/// Fails if the configuration is damaged. What a helper printed is never shown, since it may be the password.
fn explain(error: CredentialRetrievalError, config: &Path, registry: &str) -> Result<()> {
    use CredentialRetrievalError::*;

    let config = config.display();
    match error {
        NoCredentialConfigured => {}
        HelperFailure { stdout, .. } if stdout.contains(NOT_IN_HELPER) => {}
        HelperFailure { .. } | HelperCommunicationError | MalformedHelperResponse => {
            warn(&format!(
                "the credential helper that {config} names has failed, so no login is sent to {registry}"
            ))
        }
        ConfigNotFound | ConfigReadError => {
            bail!("{config} is not valid as Docker's configuration")
        }
        CredentialDecodingError | CredentialMismatchError => {
            bail!("the login for {registry} in {config} is damaged; run `docker login {registry}`")
        }
    }
    Ok(())
}

/// Why the login must not be sent to a registry that has answered with this challenge, if it must not.
pub fn reason_to_withhold(registry: &Url, challenge: &HeaderValue) -> Option<String> {
    if registry.scheme() == "http" && !is_loopback(registry.host_str().unwrap_or_default()) {
        return Some("it would cross the network unencrypted".into());
    }

    let challenge = String::from_utf8_lossy(challenge.as_bytes()).to_lowercase();
    if !challenge.contains("bearer") {
        return None;
    }
    // The login goes to the token service that a bearer challenge names. Any other realm is only a label.
    let values = challenge.split("realm=").skip(1);
    let realms = values.filter_map(|value| value.trim_start_matches('"').split(['"', ',']).next());
    let services = Vec::from_iter(realms.filter_map(|realm| Url::parse(realm).ok()));
    let is_trusted = |service: &Url| is_same_site(registry, service);
    if !services.is_empty() && services.iter().all(is_trusted) {
        return None;
    }
    Some("the registry asks for it to go to another host".into())
}

/// Whether a token service is the registry's own: at its address, or over HTTPS in the domain above it.
/// Docker Hub's `index.docker.io`, for one, has its tokens from `auth.docker.io`.
fn is_same_site(registry: &Url, service: &Url) -> bool {
    if service.origin() == registry.origin() {
        return true;
    }
    if registry.scheme() != "https" || service.scheme() != "https" {
        return false;
    }
    let (Some(registry_name), Some(service_name)) = (registry.domain(), service.domain()) else {
        return registry.host() == service.host();
    };
    let site = match registry_name.split_once('.') {
        Some((_, above)) if above.contains('.') => above,
        _ => registry_name,
    };
    service_name == site || service_name.ends_with(&format!(".{site}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_sent(registry: &str, challenge: &str) -> bool {
        reason_to_withhold(&registry.parse().unwrap(), &challenge.parse().unwrap()).is_none()
    }

    #[test]
    fn a_login_goes_only_to_the_registrys_own_token_service() {
        let goes =
            |registry, realm| is_sent(registry, &format!(r#"Bearer realm="{realm}",service="s""#));
        assert!(goes("https://r.example", "https://r.example/token"));
        assert!(goes("https://r.example:5050", "https://r.example/token"));
        assert!(goes("https://index.r.example", "https://auth.r.example/"));
        assert!(goes("https://registry.r.example", "https://r.example/jwt"));
        assert!(goes("http://127.0.0.1:5000", "http://127.0.0.1:5000/token"));

        assert!(!goes("https://r.example", "https://other.example/"));
        assert!(!goes("https://index.r.example", "https://other-r.example/"));
        assert!(!goes("https://r.example", "http://r.example/token"));
        assert!(!goes("https://192.0.2.1", "https://198.0.2.1/"));
        assert!(!goes("http://127.0.0.1:5000", "http://127.0.0.1:5001/"));
        assert!(!goes("https://r.example", "not a URL"));
    }

    #[test]
    fn without_tls_a_login_stays_on_this_machine() {
        assert!(is_sent("http://localhost:5000", r#"Basic realm="r""#));
        assert!(is_sent(
            "https://r.example",
            r#"Basic realm="https://x.example""#
        ));
        assert!(!is_sent("http://r.example", r#"Basic realm="r""#));
    }
}
