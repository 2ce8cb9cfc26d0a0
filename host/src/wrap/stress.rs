//! `parity replay --stress`: replays under each variant of the streams, and requires the plain run's result.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::rerun;
use crate::agents::profile::Profile;
use crate::delivery::Variants;
use crate::model::Variant;
use crate::recording::replay::matrix::{Judgement, Played};
use crate::redact::{Choice, Redactor};
use crate::runner::Queue;
use crate::text::excerpt;

/// The variants, besides splitting, that leave a recording's events as they are.
const RESPELLINGS: [Variant; 4] = [
    Variant::Crlf,
    Variant::Cr,
    Variant::Comments,
    Variant::Multiline,
];
/// A rerun may take this long, and [`TIME_FACTOR`] times as long as the plain run on top of that.
const SPARE_TIME: Duration = Duration::from_secs(30);
const TIME_FACTOR: u32 = 10;
/// How many characters of a program's result a failure quotes.
const QUOTED_CHARS: usize = 300;

/// A replay around a program, which is to be run many times.
pub struct Stress {
    pub parity: PathBuf,
    pub case: String,
    /// All that follows `parity replay` for the plain run.
    pub arguments: Vec<OsString>,
    /// Present if the program is an agent. Its result is then its final message, and not all of its stdout.
    pub agent: Option<Arc<Profile>>,
}

/// How the program fared in one run.
pub struct Tried {
    /// Empty for the plain run.
    pub variants: Variants,
    pub judgement: Judgement,
    /// For a run that failed, the masked end of what it printed on stderr.
    pub stderr: Option<String>,
}

/// What the reruns are held to.
struct Baseline {
    result: Vec<u8>,
    time_limit: Duration,
    /// What the program printed is quoted only through this.
    strict: Redactor,
}

impl Stress {
    /// Runs plainly and, if that passes, under each variant. It hands over each result as soon as it is known.
    ///
    /// It is an error if two plain runs differ, since no variant can then be blamed.
    pub async fn run(&self, mut show: impl FnMut(Tried) -> io::Result<()>) -> Result<()> {
        let plain = Variants::default();
        let started = Instant::now();
        let played = self.play(&plain, Duration::MAX).await?;
        let baseline = Baseline {
            result: self.result_of(&played),
            time_limit: SPARE_TIME + started.elapsed() * TIME_FACTOR,
            strict: Redactor::load(&Choice::default()).await?,
        };
        let tried = self.judge(&plain, &played, &baseline).await?;
        let plain_passed = matches!(tried.judgement, Judgement::Pass);
        show(tried)?;
        if !plain_passed {
            return Ok(());
        }

        let mut queue = Queue::of_all(&BTreeSet::from(RESPELLINGS));
        while let Some(variants) = queue.next() {
            let tried = self.attempt(&variants, &baseline).await?;
            match tried.judgement {
                Judgement::Pass => queue.survived(variants),
                Judgement::Skip(_) => {}
                Judgement::Fail(_) => {
                    let again = self.attempt(&plain, &baseline).await?;
                    if let Judgement::Fail(why) = again.judgement {
                        bail!("--stress needs a steady program, but in a second plain run {why}");
                    }
                    queue.failed(&variants, false);
                }
            }
            show(tried)?;
        }
        Ok(())
    }

    async fn attempt(&self, variants: &Variants, baseline: &Baseline) -> Result<Tried> {
        let played = self.play(variants, baseline.time_limit).await?;
        self.judge(variants, &played, baseline).await
    }

    async fn play(&self, variants: &Variants, limit: Duration) -> Result<Played> {
        let mut arguments = self.arguments.clone();
        if !variants.is_empty() {
            arguments.insert(0, format!("--variant={variants}").into());
        }
        rerun::play(&self.parity, &self.case, &arguments, limit).await
    }

    fn result_of(&self, played: &Played) -> Vec<u8> {
        let final_message = self.agent.as_ref().and_then(|profile| {
            let stdout = String::from_utf8_lossy(&played.stdout);
            profile.output.read(&stdout).final_message
        });
        final_message.map_or_else(|| played.stdout.clone(), String::into_bytes)
    }

    async fn judge(
        &self,
        variants: &Variants,
        played: &Played,
        baseline: &Baseline,
    ) -> Result<Tried> {
        let mut tried = Tried {
            variants: variants.clone(),
            judgement: Judgement::Pass,
            stderr: None,
        };
        if let Some(why) = self.difference(played, baseline).await? {
            tried.judgement = Judgement::Fail(why);
            tried.stderr = rerun::end_of_stderr(played, &baseline.strict).await?;
        } else if played.verdict.as_ref().is_some_and(|verdict| verdict.idle) {
            tried.judgement = Judgement::Skip("it is legal for no recorded response");
        }
        Ok(tried)
    }

    /// How a run falls short of a sound one with the baseline's result.
    async fn difference(&self, played: &Played, baseline: &Baseline) -> Result<Option<String>> {
        let Some(verdict) = &played.verdict else {
            let seconds = baseline.time_limit.as_secs();
            return Ok(Some(format!("it did not end within {seconds} s")));
        };
        if let Some(failure) = verdict.failures.first() {
            return Ok(Some(failure.clone()));
        }
        if verdict.exit_code != 0 {
            return Ok(Some(format!("it exited with {}", verdict.exit_code)));
        }
        let result = self.result_of(played);
        if result == baseline.result {
            return Ok(None);
        }
        Ok(Some(format!(
            "it printed {:?}, and in the plain run {:?}",
            baseline.quote(&result).await?,
            baseline.quote(&baseline.result).await?
        )))
    }
}

impl Baseline {
    async fn quote(&self, printed: &[u8]) -> Result<String> {
        let text = String::from_utf8_lossy(printed);
        let masked = self.strict.mask(&text.as_ref().into()).await?;
        Ok(excerpt(masked.as_str().unwrap_or_default(), QUOTED_CHARS))
    }
}
