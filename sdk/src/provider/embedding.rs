//! Embeddings that need no model.

use super::hash;

/// Spreading a word over several places keeps one collision from making two words alike.
const PLACES_PER_WORD: usize = 4;

/// A vector of length 1 that depends on nothing but `text`. Texts that share words lie closer
/// together than texts that do not, which is enough to test retrieval.
pub fn embedding(text: &str, dimensions: usize) -> Vec<f32> {
    // A faint noise from the whole text tells apart texts of the same words, or of none.
    let scale = (dimensions as f64).sqrt();
    let noise = numbers(text).map(|number| (number as f64 / u64::MAX as f64 - 0.5) / scale);
    let mut vector: Vec<f64> = noise.take(dimensions).collect();
    for word in text
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        for number in numbers(word).take(PLACES_PER_WORD.min(dimensions)) {
            vector[((number >> 1) % dimensions as u64) as usize] +=
                if number & 1 == 0 { 1.0 } else { -1.0 };
        }
    }
    let length = vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    vector.iter().map(|value| (value / length) as f32).collect()
}

/// SplitMix64, seeded by the text.
fn numbers(text: &str) -> impl Iterator<Item = u64> {
    let seed = hash(text.as_bytes());
    (1..).map(move |step: u64| {
        let number = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let number = (number ^ (number >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let number = (number ^ (number >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        number ^ (number >> 31)
    })
}
