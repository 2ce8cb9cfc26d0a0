//! Lays utterances end to end along live audio.
//!
//! Every event is due at a point in the audio, so neither the sizes of the messages nor the time
//! between them can change what is said.

use crate::model::{LiveEvent, Span, Utterance};

pub struct Timeline {
    /// Absent between two utterances, and after the last.
    current: Option<Utterance>,
    /// Whether the scenario has another.
    more: bool,
    /// Where the last final text ended.
    start_ms: u64,
    /// How many events `current` has had.
    told: usize,
    pause_ms: Option<u64>,
    /// The end of the last word, until a pause is told or someone speaks.
    silent_since: Option<u64>,
}

impl Timeline {
    pub fn new(pause_ms: Option<u64>) -> Self {
        Self {
            more: true,
            current: None,
            start_ms: 0,
            told: 0,
            pause_ms,
            silent_since: None,
        }
    }

    /// Whether the audio has run into an utterance that [`Self::begin`] has yet to be given.
    pub fn needs_utterance(&self, now_ms: u64) -> bool {
        self.current.is_none() && self.more && now_ms > self.start_ms
    }

    pub fn begin(&mut self, utterance: Utterance) {
        (self.more, self.told) = (utterance.more, 0);
        self.current = Some(utterance);
    }

    /// The next event that is due with this much audio.
    pub fn next(&mut self, now_ms: u64) -> Option<LiveEvent> {
        let Some(utterance) = &self.current else {
            return self.pause(now_ms);
        };
        let (start_ms, duration) = (self.start_ms, utterance.duration_ms());
        if now_ms == start_ms {
            return None;
        }
        if utterance.text.is_empty() {
            if let Some(pause) = self.pause(now_ms.min(start_ms + duration)) {
                return Some(pause);
            }
        } else if self.told == 0 {
            (self.told, self.silent_since) = (1, None);
            return Some(LiveEvent::Started(start_ms));
        } else if let Some(text) = utterance.interim.get(self.told - 1) {
            let end_ms =
                start_ms + duration * self.told as u64 / (utterance.interim.len() as u64 + 1);
            if now_ms < end_ms {
                return None;
            }
            self.told += 1;
            return Some(LiveEvent::Interim(Span {
                text: text.clone(),
                start_ms,
                end_ms,
                speaker: utterance.speaker,
            }));
        }
        (now_ms >= start_ms + duration).then(|| LiveEvent::Final(self.end(start_ms + duration)))
    }

    /// Ends here whatever audio has had no final text, even if it is the silence after the last utterance.
    pub fn flush(&mut self, now_ms: u64) -> Option<Span> {
        (now_ms > self.start_ms).then(|| self.end(now_ms))
    }

    fn end(&mut self, end_ms: u64) -> Span {
        let Utterance { text, speaker, .. } = self.current.take().unwrap_or_default();
        if !text.is_empty() {
            self.silent_since = Some(end_ms);
        }
        Span {
            text,
            start_ms: std::mem::replace(&mut self.start_ms, end_ms),
            end_ms,
            speaker,
        }
    }

    fn pause(&mut self, now_ms: u64) -> Option<LiveEvent> {
        let pause_ms = self.pause_ms?.max(1);
        self.silent_since
            .take_if(|since| now_ms - *since >= pause_ms)
            .map(LiveEvent::Paused)
    }
}
