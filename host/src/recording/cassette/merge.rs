//! What a cassette holds after a recording: the calls that the test made, laid out to make the smallest diff.

use super::call::Call;
use crate::recording::traffic::is_same_answer;

/// One call of the test.
pub enum Made {
    /// The earlier call at this place answered it.
    Played(usize),
    Forwarded(Call),
}

struct Placed {
    /// The place of the earlier call that it is, or else of the last one that it must follow.
    anchor: Option<usize>,
    is_new: bool,
    call: Call,
}

/// `made` is in the order in which the calls began. That order is a race where they overlap, so the
/// calls that the cassette had keep the order that they had.
pub fn merge(earlier: &[Call], made: Vec<Made>) -> Vec<Call> {
    let mut is_taken = vec![false; earlier.len()];
    for call in &made {
        if let Made::Played(entry) = call {
            is_taken[*entry] = true;
        }
    }

    let mut placed = Vec::new();
    let mut furthest = None;
    for call in made {
        let (entry, call) = match call {
            Made::Played(entry) => (Some(entry), earlier[entry].clone()),
            Made::Forwarded(call) => {
                let is_counterpart =
                    |&entry: &usize| !is_taken[entry] && earlier[entry].request == call.request;
                let entry = (0..earlier.len()).find(is_counterpart);
                (entry, renewed(entry.map(|entry| &earlier[entry]), call))
            }
        };
        if let Some(entry) = entry {
            is_taken[entry] = true;
        }
        furthest = furthest.max(entry);
        placed.push(Placed {
            anchor: entry.or(furthest),
            is_new: entry.is_none(),
            call,
        });
    }

    placed.sort_by_key(|placed| (placed.anchor, placed.is_new));
    placed.into_iter().map(|placed| placed.call).collect()
}

/// A forwarded call keeps as much as it can of the text of the earlier one with its request.
fn renewed(earlier: Option<&Call>, call: Call) -> Call {
    match earlier {
        Some(earlier) if is_same_answer(&earlier.events, &call.events) => earlier.clone(),
        Some(earlier) => Call {
            written: earlier.written.clone(),
            ..call
        },
        None => call,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(request: &str) -> Call {
        Call {
            request: request.into(),
            events: Default::default(),
            reply: Vec::new(),
            folders: Vec::new(),
            folder_hashes: None,
            written: None,
        }
    }

    /// The earlier calls are a, b and c. A digit plays one of them, and a letter is forwarded.
    fn merged(made: &str) -> String {
        let made = made.chars().map(|name| match name.to_digit(10) {
            Some(entry) => Made::Played(entry as usize),
            None => Made::Forwarded(call(&name.to_string())),
        });
        let calls = merge(&["a", "b", "c"].map(call), made.collect());
        calls
            .iter()
            .map(|call| call.request.as_str().unwrap())
            .collect()
    }

    #[test]
    fn earlier_calls_keep_their_order_and_new_ones_follow_what_preceded_them() {
        assert_eq!(merged("210"), "abc");
        assert_eq!(merged("cba"), "abc");
        assert_eq!(merged("0x2"), "axc");
        assert_eq!(merged("x0y"), "xay");
        assert_eq!(merged("20c"), "acc");
        assert_eq!(merged(""), "");
    }
}
