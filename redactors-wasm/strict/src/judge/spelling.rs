//! Tells words from scrambled letters, by cutting a value where its letter case changes or digits begin.

/// Words that a number belongs to, as in `sha256` and `utf8`.
#[rustfmt::skip]
const NUMBERED_WORDS: &[&str] = &[
    "sha", "md", "aes", "utf", "base", "int", "uint", "float", "u", "i", "f", "x", "v", "ed", "oauth", "pkcs", "rsa",
    "hs", "rs", "es", "ps", "p", "ipv", "http", "tls", "ssl", "s", "ec", "win", "arm", "amd", "chacha", "poly", "pbkdf",
    "argon", "blake", "secp", "nistp", "crc", "iso", "rfc", "curve", "k", "python", "h", "b", "latin", "krb", "sigv",
    "bip", "erc", "auth", "saml", "fido", "cp", "gpt",
];
/// Words of names that are too short, or have too few vowels, to be told by their spelling.
#[rustfmt::skip]
const SHORT_WORDS: &[&str] = &["is", "or", "to", "of", "in", "on", "by", "id", "http", "https", "html", "xml", "ssl", "tls", "str"];
/// The consonants that words start with, where there are several.
#[rustfmt::skip]
const ONSETS: &[&str] = &[
    "bl", "br", "ch", "chr", "cl", "cr", "dr", "dw", "fl", "fr", "gh", "gl", "gn", "gr", "kl", "kn", "kr", "ph", "phr", "pl",
    "pr", "ps", "rh", "sc", "sch", "scr", "sh", "shr", "sk", "sl", "sm", "sn", "sp", "spl", "spr", "sq", "st", "str", "sw",
    "th", "thr", "tr", "tw", "wh", "wr",
];
/// No word has more consonants in a row than this.
const MOST_CONSONANTS: usize = 4;
const SHORTEST_WORD: usize = 3;
const LONGEST_WORD: usize = 24;
const SHORTEST_SCRAMBLED: usize = 8;
/// From this length, a value is scrambled if either sign of that is strong. A shorter one needs both.
const LONG: usize = 16;

/// Counts of what is in a value.
#[derive(Default)]
pub struct Spelling {
    pub letters: usize,
    pub digits: usize,
    /// How many numbers touch letters, other than in such words as `sha256`.
    pub odd_numbers: usize,
    /// How many letters are in runs that could be words.
    letters_in_words: usize,
    vowels: usize,
    /// How many digits touch no letter, as in a date.
    lone_digits: usize,
    /// How often one run follows another with no sign between.
    changes: usize,
}

impl Spelling {
    pub fn of(value: &str) -> Self {
        let mut spelling = Self::default();
        for part in value.split(|c: char| !c.is_ascii_alphanumeric()) {
            let mut previous = "";
            for run in runs(part) {
                spelling.count(run, previous, part);
                previous = run;
            }
        }
        spelling
    }

    fn count(&mut self, run: &str, previous: &str, part: &str) {
        self.changes += usize::from(!previous.is_empty());
        if !run.starts_with(|c: char| c.is_ascii_digit()) {
            self.letters += run.len();
            self.vowels += run.matches(is_vowel).count();
            if could_be_word(run) {
                self.letters_in_words += run.len();
            }
            return;
        }

        self.digits += run.len();
        let is_numbered = |word: &&str| word.eq_ignore_ascii_case(previous);
        if run.len() == part.len() {
            self.lone_digits += run.len();
        } else if !NUMBERED_WORDS.iter().any(is_numbered) {
            self.odd_numbers += 1;
        } else if previous.len() >= SHORTEST_WORD {
            self.letters_in_words += previous.len() + run.len();
        }
    }

    /// Whether few of its letters make words, and it keeps changing between small letters, capitals and digits.
    pub fn is_scrambled(&self) -> bool {
        let length = self.letters + self.digits - self.lone_digits;
        if length < SHORTEST_SCRAMBLED {
            return false;
        }
        let percent_in_words = self.letters_in_words * 100 / length;
        let changes_in_100 = self.changes * 100 / length;

        if length < LONG {
            return percent_in_words < 50 && self.changes >= 4 && self.odd_numbers > 0;
        }
        if self.odd_numbers == 0 && percent_in_words > 0 {
            // Only letter case is left to go by, and names change that too.
            return percent_in_words < 60 && changes_in_100 >= 25;
        }
        let is_one_long_jumble =
            percent_in_words == 0 && self.letters >= LONG && self.vowels * 10 < self.letters * 3;
        is_one_long_jumble
            || (percent_in_words < 55 && changes_in_100 >= 15)
            || (percent_in_words < 80 && changes_in_100 >= 30)
            || (percent_in_words < 85 && changes_in_100 >= 20 && self.odd_numbers >= 2)
            || self.odd_numbers >= 3
    }
}

pub fn is_scrambled(value: &str) -> bool {
    Spelling::of(value).is_scrambled()
}

/// Whether under half of a value could be words. Names in code that are scrambled otherwise fail this.
pub fn has_few_words(value: &str) -> bool {
    let spelling = Spelling::of(value);
    spelling.is_scrambled() && spelling.letters_in_words * 2 < value.len()
}

