//! Where a pack comes from, as the user types it and the lock keeps it.
//!
//! No error here quotes the text, since what is wrong with it may be a password.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};
use oci_client::Reference;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use crate::text::one_line;

/// The ways of reaching a repository that run no program of its choosing, as git's `GIT_ALLOW_PROTOCOL` lists them.
pub const GIT_PROTOCOLS: &str = "https:ssh:http:git:file";
const MAX_BYTES: usize = 2000;
const DOCKER_HUB: [&str; 2] = ["docker.io", "index.docker.io"];
const OCI_FORM: &str = "write it as oci://HOST/NAME:TAG, with NAME in lower case";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Source {
    Registry(Reference),
    Git(Repository),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repository {
    pub url: String,
    /// A branch, a tag or a commit. If absent, it is the repository's default branch.
    pub revision: Option<String>,
}

impl Source {
    pub fn parse(text: &str) -> Result<Self> {
        ensure!(
            text.len() <= MAX_BYTES && one_line(text) == text,
            "a source is at most {MAX_BYTES} bytes, with no control characters"
        );
        if let Some(rest) = text.strip_prefix("oci://") {
            return parse_reference(rest).map(Self::Registry);
        }
        if let Some(rest) = text.strip_prefix("git+") {
            return parse_repository(rest).map(Self::Git);
        }
        bail!(
            "a source is oci://HOST/NAME:TAG or git+URL[@REV]; \
             a folder on this machine needs only --scenarios DIR"
        )
    }

    /// Reads where to push to. As in other tools, `oci://` may be left out.
    pub fn parse_destination(text: &str) -> Result<Reference> {
        let rest = text.strip_prefix("oci://").unwrap_or(text);
        ensure!(
            !rest.contains("://"),
            "a pack is pushed to a registry; {OCI_FORM}, and pass --plain-http if it has no TLS"
        );
        let reference = parse_reference(rest)?;
        ensure!(
            reference.digest().is_none(),
            "a pack is pushed to a tag, not to a digest; {OCI_FORM}"
        );
        Ok(reference)
    }

    /// The source without its tag or revision. The lock has one pack for each.
    pub fn place(&self) -> String {
        match self {
            Self::Registry(reference) => {
                format!("oci://{}/{}", reference.registry(), reference.repository())
            }
            Self::Git(repository) => {
                let url = repository.url.trim_end_matches('/');
                format!("git+{}", url.trim_end_matches(".git").trim_end_matches('/'))
            }
        }
    }

    /// What the pack is called: the last name in its place.
    pub fn name(&self) -> String {
        let place = self.place();
        place.rsplit('/').next().unwrap_or_default().into()
    }
}

/// Reads `HOST/NAME:TAG`.
fn parse_reference(text: &str) -> Result<Reference> {
    let (host, rest) = text.split_once('/').context(OCI_FORM)?;
    ensure!(
        !host.contains('@'),
        "a reference must not hold a login; run `docker login HOST`, and parity will use that"
    );
    let is_host_char = |c: char| c.is_ascii_alphanumeric() || ".-_:[]".contains(c);
    let is_host = host.chars().all(is_host_char) && Url::parse(&format!("https://{host}")).is_ok();
    ensure!(is_host, OCI_FORM);

    let host = host.to_ascii_lowercase();
    if DOCKER_HUB.contains(&host.as_str()) {
        return format!("{host}/{rest}").parse().context(OCI_FORM);
    }
    // The parser would take a host with no dot in its name for a user of Docker Hub.
    let parsed: Reference = format!("host.invalid/{rest}").parse().context(OCI_FORM)?;
    let name = parsed.repository().to_owned();
    let tag = parsed.tag().map(String::from);
    Ok(match (tag, parsed.digest().map(String::from)) {
        (Some(tag), Some(digest)) => Reference::with_tag_and_digest(host, name, tag, digest),
        (None, Some(digest)) => Reference::with_digest(host, name, digest),
        (tag, None) => Reference::with_tag(host, name, tag.unwrap_or_default()),
    })
}

/// Reads `URL[@REV]`.
fn parse_repository(text: &str) -> Result<Repository> {
    if text.starts_with('/') {
        return parse_repository(&format!("file://{text}"));
    }
    let form = "write it as git+https://HOST/PATH[@REV], git+ssh://git@HOST/PATH[@REV] or git+file:///PATH[@REV]";
    let (protocol, rest) = text.split_once("://").context(form)?;
    let is_known = GIT_PROTOCOLS.split(':').any(|known| known == protocol);
    let (authority, path) = rest.split_once('/').filter(|_| is_known).context(form)?;

    // A password with a slash in it makes what comes before the slash look like a host and a port.
    let parsed = Url::parse(text).ok().context(form)?;
    let has_user = authority.contains('@') && protocol != "ssh";
    ensure!(
        !has_user && parsed.password().is_none() && !text.contains(['?', '#']),
        "a git URL must not hold a login or a query, since it goes into parity.lock; \
         use git's credential helper or an SSH key, and name a revision with @REV, not #REV"
    );

    let (path, revision) = match path.rsplit_once('@') {
        Some((path, revision)) => (path, Some(revision)),
        None => (path, None),
    };
    ensure!(
        revision.is_none_or(is_revision),
        "what follows the last `@` must be a branch, a tag or a commit"
    );
    Ok(Repository {
        url: format!("{protocol}://{authority}/{path}"),
        revision: revision.map(String::from),
    })
}

/// Whether git can read this only as the name of one revision: not as a flag, a pattern or a mapping of names.
fn is_revision(text: &str) -> bool {
    let is_name_char = |c: char| c.is_alphanumeric() || "._-+/".contains(c);
    !text.is_empty() && !text.starts_with(['-', '+']) && text.chars().all(is_name_char)
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Registry(reference) => write!(f, "oci://{reference}"),
            Self::Git(Repository { url, revision }) => match revision {
                Some(revision) => write!(f, "git+{url}@{revision}"),
                None => write!(f, "git+{url}"),
            },
        }
    }
}

