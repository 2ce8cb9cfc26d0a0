//! The tokens that the API reports for each reply, and what they cost. The task sums them for its account.

use serde::Serialize;
use serde_json::Value;

/// What a million tokens cost, in dollars.
struct Price {
    /// A word in the model's name.
    family: &'static str,
    input: f64,
    output: f64,
}

const PRICES: [Price; 3] = [
    Price {
        family: "haiku",
        input: 1.0,
        output: 5.0,
    },
    Price {
        family: "sonnet",
        input: 3.0,
        output: 15.0,
    },
    Price {
        family: "opus",
        input: 5.0,
        output: 25.0,
    },
];
const TOKENS_PER_PRICE: f64 = 1e6;
/// Writing a token to the cache costs this many times as much as plain input.
const CACHE_WRITE_FACTOR: f64 = 1.25;
/// Reading a token from the cache costs this many times as much as plain input.
const CACHE_READ_FACTOR: f64 = 0.1;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    #[serde(rename = "cache_creation_input_tokens")]
    cache_writes: u64,
    #[serde(rename = "cache_read_input_tokens")]
    cache_reads: u64,
}

impl Usage {
    /// Takes the counts that an event has. Within one stream they are running totals, so a later one replaces an earlier one.
    pub fn update(&mut self, reported: &Value) {
        let latest = |name: &str, earlier: u64| reported[name].as_u64().unwrap_or(earlier);
        self.input_tokens = latest("input_tokens", self.input_tokens);
        self.output_tokens = latest("output_tokens", self.output_tokens);
        self.cache_writes = latest("cache_creation_input_tokens", self.cache_writes);
        self.cache_reads = latest("cache_read_input_tokens", self.cache_reads);
    }

    pub fn add(&mut self, turn: Self) {
        self.input_tokens = self.input_tokens.saturating_add(turn.input_tokens);
        self.output_tokens = self.output_tokens.saturating_add(turn.output_tokens);
        self.cache_writes = self.cache_writes.saturating_add(turn.cache_writes);
        self.cache_reads = self.cache_reads.saturating_add(turn.cache_reads);
    }

    pub fn total(self) -> u64 {
        self.input_tokens
            .saturating_add(self.output_tokens)
            .saturating_add(self.cache_writes)
            .saturating_add(self.cache_reads)
    }

    /// The cost in dollars, as in `$0.0125`, if the model's price is known.
    pub fn cost(&self, model: &str) -> Option<String> {
        let price = PRICES.iter().find(|price| model.contains(price.family))?;
        let input = self.input_tokens as f64
            + self.cache_writes as f64 * CACHE_WRITE_FACTOR
            + self.cache_reads as f64 * CACHE_READ_FACTOR;
        let output = self.output_tokens as f64;
        let dollars = (input * price.input + output * price.output) / TOKENS_PER_PRICE;
        Some(format!("${dollars:.4}"))
    }
}
