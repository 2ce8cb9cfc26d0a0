//! Turns the links in a response towards parity, so that a client which follows one is still recorded.
//!
//! The client sees only the turned links, and so does the log. The normaliser then stores the server's
//! URL as a marker. A link that the client sends back is turned back, since the upstream knows only its own.

use hyper::HeaderMap;
use hyper::header::{HeaderValue, LOCATION};
use memchr::memmem;

/// How many bytes after an origin tell whether it has ended there.
const LOOKAHEAD: usize = 2;

/// The two starts that one link can have.
#[derive(Clone)]
pub struct Links {
    /// The upstream's scheme, host and port.
    pub origin: String,
    /// What stands for the origin in the client's view.
    pub through_parity: String,
    /// Whether a redirect to a bare path is turned too. It would otherwise leave its session and its API behind.
    pub turns_paths: bool,
}

impl Links {
    /// A rewriter for one response's body.
    pub fn towards_parity(&self) -> Rewriter {
        Rewriter::new(&self.origin, &self.through_parity)
    }

    /// A rewriter for one request's body.
    pub fn towards_upstream(&self) -> Rewriter {
        Rewriter::new(&self.through_parity, &self.origin)
    }

    /// Turns the links in a response's headers, and says whether there were any.
    pub fn turn_headers(&self, headers: &mut HeaderMap) -> bool {
        let mut has_links = false;
        for (name, value) in headers.iter_mut() {
            let mut turned = self.towards_parity().whole(value.as_bytes());
            let is_from_root =
                value.as_bytes().starts_with(b"/") && !value.as_bytes().starts_with(b"//");
            if name == LOCATION && is_from_root && self.turns_paths {
                turned = Some([self.through_parity.as_bytes(), value.as_bytes()].concat());
            }
            if let Some(Ok(turned)) = turned.map(HeaderValue::try_from) {
                *value = turned;
                has_links = true;
            }
        }
        has_links
    }
}

/// Replaces one start of a URL with another, in a text that may come in pieces.
pub struct Rewriter {
    /// The start as it is, and as JSON may have it, with its slashes escaped.
    spellings: [Vec<u8>; 2],
    replacement: Vec<u8>,
    /// The end of the last piece, if a link may begin there.
    held: Vec<u8>,
    pub has_replaced: bool,
}

impl Rewriter {
    fn new(from: &str, to: &str) -> Self {
        Self {
            spellings: [from.into(), from.replace('/', "\\/").into()],
            replacement: to.into(),
            held: Vec::new(),
            has_replaced: false,
        }
    }

    /// The rewritten text, if it has a link.
    pub fn whole(mut self, text: &[u8]) -> Option<Vec<u8>> {
        let rewritten = self.replace(text, text.len());
        self.has_replaced.then_some(rewritten)
    }

    /// Takes the next piece, and returns as much as can be passed on.
    pub fn feed(&mut self, piece: &[u8]) -> Vec<u8> {
        let mut text = std::mem::take(&mut self.held);
        text.extend_from_slice(piece);
        let decided = self.undecided_from(&text);
        self.held = text[decided..].to_vec();
        self.replace(&text, decided)
    }

    /// Returns what was held back.
    pub fn finish(&mut self) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        self.replace(&held, held.len())
    }

    /// Where the end begins that could be a link or not, depending on what follows.
    fn undecided_from(&self, text: &[u8]) -> usize {
        let is_undecided = |end: &[u8]| {
            self.spellings
                .iter()
                .any(|spelling| match end.strip_prefix(&spelling[..]) {
                    Some(after) => after.is_empty() || after == b"." || after == b":",
                    None => spelling.starts_with(end),
                })
        };
        let earliest = text
            .len()
            .saturating_sub(self.spellings[1].len() + LOOKAHEAD);
        let found = (earliest..text.len()).find(|&start| is_undecided(&text[start..]));
        found.unwrap_or(text.len())
    }

    /// Rewrites the first `length` bytes. The rest only shows how they go on.
    fn replace(&mut self, text: &[u8], length: usize) -> Vec<u8> {
        let mut links = Vec::new();
        for spelling in &self.spellings {
            let found = memmem::find_iter(&text[..length], spelling)
                .map(|start| start..start + spelling.len());
            links.extend(found.filter(|link| !goes_on(&text[link.end..])));
        }
        links.sort_by_key(|link| link.start);

        let mut rewritten = Vec::with_capacity(text.len());
        let mut copied = 0;
        for link in links {
            if link.start >= copied {
                rewritten.extend_from_slice(&text[copied..link.start]);
                rewritten.extend_from_slice(&self.replacement);
                copied = link.end;
                self.has_replaced = true;
            }
        }
        rewritten.extend_from_slice(&text[copied..length]);
        rewritten
    }
}

/// Whether what follows an origin makes it that of another host or port.
fn goes_on(after: &[u8]) -> bool {
    match after {
        [b'.' | b':', next, ..] => next.is_ascii_alphanumeric(),
        [next, ..] => next.is_ascii_alphanumeric() || b"-_@".contains(next),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::recording::traffic::seeded;

    fn rewriter() -> Rewriter {
        Rewriter::new("https://a.test", "http://p")
    }

    #[test]
    fn only_a_link_to_the_same_host_and_port_is_turned() {
        let turned = rewriter().whole(br"https://a.test/x https:\/\/a.test\/y https://a.test.");
        assert_eq!(turned.unwrap(), br"http://p/x http://p\/y http://p.");
        for other in [
            "https://a.test.org",
            "https://a.test:8",
            "https://a.tests",
            "https://a.test@b",
        ] {
            assert_eq!(rewriter().whole(other.as_bytes()), None, "{other}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn pieces_are_rewritten_as_the_whole_is(
            text in r"(https://a\.test|https:\\/\\/a\.test|[h./:8 ]){0,8}",
            size in 1..20usize,
        ) {
            let mut in_pieces = rewriter();
            let mut rewritten = Vec::new();
            for piece in text.as_bytes().chunks(size) {
                rewritten.extend(in_pieces.feed(piece));
            }
            rewritten.extend(in_pieces.finish());
            prop_assert_eq!(rewritten, rewriter().replace(text.as_bytes(), text.len()));
        }
    }
}
