//! Storing a request as a [`Delta`] from an earlier one of its case, and making it whole again when it is read.
//!
//! This is what lets a pack grow in step with its conversation. Only a member that is parity's own differs,
//! so Omi's players read such a cassette like any other.

use std::collections::{HashMap, HashSet, VecDeque};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::cassette::{Cassette, reference_for};
use super::delta::{Delta, shared_ends};
use super::fields::Fields;
use super::folder::{self, Folder};
use super::hashes::is_sha256;
use crate::canonical::Json;
use crate::digest::sha256;

/// A request is stored whole, where it is easiest to read, unless a delta saves this many bytes.
const MIN_SAVING: usize = 1024;
/// The latest requests are kept in memory as possible bases, up to this number and this many bytes.
const MAX_RECENT: usize = 256;
const MAX_RECENT_BYTES: usize = 32 << 20;

/// A request as canonical JSON, with the key of its cassette.
struct RequestText {
    key: String,
    text: Arc<str>,
}

/// The latest requests, oldest first.
#[derive(Default)]
struct Recent {
    requests: VecDeque<RequestText>,
    bytes: usize,
}

impl Recent {
    /// Adds a request, and forgets the oldest ones that no longer fit. The newest always stays.
    fn push(&mut self, key: &str, text: Arc<str>) {
        self.bytes += text.len();
        while self.bytes > MAX_RECENT_BYTES || self.requests.len() >= MAX_RECENT {
            let Some(oldest) = self.requests.pop_front() else {
                break;
            };
            self.bytes -= oldest.text.len();
        }
        let key = key.into();
        self.requests.push_back(RequestText { key, text });
    }

    fn get(&self, key: &str) -> Option<Arc<str>> {
        let request = self.requests.iter().rfind(|request| request.key == key)?;
        Some(request.text.clone())
    }
}

/// What a cassette holds in place of its request.
struct StoredDelta {
    /// The key of the cassette whose request is the base.
    base: String,
    delta: Delta,
}

impl StoredDelta {
    fn of(cassette: &Cassette) -> Result<Option<Self>> {
        let Some(member) = cassette.member(Cassette::REQUEST_DELTA) else {
            return Ok(None);
        };
        let stored = Self::from_json(member.clone())
            .with_context(|| format!("{}: {}", cassette.reference(), Cassette::REQUEST_DELTA))?;
        Ok(Some(stored))
    }

    fn from_json(json: Json) -> Result<Self> {
        let mut fields = Fields::of(json)?;
        let base = fields.text("base")?;
        ensure!(is_sha256(&base), "`base` must be the key of a cassette");
        let delta = Delta::from_json(&fields.array("pieces")?)?;
        fields.finish()?;
        Ok(Self { base, delta })
    }

    fn to_json(&self) -> Json {
        Json::object([
            ("base", self.base.as_str().into()),
            ("pieces", self.delta.to_json()),
        ])
    }
}

/// The writer's side. One of these sees the cassettes of one case, in order.
#[derive(Default)]
pub struct RequestShortener {
    recent: Recent,
}

impl RequestShortener {
    /// Has the cassette store its request as a delta, if that is much shorter.
    pub fn shorten(&mut self, cassette: &mut Cassette) {
        let Some(text) = cassette.request().map(Json::canonical) else {
            return;
        };
        if text.len() < MIN_SAVING {
            return;
        }
        if let Some(stored) = self.best_delta(&text)
            && stored.delta.cost() + MIN_SAVING <= text.len()
        {
            let name = Cassette::REQUEST_DELTA.into();
            cassette.extra.insert(name, stored.to_json());
        }
        self.recent.push(cassette.identity.key(), text.into());
    }

    /// Has the cassette store its request as an `earlier` one with the same did, so that its file does not change.
    ///
    /// If the base of that one's delta has gone or changed, it is shortened anew.
    pub(crate) fn shorten_as(&mut self, earlier: &Cassette, cassette: &mut Cassette) {
        let Some(text) = cassette.request().map(Json::canonical) else {
            return;
        };
        match StoredDelta::of(earlier) {
            Ok(None) => {}
            Ok(Some(stored)) if self.restores(&stored, &text) => {
                let name = Cassette::REQUEST_DELTA.into();
                cassette.extra.insert(name, stored.to_json());
            }
            _ => return self.shorten(cassette),
        }
        if text.len() >= MIN_SAVING {
            self.recent.push(cassette.identity.key(), text.into());
        }
    }

    fn restores(&self, stored: &StoredDelta, text: &str) -> bool {
        let base = self.recent.get(&stored.base);
        base.is_some_and(|base| stored.delta.apply(&base).is_ok_and(|whole| whole == text))
    }

