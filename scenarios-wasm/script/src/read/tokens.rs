//! Reads the `usage` of a turn.

use parity_sdk::model::Usage;

use super::values::count;
use crate::document::{Node, Read};

const KEYS: [&str; 4] = [
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "reasoning_tokens",
];

#[derive(Default)]
pub struct Tokens {
    /// Absent if the host is to estimate the totals.
    pub totals: Option<Usage>,
    pub cached: u64,
    pub reasoning: u64,
}

pub fn read(node: &Node) -> Read<Tokens> {
    let table = node.table(&KEYS)?;
    let mut tokens = Tokens {
        totals: None,
        cached: table.or_default("cached_tokens", count)?,
        reasoning: table.or_default("reasoning_tokens", count)?,
    };
    let has_a_share = table.has("cached_tokens") || table.has("reasoning_tokens");
    let has_a_total = table.has("input_tokens") || table.has("output_tokens");
    if has_a_share && !has_a_total {
        return Ok(tokens);
    }

    let totals = Usage {
        input_tokens: count(table.need("input_tokens")?)?,
        output_tokens: count(table.need("output_tokens")?)?,
    };
    if let Some(problem) = totals.problem_with_shares(tokens.cached, tokens.reasoning) {
        return node.fail(problem);
    }
    tokens.totals = Some(totals);
    Ok(tokens)
}
