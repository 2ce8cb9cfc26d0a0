//! The credentials that requests and responses carry.
//!
//! The normaliser learns them from headers and queries, and takes them out wherever they recur,
//! whatever the redactor does.

use std::collections::VecDeque;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::{COOKIE, SEC_WEBSOCKET_PROTOCOL, SET_COOKIE};
use memchr::memmem;

use super::json::escaped;

/// What programs are given in place of a key.
pub const FAKE_KEY: &str = "test-parity-key";

const MARKER: &str = "[REDACTED]";
/// A credential with fewer bytes, such as `test`, is a stand-in, and would be found in ordinary words.
const SHORTEST: usize = 8;
/// How many credentials are remembered. A client that signs each request brings new ones without end.
const REMEMBERED: usize = 100;

/// A name that ends in one of these carries a credential.
const CREDENTIAL_ENDINGS: [&str; 9] = [
    "key",
    "token",
    "secret",
    "password",
    "auth",
    "authorization",
    "cookie",
    "signature",
    "credential",
];
/// A name that ends in one of these only looks like a credential's, and says what is asked for.
const PLAIN_ENDINGS: [&str; 12] = [
    "pagetoken",
    "nexttoken",
    "synctoken",
    "continuationtoken",
    "paginationtoken",
    "idempotencykey",
    "websocketkey",
    "cachekey",
    "sortkey",
    "objectkey",
    "partitionkey",
    "publickey",
];

/// Whether a header or a query parameter with this name carries a credential.
///
/// This is narrower than what the journal masks, because a parameter that is taken for a credential
/// no longer counts in a match.
pub fn is_credential(name: &str) -> bool {
    let letters = name.replace(|c: char| !c.is_ascii_alphanumeric(), "");
    let name = letters.to_ascii_lowercase();
    if name == "sig" || name == "jwt" {
        return true;
    }

    let ends_in = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    ends_in(&CREDENTIAL_ENDINGS) && !ends_in(&PLAIN_ENDINGS)
}

/// The credentials that were given at the start, and the latest that the traffic brought.
pub struct KnownCredentials {
    given: Vec<String>,
    /// The latest comes first.
    learnt: VecDeque<String>,
    spellings: Credentials,
}

/// Every spelling of some credentials, the longest first.
#[derive(Clone, Default)]
pub struct Credentials(Arc<[String]>);

impl KnownCredentials {
    pub fn new(given: Vec<String>) -> Self {
        Self {
            spellings: Credentials::new(&given),
            given,
            learnt: VecDeque::new(),
        }
    }

    /// Adds the credentials of a request or a response, and returns all that are known by now.
    pub fn learn(&mut self, query: &str, headers: &HeaderMap) -> Credentials {
        let mut carried = in_query(query);
        carried.extend(in_headers(headers));
        carried.retain(|secret| secret.len() >= SHORTEST);
        let has_news = carried.iter().any(|secret| !self.learnt.contains(secret));

        self.learnt.retain(|secret| !carried.contains(secret));
        self.learnt.truncate(REMEMBERED);
        for secret in carried {
            self.learnt.push_front(secret);
        }

        if has_news {
            self.spellings = Credentials::new(self.given.iter().chain(&self.learnt));
        }
        self.all()
    }

    /// Those that were not known from the start.
    pub fn only_learnt(&self) -> impl Iterator<Item = &String> {
        self.learnt
            .iter()
            .filter(|secret| !self.given.contains(secret))
    }

    /// All that are known by now.
    pub fn all(&self) -> Credentials {
        self.spellings.clone()
    }
}

fn in_query(query: &str) -> Vec<String> {
    form_urlencoded::parse(query.as_bytes())
        .filter(|(name, _)| is_credential(name))
        .map(|(_, value)| value.into())
        .collect()
}

fn in_headers(headers: &HeaderMap) -> Vec<String> {
    let mut found = Vec::new();
    for (name, value) in headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        if name == COOKIE {
            found.extend(value.split(';').filter_map(in_cookie));
        } else if name == SET_COOKIE {
            // What follows a new cookie are its attributes.
            found.extend(value.split(';').next().and_then(in_cookie));
        } else if name == SEC_WEBSOCKET_PROTOCOL {
            found.extend(in_subprotocols(&value));
        } else if is_credential(name.as_str()) {
            found.extend(in_authorization(&value));
        }
    }
    found
}

