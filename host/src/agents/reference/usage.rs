//! Token counts and their price.

use serde::Serialize;
use serde_json::Value;

/// Dollars for a million input and output tokens, by a word in the model's name.
const PRICES: [(&str, f64, f64); 3] = [
    ("haiku", 1.0, 5.0),
    ("sonnet", 3.0, 15.0),
    ("opus", 5.0, 25.0),
];
/// Against the price of plain input.
const CACHE_WRITE: f64 = 1.25;
const CACHE_READ: f64 = 0.1;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Usage {
    input_tokens: u64,
    output_tokens: u64,
    cache_creation_input_tokens: u64,
    cache_read_input_tokens: u64,
}

impl Usage {
    fn counts(&mut self) -> [(&'static str, &mut u64); 4] {
        [
            ("input_tokens", &mut self.input_tokens),
            ("output_tokens", &mut self.output_tokens),
            (
                "cache_creation_input_tokens",
                &mut self.cache_creation_input_tokens,
            ),
            ("cache_read_input_tokens", &mut self.cache_read_input_tokens),
        ]
    }

    /// Within one stream the counts are running totals, so a later one replaces an earlier one.
    pub fn update(&mut self, reported: &Value) {
        for (name, count) in self.counts() {
            *count = reported[name].as_u64().unwrap_or(*count);
        }
    }

    pub fn add(&mut self, mut turn: Self) {
        for ((_, total), (_, count)) in self.counts().into_iter().zip(turn.counts()) {
            *total = total.saturating_add(*count);
        }
    }

    pub fn total(mut self) -> u64 {
        self.counts()
            .into_iter()
            .fold(0, |total, (_, count)| total.saturating_add(*count))
    }

    /// Nothing for a model whose price is unknown.
    pub fn cost(&self, model: &str) -> Option<String> {
        let (_, input_price, output_price) =
            PRICES.iter().find(|(family, ..)| model.contains(family))?;
        let input = self.input_tokens as f64
            + self.cache_creation_input_tokens as f64 * CACHE_WRITE
            + self.cache_read_input_tokens as f64 * CACHE_READ;
        Some(format!(
            "${:.4}",
            (input * input_price + self.output_tokens as f64 * output_price) / 1e6
        ))
    }
}