impl TryFrom<String> for Source {
    type Error = anyhow::Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_kept_as_it_is_meant() {
        for [typed, kept, name] in [
            ["oci://Registry/a/b", "oci://registry/a/b:latest", "b"],
            ["oci://[::1]:5000/b:1.0", "oci://[::1]:5000/b:1.0", "b"],
            ["oci://docker.io/b:1", "oci://docker.io/library/b:1", "b"],
            ["git+ssh://git@h/a/b.git", "git+ssh://git@h/a/b.git", "b"],
            ["git+ssh://git@h/b@fix/c", "git+ssh://git@h/b@fix/c", "b"],
            ["git+/srv/b/.git@v1", "git+file:///srv/b/.git@v1", "b"],
        ] {
            let source = Source::parse(typed).unwrap();
            assert_eq!(source.to_string(), kept);
            assert_eq!(source.name(), name);
            assert_eq!(Source::parse(kept).unwrap(), source);
        }
    }

    #[test]
    fn a_refusal_never_quotes_what_was_typed() {
        for typed in [
            "oci://me:hunter2@h/a:1",
            "oci://me:hunter2/x@h/a:1",
            "oci://h/A:hunter2",
            "https://me:hunter2@h/a",
            "git+https://hunter2@h/a",
            "git+https://me:hunter2/x@h/a",
            "git+ssh://me:hunter2@h/a",
            "git+https://h/a?token=hunter2",
            "git+ext::hunter2",
            "git+hunter2://h/a",
            "git+https://h/a@--hunter2",
            "git+https://h/a@b:hunter2",
        ] {
            let error = format!("{:#}", Source::parse(typed).unwrap_err());
            assert!(!error.contains("hunter2"), "{typed}: {error}");
        }
    }
}
