//! The environment variables that providers declare: checking one provider's, and gathering all.
//!
//! They end up in the environment of the user's own command. So a provider chooses only names that
//! are plainly a base URL's or a key's, and never a value that leads away from the server.

use anyhow::{Result, ensure};

use crate::components::builtin;
use crate::model::{Upstream, Variables};
use crate::text::excerpt;

const MAX_VARIABLES: usize = 100;
/// The most characters in a name, and in a path.
const MAX_CHARS: usize = 100;
const BASE_URL: Purpose = Purpose {
    name: "a base URL",
    endings: &["_BASE_URL", "_API_BASE", "_API_URL", "_ENDPOINT", "_HOST"],
    aws_start: "AWS_ENDPOINT_URL_",
};
const KEY: Purpose = Purpose {
    name: "a key",
    endings: &["_KEY", "_KEY_ID", "_TOKEN"],
    aws_start: "AWS_BEARER_TOKEN_",
};
/// What parity's own variables start with.
const RESERVED_START: &str = "PARITY_";

/// What a variable holds, and the names that plainly say so.
struct Purpose {
    name: &'static str,
    endings: &'static [&'static str],
    /// AWS's SDKs have such a variable for each service, whose name follows this.
    aws_start: &'static str,
}

/// Refuses a declaration that could do more than point a client at the server.
pub fn check(declared: &Variables) -> Result<()> {
    let count = declared.base_urls.len() + declared.keys.len() + declared.other_keys.len();
    ensure!(
        count <= MAX_VARIABLES,
        "it declares over {MAX_VARIABLES} variables"
    );
    for (name, path) in &declared.base_urls {
        check_name(name, &BASE_URL)?;
        check_path(name, path)?;
    }
    for name in declared.keys.iter().chain(&declared.other_keys) {
        check_name(name, &KEY)?;
    }

    // A copy of a built-in provider may be dropped in, and repeats that one's presets.
    for preset in &declared.presets {
        ensure!(
            builtin::variables().any(|built_in| built_in.presets.contains(preset)),
            "it gives the variable {:?} a value of its own; a provider may declare only base URLs and keys",
            excerpt(&preset.name, MAX_CHARS)
        );
    }

    ensure!(
        declared.upstreams.len() <= MAX_VARIABLES,
        "it declares over {MAX_VARIABLES} upstreams"
    );
    for upstream in &declared.upstreams {
        check_upstream(upstream, declared)?;
    }
    Ok(())
}

/// An upstream is sent the user's key, so only the user may say where that of a dropped-in provider is.
fn check_upstream(upstream: &Upstream, declared: &Variables) -> Result<()> {
    if builtin::variables().any(|built_in| built_in.upstreams.contains(upstream)) {
        return Ok(());
    }
    ensure!(
        upstream.vendor_url.is_none(),
        "it gives an upstream a `vendor_url`; leave that out, and have users set its base URL"
    );
    let is_own_url = |name: &String| declared.base_urls.contains_key(name);
    let is_own_key =
        |name: &String| declared.keys.contains(name) || declared.other_keys.contains(name);
    ensure!(
        !upstream.base_urls.is_empty()
            && upstream.base_urls.iter().all(is_own_url)
            && upstream.keys.iter().all(is_own_key),
        "an upstream must name a base URL, and only variables that the provider declares"
    );
    Ok(())
}

fn check_name(name: &str, purpose: &Purpose) -> Result<()> {
    let Purpose {
        name: held,
        endings,
        aws_start,
    } = purpose;
    let is_name_char = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
    let is_allowed = name.len() <= MAX_CHARS
        && name.chars().all(is_name_char)
        && !name.starts_with(RESERVED_START)
        && (name.starts_with(aws_start) || endings.iter().any(|ending| name.ends_with(ending)));
    ensure!(
        is_allowed,
        "the variable {:?} cannot hold {held}; its name must have at most {MAX_CHARS} capitals, \
         digits and `_`, must not start with {RESERVED_START}, and must end in one of {}",
        excerpt(name, MAX_CHARS),
        endings.join(", ")
    );
    Ok(())
}

/// A path must not change the URL's host or port, or climb out of a session's URL.
fn check_path(name: &str, path: &str) -> Result<()> {
    let is_path_char = |c: char| c.is_ascii_alphanumeric() || "/-_.".contains(c);
    let is_allowed = path.len() <= MAX_CHARS
        && (path.is_empty() || path.starts_with('/'))
        && path.chars().all(is_path_char)
        && !path.contains("..");
    ensure!(
        is_allowed,
        "the variable {name} cannot have the path {:?}; a path is empty or starts with `/`, \
         and has at most {MAX_CHARS} letters, digits, `/`, `-`, `_` and single dots",
        excerpt(path, MAX_CHARS)
    );
    Ok(())
}

/// What the dropped-in providers and the built-in ones declare, with each name once.
///
/// The first to declare a base URL decides its path. A built-in provider's variables stay even if
/// it is replaced, since its replacement may declare none.
pub fn gather<'a>(dropped_in: impl Iterator<Item = &'a Variables>) -> Variables {
    let mut declarations: Vec<&Variables> = dropped_in.collect();
    for built_in in builtin::variables() {
        declarations.push(built_in);
    }

    let mut all = Variables::default();
    for declared in declarations {
        for (name, path) in &declared.base_urls {
            let entry = all.base_urls.entry(name.clone());
            entry.or_insert_with(|| path.clone());
        }
        add_missing(&mut all.keys, &declared.keys);
        add_missing(&mut all.other_keys, &declared.other_keys);
        add_missing(&mut all.presets, &declared.presets);
    }
    all.other_keys.retain(|name| !all.keys.contains(name));
    all
}

fn add_missing<T: Clone + PartialEq>(list: &mut Vec<T>, more: &[T]) {
    for item in more {
        if !list.contains(item) {
            list.push(item.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_of_each_built_in_provider_could_be_dropped_in() {
        for declared in builtin::variables() {
            check(declared).unwrap();
        }
    }
}