fn in_cookie(cookie: &str) -> Option<String> {
    let (_name, value) = cookie.split_once('=')?;
    Some(value.trim().to_owned())
}

/// Reads a bare key, or a scheme such as `Bearer` and then a key.
fn in_authorization(value: &str) -> Vec<String> {
    let value = value.trim();
    let Some((scheme, secret)) = value.split_once(' ') else {
        return vec![value.to_owned()];
    };

    let secret = secret.trim();
    let mut found = vec![secret.to_owned()];
    if scheme.eq_ignore_ascii_case("basic") {
        found.extend(basic_password(secret));
    }
    found
}

/// The password of a basic login, or its user if it has none, since some APIs take the key as the user.
fn basic_password(encoded: &str) -> Option<String> {
    let login = String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?;
    let login = login.trim_end_matches(':');
    match login.split_once(':') {
        Some((_user, password)) => Some(password.to_owned()),
        None => Some(login.to_owned()),
    }
}

/// Browsers cannot set headers on a WebSocket, and offer `token, KEY` or `some-api-key.KEY` instead.
fn in_subprotocols(offer: &str) -> Vec<String> {
    let items: Vec<_> = offer.split(',').map(str::trim).collect();
    let announces_key = |name: &str| is_credential(name) || name.eq_ignore_ascii_case("bearer");
    let mut found = Vec::new();

    for pair in items.windows(2) {
        if announces_key(pair[0]) {
            found.push(pair[1].to_owned());
        }
    }
    for item in items {
        if let Some((name, secret)) = item.split_once('.')
            && announces_key(name)
        {
            found.push(secret.to_owned());
        }
    }
    found
}

impl Credentials {
    fn new<'a>(secrets: impl IntoIterator<Item = &'a String>) -> Self {
        let mut spellings = Vec::new();
        for secret in secrets {
            if secret.len() >= SHORTEST {
                spellings.push(secret.clone());
                spellings.push(escaped(secret));
                spellings.push(secret.replace('/', "\\/"));
                spellings.push(form_urlencoded::byte_serialize(secret.as_bytes()).collect());
            }
        }

        spellings.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        spellings.dedup();
        Self(spellings.into())
    }

    /// The text with a marker in place of each credential, if it has any.
    pub fn hide(&self, text: &str) -> Option<String> {
        let mut hidden: Option<String> = None;
        for secret in self.0.iter() {
            let so_far = hidden.as_deref().unwrap_or(text);
            if so_far.contains(secret) {
                hidden = Some(so_far.replace(secret, MARKER));
            }
        }
        hidden
    }

    /// Puts stars over each credential. That keeps the length, which binary formats depend on.
    pub fn overwrite(&self, bytes: &mut [u8]) {
        for secret in self.0.iter() {
            let starts: Vec<usize> = memmem::find_iter(bytes, secret).collect();
            for start in starts {
                bytes[start..start + secret.len()].fill(b'*');
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_says_whether_it_carries_a_credential() {
        for name in ["X-Api-Key", "access_token", "sig", "Authorization"] {
            assert!(is_credential(name), "{name}");
        }
        for name in ["pageToken", "Idempotency-Key", "author", "design"] {
            assert!(!is_credential(name), "{name}");
        }
    }

    #[test]
    fn a_learnt_credential_is_hidden_in_each_spelling_and_a_stand_in_is_not() {
        let mut known = KnownCredentials::new(Vec::new());
        let credentials = known.learn("key=made%2Fup%2Bkey&token=test", &HeaderMap::new());
        assert_eq!(
            credentials
                .hide(r"made/up+key made\/up+key made%2Fup%2Bkey test")
                .unwrap(),
            "[REDACTED] [REDACTED] [REDACTED] test"
        );

        let mut bytes = *b"\0made/up+key\0";
        credentials.overwrite(&mut bytes);
        assert_eq!(&bytes, b"\0***********\0");
    }

    #[test]
    fn keys_are_found_in_logins_and_subprotocols() {
        assert_eq!(in_authorization("Basic YTpiOmM="), ["YTpiOmM=", "b:c"]);
        assert_eq!(in_authorization("Basic YTo="), ["YTo=", "a"]);
        assert_eq!(in_subprotocols("v1, token, a, api-key.b"), ["a", "b"]);
    }
}
