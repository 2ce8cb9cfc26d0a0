//! What a name says about its value, be it a JSON key, a header, a variable or a query parameter.
//!
//! A name is split into words, and its last two decide its [`Kind`]. Both the walk of a document and the rules for text
//! start from that.

use crate::edit::ends_with_marker;

/// How sensitive a value is, going by its name. Each kind is more sensitive than the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Kind {
    /// The value is exempt, by the policy or because replay depends on it.
    Kept,
    /// The name says nothing.
    Plain,
    /// The value describes a credential, and is not one: `auth_mode`, `token_count`, `next_page_token`.
    Descriptive,
    /// A phone number, if it looks like one.
    Phone,
    /// A credential, unless the value reads as an ordinary name: `key`, `signature`.
    Doubtful,
    /// A credential in data, but a common word in source code: `token`, `auth`.
    Likely,
    /// A credential: `password`, `api_key`.
    Secret,
    /// The policy lists the name, so the value is masked whatever it is.
    Listed,
}

/// The most bytes of a name. Anything longer is taken for plain text.
pub const LONGEST: usize = 96;

/// Last words that name a credential, even at the end of a longer word, as in `PGPASSWORD`.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "secret", "apikey", "secretkey", "accesskey", "privatekey",
    "authtoken", "apitoken", "idtoken", "sessionid", "sessid", "密码", "密碼", "密钥", "口令", "令牌", "パスワード", "비밀번호",
    "пароль", "passwort", "contraseña", "accesstoken", "refreshtoken", "sessiontoken",
];
/// Last words that name a credential only when they stand alone.
const SECRETS: &[&str] = &[
    "authorization",
    "cookie",
    "jwt",
    "pwd",
    "otp",
    "totp",
    "cvv",
    "cvc",
    "ssn",
    "senha",
];
const LIKELY: &[&str] = &["auth", "authentication", "bearer", "credential", "creds"];
const DOUBTFUL: &[&str] = &["signature", "sig", "pass", "pw", "pin"];
const PHONES: &[&str] = &[
    "phone",
    "telephone",
    "tel",
    "mobile",
    "fax",
    "msisdn",
    "电话",
    "手机",
    "手机号",
];
/// The words before `key` that make it a credential.
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "api", "access", "secret", "private", "subscription", "signing", "encryption", "master", "license", "account",
    "auth", "app", "client", "session", "shared", "admin", "ssh",
];
/// The words before `key` that make it something else.
#[rustfmt::skip]
const OTHER_KEYS: &[&str] = &[
    "cache", "idempotency", "sort", "primary", "foreign", "partition", "public", "object", "row", "hash", "range",
    "issue", "project", "group", "map", "lookup", "routing",
];
/// The words before `token` that make it a credential.
const SECRET_TOKENS: &[&str] = &[
    "access", "refresh", "api", "auth", "bearer", "oauth", "session", "id",
];
/// The words before `token` that make it something else.
#[rustfmt::skip]
const OTHER_TOKENS: &[&str] = &[
    "page", "next", "prev", "continuation", "pagination", "sync", "cursor", "max", "min", "stop", "eos", "bos",
    "pad", "unk", "sep", "cls", "mask", "start", "end", "per", "first", "last", "current", "progress", "cancel",
    "cancellation", "num", "input", "output", "total", "prompt", "completion",
];
/// Last words that describe a thing. A final `s` is dropped before the comparison, hence `statu`.
#[rustfmt::skip]
const DESCRIPTIVE: &[&str] = &[
    "type", "kind", "mode", "method", "scheme", "name", "id", "url", "uri", "endpoint", "host", "domain", "region",
    "path", "file", "dir", "env", "count", "limit", "length", "size", "budget", "usage", "detail", "description",
    "title", "label", "scope", "provider", "version", "format", "at", "in", "ttl", "expiry", "expire", "timeout",
    "port", "statu", "error", "policy", "source", "index", "field", "algorithm",
];
/// Last words that leave the meaning to the one before them. `b` is what remains of `b64`.
pub const FILLERS: &[&str] = &[
    "value",
    "hash",
    "header",
    "string",
    "str",
    "confirmation",
    "base",
    "b",
    "number",
    "pem",
];

