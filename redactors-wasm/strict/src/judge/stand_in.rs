//! Knows what people write in a secret's place: references, templates, placeholders and labels.

use super::{Bond, is_scrambled, kind};
use crate::names::{self, Kind};
use crate::rules::needles::Needles;
use crate::values;

/// How a value starts that says where the secret is kept, that is its hash, or that is a pattern for it.
#[rustfmt::skip]
const REFERENCES: &[&str] = &[
    "arn:", "urn:", "vault:", "env:", "file:", "ssm:", "secret:", "os.environ/", "projects/", "ENC[", "ENC(", "sha256:",
    "sha256-", "sha384-", "sha512-", "SHA256:", "ssh-rsa", "ssh-ed25519", "ecdsa-sha2-", "pk_live_", "pk_test_", "-----",
    "/tmp/", "/home/", "/run/", "/var/", "/etc/", "/usr/", "/nix/", "/Users/", "/private/", "fd:", "fifo:", "id=", "src=",
    "source=", "type=", ".*", ".+", "&lt;", "&#x3C;",
];
/// What a value holds that is filled in later, or has been hidden already.
#[rustfmt::skip]
const GAPS: &[&str] = &[":/", "=\"", "${", "{{", "$(", "#{", "<%", "[REDACTED", "...", "…", "****", "xxxxx", "XXXXX", "••", "EXAMPLE"];
/// Words that ask the reader to put a secret here.
#[rustfmt::skip]
const PLACEHOLDER_WORDS: &[&str] = &[
    "your", "yours", "here", "example", "placeholder", "changeme", "change", "replace", "replaceme", "insert", "todo",
    "tbd", "xxx", "xxxx", "redacted", "hidden", "masked", "filtered", "removed", "sensitive", "yourpassword",
    "scrubbed",
];
/// More settings and types than `values` knows.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "default", "auto", "unset", "empty", "missing", "n/a", "always", "never", "prompt", "digest", "negotiate", "ntlm",
    "anonymous", "value", "void", "char", "varchar", "integer", "array", "nullable", "self", "this", "deprecated",
    "stdin",
];
#[rustfmt::skip]
const FILE_ENDINGS: &[&str] = &[
    "pem", "key", "crt", "pub", "json", "txt", "yaml", "yml", "toml", "env", "p12", "pfx", "jks", "gpg", "js", "ts", "py",
    "rs", "go", "md", "html", "css", "png", "jpg", "pdf", "csv", "gz", "zip", "xml", "conf", "log", "parquet",
];
/// Words that only say which credential is meant.
#[rustfmt::skip]
const LABEL_WORDS: &[&str] = &[
    "x", "a", "an", "the", "new", "old", "current", "confirm", "enter", "user", "api", "access", "client", "private",
    "refresh", "id", "session", "proxy", "set", "http", "www",
];
/// What documentation writes for any value at all.
const SAMPLE_WORDS: &[&str] = &[
    "foo",
    "bar",
    "baz",
    "qux",
    "foobar",
    "xyz",
    "sample",
    "something",
];
/// Words that mark a credential as made up for a test. It is masked, so that it matches the real one.
const TEST_WORDS: &[&str] = &["test", "fake", "dummy", "mock", "super", "my", "dev", "abc"];
/// Words that make a sentence of a few words.
#[rustfmt::skip]
const GRAMMAR: &[&str] = &[
    "a", "an", "the", "to", "is", "are", "was", "for", "of", "not", "no", "must", "be", "or", "and", "in", "with", "if",
    "from", "required", "invalid", "too",
];

/// Whether a value points at a secret or has a gap for one, however random the rest of it looks.
pub fn is_reference(value: &str) -> bool {
    static ANY_GAP: Needles = Needles::new(GAPS);

    // GraphQL and Kotlin write `String!` and `String?`.
    let value = value.trim_end_matches(['!', '?']);
    // A shell leaves one kind of quotes for the other around a variable: `'"$KEY"'`.
    let value = value.trim_matches('"');
    let is_keyword = |word: &&str| word.eq_ignore_ascii_case(value);
    (values::is_stand_in(value) && !is_scrambled(value))
        || KEYWORDS.iter().any(is_keyword)
        || REFERENCES.iter().any(|start| value.starts_with(start))
        || ANY_GAP.find(value, 0).is_some()
        || is_number_in_code(value)
        || is_time(value)
        || is_version_with_build(value)
}

/// Whether a value starts as `2026-01-15T09:00` does. A date alone may be someone's password.
fn is_time(value: &str) -> bool {
    const PATTERN: &str = "0000-00-00T00:00";
    let fits =
        |(byte, wanted): (u8, u8)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit());
    value.len() >= PATTERN.len() && value.bytes().zip(PATTERN.bytes()).all(fits)
}

/// Whether a value is three numbers and then a suffix, which may be a commit: `v1.2.0-20260115-4be09c7a31fd`.
fn is_version_with_build(value: &str) -> bool {
    let is_number = |part: &str| part.parse::<u16>().is_ok();
    let version = value.trim_start_matches('v').split_once(['-', '+']);
    version.is_some_and(|(numbers, _)| numbers.split('.').map(is_number).eq([true; 3]))
}

