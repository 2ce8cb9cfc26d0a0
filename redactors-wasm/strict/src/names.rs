//! What a name says about its value, be it a JSON key, a header, a variable or a query parameter.

use crate::edit::ends_with_marker;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Kind {
    /// The policy exempts it.
    Kept,
    Plain,
    /// It describes a credential, and is not one: `auth_mode`, `token_count`, `next_page_token`.
    Descriptive,
    Phone,
    /// A credential, unless the value reads as an ordinary name: `key`, `signature`.
    Doubtful,
    /// A credential in data, but a common word in source code: `token`, `auth`.
    Likely,
    Secret,
    /// The policy names it, so its value is masked whatever it is.
    Listed,
}

pub const LONGEST: usize = 96;

/// These count even at the end of a longer word, as in `PGPASSWORD`.
#[rustfmt::skip]
const ENDINGS: &[&str] = &[
    "password", "passwd", "passphrase", "passcode", "secret", "apikey", "secretkey", "accesskey", "privatekey",
    "authtoken", "apitoken", "idtoken", "sessionid", "sessid", "密码", "密碼", "密钥", "口令", "令牌", "パスワード", "비밀번호",
    "пароль", "passwort", "contraseña", "accesstoken", "refreshtoken", "sessiontoken",
];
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
#[rustfmt::skip]
const SECRET_KEYS: &[&str] = &[
    "api", "access", "secret", "private", "subscription", "signing", "encryption", "master", "license", "account",
    "auth", "app", "client", "session", "shared", "admin", "ssh",
];
#[rustfmt::skip]
const OTHER_KEYS: &[&str] = &[
    "cache", "idempotency", "sort", "primary", "foreign", "partition", "public", "object", "row", "hash", "range",
    "issue", "project", "group", "map", "lookup", "routing",
];
#[rustfmt::skip]
const OTHER_TOKENS: &[&str] = &[
    "page", "next", "prev", "continuation", "pagination", "sync", "cursor", "max", "min", "stop", "eos", "bos",
    "pad", "unk", "sep", "cls", "mask", "start", "end", "per", "first", "last", "current", "progress", "cancel",
    "cancellation", "num", "input", "output", "total", "prompt", "completion",
];
#[rustfmt::skip]
const DESCRIPTIVE: &[&str] = &[
    "type", "kind", "mode", "method", "scheme", "name", "id", "url", "uri", "endpoint", "host", "domain", "region",
    "path", "file", "dir", "env", "count", "limit", "length", "size", "budget", "usage", "detail", "description",
    "title", "label", "scope", "provider", "version", "format", "at", "in", "ttl", "expiry", "expire", "timeout",
    "port", "statu", "error", "policy", "source", "index", "field", "algorithm",
];
/// A last word that leaves the meaning to the one before it.
const FILLERS: &[&str] = &[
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

/// Lower-case words with spaces between: `oauth2IDToken` gives `oauth id token`.
fn words(name: &str) -> String {
    let mut words = String::with_capacity(name.len() + 8);
    let mut chars = name.chars().peekable();
    let mut previous = ' ';
    while let Some(c) = chars.next() {
        let hump = c.is_uppercase()
            && (previous.is_lowercase() || chars.peek().is_some_and(|c| c.is_lowercase()));
        if previous.is_alphabetic() && (hump || !c.is_alphabetic()) {
            words.push(' ');
        }
        match c {
            'a'..='z' | 'A'..='Z' => words.push(c.to_ascii_lowercase()),
            _ if c.is_alphabetic() => words.extend(c.to_lowercase()),
            _ => {}
        }
        previous = c;
    }
    words
}

/// The spelling under which a policy's keys are compared.
pub fn folded(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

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
    let (last, before) = (
        backwards.next().unwrap_or_default(),
        backwards.next().unwrap_or_default(),
    );
    match of_words(before, last) {
        Kind::Plain if words.ends_with("card number") => Kind::Secret,
        // As in `api_key_staging`.
        Kind::Plain if of_words(backwards.next().unwrap_or_default(), before) >= Kind::Likely => {
            Kind::Doubtful
        }
        kind => kind,
    }
}

fn of_words(before: &str, last: &str) -> Kind {
    let singular = last.strip_suffix('s').unwrap_or(last);
    let among =
        |list: &[&str]| list.contains(&singular) || (singular != last && list.contains(&last));
    match (before, singular) {
        (_, "") => Kind::Plain,
        ("pass", "word" | "phrase") | ("session", "id") => Kind::Secret,
        (
            "access" | "refresh" | "api" | "auth" | "bearer" | "oauth" | "session" | "id",
            "token",
        ) => Kind::Secret,
        (_, "token") if last == "tokens" || OTHER_TOKENS.contains(&before) => Kind::Descriptive,
        (_, "token") => Kind::Likely,
        (_, "key") if SECRET_KEYS.contains(&before) => Kind::Secret,
        (_, "key") if last == "keys" || OTHER_KEYS.contains(&before) => Kind::Descriptive,
        (_, "key") => Kind::Doubtful,
        _ if among(SECRETS) || ENDINGS.iter().any(|ending| singular.ends_with(ending)) => {
            Kind::Secret
        }
        _ if among(LIKELY) || singular.ends_with("token") => Kind::Likely,
        _ if among(DOUBTFUL) => Kind::Doubtful,
        _ if among(PHONES) => Kind::Phone,
        _ if among(DESCRIPTIVE) => Kind::Descriptive,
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

/// `PWD` is also the shell's name for the working directory.
pub fn is_directory(name: &str, value: &str) -> bool {
    name.eq_ignore_ascii_case("pwd") && value.starts_with('/')
}
