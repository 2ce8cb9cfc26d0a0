//! Measures the algorithms on the forms in `tests/forms`. Run it with `--nocapture` to see the figures.
//!
//! A form starts with a line `== SORT NAME`, and is a text or a JSON value. SORT is `harmless`, or says which sort of
//! secret goes in place of `{secret}`. Each form is tried as it is, with line numbers, as a diff and inside JSON.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use super::*;

const SAMPLES: usize = 6;
/// A secret has leaked if this many of its characters stay in a row.
const PIECE: usize = 8;
const UUID: &str = "[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}";
/// What a harmless form may hold, and the pattern that each is drawn from.
const HARMLESS_VALUES: [[&str; 2]; 5] = [
    ["{uuid}", UUID],
    ["{sha1}", "[0-9a-f]{40}"],
    ["{sha256}", "[0-9a-f]{64}"],
    ["{base64}", "[A-Za-z0-9+/]{86}=="],
    ["{random_id}", "[A-Za-z0-9]{24}"],
];

fn pattern_of(sort: &str, sample: usize) -> &'static str {
    match (sort, sample % 3) {
        ("password", 0) => "[A-Za-z0-9]{15}[0-9]",
        ("password", 1) => "(Walnut|Lantern|Orchid)(river|signal|basket)[0-9]{2}!",
        ("password", _) => "([A-Za-z0-9]{5}[0-9]-){2}[A-Za-z0-9]{5}[0-9]",
        ("symbols", _) => "[A-Za-z0-9]{8}[&;#@*%][A-Za-z0-9]{8}[0-9]",
        ("token", _) => "[A-Za-z0-9]{32}",
        ("hex", _) => "[0-9a-f]{32}",
        ("base64", _) => "[A-Za-z0-9+/]{40}",
        ("uuid", _) => UUID,
        _ => panic!("no sort {sort}"),
    }
}

fn draw(runner: &mut TestRunner, pattern: &'static str) -> String {
    pattern.new_tree(runner).unwrap().current()
}

/// The ways in which a file reaches a model.
fn wrappings(form: &str, sample: usize) -> [Value; 4] {
    let value = serde_json::from_str(form).unwrap_or_else(|_| json!(form));
    let text = match &value {
        Value::String(text) => text.clone(),
        _ => format!("{value:#}"),
    };
    let mut numbered = String::new();
    let mut diff = String::from("@@ -8 +8 @@\n");
    for (number, line) in (8..).zip(text.lines()) {
        numbered += &match sample % 3 {
            0 => format!("{number:6}\t{line}\n"),
            1 => format!("{number}→{line}\n"),
            _ => format!("etc/app.conf:{number}:{line}\n"),
        };
        diff += &format!(
            "{}{line}\n",
            ["+", "-", " "][(sample + number * (sample % 2)) % 3]
        );
    }
    let escaped = json!({ "content": value }).to_string();
    [value, json!(numbered), json!(diff), json!(escaped)]
}

#[derive(Debug, Default)]
struct Tally {
    cases: usize,
    failures: usize,
    failed_forms: std::collections::BTreeSet<&'static str>,
}

impl Tally {
    fn percent(&self) -> f64 {
        100.0 * self.failures as f64 / self.cases as f64
    }
}

#[derive(Default)]
struct Score {
    leaked: Tally,
    changed: Tally,
}

fn score(algorithm: Algorithm, forms: &'static str) -> Score {
    let policy = policy_for(algorithm, "");
    let runner = &mut TestRunner::deterministic();
    let mut score = Score::default();

    for block in forms.split("\n== ").skip(1) {
        let (title, template) = block.split_once('\n').unwrap();
        let (sort, name) = title.split_once(' ').unwrap();
        for sample in 0..SAMPLES {
            let secret = (sort != "harmless").then(|| draw(runner, pattern_of(sort, sample)));
            let mut form = template
                .trim_end()
                .replace("{secret}", secret.as_deref().unwrap_or(""));
            for [placeholder, pattern] in HARMLESS_VALUES {
                if form.contains(placeholder) {
                    form = form.replace(placeholder, &draw(runner, pattern));
                }
            }

            for value in wrappings(&form, sample) {
                let json = json!({ "content": value }).to_string();
                let masked = redact(&policy, Mode::Mask, &json).unwrap();
                let (tally, has_failed) = match &secret {
                    Some(secret) => (&mut score.leaked, leaks(secret, &masked)),
                    None => (&mut score.changed, masked != json),
                };
                tally.cases += 1;
                if has_failed {
                    tally.failures += 1;
                    tally.failed_forms.insert(name);
                }
            }
        }
    }
    for (title, tally) in [("leaked", &score.leaked), ("changed", &score.changed)] {
        println!("{algorithm:?} {title} {:.1}%: {tally:?}", tally.percent());
    }
    score
}

fn leaks(secret: &str, masked: &str) -> bool {
    (PIECE..=secret.len()).any(|end| masked.contains(&secret[end - PIECE..end]))
}

#[test]
fn on_the_tuned_forms_the_second_meets_its_marks_and_the_first_does_not() {
    let forms = include_str!("../forms/tuned.txt");
    let second = score(Algorithm::Second, forms);
    assert!(second.leaked.percent() < 1.0, "{:?}", second.leaked);
    assert!(second.changed.percent() < 2.0, "{:?}", second.changed);

    let first = score(Algorithm::First, forms);
    assert!(first.leaked.percent() > 1.0 && first.changed.percent() > 2.0);
}

#[test]
fn on_the_held_out_forms_the_second_does_better_than_the_first() {
    for forms in [
        include_str!("../forms/held-out.txt"),
        include_str!("../forms/held-out-2.txt"),
    ] {
        let [first, second] = BOTH.map(|algorithm| score(algorithm, forms));
        assert!(second.leaked.percent() < first.leaked.percent() / 5.0);
        assert!(second.changed.percent() < first.changed.percent() / 2.0);
    }
}

/// Some of these forms cannot be told from their look-alikes. This holds what has been reached.
#[test]
fn on_the_hard_forms_the_second_gets_no_worse() {
    let second = score(Algorithm::Second, include_str!("../forms/hard.txt"));
    assert!(second.leaked.percent() < 7.0, "{:?}", second.leaked);
    assert!(second.changed.percent() < 9.0, "{:?}", second.changed);
}