/// Cuts letters and digits into numbers, words and acronyms: `XMLHttp2x` gives `XML`, `Http`, `2` and `x`.
fn runs(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = rest.as_bytes();
        let count = |from: usize, is_wanted: fn(&u8) -> bool| {
            from + bytes[from..].iter().take_while(|b| is_wanted(b)).count()
        };
        let length = match bytes {
            [] => return None,
            [b'0'..=b'9', ..] => count(0, u8::is_ascii_digit),
            [b'A'..=b'Z', b'A'..=b'Z', ..] => {
                let capitals = count(0, u8::is_ascii_uppercase);
                let starts_a_word = bytes.get(capitals).is_some_and(u8::is_ascii_lowercase);
                capitals - usize::from(starts_a_word)
            }
            _ => count(1, u8::is_ascii_lowercase),
        };
        let (run, after) = rest.split_at(length);
        rest = after;
        Some(run)
    })
}

fn is_vowel(c: char) -> bool {
    matches!(c.to_ascii_lowercase(), 'a' | 'e' | 'i' | 'o' | 'u' | 'y')
}

fn could_be_word(run: &str) -> bool {
    if (2..=5).contains(&run.len())
        && SHORT_WORDS
            .iter()
            .any(|word| word.eq_ignore_ascii_case(run))
        && !run[1..].contains(char::is_uppercase)
    {
        return true;
    }
    let vowels = run.matches(is_vowel).count();
    (SHORTEST_WORD..=LONGEST_WORD).contains(&run.len())
        && vowels * 6 >= run.len()
        && starts_as_words_do(run)
        && run.split(is_vowel).all(|run| run.len() <= MOST_CONSONANTS)
}

/// Acronyms may start in any way.
fn starts_as_words_do(run: &str) -> bool {
    let onset = run.split(is_vowel).next().unwrap_or(run);
    let is_acronym = !run.contains(char::is_lowercase);
    is_acronym || onset.len() < 2 || ONSETS.iter().any(|known| known.eq_ignore_ascii_case(onset))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn is_uuid(value: &str) -> bool {
    value.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && value.split('-').all(is_hex)
}

/// Whether a value has the form of a SHA-1 or a SHA-256, or ends in one, as the key of a build's cache does.
pub fn is_hash(value: &str) -> bool {
    let last = value.rsplit('-').next().unwrap_or(value);
    matches!(last.len(), 40 | 64) && is_hex(last)
}

/// Whether a value is the id or the fingerprint of an OpenPGP key, which is public.
pub fn is_key_id(value: &str) -> bool {
    matches!(value.len(), 16 | 40) && is_hex(value) && !value.contains(char::is_lowercase)
}

/// Whether most characters of a value follow the one before them in the alphabet, or in counting.
pub fn is_alphabet(value: &str) -> bool {
    let pairs = value.as_bytes().array_windows();
    let steps = pairs.filter(|[first, second]| second.wrapping_sub(*first) == 1);
    value.len() >= LONG && steps.count() * 3 >= value.len() * 2
}

/// Whether a value is an address on a blockchain, which is public.
pub fn is_address(value: &str) -> bool {
    let digits = value.strip_prefix("0x");
    digits.is_some_and(|digits| digits.len() == 40 && is_hex(digits))
}

/// Whether a value is short, and mostly capitals, as `USDC`, `stETH`, `1INCH` and `BTC-USD` are.
pub fn is_ticker(value: &str) -> bool {
    let is_symbol = |part: &str| {
        let small_letters = part.bytes().filter(u8::is_ascii_lowercase).count();
        part.len() <= 6 && small_letters * 2 <= part.len() && part.contains(char::is_uppercase)
    };
    let value = value.strip_suffix(".e").unwrap_or(value);
    value.len() <= 11 && value.split(['-', '/']).all(is_symbol)
}

/// Whether a value starts with a word and a sign, as `orders/4f2a` does.
pub fn starts_with_word(value: &str) -> bool {
    let Some((first, _)) = value.split_once(['-', '_', '/', '.']) else {
        return false;
    };
    first.bytes().all(|byte| byte.is_ascii_lowercase()) && could_be_word(first) && first != "key"
}

/// Whether a value starts as the ids of many APIs do, such as `vlt_…` and `file_…`.
pub fn is_prefixed_id(value: &str) -> bool {
    value.split_once('_').is_some_and(|(prefix, rest)| {
        (2..=6).contains(&prefix.len())
            && prefix.bytes().all(|byte| byte.is_ascii_lowercase())
            && !rest.contains('_')
    })
}

/// Whether a value is a few words in small letters, and then a suffix that tells it from others of that name.
pub fn is_name_with_suffix(value: &str) -> bool {
    let Some((name, _)) = value.rsplit_once('-') else {
        return false;
    };
    let is_in_name = |byte: u8| byte.is_ascii_lowercase() || byte == b'-';
    name.contains('-') && name.bytes().all(is_in_name) && !value.contains(char::is_uppercase)
}
