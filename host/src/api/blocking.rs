//! Lets the library's blocking functions wait for async work.

use anyhow::Result;

/// Runs `work` to its end on a runtime of its own.
///
/// That runtime is on a thread of its own too, because the caller may be an async test, inside another runtime.
pub fn block_on<T: Send>(work: impl AsyncFnOnce() -> Result<T> + Send) -> Result<T> {
    let run_to_end = || {
        let runtime = crate::process::runtime()?;
        let result = runtime.block_on(work());
        // A thread may still be compiling, or be blocked in a guest's file.
        runtime.shutdown_background();
        result
    };

    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, run_to_end)?;
        match thread.join() {
            Ok(result) => result,
            Err(panic) => std::panic::resume_unwind(panic),
        }
    })
}
