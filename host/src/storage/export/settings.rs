//! Where exports go, and how often. These come from the environment, under parity's names or Omi's.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail, ensure};

use crate::storage::variable::Variable;

const URI: Variable = Variable {
    name: "PARITY_EXPORT_URI",
    omi_name: "OMI_PARITY_PACK_GCS_URI",
};
const BUCKET: Variable = Variable {
    name: "PARITY_EXPORT_BUCKET",
    omi_name: "OMI_PARITY_PACK_GCS_BUCKET",
};
const PREFIX: Variable = Variable {
    name: "PARITY_EXPORT_PREFIX",
    omi_name: "OMI_PARITY_PACK_GCS_PREFIX",
};
const INTERVAL: Variable = Variable {
    name: "PARITY_EXPORT_INTERVAL_SECONDS",
    omi_name: "OMI_PARITY_PACK_EXPORT_INTERVAL_SECONDS",
};

const DEFAULT_PREFIX: &str = "parity-pack/v0";
const DEFAULT_INTERVAL_SECONDS: i64 = 3600;
const MIN_INTERVAL_SECONDS: i64 = 60;
const MAX_INTERVAL_SECONDS: i64 = 365 * 24 * 3600;

const URI_FORMS: &str = "give gs://BUCKET[/PREFIX], s3://BUCKET[/PREFIX] or file:///FOLDER";

/// Where one pack is stored. It is parsed from a URI.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Google(BucketLocation),
    S3(BucketLocation),
    Folder(PathBuf),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BucketLocation {
    pub bucket: String,
    /// What comes before a file's path in the name of its object. It has no slash at either end.
    pub prefix: String,
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(uri: &str) -> Result<Self> {
        let (scheme, rest) = uri.trim().split_once("://").context(URI_FORMS)?;
        match scheme.to_ascii_lowercase().as_str() {
            "gs" => BucketLocation::parse(rest).map(Self::Google),
            "s3" => BucketLocation::parse(rest).map(Self::S3),
            "file" => file_path(uri).map(Self::Folder).context(URI_FORMS),
            _ => bail!(URI_FORMS),
        }
    }
}

fn file_path(uri: &str) -> Option<PathBuf> {
    reqwest::Url::parse(uri).ok()?.to_file_path().ok()
}

impl BucketLocation {
    /// Reads `BUCKET` or `BUCKET/PREFIX`.
    fn parse(text: &str) -> Result<Self> {
        let (bucket, prefix) = text.split_once('/').unwrap_or((text, ""));
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
        ensure!(
            !bucket.is_empty() && bucket.chars().all(is_allowed),
            URI_FORMS
        );
        Ok(Self {
            bucket: bucket.into(),
            prefix: prefix.trim_matches('/').into(),
        })
    }
}

/// The environment, which also holds the stores' credentials.
#[derive(Clone)]
pub struct Settings(pub HashMap<String, String>);

impl Settings {
    /// The target that the variables name, if they name one.
    pub fn target(&self) -> Result<Option<Target>> {
        let uri = self.text(URI)?;
        let bucket = self.text(BUCKET)?;

        // Omi passes over a URI that is not a bucket of Google's. Under our name, that is a mistake to report.
        if self.0.contains_key(URI.name) && !uri.is_empty() {
            return uri.parse().map(Some).context(URI.name);
        }
        if let Ok(target @ Target::Google(_)) = uri.parse() {
            return Ok(Some(target));
        }
        if bucket.is_empty() {
            return Ok(None);
        }

        let uri = format!("gs://{bucket}/{}", self.prefix()?);
        uri.parse().map(Some).context(BUCKET.name)
    }

    /// A prefix that is set and empty stays empty.
    fn prefix(&self) -> Result<String> {
        if self.0.contains_key(PREFIX.name) || self.0.contains_key(PREFIX.omi_name) {
            self.text(PREFIX)
        } else {
            Ok(DEFAULT_PREFIX.into())
        }
    }

    /// How long to wait between two sendings of all the root's cassettes.
    pub fn interval(&self) -> Result<Duration> {
        let seconds = self.text(INTERVAL)?.parse();
        let seconds = seconds
            .unwrap_or(DEFAULT_INTERVAL_SECONDS)
            .clamp(MIN_INTERVAL_SECONDS, MAX_INTERVAL_SECONDS);
        Ok(Duration::from_secs(seconds.unsigned_abs()))
    }

    /// The variables with this prefix that name an option of a store, each with its value.
    pub(super) fn options<K: FromStr>(&self, prefix: &str) -> Vec<(K, &String)> {
        let mut options = Vec::new();
        for (name, value) in &self.0 {
            if name.starts_with(prefix)
                && let Ok(key) = name.to_ascii_lowercase().parse()
            {
                options.push((key, value));
            }
        }
        options
    }

    fn text(&self, variable: Variable) -> Result<String> {
        let look_up = |name: &str| self.0.get(name).cloned();
        variable.read(look_up, str::to_owned).map_err(Error::msg)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(variables: &[(&str, &str)]) -> Settings {
        let owned = variables
            .iter()
            .map(|&(name, value)| (name.into(), value.into()));
        Settings(owned.collect())
    }

    #[test]
    fn the_target_follows_v0() {
        let target = |variables: &[(&str, &str)]| settings(variables).target();
        let google = |prefix: &str| {
            Some(Target::Google(BucketLocation {
                bucket: "b".into(),
                prefix: prefix.into(),
            }))
        };
        assert_eq!(target(&[]).unwrap(), None);
        assert_eq!(
            target(&[(URI.omi_name, " gs://b/p/ "), (BUCKET.omi_name, "other")]).unwrap(),
            google("p")
        );
        assert_eq!(
            target(&[(URI.omi_name, "s3://x"), (BUCKET.omi_name, "b")]).unwrap(),
            google("parity-pack/v0")
        );
        assert_eq!(
            target(&[(BUCKET.name, "b"), (PREFIX.omi_name, "/p/q/")]).unwrap(),
            google("p/q")
        );
        assert!(target(&[(URI.name, "b")]).is_err());
        assert!(target(&[(URI.name, "gs://a"), (URI.omi_name, "gs://b")]).is_err());
    }

    #[test]
    fn the_interval_follows_v0() {
        for (text, seconds) in [("", 3600), ("1.5", 3600), ("-1", 60), (" 90 ", 90)] {
            let interval = settings(&[(INTERVAL.omi_name, text)]).interval().unwrap();
            assert_eq!(interval.as_secs(), seconds);
        }
    }
}
