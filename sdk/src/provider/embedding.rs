//! Embeddings that need no model, for the inputs to which no scenario gives a vector.

use serde::Serialize;

use super::checksum::hash;
use crate::model::Embedded;

/// Spreading a word over several places keeps one collision from making two words alike.
const PLACES_PER_WORD: usize = 4;

/// The numbers of one embedding, which are written as a list.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Vector<'a> {
    /// A scenario gave them, and they are written exactly so.
    Given(&'a [f64]),
    /// They are derived from the input.
    Derived(Vec<f32>),
}

impl Embedded {
    /// The vector that a scenario gave, or else a derived one of so many numbers.
    pub fn numbers(&self, dimensions: usize) -> Vector<'_> {
        match &self.vector {
            Some(given) => Vector::Given(given),
            None => Vector::Derived(embedding(&self.input, dimensions)),
        }
    }
}

/// A vector of length 1 that depends on nothing but `text`. Texts that share words lie closer
/// together than texts that do not, which is enough to test retrieval.
pub fn embedding(text: &str, dimensions: usize) -> Vec<f32> {
    let mut vector = faint_noise(text, dimensions);

    let lowercase = text.to_lowercase();
    let pieces = lowercase.split(|c: char| !c.is_alphanumeric());
    for word in pieces.filter(|piece| !piece.is_empty()) {
        add_word(&mut vector, word);
    }

    let length = vector.iter().map(|value| value * value).sum::<f64>().sqrt();
    vector.iter().map(|value| (value / length) as f32).collect()
}

/// A short vector from the whole text. It tells apart texts of the same words, or of none.
fn faint_noise(text: &str, dimensions: usize) -> Vec<f64> {
    let scale = (dimensions as f64).sqrt();
    let noise = random_numbers(text).map(|number| {
        let fraction = number as f64 / u64::MAX as f64;
        (fraction - 0.5) / scale
    });
    noise.take(dimensions).collect()
}

/// Adds or subtracts 1 in a few places that depend only on the word.
fn add_word(vector: &mut [f64], word: &str) {
    let dimensions = vector.len();
    for number in random_numbers(word).take(PLACES_PER_WORD.min(dimensions)) {
        // The lowest bit picks the sign, and the others pick the place.
        let sign = if number & 1 == 0 { 1.0 } else { -1.0 };
        let place = (number >> 1) % dimensions as u64;
        vector[place as usize] += sign;
    }
}

/// The SplitMix64 generator, seeded by the text. The constants are the algorithm's own.
fn random_numbers(text: &str) -> impl Iterator<Item = u64> {
    let seed = hash(text.as_bytes());
    (1..).map(move |step: u64| {
        let number = seed.wrapping_add(step.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let number = (number ^ (number >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let number = (number ^ (number >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        number ^ (number >> 31)
    })
}
