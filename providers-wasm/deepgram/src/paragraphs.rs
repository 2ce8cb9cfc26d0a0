//! A file's transcript as paragraphs of sentences.

use parity_sdk::model::{Span, seconds};
use parity_sdk::{Value, json};

use crate::options::Options;

const SENTENCE_ENDINGS: [char; 6] = ['.', '?', '!', '。', '？', '！'];

/// A paragraph ends at a silence, and where another speaker begins.
pub fn of(options: &Options, utterances: &[Span]) -> Value {
    let goes_on =
        |one: &Span, next: &Span| one.speaker == next.speaker && one.end_ms == next.start_ms;

    let mut texts = Vec::new();
    let mut paragraphs = Vec::new();
    for spans in utterances.chunk_by(goes_on) {
        let words: Vec<Span> = spans.iter().flat_map(Span::words).collect();
        let Some(whole) = joined(&words) else {
            continue;
        };
        let mut paragraph = json!({
            "sentences": sentences(&words),
            "num_words": words.len(),
            "start": seconds(whole.start_ms),
            "end": seconds(whole.end_ms),
        });
        if options.diarize {
            paragraph["speaker"] = json!(whole.speaker);
            texts.push(format!("Speaker {}: {}", whole.speaker, whole.text));
        } else {
            texts.push(whole.text);
        }
        paragraphs.push(paragraph);
    }
    json!({ "transcript": format!("\n{}", texts.join("\n\n")), "paragraphs": paragraphs })
}

fn sentences(words: &[Span]) -> Vec<Value> {
    let ends_sentence = |word: &Span| word.text.ends_with(SENTENCE_ENDINGS);
    let written = |sentence: Span| {
        json!({
            "text": sentence.text,
            "start": seconds(sentence.start_ms),
            "end": seconds(sentence.end_ms),
        })
    };
    let sentences = words.split_inclusive(ends_sentence).filter_map(joined);
    sentences.map(written).collect()
}

/// One span of all the words, if there are any.
fn joined(words: &[Span]) -> Option<Span> {
    let first = words.first()?;
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    Some(Span {
        text: texts.join(" "),
        start_ms: first.start_ms,
        end_ms: words.last()?.end_ms,
        speaker: first.speaker,
    })
}
