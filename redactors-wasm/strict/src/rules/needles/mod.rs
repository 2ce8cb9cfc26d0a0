//! Searches a text for several literal texts at once. The rules find their triggers with this.
//!
//! A table of the needles' first bytes passes over most of a text. The compiler fills it in, so a fresh instance of the
//! component has nothing to build.

#[cfg(test)]
mod tests;

use crate::edit::Span;

/// How many bytes are read to tell whether a needle may start at the first of them.
const WINDOW: usize = 4;
/// The bits of a window that count: five of each of its first three bytes. Letter case is not among them.
const COUNTED_BITS: u32 = 0x001f_1f1f;
/// A large odd number. Multiplying by it spreads the counted bits over the highest ones.
const SPREAD: u32 = 0x9e37_79b1;
const SLOT_BITS: u32 = 14;
const SLOTS: usize = 1 << SLOT_BITS;
/// The needles are dealt out in turn to this many groups, so that a byte can name any set of groups.
const GROUPS: usize = u8::BITS as usize;
/// How many positions are tried in one turn of the loop. The sandbox checks its clock at each turn.
const STRIDE: usize = 8;

/// The bytes that the windows of one stride cover.
type Stretch = [u8; STRIDE + WINDOW - 1];

/// A searcher for literal texts of two bytes or more. Keep it in a `static`.
pub struct Needles {
    needles: &'static [&'static str],
    ignores_case: bool,
    /// For each slot, a bit for each group that has a needle whose start falls into that slot.
    groups: [u8; SLOTS],
}

impl Needles {
    pub const fn new(needles: &'static [&'static str]) -> Self {
        let mut groups = [0; SLOTS];
        let mut index = 0;
        while index < needles.len() {
            let bytes = needles[index].as_bytes();
            // Any byte may follow a needle of two.
            let mut any_byte = 0;
            while any_byte <= u8::MAX as usize {
                let third = match bytes {
                    [_, _, third, ..] => *third,
                    _ => any_byte as u8,
                };
                groups[slot([bytes[0], bytes[1], third, 0])] |= 1 << (index % GROUPS);
                any_byte += 1;
            }
            index += 1;
        }
        Self {
            needles,
            ignores_case: false,
            groups,
        }
    }

    pub const fn in_any_case(self) -> Self {
        Self {
            ignores_case: true,
            ..self
        }
    }

    /// The first needle at or after `from`. Of those that start together, it is the longest.
    pub fn find(&self, text: &str, mut from: usize) -> Option<Span> {
        let bytes = text.as_bytes();
        while from < bytes.len() {
            from = self.skip_clear_strides(bytes, from);
            let stretch = padded(&bytes[from..]);
            for (start, window) in (from..bytes.len()).zip(stretch.array_windows()) {
                let groups = self.groups[slot(*window)];
                if groups != 0
                    && let Some(length) = self.longest_at(&bytes[start..], groups)
                {
                    return Some(start..start + length);
                }
            }
            from += STRIDE;
        }
        None
    }

    /// Where the first stride starts that may hold the start of a needle, or that the text does not fill.
    fn skip_clear_strides(&self, bytes: &[u8], from: usize) -> usize {
        let is_clear = |stretch: &Stretch| {
            let groups = stretch
                .array_windows()
                .map(|window| self.groups[slot(*window)]);
            groups.fold(0, |all, groups| all | groups) == 0
        };
        let mut rest = &bytes[from..];
        while rest.first_chunk().is_some_and(is_clear) {
            rest = &rest[STRIDE..];
        }
        bytes.len() - rest.len()
    }

    /// The length of the longest needle of these groups that the bytes start with.
    #[inline(never)]
    fn longest_at(&self, bytes: &[u8], mut groups: u8) -> Option<usize> {
        let mut longest = None;
        while groups != 0 {
            let group = groups.trailing_zeros() as usize;
            groups ^= 1 << group;
            for needle in self.needles[group..].iter().step_by(GROUPS) {
                if self.starts(bytes, needle.as_bytes()) {
                    longest = longest.max(Some(needle.len()));
                }
            }
        }
        longest
    }

    fn starts(&self, bytes: &[u8], needle: &[u8]) -> bool {
        let is_same = |(byte, wanted): (&u8, &u8)| {
            byte == wanted || (self.ignores_case && byte.eq_ignore_ascii_case(wanted))
        };
        // Most needles of a group fail at their first byte, and that is cheaper to find outside a loop.
        let may_start = (bytes[0] ^ needle[0]) & COUNTED_BITS as u8 == 0;
        may_start && needle.len() <= bytes.len() && bytes.iter().zip(needle).all(is_same)
    }
}

/// The stretch that the bytes start with, filled up with zeros if they are too few.
fn padded(bytes: &[u8]) -> Stretch {
    bytes.first_chunk().copied().unwrap_or_else(|| {
        let mut stretch = Stretch::default();
        stretch[..bytes.len()].copy_from_slice(bytes);
        stretch
    })
}

const fn slot(window: [u8; WINDOW]) -> usize {
    let counted = u32::from_le_bytes(window) & COUNTED_BITS;
    (counted.wrapping_mul(SPREAD) >> (u32::BITS - SLOT_BITS)) as usize
}

/// The needles of a table that has one in each row: `needles_of!(TABLE, row => row.name)`.
macro_rules! needles_of {
    ($table:ident, $row:ident => $needle:expr) => {{
        const NEEDLES: [&str; $table.len()] = {
            let mut needles = [""; $table.len()];
            let mut index = 0;
            while index < needles.len() {
                let $row = &$table[index];
                needles[index] = $needle;
                index += 1;
            }
            needles
        };
        Needles::new(&NEEDLES)
    }};
}
pub(super) use needles_of;
