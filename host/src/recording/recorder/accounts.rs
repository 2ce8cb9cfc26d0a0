//! Takes out of a response's headers what says whose account made the call. It applies under any redactor.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::canonical::Json;
use crate::redact::{Redactor, SECRET};

/// A header names an account if its name ends in one of these words, or in one of them and one of [`ID_WORDS`].
#[rustfmt::skip]
const ACCOUNT_WORDS: &[&str] = &[
    "organization", "organisation", "org", "project", "account", "workspace", "tenant", "subscription", "customer",
    "team", "user", "owner", "principal", "billing", "consumer", "caller", "key", "resource",
];
const ID_WORDS: &[&str] = &[
    "id", "ids", "uuid", "guid", "name", "number", "slug", "alias", "arn", "email", "hash",
];

/// The ids of accounts that show by their form: in an ARN, in a path of Google's or Azure's, and by a vendor's prefix.
static IDS: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"(arn(?::|%3A)aws[a-z-]*(?:(?::|%3A)[a-z0-9-]*){2}(?::|%3A))([0-9]{12})",
        r"((?:^|/)(?:projects|organizations|subscriptions|resourceGroups|tenants|accounts|workspaces)/)([A-Za-z0-9_.-]+)",
        r"(^|[ =/,;:])((?:org[-_]|proj_|wrkspc_|acct_)[A-Za-z0-9]{12,})",
    ];
    Regex::new(&format!("(?i-u:{})", forms.join("|"))).expect("it is valid")
});

/// Masks the ids in the document of a response's head. The redactor then hides them elsewhere too, if it remembers.
pub fn mask(head: &mut Json, redactor: &Redactor) {
    let Some(Json::Object(headers)) = head.get_mut("headers") else {
        return;
    };
    for (name, values) in headers {
        let is_account = names_an_account(&name.to_string());
        let values = match values {
            Json::Array(values) => values.as_mut_slice(),
            value => std::slice::from_mut(value),
        };
        for value in values {
            let text = value.as_str().unwrap_or_default();
            let masked = without_ids(text, |id| redactor.remember(id));
            // A name without a digit may be the company's, which prompts and replies need.
            if is_account && masked == text && text.contains(char::is_numeric) {
                redactor.remember(text);
            }
            *value = if is_account {
                SECRET.into()
            } else {
                masked.into()
            };
        }
    }
}

fn names_an_account(header: &str) -> bool {
    let mut words = header.rsplit(['-', '_']);
    let last = words.next().unwrap_or_default();
    let is_named = match last {
        _ if ID_WORDS.contains(&last) => words
            .next()
            .is_some_and(|word| ACCOUNT_WORDS.contains(&word)),
        "key" => false,
        _ => ACCOUNT_WORDS.contains(&last.strip_suffix("id").unwrap_or(last)),
    };
    // `x-ratelimit-limit-project` is a number that clients act on.
    is_named && !header.contains("limit")
}

fn without_ids(value: &str, found: impl Fn(&str)) -> String {
    let replacement = |groups: &Captures| {
        let mut parts = groups.iter().skip(1).flatten().map(|part| part.as_str());
        let before = parts.next().unwrap_or_default();
        found(parts.next().unwrap_or_default());
        format!("{before}{SECRET}")
    };
    IDS.replace_all(value, replacement).into_owned()
}
