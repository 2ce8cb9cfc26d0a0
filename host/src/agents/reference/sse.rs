//! Server-sent events, as the HTML standard parses them.

use std::mem::take;

#[derive(Debug, Default, PartialEq)]
pub struct Event {
    /// Empty if the event has no name.
    pub name: String,
    pub data: String,
}

/// Takes a stream in pieces that may end at any byte. An event that no blank line ends is never returned.
#[derive(Default)]
pub struct Parser {
    line: Vec<u8>,
    event: Event,
    after_cr: bool,
    past_first_line: bool,
}

impl Parser {
    pub fn feed(&mut self, bytes: &[u8]) -> Vec<Event> {
        let mut events = Vec::new();
        for &byte in bytes {
            match byte {
                b'\n' if self.after_cr => {}
                b'\n' | b'\r' => events.extend(self.end_line()),
                _ => self.line.push(byte),
            }
            self.after_cr = byte == b'\r';
        }
        events
    }

    fn end_line(&mut self) -> Option<Event> {
        let bytes = take(&mut self.line);
        let text = String::from_utf8_lossy(&bytes);
        let line = text
            .strip_prefix('\u{feff}')
            .filter(|_| !self.past_first_line)
            .unwrap_or(&text);
        self.past_first_line = true;
        if line.is_empty() {
            let mut event = take(&mut self.event);
            // Each data line left a line feed, so an event without one had no data.
            return event.data.pop().map(|_| event);
        }
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => value.clone_into(&mut self.event.name),
            "data" => self.event.data.extend([value, "\n"]),
            _ => {}
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    fn event(name: &str, data: &str) -> Event {
        Event {
            name: name.into(),
            data: data.into(),
        }
    }

    #[test]
    fn follows_the_standard_at_its_edges() {
        let parse = |text: &str| Parser::default().feed(text.as_bytes());
        assert_eq!(
            parse("data\n\ndata\ndata\n\ndata: unended\n"),
            [event("", ""), event("", "\n")]
        );
        assert_eq!(
            parse("event: lost\n\ndata:  a: b\n\n"),
            [event("", " a: b")]
        );
        assert_eq!(
            parse("\u{feff}data:1\n\n\u{feff}data:2\n\nData:3\n\n"),
            [event("", "1")]
        );
        assert_eq!(parse("data:1\revent:a\r\nevent:b\n\r"), [event("b", "1")]);
    }

    fn random_event(rng: &mut StdRng) -> Event {
        let pieces = [
            "a", " ", ":", "\n", "é", "語", "🦀", "\u{2028}", "\u{feff}", "data:",
        ];
        let data: String = (0..rng.random_range(0..12))
            .map(|_| *pieces.choose(rng).unwrap())
            .collect();
        event(["", "ping", "événement"].choose(rng).unwrap(), &data)
    }

    fn random_spelling(events: &[Event], rng: &mut StdRng) -> String {
        let mut stream = String::from(if rng.random() { "\u{feff}" } else { "" });
        for event in events {
            let data = event.data.split('\n');
            let mut lines: Vec<_> = data
                .map(|line| {
                    format!(
                        "data:{}{line}",
                        if line.starts_with(' ') || rng.random() {
                            " "
                        } else {
                            ""
                        }
                    )
                })
                .collect();
            let noise = [":", ": data: no", "id: 1", "retry: 5", "other"]
                .choose(rng)
                .unwrap()
                .to_string();
            for line in [format!("event: {}", event.name), noise] {
                lines.insert(rng.random_range(0..=lines.len()), line);
            }
            lines.resize(lines.len() + rng.random_range(1..3), String::new());
            for line in lines {
                stream += &line;
                // An LF straight after a CR would be the same line end.
                let ends = &["\r", "\r\n", "\n"][..if stream.ends_with('\r') { 2 } else { 3 }];
                stream += ends.choose(rng).unwrap();
            }
        }
        stream
    }

    #[test]
    fn any_spelling_split_anywhere_gives_the_same_events() {
        for seed in 0..2000 {
            let rng = &mut StdRng::seed_from_u64(seed);
            let events: Vec<_> = (0..rng.random_range(1..6))
                .map(|_| random_event(rng))
                .collect();
            let stream = random_spelling(&events, rng);
            let (mut parser, mut parsed, mut rest) =
                (Parser::default(), Vec::new(), stream.as_bytes());
            let longest = rng.random_range(1..40);
            while !rest.is_empty() {
                let (piece, after) = rest.split_at(rng.random_range(0..=longest.min(rest.len())));
                parsed.extend(parser.feed(piece));
                rest = after;
            }
            assert_eq!(parsed, events, "seed {seed}: {stream:?}");
        }
    }
}
