//! Flags that several commands share, and what they come to in the library's terms.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clap::Args;

use super::redact::RedactorFlags;
use crate::capture::Gate;
use crate::components::catalog::Sources;
use crate::components::sandbox::Limits;
use crate::model::Volatile;
use crate::sharing::{LOCK_FILE, Lock};
use crate::wrap::Matching;

/// The longest time that a flag takes: a week.
const MAX_SECONDS: f64 = 604_800.0;
const MIB: usize = 1 << 20;

#[derive(Args, Clone)]
#[command(next_help_heading = "Components")]
pub struct SourceFlags {
    /// Load the .wasm and .toml scenarios in this folder (repeatable)
    #[arg(long, value_name = "DIR")]
    pub scenarios: Vec<PathBuf>,
    /// Load the .wasm providers in this folder, or the added one of this name (repeatable)
    #[arg(long, value_name = "DIR|NAME")]
    pub providers: Vec<PathBuf>,
    #[command(flatten)]
    pub limits: LimitFlags,
}

#[derive(Args, Clone)]
pub struct LimitFlags {
    /// How long one call into a component may take; built-ins never get less than the default [default: 5]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub component_timeout: Option<Duration>,
    /// How much memory one call may use [default: 128 for a scenario, 192 otherwise]
    #[arg(long, value_name = "MIB", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub component_memory: Option<u16>,
}

/// What the user says does not count in a request.
#[derive(Args)]
pub struct VolatileFlags {
    /// A field of requests that does not count, such as '$.body.input[*].id' (repeatable)
    #[arg(long, value_name = "JSONPATH", help_heading = "Matching")]
    ignore_field: Vec<String>,
    /// Text in requests that does not count, such as '\d{4}-\d\d-\d\d' (repeatable)
    #[arg(long, value_name = "REGEX", help_heading = "Matching")]
    ignore_pattern: Vec<String>,
    /// A WebSocket message that the client may send at any time (repeatable)
    #[arg(long, value_name = "JSON", value_parser = |text: &str| text.parse::<serde_json::Value>(), help_heading = "Matching")]
    ignore_message: Vec<serde_json::Value>,
}

/// How requests are made comparable and safe to store, for every command that reads or writes a recording.
#[derive(Args)]
pub struct MatchingFlags {
    #[command(flatten)]
    volatile: VolatileFlags,
    /// Load the .wasm providers in this folder, or the added one of this name (repeatable)
    #[arg(long, value_name = "DIR|NAME", help_heading = "Components")]
    providers: Vec<PathBuf>,
    #[command(flatten, next_help_heading = "Components")]
    redactor: RedactorFlags,
    #[command(flatten)]
    limits: LimitFlags,
}

impl MatchingFlags {
    pub fn matching(&self) -> Result<Matching> {
        Ok(Matching {
            volatile: self.volatile.volatile(),
            sources: provider_sources(&self.providers, &self.limits)?,
            redactor: self.redactor.choice(&self.limits),
            ..Matching::default()
        })
    }
}

impl VolatileFlags {
    pub fn volatile(&self) -> Volatile {
        Volatile {
            fields: self.ignore_field.clone(),
            patterns: self.ignore_pattern.clone(),
            messages: self.ignore_message.clone(),
        }
    }
}

impl SourceFlags {
    /// What the flags name, and the scenarios that parity.lock pins.
    pub fn sources(&self) -> Result<Sources> {
        let mut sources = provider_sources(&self.providers, &self.limits)?;
        sources.scenarios = self.scenarios.clone();
        let lock = Lock::read(Path::new(LOCK_FILE))?;
        sources.added.extend(lock.scenarios()?);
        Ok(sources)
    }
}

/// What the values of `--providers` stand for. Each is a folder, or else the name of an added provider.
pub fn provider_sources(values: &[PathBuf], limits: &LimitFlags) -> Result<Sources> {
    let mut sources = Sources {
        limits: limits.limits(),
        ..Sources::default()
    };
    for value in values {
        let mut added = Vec::new();
        if !value.is_dir() {
            added = Lock::read(Path::new(LOCK_FILE))?.providers(&value.to_string_lossy())?;
        }
        if added.is_empty() {
            sources.providers.push(value.clone());
        }
        sources.added.extend(added);
    }
    Ok(sources)
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        let mebibytes = self.component_memory.map(usize::from);
        Limits {
            time: self.component_timeout.unwrap_or(Limits::default().time),
            memory: mebibytes.map(|mebibytes| mebibytes * MIB),
        }
    }
}

/// The capture gate, as the environment sets it.
pub fn gate() -> Gate {
    Gate::new(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
}

/// A number of seconds, above zero and at most a week.
pub fn seconds(text: &str) -> Result<Duration, String> {
    match text.trim_end_matches('s').parse::<f64>() {
        Ok(seconds) if seconds > 0.0 && seconds <= MAX_SECONDS => {
            Ok(Duration::from_secs_f64(seconds))
        }
        _ => Err("give a number of seconds above 0, such as 30 or 0.5".into()),
    }
}
