//! Finds words and values in a tool result, which may be prose, JSON or a mixture.

/// Parts of the words by which agents introduce an exit code, such as `exitCode` or "returned".
const EXIT_LABELS: [&str; 5] = ["exit", "code", "status", "return", "fail"];
/// Words that may stand between such a label and the code.
const LINKS: [&str; 4] = ["with", "was", "is", "of"];

/// The runs of letters and digits.
pub fn of(text: &str) -> Vec<&str> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect()
}

pub fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether a number after this lowercase word is an exit code.
pub fn is_exit_label(word: &str) -> bool {
    word == "rc" || EXIT_LABELS.iter().any(|label| word.contains(label))
}

/// The numbers that these lowercase words label as an exit code. A bare number could be a process
/// id or a time.
pub fn exit_codes<'a>(words: &[&'a str]) -> impl Iterator<Item = &'a str> {
    let unlinked = words.iter().copied().filter(|word| !LINKS.contains(word));
    let pairs = unlinked.clone().zip(unlinked.skip(1));
    pairs
        .filter(|(before, word)| is_exit_label(before) && is_number(word))
        .map(|(_, code)| code)
}

/// The first word that directly follows `key`.
pub fn after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let first_word = |rest: &'a str| rest.split(|c: char| !c.is_ascii_alphanumeric()).next();
    text.split(key)
        .skip(1)
        .filter_map(first_word)
        .find(|word| !word.is_empty())
}
