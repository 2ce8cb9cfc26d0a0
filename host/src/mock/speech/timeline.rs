//! Lays utterances end to end along live audio.
//!
//! Every event is due at a point in the audio, so neither the sizes of the messages nor the time
//! between them can change what is said.

use crate::model::{LiveEvent, Span, Utterance};

pub struct Timeline {
    /// The utterance that the audio is in. Absent between two, and after the last.
    current: Option<Utterance>,
    /// Whether the scenario has another utterance.
    more: bool,
    /// Where the last final text ended.
    start_ms: u64,
    /// How many events `current` has had.
    told: usize,
    /// How long a silence must last to be told as a pause. If absent, none is told.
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
        self.more = utterance.more;
        self.told = 0;
        self.current = Some(utterance);
    }

    /// The next event that is due with this much audio.
    pub fn next(&mut self, now_ms: u64) -> Option<LiveEvent> {
        let Some(utterance) = &self.current else {
            return self.pause(now_ms);
        };
        if now_ms == self.start_ms {
            return None;
        }
        let end_ms = self.start_ms + utterance.duration_ms();

        if utterance.text.is_empty() {
            if let Some(pause) = self.pause(now_ms.min(end_ms)) {
                return Some(pause);
            }
        } else if self.told == 0 {
            self.told = 1;
            self.silent_since = None;
            return Some(LiveEvent::Started(self.start_ms));
        } else if let Some(interim) = self.next_interim(utterance) {
            if now_ms < interim.end_ms {
                return None;
            }
            self.told += 1;
            return Some(LiveEvent::Interim(interim));
        }

        if now_ms < end_ms {
            return None;
        }
        Some(LiveEvent::Final(self.end(end_ms)))
    }

    /// The interim texts of an utterance are spread evenly over it.
    fn next_interim(&self, utterance: &Utterance) -> Option<Span> {
        let text = utterance.interim.get(self.told - 1)?;
        let parts = utterance.interim.len() as u64 + 1;
        Some(Span {
            text: text.clone(),
            start_ms: self.start_ms,
            end_ms: self.start_ms + utterance.duration_ms() * self.told as u64 / parts,
            speaker: utterance.speaker,
        })
    }

    /// Ends here whatever audio has had no final text, even if it is the silence after the last utterance.
    pub fn flush(&mut self, now_ms: u64) -> Option<Span> {
        (now_ms > self.start_ms).then(|| self.end(now_ms))
    }

    /// Ends the current utterance, and returns its final text.
    fn end(&mut self, end_ms: u64) -> Span {
        let Utterance { text, speaker, .. } = self.current.take().unwrap_or_default();
        if !text.is_empty() {
            self.silent_since = Some(end_ms);
        }
        let start_ms = self.start_ms;
        self.start_ms = end_ms;
        Span {
            text,
            start_ms,
            end_ms,
            speaker,
        }
    }

    /// The pause that is due, if the silence has lasted long enough and has not been told yet.
    fn pause(&mut self, now_ms: u64) -> Option<LiveEvent> {
        let pause_ms = self.pause_ms?.max(1);
        let since = self.silent_since?;
        if now_ms - since < pause_ms {
            return None;
        }
        self.silent_since = None;
        Some(LiveEvent::Paused(since))
    }
}
