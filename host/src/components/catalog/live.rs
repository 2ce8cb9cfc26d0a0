//! A catalog that follows its folders, so that a request sees every edit that was saved before it.

use std::sync::{Arc, RwLock};
use std::time::Duration;

use tokio::sync::Mutex;

use super::loader::{Change, Loader};
use super::lookup::Catalog;
use super::survey::{CLOCK_TICK, Survey};

/// How often [`LiveCatalog::follow`] looks at the folders when no request does.
const LOOK_INTERVAL: Duration = Duration::from_millis(300);

pub struct LiveCatalog {
    latest: RwLock<Arc<Snapshot>>,
    /// Absent if the catalog never changes.
    reloader: Option<Mutex<Reloader>>,
}

struct Snapshot {
    catalog: Arc<Catalog>,
    /// The folders as the catalog reflects them. Absent if they have to be looked at again.
    survey: Option<Survey>,
}

struct Reloader {
    loader: Loader,
    /// Is told of each file that is loaded, removed or found broken.
    tell: fn(&Change),
    /// Why the folders could not be read the last time, so that it is told only once.
    last_error: Option<String>,
}

impl Snapshot {
    fn is_current(&self) -> bool {
        self.survey.as_ref().is_some_and(Survey::is_current)
    }
}

impl LiveCatalog {
    pub fn fixed(catalog: Arc<Catalog>) -> Arc<Self> {
        let snapshot = Snapshot {
            catalog,
            survey: Some(Survey::default()),
        };
        Arc::new(Self {
            latest: RwLock::new(snapshot.into()),
            reloader: None,
        })
    }

    /// Goes on from what the loader has loaded so far.
    pub fn following(loader: Loader, tell: fn(&Change)) -> Arc<Self> {
        let snapshot = Snapshot {
            catalog: loader.catalog(),
            survey: None,
        };
        let reloader = Reloader {
            loader,
            tell,
            last_error: None,
        };
        Arc::new(Self {
            latest: RwLock::new(snapshot.into()),
            reloader: Some(Mutex::new(reloader)),
        })
    }

    /// The catalog as the folders are now. It first loads whatever has changed.
    pub async fn current(&self) -> Arc<Catalog> {
        let snapshot = self.latest();
        match &self.reloader {
            // The box keeps the rare reload's large future out of every request's.
            Some(reloader) if !snapshot.is_current() => Box::pin(self.reload(reloader)).await,
            _ => snapshot.catalog.clone(),
        }
    }

    /// Loads changes as they happen, so that mistakes are told at once and no request waits for a compile.
    pub async fn follow(self: Arc<Self>) {
        loop {
            tokio::time::sleep(LOOK_INTERVAL).await;
            self.current().await;
        }
    }

    fn latest(&self) -> Arc<Snapshot> {
        self.latest.read().unwrap().clone()
    }

    async fn reload(&self, reloader: &Mutex<Reloader>) -> Arc<Catalog> {
        let mut reloader = reloader.lock().await;
        // Another request may have done it while this one waited.
        if !self.latest().is_current() {
            let snapshot = reloader.reload().await;
            *self.latest.write().unwrap() = snapshot.into();
        }
        self.latest().catalog.clone()
    }
}

impl Reloader {
    async fn reload(&mut self) -> Snapshot {
        let survey = match self.settled_survey().await {
            Ok(survey) => {
                self.last_error = None;
                for change in self.loader.apply(&survey).await {
                    (self.tell)(&change);
                }
                Some(survey)
            }
            Err(error) => {
                self.tell_once(error);
                None
            }
        };
        Snapshot {
            catalog: self.loader.catalog(),
            survey,
        }
    }

    /// A file that has only just changed would have to be loaded twice, so this waits out the clock's tick.
    async fn settled_survey(&self) -> anyhow::Result<Survey> {
        let survey = self.loader.survey()?;
        if !survey.files.values().any(|found| found.is_fresh) {
            return Ok(survey);
        }
        tokio::time::sleep(CLOCK_TICK).await;
        self.loader.survey()
    }

    fn tell_once(&mut self, error: anyhow::Error) {
        let text = Some(format!("{error:#}"));
        if self.last_error != text {
            self.last_error = text;
            (self.tell)(&Change::Broken(error));
        }
    }
}
