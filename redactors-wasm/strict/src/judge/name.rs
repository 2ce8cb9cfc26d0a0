//! What a name says in the second algorithm. It starts from the lists of `names`, and reads all of a name's words.

use crate::edit::ends_with_marker;
use crate::names::{self, FILLERS, Kind};

/// Every name that says anything has one of these in it, in some letter case. A text is searched for them first.
#[rustfmt::skip]
pub const STEMS: &[&str] = &[
    "pass", "pw", "psw", "secret", "tok", "tkn", "key", "auth", "cred", "cookie", "sig", "pin", "pat", "jwt", "otp", "sess", "sid",
    "psk", "bearer", "salt", "pepper", "mnemonic", "code", "cvv", "cvc", "ssn", "card", "login", "identified",
    "appid", "community", "licen", "crypt", "argon",
    "connect", "securestring", "bind", "admin", "root", "pdo", "mysqli", "btoa", "b64encode", "hmac", "tochararray",
    "dockerconfigjson", "phone", "tel", "mobile", "fax", "msisdn", "senha", "contraseña", "kennwort", "wachtwoord",
    "пароль", "Пароль", "密码", "密碼", "密钥", "口令", "令牌", "パスワード", "비밀번호", "电话", "手机号", "手机",
];

/// More words that name a credential.
#[rustfmt::skip]
const SECRETS: &[&str] = &[
    "requirepass", "masterauth", "storepass", "keypass", "sshpass", "dbpass", "dbpw", "bindpw", "rootpw", "psk",
    "dockerconfigjson", "presharedkey", "masterkey", "appkey", "licensekey", "accountkey", "kennwort", "wachtwoord",
    "passe", "authtok",
];
/// Words that name a credential or something else, as often.
const LIKELY: &[&str] = &["pass", "pw", "cookie", "jwt", "passkey", "mnemonic"];
#[rustfmt::skip]
const DOUBTFUL: &[&str] = &["pat", "salt", "pepper", "sid", "session", "hmac", "tok", "tkn", "appid", "community", "license", "licence", "encrypt"];
/// The words before `code` that make it a credential.
#[rustfmt::skip]
const SECRET_CODES: &[&str] = &["auth", "authorization", "recovery", "backup", "access", "activation", "unlock"];
/// More words before `key` or `token` that make it something else.
#[rustfmt::skip]
const OTHER_OWNERS: &[&str] = &[
    "pub", "gpg", "pgp", "host", "site", "publishable", "dedupe", "dedup", "unique", "shard", "storage", "translation", "node", "item",
    "request", "resume", "sequence", "change", "delta", "idempotency", "marker", "query", "trace", "socket", "websocket",
];
/// More words that describe a credential when they follow its name.
#[rustfmt::skip]
const DESCRIPTIVE: &[&str] = &[
    "ref", "arn", "len", "min", "max", "hint", "prompt", "message", "msg", "regex", "pattern", "re", "prefix", "suffix",
    "enabled", "required", "user", "username", "email", "address", "symbol", "class", "backend", "var", "param",
    "placeholder", "help", "fingerprint", "digest", "sha", "checksum", "alg", "expiration", "issuer", "audience",
    "filename", "location", "char", "uuid", "selector", "template", "rule", "time", "date", "revision", "commit",
    "sock", "socket", "uid", "guid", "etag", "last", "preview", "strength", "created", "updated", "changed", "rotated",
];
/// The first words of names that ask for a credential or say something about it.
#[rustfmt::skip]
const STATEMENTS: &[&str] = &[
    "get", "has", "is", "use", "show", "hide", "convert", "validate", "require", "requires", "allow", "forgot", "invalid",
    "expired", "missing", "weak", "wrong", "ask", "no",
];

/// Works out the kind of a name. Others ask `recent`, which remembers the answer.
pub fn kind(name: &str) -> Kind {
    let is_numbered_key = name
        .strip_prefix("key")
        .is_some_and(|number| number.parse::<u32>().is_ok());
    if ends_with_marker(name) || is_numbered_key {
        return Kind::Plain;
    }
    let words = names::words(name);
    let mut words: Vec<&str> = words.split_whitespace().collect();
    if words.ends_with(&["card", "number"]) || words == ["secure", "string"] {
        return Kind::Secret;
    }
    while let Some(last) = words.last()
        && (FILLERS.contains(last) || *last == "data")
    {
        words.pop();
    }

    match kind_by_last_words(name, &words) {
        Kind::Secret if is_statement(name) => Kind::Likely,
        kind => kind,
    }
}

