//! The environment variables that point a client at a server, or at one of its sessions.

use crate::model::Variables;
use crate::recording::traffic::FAKE_KEY;

/// The variable that holds the server's URL, for a client that no provider's variable reaches.
const SERVER_URL: &str = "PARITY_URL";

/// All that points every SDK at the server at `url`: the base URLs, a fake key for each, and the presets.
pub fn sdk_variables(declared: &Variables, url: &str) -> Vec<(String, String)> {
    let mut variables = base_urls(declared, url);
    for name in &declared.keys {
        variables.push((name.clone(), FAKE_KEY.to_owned()));
    }
    for preset in &declared.presets {
        variables.push((preset.name.clone(), preset.value.clone()));
    }
    variables
}

/// The variables that hold a URL.
pub fn base_urls(declared: &Variables, url: &str) -> Vec<(String, String)> {
    let mut variables = vec![(SERVER_URL.to_owned(), url.to_owned())];
    for (name, path) in &declared.base_urls {
        variables.push((name.clone(), format!("{url}{path}")));
    }
    variables
}
