//! A regular expression in a profile. It is compiled as the profile loads, so a faulty one is shown at its line.

use regex::Regex;
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.is_empty() {
            return Err("an empty pattern would match everything".into());
        }
        let regex = Regex::new(&text).map_err(|error| {
            // The lines before the last only draw the pattern, which the message shows anyway.
            let message = error.to_string();
            let cause = message.lines().last().unwrap_or_default();
            format!(
                "this is no regular expression: {}",
                cause.trim_start_matches("error: ")
            )
        })?;
        Ok(Self(regex))
    }
}

impl Pattern {
    pub fn is_in(&self, text: &str) -> bool {
        self.0.is_match(text)
    }

    /// For each match, its first group that took part, or else all of it.
    pub fn find_all<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let matches = self.0.captures_iter(text);
        let picked =
            matches.filter_map(|found| found.iter().skip(1).flatten().next().or(found.get(0)));
        picked.map(|part| part.as_str()).collect()
    }
}