/// Whether a name is that of a function, a switch or an error: `has_password`, `--ask-pass`, `INVALID_API_KEY`.
pub fn is_statement(name: &str) -> bool {
    let words = names::words(name);
    words
        .split(' ')
        .next()
        .is_some_and(|first| STATEMENTS.contains(&first))
}

fn kind_by_last_words(name: &str, words: &[&str]) -> Kind {
    // The last word that says anything decides. Any that follow it, as in `DB_PASSWORD_PROD_EU`, weaken it.
    for (index, word) in words.iter().enumerate().rev() {
        let before = index.checked_sub(1).map_or("", |before| words[before]);
        let is_last = index + 1 == words.len();
        match kind_of_words(before, word) {
            Kind::Plain => {}
            Kind::Likely if is_last && index > 0 && is_variable_name(name) => return Kind::Secret,
            kind if is_last => return kind,
            Kind::Secret => return Kind::Likely,
            Kind::Likely if is_variable_name(name) => return Kind::Likely,
            Kind::Likely => return Kind::Doubtful,
            Kind::Doubtful if index > 0 || is_variable_name(name) => return Kind::Doubtful,
            _ => return Kind::Plain,
        }
    }
    Kind::Plain
}

/// Whether a name is written as the variables of an environment are.
pub fn is_variable_name(name: &str) -> bool {
    name.contains(char::is_uppercase) && !name.contains(char::is_lowercase)
}

pub fn is_cookie(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    name.trim_end_matches('s').ends_with("cookie")
}

fn kind_of_words(before: &str, word: &str) -> Kind {
    let singular = word.strip_suffix('s').unwrap_or(word);
    match word {
        "key" | "token" if OTHER_OWNERS.contains(&before) => Kind::Descriptive,
        "key" if is_key_of_either_kind(before) => Kind::Doubtful,
        "tokens" if before.is_empty() => Kind::Doubtful,
        "code" | "codes" if SECRET_CODES.contains(&before) => Kind::Likely,
        "phrase" if matches!(before, "seed" | "recovery") => Kind::Secret,
        "id" if before == "secret" => Kind::Doubtful,
        "pass" | "pw" if is_account_word(before) => Kind::Secret,
        _ if SECRETS.contains(&word) || abbreviates_password(word) => Kind::Secret,
        _ if LIKELY.contains(&word) || singular == "cookie" => Kind::Likely,
        _ if DOUBTFUL.contains(&word) => Kind::Doubtful,
        _ if DESCRIPTIVE.contains(&word) || DESCRIPTIVE.contains(&singular) => Kind::Descriptive,
        _ => match names::kind_of_words(before, word) {
            Kind::Plain => kind_of_ending(word),
            kind => kind,
        },
    }
}

/// Whether a key of this sort is a credential to some services, and a column or a topic to others.
pub fn is_key_of_either_kind(sort: &str) -> bool {
    matches!(sort, "primary" | "secondary" | "routing" | "project")
}

/// Whether a word is `password` with letters left out, as `pswd`, `pword` and `passw` are. `pwr` is power.
fn abbreviates_password(word: &str) -> bool {
    let mut letters = "password".chars();
    let is_in_order = word
        .chars()
        .all(|wanted| letters.any(|letter| letter == wanted));
    let has_its_core = ["psw", "pw", "passw"]
        .iter()
        .any(|start| word.starts_with(start));
    is_in_order && has_its_core && word.len() > "pw".len() && word != "pwr"
}

/// The kind of words that were run together, as in `smtppass` and `mapskey`.
fn kind_of_ending(word: &str) -> Kind {
    const WHOLE_WORDS: &[&str] = &[
        "bypass",
        "compass",
        "surpass",
        "lowpass",
        "highpass",
        "bandpass",
        "subpass",
        "multipass",
        "getpass",
    ];
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    if ends_in(&["pass", "pw", "pwd"]) && !WHOLE_WORDS.contains(&word) {
        Kind::Likely
    } else if ends_in(&["key", "community"])
        && !ends_in(&["pubkey", "publickey", "hostkey", "sitekey", "gpgkey"])
    {
        Kind::Doubtful
    } else {
        Kind::Plain
    }
}

fn is_account_word(word: &str) -> bool {
    matches!(
        word,
        "db" | "user"
            | "admin"
            | "root"
            | "smtp"
            | "mail"
            | "ssh"
            | "ftp"
            | "auth"
            | "become"
            | "default"
    )
}
