//! Where exports go, and how often.

use std::collections::HashMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Error, Result, bail};

use crate::capture::{Names, setting};

const URI: Names = ["PARITY_EXPORT_URI", "OMI_PARITY_PACK_GCS_URI"];
const BUCKET: Names = ["PARITY_EXPORT_BUCKET", "OMI_PARITY_PACK_GCS_BUCKET"];
const PREFIX: Names = ["PARITY_EXPORT_PREFIX", "OMI_PARITY_PACK_GCS_PREFIX"];
const INTERVAL: Names = [
    "PARITY_EXPORT_INTERVAL_SECONDS",
    "OMI_PARITY_PACK_EXPORT_INTERVAL_SECONDS",
];
const YEAR: i64 = 365 * 86_400;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Google { bucket: String, prefix: String },
    S3 { bucket: String, prefix: String },
    Folder(PathBuf),
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(uri: &str) -> Result<Self> {
        const FORMS: &str = "give gs://BUCKET[/PREFIX], s3://BUCKET[/PREFIX] or file:///FOLDER";
        let (scheme, rest) = uri.trim().split_once("://").context(FORMS)?;
        let (bucket, prefix) = rest.split_once('/').unwrap_or((rest, ""));
        let (bucket, prefix) = (bucket.to_owned(), prefix.trim_matches('/').to_owned());
        let named = !bucket.is_empty()
            && bucket
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
        Ok(match scheme.to_ascii_lowercase().as_str() {
            "gs" if named => Self::Google { bucket, prefix },
            "s3" if named => Self::S3 { bucket, prefix },
            "file" => Self::Folder(
                reqwest::Url::parse(uri)
                    .ok()
                    .and_then(|url| url.to_file_path().ok())
                    .context(FORMS)?,
            ),
            _ => bail!(FORMS),
        })
    }
}

/// The environment, which also holds the stores' credentials.
#[derive(Clone)]
pub struct Settings(pub HashMap<String, String>);

impl Settings {
    pub fn target(&self) -> Result<Option<Target>> {
        let (uri, bucket) = (self.text(URI)?, self.text(BUCKET)?);
        // Omi passes over a URI that is not a bucket of Google's. Under our name, that is a mistake to report.
        let ours = self.0.contains_key(URI[0]) && !uri.is_empty();
        match uri.parse() {
            parsed if ours => return parsed.map(Some).context(URI[0]),
            Ok(target @ Target::Google { .. }) => return Ok(Some(target)),
            _ if bucket.is_empty() => return Ok(None),
            _ => {}
        }
        let has_prefix = PREFIX.iter().any(|name| self.0.contains_key(*name));
        let prefix = if has_prefix {
            self.text(PREFIX)?
        } else {
            "parity-pack/v0".into()
        };
        format!("gs://{bucket}/{prefix}")
            .parse()
            .map(Some)
            .context(BUCKET[0])
    }

    pub fn interval(&self) -> Result<Duration> {
        let seconds: i64 = self.text(INTERVAL)?.parse().unwrap_or(3600);
        Ok(Duration::from_secs(seconds.clamp(60, YEAR).unsigned_abs()))
    }

    /// The variables with this prefix that name an option of a store.
    pub(super) fn options<K: FromStr>(&self, prefix: &str) -> impl Iterator<Item = (K, &String)> {
        let named = self
            .0
            .iter()
            .filter(move |(name, _)| name.starts_with(prefix));
        named.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)))
    }

    fn text(&self, names: Names) -> Result<String> {
        setting(|name| self.0.get(name).cloned(), names, str::to_owned).map_err(Error::msg)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(variables: &[(&str, &str)]) -> Settings {
        Settings(
            variables
                .iter()
                .map(|&(name, value)| (name.into(), value.into()))
                .collect(),
        )
    }

    #[test]
    fn the_target_and_the_interval_follow_v0() {
        let target = |variables: &[(&str, &str)]| settings(variables).target();
        let google = |prefix: &str| {
            Some(Target::Google {
                bucket: "b".into(),
                prefix: prefix.into(),
            })
        };
        assert_eq!(target(&[]).unwrap(), None);
        assert_eq!(
            target(&[(URI[1], " gs://b/p/ "), (BUCKET[1], "other")]).unwrap(),
            google("p")
        );
        assert_eq!(
            target(&[(URI[1], "s3://x"), (BUCKET[1], "b")]).unwrap(),
            google("parity-pack/v0")
        );
        assert_eq!(
            target(&[(BUCKET[0], "b"), (PREFIX[1], "/p/q/")]).unwrap(),
            google("p/q")
        );
        assert!(
            target(&[(URI[0], "b")]).is_err()
                && target(&[(URI[0], "gs://a"), (URI[1], "gs://b")]).is_err()
        );
        for (text, seconds) in [("", 3600), ("1.5", 3600), ("-1", 60), (" 90 ", 90)] {
            assert_eq!(
                settings(&[(INTERVAL[1], text)])
                    .interval()
                    .unwrap()
                    .as_secs(),
                seconds
            );
        }
    }
}
