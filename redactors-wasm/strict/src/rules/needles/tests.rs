use aho_corasick::{AhoCorasick, MatchKind};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::Needles;
use crate::judge::STEMS;

/// Needles, parts of needles and other text, run together.
fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        select(STEMS).prop_map(str::to_owned),
        select(STEMS).prop_map(str::to_uppercase),
        "[a-zP0-9 é\0]{0,12}",
    ];
    vec(piece, 0..8).prop_map(|pieces| pieces.concat())
}

proptest! {
    #[test]
    fn it_finds_what_an_automaton_finds(text in text(), ignores_case: bool) {
        let mut needles = Needles::new(STEMS);
        if ignores_case {
            needles = needles.in_any_case();
        }
        let automaton = AhoCorasick::builder()
            .match_kind(MatchKind::LeftmostLongest)
            .ascii_case_insensitive(ignores_case)
            .build(STEMS)
            .unwrap();

        let mut from = 0;
        for wanted in automaton.find_iter(&text) {
            prop_assert_eq!(needles.find(&text, from), Some(wanted.range()));
            from = wanted.end();
        }
        prop_assert_eq!(needles.find(&text, from), None);
    }
}
