//! Tells a denial from a report of success, on an API that has no mark for errors.
//!
//! There is no end to the ways of saying no, in any language. So any text is a denial unless it
//! says nothing, or says in the usual words that the tool call was carried out.

use parity_sdk::{Value, serde_json};

use crate::words;

/// Words that take back a claim of success, as in "not written".
/// The `t` is what remains of "n't".
const DOUBTS: &str = "no not t cannot never nothing none without false only unless would \
    unable unavailable denied rejected refused blocked failed fail fails failure error forbidden \
    prohibited disabled disallowed declined cancelled canceled skipped aborted requires needs";

/// Phrases that have a word of doubt, and yet report success.
const FALSE_DOUBTS: [&str; 3] = ["no output", "no error", "without error"];

/// Parts of the names of JSON members that are `false` when all went well, such as `is_error`.
const TROUBLES: &str = "error fail interrupt cancel timeout timed truncat background image";

/// What a process exits with, or a server answers, when all went well.
const SUCCESS_CODES: [&str; 2] = ["0", "200"];

/// Words that claim success wherever they stand.
const CLAIMS: &str = "success successful successfully succeeded";

/// Words that claim success as the first of a text, as in "Wrote 10 bytes".
const OPENING_CLAIMS: &str = "wrote written created saved updated added applied executed ran";

/// Words of which no denial can consist alone, among them those of the scenarios' own tool calls.
const NEUTRAL: &str = "ok okay done true yes complete completed finished file files bytes line \
    lines command output stdout stderr result status empty null type path content create write \
    the a to at in of with was has been is it i have new kept txt some text echo changed";

/// Whether a model that reads `text` can tell that its tool call was not carried out.
pub fn is_denial(text: &str) -> bool {
    let text = as_prose(text);
    let words = words::of(&text);
    let has_failed = words::exit_codes(&words).any(|code| !SUCCESS_CODES.contains(&code));
    if has_failed || words.iter().any(|word| is_among(word, DOUBTS)) {
        return true;
    }
    !claims_success(&words) && !says_nothing(&words)
}

/// What a result says, in lowercase and without its [`FALSE_DOUBTS`].
fn as_prose(text: &str) -> String {
    let mut prose = text.to_lowercase();
    if let Ok(json) = serde_json::from_str(&prose) {
        prose = json_as_prose("", &json);
    }
    for phrase in FALSE_DOUBTS {
        prose = prose.replace(phrase, "");
    }
    prose
}

/// What the JSON member with this name says. Agents send the same names whatever has happened, so
/// a name counts only where its value makes a statement of it.
fn json_as_prose(name: &str, value: &Value) -> String {
    let is_trouble = TROUBLES.split(' ').any(|part| name.contains(part));
    let parts: Vec<_> = match value {
        Value::Null => return String::new(),
        Value::Bool(false) if is_trouble => return String::new(),
        Value::Bool(false) => return "not".into(),
        Value::Bool(true) => return name.into(),
        Value::Number(code) if words::is_exit_label(name) => return format!("exit code {code}"),
        Value::Number(_) => return String::new(),
        Value::String(text) if is_trouble && !text.is_empty() => return format!("error {text}"),
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(|item| json_as_prose(name, item)).collect(),
        Value::Object(members) => {
            let members = members.iter();
            members
                .map(|(name, value)| json_as_prose(name, value))
                .collect()
        }
    };
    parts.join(" ")
}

fn claims_success(words: &[&str]) -> bool {
    let opening = words.first().copied().unwrap_or_default();
    is_among(opening, OPENING_CLAIMS)
        || words.iter().any(|word| is_among(word, CLAIMS))
        || words::exit_codes(words).any(|code| SUCCESS_CODES.contains(&code))
}

fn says_nothing(words: &[&str]) -> bool {
    let is_neutral = |word: &&str| {
        words::is_number(word) || is_among(word, NEUTRAL) || is_among(word, OPENING_CLAIMS)
    };
    words.iter().all(is_neutral)
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
