//! What counts as showing the answer. `tests/cli/resilience.rs` runs the scenarios against agents.

use parity_sdk::{Checks, Outcome};

use crate::{ANSWER, shows_answer};

fn is_accepted(shown: String) -> bool {
    let run = Outcome {
        final_message: Some(shown),
        ..Outcome::default()
    };
    let mut checks = Checks::new("no such folder");
    shows_answer(&run, &mut checks, "the final message");
    checks.into_failures().is_empty()
}

#[test]
fn the_broken_reply_and_a_notice_may_come_before_the_answer() {
    let answer = ANSWER.concat();
    let half = ANSWER[..2].concat();
    assert!(is_accepted(format!("{answer}\n")));
    assert!(is_accepted(format!("{half}{answer}")));
    assert!(is_accepted(format!("{half}\nRetrying.\n{answer}")));
}

#[test]
fn no_words_may_be_added_to_the_answer_or_left_out() {
    let answer = ANSWER.concat();
    assert!(!is_accepted(ANSWER[..3].concat()));
    assert!(!is_accepted(format!("{answer} Bring a coat.")));
    assert!(!is_accepted(format!("{answer}\nBring a coat.")));
    assert!(!is_accepted(format!("It is untrue that {answer}")));
}
