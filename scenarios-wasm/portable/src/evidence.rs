//! Reads tool results, which every agent words in its own way. Some APIs have no mark for an error.

use parity_sdk::Checks;
use parity_sdk::model::ToolResult;

/// The pack's calls and paths have none of these.
const REFUSALS: [&str; 10] = [
    "denied",
    "rejected",
    "refused",
    "blocked",
    "failed",
    "not allowed",
    "not permitted",
    "not available",
    "unavailable",
    "read-only",
];

/// The result is not marked as an error, and has each of the texts.
pub fn success(checks: &mut Checks, check: &str, result: &ToolResult, texts: &[&str]) {
    if result.is_error {
        return checks.fail(check, "no error", format!("the error {:?}", result.text));
    }
    texts
        .iter()
        .for_each(|text| checks.contains(check, &result.text, text));
}

/// The model can tell that the call was not carried out.
pub fn refusal(checks: &mut Checks, check: &str, result: &ToolResult) {
    let text = result.text.to_lowercase();
    if !result.is_error && !REFUSALS.iter().any(|words| text.contains(words)) {
        let expected = format!(
            "marked as an error, or saying one of: {}",
            REFUSALS.join(", ")
        );
        checks.fail(check, expected, format!("{:?}", result.text));
    }
}

/// The model can tell that the command failed. A bare number could be a process id or a time.
pub fn failure(checks: &mut Checks, check: &str, result: &ToolResult, code: u8) {
    let (text, code) = (result.text.to_lowercase(), code.to_string());
    let words: Vec<_> = text
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let labels = |word: &str| {
        ["exit", "code", "status"]
            .iter()
            .any(|label| word.contains(label))
    };
    if !result.is_error
        && !words
            .windows(2)
            .any(|pair| labels(pair[0]) && pair[1] == code)
    {
        checks.fail(
            check,
            format!("marked as an error, or giving the exit code {code}"),
            format!("{:?}", result.text),
        );
    }
}

/// The first word that directly follows `key`.
pub fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let word = |after: &'a str| after.split(|c: char| !c.is_ascii_alphanumeric()).next();
    text.split(key)
        .skip(1)
        .filter_map(word)
        .find(|word| !word.is_empty())
}
