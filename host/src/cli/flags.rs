//! Flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::capture::Gate;
use crate::components::catalog::Sources;
use crate::components::sandbox::Limits;
use crate::process::Bubblewrap;

#[derive(Args, Clone)]
#[command(next_help_heading = "Components")]
pub struct SourceFlags {
    /// Load the .wasm and .toml scenarios in this folder (repeatable)
    #[arg(long, value_name = "DIR")]
    pub scenarios: Vec<PathBuf>,
    /// Load the .wasm providers in this folder (repeatable)
    #[arg(long, value_name = "DIR")]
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

impl SourceFlags {
    pub fn sources(&self) -> Sources {
        Sources {
            scenarios: self.scenarios.clone(),
            providers: self.providers.clone(),
            limits: self.limits.limits(),
        }
    }
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        let time = self.component_timeout.unwrap_or(Limits::default().time);
        Limits {
            time,
            memory: self
                .component_memory
                .map(|mebibytes| usize::from(mebibytes) << 20),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum SealMode {
    /// Seal where this machine can
    Auto,
    /// Seal, or refuse to run
    On,
    /// Do not seal
    Off,
}

impl SealMode {
    /// Where `auto` cannot seal, it warns; or refuses, if `untrusted` names something that needs the seal.
    pub fn resolve(self, untrusted: Option<String>) -> Result<Option<Bubblewrap>> {
        if self == Self::Off {
            return Ok(None);
        }
        match (Bubblewrap::find(), untrusted) {
            (Ok(bubblewrap), _) => Ok(Some(bubblewrap)),
            (Err(error), _) if self == Self::On => Err(error.context("cannot seal")),
            (Err(error), Some(name)) => Err(error.context(format!(
                "{name} is not built in, and could have the agent run anything; pass --seal off if you trust it. It cannot be sealed"
            ))),
            (Err(error), None) => {
                crate::text::warn(&format!("running without the seal: {error:#}"));
                Ok(None)
            }
        }
    }
}

/// The capture gate, as the environment sets it.
pub fn gate() -> Gate {
    Gate::new(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()))
}

/// A number of seconds, above zero and at most a week.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let seconds = text
        .trim_end_matches('s')
        .parse()
        .ok()
        .filter(|seconds| *seconds > 0.0 && *seconds <= 604_800.0);
    seconds
        .map(Duration::from_secs_f64)
        .ok_or_else(|| "give a number of seconds above 0, such as 30 or 0.5".into())
}