    /// Tries two bases: the latest request, and the most alike, which differs when conversations take turns.
    fn best_delta(&self, text: &str) -> Option<StoredDelta> {
        let requests = &self.recent.requests;
        let latest = requests.back()?;
        let most_alike = requests
            .iter()
            .max_by_key(|request| shared_ends(&request.text, text))?;

        let mut bases = vec![latest, most_alike];
        bases.dedup_by_key(|base| base.key.clone());
        let delta_from = |base: &RequestText| StoredDelta {
            base: base.key.clone(),
            delta: Delta::between(&base.text, text),
        };
        let deltas = bases.into_iter().map(delta_from);
        deltas.min_by_key(|stored| stored.delta.cost())
    }
}

/// Reads the cassette that has a key, as it is stored.
type ReadByKey<'a> = &'a dyn Fn(&str) -> Result<Cassette>;

/// The reader's side. It remembers the latest requests, so that reading a case in order applies each delta once.
#[derive(Default)]
pub struct RequestRestorer {
    recent: Recent,
    /// Why a request could not be restored, by its key, so that those which build on it fail at once.
    failures: HashMap<String, String>,
}

/// A delta that waits for the text of its base.
struct Link {
    key: String,
    delta: Delta,
    digest: String,
}

impl RequestRestorer {
    /// Gives each cassette that stores a delta its whole request.
    pub fn restore_all(&mut self, cassettes: &mut [Cassette], read: ReadByKey) -> Result<()> {
        if !cassettes.iter().any(Cassette::stores_delta) {
            return Ok(());
        }
        for cassette in cassettes {
            if cassette.stores_delta() {
                self.restore(cassette, read)?;
            } else if let Some(text) = cassette.request().map(Json::canonical) {
                self.recent.push(cassette.identity.key(), text.into());
            }
        }
        Ok(())
    }

    fn restore(&mut self, cassette: &mut Cassette, read: ReadByKey) -> Result<()> {
        let text = match self.request_text(cassette, read) {
            Ok(text) => text,
            Err(error) => {
                let key = cassette.identity.key().into();
                self.failures.insert(key, format!("{error:#}"));
                return Err(error);
            }
        };
        let request = folder::parse(text.as_bytes()).with_context(|| cassette.reference())?;
        cassette.extra.insert(Cassette::REQUEST.into(), request);
        Ok(())
    }

    /// Goes back from base to base until it meets a request that is known, and then applies the deltas on the way.
    fn request_text(&mut self, cassette: &Cassette, read: ReadByKey) -> Result<Arc<str>> {
        let mut chain = Vec::new();
        let mut visited = HashSet::new();
        let mut earlier = None;
        let mut text = loop {
            let current = earlier.as_ref().unwrap_or(cassette);
            let Some(StoredDelta { base, delta }) = StoredDelta::of(current)? else {
                break whole_request_text(current)?;
            };
            chain.push(Link {
                key: current.identity.key().into(),
                delta,
                digest: current.fingerprint.digest.clone(),
            });

            if let Some(text) = self.recent.get(&base) {
                break text;
            }
            if let Some(failure) = self.failures.get(&base) {
                bail!("{failure}");
            }
            ensure!(
                visited.insert(base.clone()),
                "{}: its request builds on itself",
                reference_for(&base)
            );
            earlier = Some(read(&base).context("a later request builds on a damaged cassette")?);
        };

        for link in chain.into_iter().rev() {
            text = link
                .apply(&text)
                .with_context(|| reference_for(&link.key))?;
            self.recent.push(&link.key, text.clone());
        }
        Ok(text)
    }
}

impl Link {
    fn apply(&self, base: &str) -> Result<Arc<str>> {
        let text = self.delta.apply(base).context(Cassette::REQUEST_DELTA)?;
        ensure!(sha256(&text) == self.digest, Cassette::WRONG_DIGEST);
        Ok(text.into())
    }
}

fn whole_request_text(cassette: &Cassette) -> Result<Arc<str>> {
    let request = cassette.request().with_context(|| {
        let reference = cassette.reference();
        format!("{reference}: a later request builds on its request, which it does not store")
    })?;
    Ok(request.canonical().into())
}

impl Cassette {
    /// Reads a file that is in no pack, so that nothing says what its hash should be.
    ///
    /// A request that is stored as a delta is restored if the cassettes that it builds on are in the same folder.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_with(path, &mut RequestRestorer::default())
    }

    pub(super) fn read_with(path: &Path, restorer: &mut RequestRestorer) -> Result<Self> {
        let name = path.file_name().and_then(|name| name.to_str());
        let name =
            name.with_context(|| format!("{} is not the name of a cassette", path.display()))?;
        let parent = path.parent().filter(|parent| *parent != Path::new(""));
        let folder = Folder::open(parent.unwrap_or(Path::new(".")))?;
        let mut cassette = Self::parse(&folder.read(name)?, path)?;

        let read_neighbour = |key: &str| {
            let name = format!("{key}.json");
            Self::parse(&folder.read(&name)?, &folder.path(&name))
        };
        // A cassette plays without its request, which serves only to explain a mismatch.
        let _ = restorer.restore_all(std::slice::from_mut(&mut cassette), &read_neighbour);
        Ok(cassette)
    }
}
