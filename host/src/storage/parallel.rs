//! Working on many files at once. Reading a long case and sending a pack to a bucket both use it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anyhow::Result;

/// Does the work for each item on up to `threads` threads, and returns the results in the items' order.
///
/// No further item is started after a failure. The error is that of the earliest item that failed.
pub fn map<'a, T: Sync, R: Send + Sync>(
    items: &'a [T],
    threads: usize,
    work: impl Fn(&'a T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let results: Vec<OnceLock<Result<R>>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let failed = AtomicBool::new(false);

    let take_items = || {
        while !failed.load(Ordering::Relaxed) {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(item) = items.get(index) else { break };
            let result = results[index].get_or_init(|| work(item));
            failed.fetch_or(result.is_err(), Ordering::Relaxed);
        }
    };
    std::thread::scope(|scope| {
        for _ in 1..threads.min(items.len()) {
            // If no more threads can be had, those that exist do all of the work.
            let _ = std::thread::Builder::new().spawn_scoped(scope, take_items);
        }
        take_items();
    });

    results
        .into_iter()
        .map_while(OnceLock::into_inner)
        .collect()
}

#[cfg(test)]
mod tests {
    use anyhow::ensure;

    use super::map;

    #[test]
    fn results_keep_their_order_and_the_earliest_failure_is_reported() {
        let numbers: Vec<u32> = (0..200).collect();
        assert_eq!(map(&numbers, 8, |number| Ok(*number)).unwrap(), numbers);

        let failure = map(&numbers, 8, |number| {
            ensure!(*number < 50, "{number}");
            Ok(())
        });
        assert_eq!(failure.unwrap_err().to_string(), "50");
    }
}
