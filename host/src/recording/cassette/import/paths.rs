//! Works out the path at which each imported request would have come to parity.
//!
//! A client that called `https://gateway/api/v4/chat/completions` had the base URL `https://gateway/api/v4`.
//! Pointed at parity, it calls `/v1/chat/completions`. So each base URL has to be found, and taken off.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use reqwest::Url;

use super::exchange::{Exchange, Placed};
use crate::http::head;
use crate::recording::traffic::{Api, Apis};
use crate::text::warn;

/// A base URL that a client had.
struct Base<'a> {
    /// Without a slash at its end.
    url: String,
    api: &'a Api,
}

impl Base<'_> {
    fn path_at_parity(&self, url: &Url) -> Option<String> {
        let whole = origin(url) + url.path();
        let rest = whole
            .strip_prefix(&self.url)
            .filter(|rest| rest.starts_with('/'))?;
        Some(format!("{}{rest}", self.api.base_path))
    }
}

fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

fn has_origin_of(base_url: &str, url: &Url) -> bool {
    Url::parse(base_url).is_ok_and(|base_url| base_url.origin() == url.origin())
}

/// Leaves out the calls to hosts that are no API's, unless that is all of them. `variables` may have base URLs.
pub async fn place(
    exchanges: Vec<Exchange>,
    apis: &Apis,
    variables: &BTreeMap<String, String>,
) -> Result<Vec<Placed>> {
    let mut own_bases = Vec::new();
    for exchange in &exchanges {
        own_bases.push(base_of(exchange, apis, variables).await?);
    }
    let mut bases = Vec::from_iter(own_bases.iter().flatten());
    bases.sort_by_key(|base| (std::cmp::Reverse(base.url.len()), &base.url));
    bases.dedup_by(|one, other| one.url == other.url);

    let mut placed = Vec::new();
    let mut left_out = Vec::new();
    let mut has_linked = false;
    for (number, mut exchange) in (1..).zip(exchanges) {
        let url = &exchange.url;
        // A request that no provider serves is most likely from the client of one that is served.
        let mut candidates = own_bases[number - 1].iter().chain(bases.iter().copied());
        let below = candidates.find_map(|base| Some((base, base.path_at_parity(url)?)));
        let beside = || {
            bases
                .iter()
                .copied()
                .find(|base| has_origin_of(&base.url, url))
        };
        let (base, path) = match below {
            Some((base, path)) => (Some(base), path),
            None => (beside(), url.path().to_owned()),
        };
        if base.is_none() && !bases.is_empty() {
            left_out.push(origin(url));
            continue;
        }

        let decompressed = exchange
            .request
            .decompress()
            .and(exchange.response.decompress());
        decompressed.with_context(|| format!("call {number}"))?;
        let follows_link = has_linked;
        has_linked |= exchange.hands_out_link();
        placed.push(Placed {
            exchange,
            number,
            path,
            api: base.map(|base| base.api.name().to_owned()),
            follows_link,
        });
    }

    if let Some(first) = left_out.first() {
        let count = left_out.len();
        warn(&format!(
            "calls that are left out, since no SDK would send them to parity: {count}; the first went to {first}"
        ));
    }
    Ok(placed)
}

/// The base URL that a request shows its client to have had, if it is a request to an API.
async fn base_of<'a>(
    exchange: &Exchange,
    apis: &'a Apis,
    variables: &BTreeMap<String, String>,
) -> Result<Option<Base<'a>>> {
    let path = exchange.url.path();
    let head_at = |path: &str| anyhow::Ok(head::masked(&exchange.head_at(path)?));
    let base = |root: &str, api| Base {
        url: origin(&exchange.url) + root,
        api,
    };

    for api in apis.iter() {
        let set = api
            .declared
            .base_urls
            .iter()
            .filter_map(|name| variables.get(name));
        for url in set {
            let url = url.trim_end_matches('/').to_owned();
            let users = Base { url, api };
            if let Some(path) = users.path_at_parity(&exchange.url)
                && apis
                    .by_route(&head_at(&path)?)
                    .await?
                    .is_some_and(|routed| routed.name() == api.name())
            {
                return Ok(Some(users));
            }
        }
    }

    let mut served = Vec::new();
    for (slash, _) in path.match_indices('/') {
        let end = &path[slash..];
        if let Some(api) = apis.by_route(&head_at(end)?).await? {
            let root = &path[..path.len() - api.after_base(end).len()];
            served.push(base(root, api));
        }
    }
    if !served.is_empty() {
        return Ok(Some(likeliest(served, &exchange.url)));
    }

    let is_vendor = |api: &&Api| {
        let vendor_url = api.declared.vendor_url.as_deref();
        vendor_url.is_some_and(|vendor_url| has_origin_of(vendor_url, &exchange.url))
    };
    Ok(apis
        .iter()
        .find(is_vendor)
        .map(|api| base(&api.base_path, api)))
}

/// Takes the bases below which a provider serves the rest of the URL, the shortest first. That one is the likeliest.
///
/// But a compatible API's `/openai/v1` only looks like a path of Azure's, whose clients always send a query.
fn likeliest<'a>(mut bases: Vec<Base<'a>>, url: &Url) -> Base<'a> {
    let provider = &bases[0].api.provider;
    let is_compatible = |base: &Base| {
        base.api.provider == *provider && !base.api.base_path.is_empty() && url.query().is_none()
    };
    let index = bases.iter().position(is_compatible).unwrap_or(0);
    bases.swap_remove(index)
}