/// Splits a name into lower-case words with spaces between: `oauth2IDToken` gives `oauth id token`.
pub fn words(name: &str) -> String {
    let mut words = String::with_capacity(name.len() + 8);
    let mut chars = name.chars().peekable();
    let mut previous = ' ';
    while let Some(c) = chars.next() {
        let starts_camel_word = c.is_uppercase()
            && (previous.is_lowercase() || chars.peek().is_some_and(|next| next.is_lowercase()));
        if previous.is_alphabetic() && (starts_camel_word || !c.is_alphabetic()) {
            words.push(' ');
        }

        if c.is_ascii_alphabetic() {
            words.push(c.to_ascii_lowercase());
        } else if c.is_alphabetic() {
            words.extend(c.to_lowercase());
        }
        previous = c;
    }
    words
}

/// A name without its letter case and its punctuation, which is how a policy's keys are compared.
pub fn folded(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// The kind of a name in the first algorithm. `judge::kind` is the second's, and `Policy::kind` adds the user's lists.
pub fn kind(name: &str) -> Kind {
    let is_numbered_key = name
        .strip_prefix("key")
        .is_some_and(|number| number.parse::<u32>().is_ok());
    if name.len() > LONGEST || ends_with_marker(name) || is_numbered_key {
        return Kind::Plain;
    }

    let words = words(name);
    let mut backwards = words
        .rsplit(' ')
        .filter(|word| !word.is_empty())
        .skip_while(|word| FILLERS.contains(word));
    let last = backwards.next().unwrap_or_default();
    let second_last = backwards.next().unwrap_or_default();
    let by_ending = kind_of_words(second_last, last);
    if by_ending != Kind::Plain {
        return by_ending;
    }
    if words.ends_with("card number") {
        return Kind::Secret;
    }

    // A credential's name may have one more word after it, as in `api_key_staging`.
    let third_last = backwards.next().unwrap_or_default();
    if kind_of_words(third_last, second_last) >= Kind::Likely {
        Kind::Doubtful
    } else {
        Kind::Plain
    }
}

/// The kind of a name that ends in these two words. Either may be empty.
pub fn kind_of_words(before: &str, last: &str) -> Kind {
    let singular = last.strip_suffix('s').unwrap_or(last);
    let is_plural = singular != last;
    let is_among = |list: &[&str]| list.contains(&singular) || (is_plural && list.contains(&last));
    let has_secret_ending = || ENDINGS.iter().any(|ending| singular.ends_with(ending));

    match singular {
        "" => Kind::Plain,
        "word" | "phrase" if before == "pass" => Kind::Secret,
        "id" if before == "session" => Kind::Secret,

        "token" if SECRET_TOKENS.contains(&before) => Kind::Secret,
        "token" if is_plural || OTHER_TOKENS.contains(&before) => Kind::Descriptive,
        "token" => Kind::Likely,

        "key" if SECRET_KEYS.contains(&before) => Kind::Secret,
        "key" if is_plural || OTHER_KEYS.contains(&before) => Kind::Descriptive,
        "key" => Kind::Doubtful,

        _ if is_among(SECRETS) || has_secret_ending() => Kind::Secret,
        _ if is_among(LIKELY) || singular.ends_with("token") => Kind::Likely,
        _ if is_among(DOUBTFUL) => Kind::Doubtful,
        _ if is_among(PHONES) => Kind::Phone,
        _ if is_among(DESCRIPTIVE) => Kind::Descriptive,
        _ => Kind::Plain,
    }
}

/// Whether a number under this name is the secret itself, rather than a handle, a count or a token's index.
pub fn guards_numbers(name: &str, kind: Kind) -> bool {
    match kind {
        Kind::Secret => !name.ends_with('s') && !folded(name).ends_with("sessionid"),
        _ => kind == Kind::Listed || name.eq_ignore_ascii_case("pin"),
    }
}

/// Whether this is the shell's working directory, whose name `PWD` would otherwise mean a password.
pub fn is_directory(name: &str, value: &str) -> bool {
    name.eq_ignore_ascii_case("pwd") && value.starts_with('/')
}