/// Whether a value is a number as source code writes one: `0x1b`, `4096u32`, `1_000UL`.
fn is_number_in_code(value: &str) -> bool {
    const MOST_HEX_DIGITS: usize = 19;
    const SUFFIXES: &[&str] = &[
        "u", "l", "ul", "ll", "ull", "u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "usize",
    ];

    let number = value.trim_start_matches('-');
    let (digits, is_hex) = match number.get(..2) {
        Some("0x" | "0X" | "0b" | "0o") => (&number[2..], true),
        _ => (number, false),
    };
    let suffix =
        digits.trim_start_matches(|c: char| c == '_' || c.is_digit(if is_hex { 16 } else { 10 }));
    let has_suffix = SUFFIXES
        .iter()
        .any(|known| known.eq_ignore_ascii_case(suffix));
    (1..=MOST_HEX_DIGITS).contains(&(digits.len() - suffix.len()))
        && (has_suffix || (is_hex && suffix.is_empty()))
}

/// Whether a value that is not scrambled is a template, a placeholder, a path or a version.
pub fn is_filled_in_elsewhere(value: &str) -> bool {
    if value.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return is_placeholder(value);
    }
    let is_between = |open, close| value.starts_with(open) && value.ends_with(close);
    let has_pair = |open, close| {
        value
            .split_once(open)
            .is_some_and(|(_, rest)| rest.contains(close))
    };
    let is_variable = value
        .strip_prefix(['$', ':', '@', '%', '*', '&', '!'])
        .is_some_and(|name| {
            name.len() == 1
                || !name.contains(|c: char| c.is_ascii_digit())
                || super::is_variable(name)
        });

    // A rule of validation, or a union of types: `required|min:8`.
    let is_rule = value
        .split_once('|')
        .is_some_and(|(first, _)| is_reference(first));

    is_variable
        || is_rule
        || is_between('[', ']')
        || is_between('(', ')')
        || (value.starts_with("__") && value.ends_with("__"))
        || has_pair('{', '}')
        || has_pair('<', '>')
        || ["%s", "%(", "%d", "%v"]
            .iter()
            .any(|gap| value.contains(gap))
        || ["/", "./", "../", "~/", "\\", "^"]
            .iter()
            .any(|start| value.starts_with(start))
        || value.contains(":\\")
        || is_file(value)
        || is_version(value)
        || is_placeholder(value)
}

/// Whether a value asks to be replaced, as `your-api-key` and `sk-xxxxxxxx` do.
pub fn is_placeholder(value: &str) -> bool {
    let has_filler = value.len() >= 5
        && ["xxxxx", "XXXXX", "EXAMPLE"]
            .iter()
            .any(|run| value.contains(run));
    let asks = || {
        let words = names::words(value);
        let mut words = words.split(' ');
        words.any(|word| PLACEHOLDER_WORDS.contains(&word))
    };
    has_filler
        || (asks()
            && !value.ends_with(|c: char| c.is_ascii_digit() || c == '!')
            && !is_scrambled(value))
}

pub fn is_file(value: &str) -> bool {
    let ending = value.rsplit_once('.');
    ending.is_some_and(|(_, ending)| FILE_ENDINGS.contains(&ending))
}

fn is_version(value: &str) -> bool {
    let number = value.trim_start_matches(['^', '~', '>', '<', '=', 'v', ' ']);
    let is_small_number = |part: &str| part.len() <= 4 && part.parse::<u32>().is_ok();
    number.split_once('.').is_some_and(|(major, rest)| {
        is_small_number(major) && rest.starts_with(|c: char| c.is_ascii_digit() || c == 'x')
    })
}

pub fn is_made_up(value: &str) -> bool {
    names::words(value)
        .split(' ')
        .any(|word| TEST_WORDS.contains(&word))
}

/// Whether ordinary words only name a credential, as `API key`, `db.password` and `SERVICE_TOKEN` do.
pub fn is_label(name: &str, value: &str, bond: Bond) -> bool {
    let words = names::words(value);
    let words: Vec<&str> = words.split_whitespace().collect();
    let is_telling = |word: &&str| kind(word) >= Kind::Doubtful;
    // Documentation writes `my-api-key` as it does `your-api-key`.
    if bond != Bond::Data
        && let ["my", sorts @ .., "key" | "token"] = words.as_slice()
    {
        return sorts
            .iter()
            .all(|word| LABEL_WORDS.contains(word) || is_telling(word));
    }
    if words.is_empty() || is_made_up(value) {
        return false;
    }

    if bond != Bond::Data && words.iter().all(|word| SAMPLE_WORDS.contains(word)) {
        return true;
    }

    let own_words = names::words(name);
    let says_nothing_more = |word: &&str| {
        LABEL_WORDS.contains(word)
            || own_words.split(' ').any(|own| own == *word)
            || (is_telling(word) && (word.len() <= "authorization".len() || !word.is_ascii()))
    };
    let has_telling_word = words.iter().any(is_telling) || kind(value) >= Kind::Doubtful;
    let is_constant = value.contains('_') && !value.contains(char::is_lowercase);
    let may_name_more = bond != Bond::Data || is_constant;

    let is_own_name = names::folded(name) == names::folded(value);
    let is_plain = !words
        .iter()
        .any(|word| word.len() > 6 && word.ends_with("secret"));
    is_own_name
        || (has_telling_word && is_plain && (may_name_more || words.iter().all(says_nothing_more)))
}

/// Whether a value with spaces is a few unrelated words, and not a sentence or a title.
pub fn is_passphrase(name: &str, value: &str) -> bool {
    let is_word = |word: &str| word.chars().all(char::is_lowercase) && !GRAMMAR.contains(&word);
    let most_words = if name.to_ascii_lowercase().contains("phrase") {
        24
    } else {
        6
    };
    let mut words = value.split(' ');
    value.trim() == value && words.clone().count() <= most_words && words.all(is_word)
}
