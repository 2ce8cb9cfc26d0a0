//! A JSON array whose elements are sent as they are ready.
//!
//! The reader finds where each element ends by counting brackets outside strings. It does not check
//! that an element is JSON.

use super::frame::{Found, Frame};

/// Where in the array the reader is.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    BeforeArray,
    BeforeFirstElement,
    AfterComma,
    /// In a number, `true`, `false` or `null`, whose end shows only in the byte after it.
    InWord,
    /// In an element that is an array or an object, and outside its strings.
    InContainer,
    InString,
    AfterBackslash,
    AfterElement,
    /// The array has ended, so all that follows is stray.
    AfterArray,
    /// A byte was out of place, so it and all that follows are stray.
    Broken,
}

#[derive(Default)]
pub struct Reader {
    state: State,
    /// How many arrays and objects are open inside the element.
    depth: usize,
    /// The element so far, or the stray bytes.
    pending: Vec<u8>,
    position: usize,
    found: Vec<Found>,
}

impl Reader {
    pub fn feed(&mut self, mut bytes: &[u8]) -> Vec<Found> {
        loop {
            let (plain, rest) = bytes.split_at(self.plain_length(bytes));
            self.pending.extend_from_slice(plain);
            self.position += plain.len();

            let Some((&byte, rest)) = rest.split_first() else {
                return std::mem::take(&mut self.found);
            };
            self.step(byte);
            bytes = rest;
        }
    }

    /// What follows the array is complete. Half an element, or what is no array at all, is not.
    pub fn finish(self) -> Vec<Found> {
        if self.pending.trim_ascii().is_empty() {
            return Vec::new();
        }
        vec![Found {
            frame: Frame::Stray(self.pending),
            end: self.position,
            complete: self.state == State::AfterArray,
        }]
    }

    /// How many bytes at the start can be kept without a look at each, as they change no state.
    fn plain_length(&self, bytes: &[u8]) -> usize {
        match self.state {
            State::InString => memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()),
            State::AfterArray | State::Broken => bytes.len(),
            _ => 0,
        }
    }

    fn step(&mut self, byte: u8) {
        let ends_a_word = is_space(byte) || matches!(byte, b',' | b']');
        if self.state == State::InWord && ends_a_word {
            self.end_element();
        }

        self.position += 1;
        match self.state {
            State::InContainer | State::InString | State::AfterBackslash => self.in_element(byte),
            State::InWord | State::AfterArray | State::Broken => self.pending.push(byte),
            _ if is_space(byte) => {}
            _ => self.between_elements(byte),
        }
    }

    fn between_elements(&mut self, byte: u8) {
        match (self.state, byte) {
            (State::BeforeArray, b'[') => self.state = State::BeforeFirstElement,
            (State::BeforeFirstElement | State::AfterElement, b']') => {
                self.state = State::AfterArray;
            }
            (State::AfterElement, b',') => self.state = State::AfterComma,
            (State::BeforeArray | State::AfterElement, _) | (_, b',' | b']' | b'}') => {
                self.state = State::Broken;
                self.pending.push(byte);
            }
            (_, b'[' | b'{' | b'"') => {
                self.state = State::InContainer;
                self.in_element(byte);
            }
            _ => {
                self.state = State::InWord;
                self.pending.push(byte);
            }
        }
    }

    fn in_element(&mut self, byte: u8) {
        self.pending.push(byte);

        match (self.state, byte) {
            (State::AfterBackslash, _) | (State::InContainer, b'"') => self.state = State::InString,
            (State::InString, b'\\') => self.state = State::AfterBackslash,
            (State::InString, b'"') => self.state = State::InContainer,
            (State::InContainer, b'[' | b'{') => self.depth += 1,
            (State::InContainer, b']' | b'}') => self.depth -= 1,
            _ => {}
        }
        if self.state == State::InContainer && self.depth == 0 {
            self.end_element();
        }
    }

    fn end_element(&mut self) {
        self.state = State::AfterElement;
        self.found.push(Found {
            frame: Frame::Element(std::mem::take(&mut self.pending)),
            end: self.position,
            complete: true,
        });
    }
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

#[derive(Default)]
pub struct Writer {
    is_open: bool,
}

impl Writer {
    pub fn write(&mut self, element: &[u8], out: &mut Vec<u8>) {
        out.push(if self.is_open { b',' } else { b'[' });
        out.extend_from_slice(element);
        self.is_open = true;
    }

    pub fn finish(self, out: &mut Vec<u8>) {
        if !self.is_open {
            out.push(b'[');
        }
        out.push(b']');
    }
}
