//! Signs a request to AWS anew. A signature covers the host, and the client made its own for parity's.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use object_store::aws::{AwsAuthorizer, AwsCredential};
use object_store::client::HttpRequestBody;
use sha2::{Digest, Sha256};

use crate::recording::traffic::FAKE_KEY;

const KEY_ID: &str = "AWS_ACCESS_KEY_ID";
const SECRET_KEY: &str = "AWS_SECRET_ACCESS_KEY";
const SESSION_TOKEN: &str = "AWS_SESSION_TOKEN";
/// The variables that hold the credentials to sign with.
pub const SIGNING_VARIABLES: [&str; 3] = [KEY_ID, SECRET_KEY, SESSION_TOKEN];
/// The headers that the client's own signature consists of.
const SIGNATURE_HEADERS: [&str; 4] = [
    "authorization",
    "x-amz-date",
    "x-amz-security-token",
    "x-amz-content-sha256",
];

/// For whom and for where a request was signed.
pub struct Scope<'a> {
    key_id: &'a str,
    pub region: &'a str,
    service: &'a str,
}

impl<'a> Scope<'a> {
    /// Reads `AWS4-HMAC-SHA256 Credential=KEY/DATE/REGION/SERVICE/aws4_request, …`, if the request has that.
    pub fn of(headers: &'a HeaderMap) -> Option<Self> {
        let authorization = headers.get(AUTHORIZATION)?.to_str().ok()?;
        let credential = authorization.strip_prefix("AWS4-HMAC-SHA256 Credential=")?;
        let parts: Vec<&str> = credential.splitn(5, '/').collect();
        let [key_id, _date, region, service, _rest] = parts[..] else {
            return None;
        };
        Some(Self {
            key_id,
            region,
            service,
        })
    }
}

/// Whether a text has the form of `eu-west-1` or `us-gov-east-1`.
pub fn is_region(text: &str) -> bool {
    let words: Vec<&str> = text.split('-').collect();
    let [letters @ .., number] = &words[..] else {
        return false;
    };
    let is_word =
        |word: &&str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
    letters.len() >= 2 && letters.iter().all(is_word) && number.parse::<u8>().is_ok()
}

/// The user's credentials.
pub struct Signer {
    credential: AwsCredential,
    /// Whether it signs for a client that holds the fake key, and not only for one that holds these.
    stands_in_for_fake: bool,
}

impl Signer {
    /// `None` if the user's `variables` have no credentials.
    pub fn from_variables(
        variables: &BTreeMap<String, String>,
        stands_in_for_fake: bool,
    ) -> Option<Self> {
        let sendable = |name: &str| {
            variables
                .get(name)
                .filter(|text| HeaderValue::from_str(text).is_ok())
                .cloned()
        };
        let credential = AwsCredential {
            key_id: sendable(KEY_ID)?,
            secret_key: sendable(SECRET_KEY)?,
            token: sendable(SESSION_TOKEN),
        };
        Some(Self {
            credential,
            stands_in_for_fake,
        })
    }

    /// The scope of a request that it is to sign. One that was signed with anyone else's key is not.
    pub fn scope_of<'a>(&self, headers: &'a HeaderMap) -> Option<Scope<'a>> {
        let scope = Scope::of(headers)?;
        let is_faked = self.stands_in_for_fake && scope.key_id == FAKE_KEY;
        (is_faked || scope.key_id == self.credential.key_id).then_some(scope)
    }

    /// Puts a signature of its own in place of the client's, if it is to sign the request.
    pub fn sign(&self, request: &mut reqwest::Request, body: &[u8]) -> Result<()> {
        let sent = request.headers().clone();
        let Some(scope) = self.scope_of(&sent) else {
            return Ok(());
        };
        for name in SIGNATURE_HEADERS {
            request.headers_mut().remove(name);
        }

        let mut signed = hyper::Request::builder()
            .method(request.method())
            .uri(request.url().as_str());
        for (name, value) in request.headers() {
            let counts = name == CONTENT_TYPE || name.as_str().starts_with("x-amz");
            if counts && value.to_str().is_ok() {
                signed = signed.header(name, value);
            }
        }
        let mut signed = signed.body(HttpRequestBody::empty())?;

        // The upstream's own name knows its region better than a client that was never told of it.
        let host = request.url().host_str().unwrap_or_default();
        let region = host
            .split('.')
            .find(|label| is_region(label))
            .filter(|_| host.ends_with(".amazonaws.com"));
        AwsAuthorizer::new(
            &self.credential,
            scope.service,
            region.unwrap_or(scope.region),
        )
        .try_authorize(&mut signed, Some(&Sha256::digest(body)))
        .context("cannot sign the request")?;
        request.headers_mut().extend(signed.into_parts().0.headers);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_name_of_a_region_can_go_into_a_host() {
        for region in ["us-east-1", "us-gov-west-1", "ap-southeast-7"] {
            assert!(is_region(region), "{region}");
        }
        for other in [
            "",
            "east-1",
            "bedrock-runtime",
            "example.com#-a-1",
            "a--1",
            "us-east-1.test",
        ] {
            assert!(!is_region(other), "{other}");
        }
    }
}
