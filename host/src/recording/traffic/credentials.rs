//! The credentials that requests and responses carry. They are taken out wherever they recur, whatever the redactor does.

use std::collections::VecDeque;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::HeaderMap;
use hyper::header::{COOKIE, SEC_WEBSOCKET_PROTOCOL, SET_COOKIE};
use memchr::memmem;

use super::escaped;

const MARKER: &str = "[REDACTED]";
/// A shorter one, such as `test`, is a stand-in, and would be found in ordinary words.
const SHORTEST: usize = 8;
/// A client that signs each request brings new ones without end.
const REMEMBERED: usize = 100;

const ENDINGS: [&str; 9] = [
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
/// These end like a credential, and say what is asked for.
const PLAIN: [&str; 12] = [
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

/// Whether a header or a query parameter carries one. This is narrower than what the journal masks,
/// because a parameter that is taken for a credential no longer counts in a match.
pub fn is_credential(name: &str) -> bool {
    let name = name
        .replace(|c: char| !c.is_ascii_alphanumeric(), "")
        .to_ascii_lowercase();
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    matches!(&*name, "sig" | "jwt") || ends(&ENDINGS) && !ends(&PLAIN)
}

pub struct Known {
    given: Vec<String>,
    /// The latest first.
    learnt: VecDeque<String>,
    spellings: Credentials,
}

/// Each spelling of each, longest first.
#[derive(Clone, Default)]
pub struct Credentials(Arc<[String]>);

impl Known {
    pub fn new(given: Vec<String>) -> Self {
        Self {
            spellings: Credentials::new(&given),
            given,
            learnt: VecDeque::new(),
        }
    }

    /// Adds those of a request or a response, and returns all that are known by now.
    pub fn learn(&mut self, query: &str, headers: &HeaderMap) -> Credentials {
        let mut new = carried(query, headers);
        new.retain(|secret| secret.len() >= SHORTEST);
        let is_news = new.iter().any(|secret| !self.learnt.contains(secret));
        self.learnt.retain(|secret| !new.contains(secret));
        self.learnt.truncate(REMEMBERED);
        new.into_iter()
            .for_each(|secret| self.learnt.push_front(secret));
        if is_news {
            self.spellings = Credentials::new(self.given.iter().chain(&self.learnt));
        }
        self.all()
    }

    pub fn all(&self) -> Credentials {
        self.spellings.clone()
    }
}

fn carried(query: &str, headers: &HeaderMap) -> Vec<String> {
    let query = form_urlencoded::parse(query.as_bytes());
    let mut found: Vec<_> = query
        .filter(|(name, _)| is_credential(name))
        .map(|(_, value)| value.into())
        .collect();
    for (name, value) in headers {
        let value = String::from_utf8_lossy(value.as_bytes());
        if name == COOKIE || name == SET_COOKIE {
            // What follows a new cookie are its attributes.
            let pairs = value
                .split(';')
                .take(if name == COOKIE { usize::MAX } else { 1 });
            found.extend(pairs.filter_map(|pair| Some(pair.split_once('=')?.1.trim().to_owned())));
        } else if name == SEC_WEBSOCKET_PROTOCOL {
            found.extend(in_subprotocols(&value));
        } else if is_credential(name.as_str()) {
            let (scheme, secret) = value.trim().split_once(' ').unwrap_or(("", value.trim()));
            let login = BASE64_STANDARD
                .decode(secret.trim())
                .ok()
                .filter(|_| scheme.eq_ignore_ascii_case("basic"));
            let login = login.and_then(|login| String::from_utf8(login).ok());
            // Some APIs take the key as the user, with no password.
            let password = login
                .as_deref()
                .and_then(|login| login.trim_end_matches(':').splitn(2, ':').last());
            found.extend(
                [secret.trim()]
                    .into_iter()
                    .chain(password)
                    .map(str::to_owned),
            );
        }
    }
    found
}

/// Browsers cannot set headers on a WebSocket, and offer `token, KEY` or `some-api-key.KEY` instead.
fn in_subprotocols(offer: &str) -> Vec<String> {
    let items: Vec<_> = offer.split(',').map(str::trim).collect();
    let names = |name: &str| is_credential(name) || name.eq_ignore_ascii_case("bearer");
    let following = items
        .windows(2)
        .filter(|pair| names(pair[0]))
        .map(|pair| pair[1]);
    let dotted = items
        .iter()
        .filter_map(|item| item.split_once('.'))
        .filter(|(name, _)| names(name));
    following
        .chain(dotted.map(|(_, secret)| secret))
        .map(str::to_owned)
        .collect()
}

impl Credentials {
    fn new<'a>(secrets: impl IntoIterator<Item = &'a String>) -> Self {
        let spell = |secret: &String| {
            let encoded = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            [
                secret.clone(),
                escaped(secret),
                secret.replace('/', "\\/"),
                encoded,
            ]
        };
        let mut all: Vec<_> = secrets
            .into_iter()
            .filter(|secret| secret.len() >= SHORTEST)
            .flat_map(spell)
            .collect();
        all.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        all.dedup();
        Self(all.into())
    }

    /// The text without them, if it had any.
    pub fn hide(&self, text: &str) -> Option<String> {
        self.0.iter().fold(None, |hidden: Option<String>, secret| {
            let text = hidden.as_deref().unwrap_or(text);
            text.contains(secret)
                .then(|| text.replace(secret, MARKER))
                .or(hidden)
        })
    }

    /// Keeps the length, which binary formats depend on.
    pub fn overwrite(&self, bytes: &mut [u8]) {
        for secret in self.0.iter() {
            for start in memmem::find_iter(bytes, secret).collect::<Vec<_>>() {
                bytes[start..start + secret.len()].fill(b'*');
            }
        }
    }
}
