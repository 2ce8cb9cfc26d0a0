//! The sessions that tests have opened, by id, and reclaiming those that they abandon.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;

use crate::session::{Session, Tally, Verdict};

/// What precedes a session's id in its URL.
pub const SESSION_PREFIX: &str = "/_parity/s/";
const MAX_OPEN: usize = 2000;
const MAX_ID_CHARS: usize = 64;
/// A session that nothing has used for this long is abandoned. A pause in a debugger is shorter.
const IDLE_TIME: Duration = Duration::from_secs(3600);
/// The same, when a new session needs its place.
const IDLE_TIME_WHEN_FULL: Duration = Duration::from_secs(60);
const UNKNOWN: &str = "no open session has this id: it has ended, or was reclaimed as abandoned";

/// An id that no other session has had, even on an earlier server at the same address.
pub fn random_id() -> String {
    format!("{:032x}", rand::random::<u128>())
}

#[derive(Default)]
pub struct Sessions {
    open: Mutex<HashMap<String, Open>>,
    /// The failures of sessions that no test ended, and whose verdicts therefore nobody heard.
    unheard: Tally,
    were_used: AtomicBool,
}

pub struct Open {
    pub session: Arc<Session>,
    /// It has passed its verdict, and only waits to hear whether its recording is to be kept.
    pub is_judged: bool,
    last_used: Instant,
}

impl Sessions {
    /// Adds a session under an id that no open one has.
    pub async fn open(&self, id: &str, session: Arc<Session>, now: Instant) -> Result<()> {
        let is_id_character =
            |next: char| next.is_ascii_alphanumeric() || matches!(next, '-' | '_');
        ensure!(
            (1..=MAX_ID_CHARS).contains(&id.len()) && id.chars().all(is_id_character),
            "`id` must be 1 to {MAX_ID_CHARS} ASCII letters, digits, `-` and `_`"
        );
        let is_full = self.open.lock().unwrap().len() >= MAX_OPEN;
        if is_full {
            self.end_unheard(self.take_idle(now, IDLE_TIME_WHEN_FULL))
                .await;
        }

        let mut open = self.open.lock().unwrap();
        ensure!(
            open.len() < MAX_OPEN,
            "{MAX_OPEN} sessions are open, which is the limit; end each with DELETE /_parity/sessions/ID"
        );
        ensure!(
            !open.contains_key(id),
            "a session with this `id` is open; end it first, or choose another"
        );
        let opened = Open {
            session,
            is_judged: false,
            last_used: now,
        };
        open.insert(id.to_owned(), opened);
        self.were_used.store(true, Ordering::Relaxed);
        Ok(())
    }

    /// Takes back a session that has passed its verdict, under a new id, which it returns.
    pub fn hold(&self, session: Arc<Session>) -> String {
        let id = random_id();
        let held = Open {
            session,
            is_judged: true,
            last_used: Instant::now(),
        };
        self.open.lock().unwrap().insert(id.clone(), held);
        id
    }

    /// Runs `action` on a session, which cannot be ended meanwhile.
    pub fn with<T>(&self, id: &str, action: impl FnOnce(&Arc<Session>) -> T) -> Result<T> {
        let mut open = self.open.lock().unwrap();
        let found = open.get_mut(id).filter(|open| !open.is_judged);
        let found = found.context(UNKNOWN)?;
        found.last_used = Instant::now();
        Ok(action(&found.session))
    }

    /// Takes a session out, so that it gets no more requests and can be ended.
    pub fn remove(&self, id: &str) -> Result<Open> {
        let removed = self.open.lock().unwrap().remove(id);
        removed.context(UNKNOWN)
    }

    /// Whether any session has ever been opened.
    pub fn were_used(&self) -> bool {
        self.were_used.load(Ordering::Relaxed)
    }

    /// Ends the sessions that have been abandoned.
    pub async fn reclaim(&self, now: Instant) {
        self.end_unheard(self.take_idle(now, IDLE_TIME)).await;
    }

    /// Ends all that are still open. The verdict fails if that of any abandoned session did.
    pub async fn end_all(&self) -> Verdict {
        let open = std::mem::take(&mut *self.open.lock().unwrap());
        self.end_unheard(open.into_values().collect()).await;

        let mut verdict = Verdict::default();
        if let Some(unheard) = self.unheard.read() {
            verdict.failures.push(format!(
                "sessions that failed and were never ended: {}; the first: {}",
                unheard.count, unheard.first
            ));
        }
        verdict
    }

    fn take_idle(&self, now: Instant, idle_time: Duration) -> Vec<Open> {
        let is_idle = |open: &Open| now - open.last_used >= idle_time && !open.session.is_busy();
        let mut open = self.open.lock().unwrap();
        open.extract_if(|_, open| is_idle(open))
            .map(|(_, open)| open)
            .collect()
    }

    async fn end_unheard(&self, sessions: Vec<Open>) {
        let unjudged = sessions.iter().filter(|open| !open.is_judged);
        let verdicts = join_all(unjudged.map(|open| open.session.end())).await;
        for verdict in verdicts {
            let failure = match verdict {
                Ok(verdict) => verdict.failures.into_iter().next(),
                Err(error) => Some(format!("{error:#}")),
            };
            if let Some(failure) = failure {
                self.unheard.add(&failure);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::components::catalog::{LiveCatalog, Loader, Sources};
    use crate::mock::{Mock, Settings};

    fn mock() -> Arc<Mock> {
        let catalog = Loader::new(Sources::default()).catalog();
        Mock::new(LiveCatalog::fixed(catalog), Settings::default())
    }

    #[tokio::test]
    async fn an_abandoned_session_is_reclaimed_and_its_failure_is_kept() {
        let sessions = Sessions::default();
        let start = Instant::now();
        let abandoned = Session::new(mock());
        abandoned.misses.add("no such scenario");
        let freed = Arc::downgrade(&abandoned);
        sessions.open("old", abandoned, start).await.unwrap();
        let later = start + IDLE_TIME / 2;
        sessions
            .open("young", Session::new(mock()), later)
            .await
            .unwrap();

        sessions.reclaim(start + IDLE_TIME).await;
        assert!(freed.upgrade().is_none());
        assert!(sessions.remove("old").is_err());
        assert!(sessions.remove("young").is_ok());
        let failures = sessions.end_all().await.failures;
        assert!(failures[0].ends_with("no such scenario"), "{failures:?}");
    }

    #[tokio::test]
    async fn a_full_table_gives_up_only_sessions_that_are_idle() {
        let sessions = Sessions::default();
        let mock = mock();
        let start = Instant::now();
        let open = async |now| {
            sessions
                .open(&random_id(), Session::new(mock.clone()), now)
                .await
        };
        for _ in 0..MAX_OPEN {
            open(start).await.unwrap();
        }

        let refused = open(start + IDLE_TIME_WHEN_FULL / 2).await.unwrap_err();
        assert!(refused.to_string().contains("which is the limit"));
        open(start + IDLE_TIME_WHEN_FULL).await.unwrap();
        assert_eq!(sessions.open.lock().unwrap().len(), 1);
    }
}
