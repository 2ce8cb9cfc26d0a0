//! Prints the rows and the summary of a command that judges many replays: `pack matrix` and `replay --stress`.

use std::io;

use crate::recording::replay::matrix::Judgement;
use crate::text::printable;

/// How many runs were judged each way.
#[derive(Default)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    skipped: usize,
}

impl Tally {
    /// Counts a run, and prints its row after whatever is to be shown of its stderr.
    pub fn show(
        &mut self,
        name: &str,
        judgement: &Judgement,
        stderr: Option<&str>,
    ) -> io::Result<()> {
        if let Some(stderr) = stderr {
            eprintln!("{}", printable(stderr));
        }
        match judgement {
            Judgement::Pass => {
                self.passed += 1;
                say!("PASS  {name}")
            }
            Judgement::Fail(why) => {
                self.failed += 1;
                say!("FAIL  {name}: {why}")
            }
            Judgement::Skip(why) => {
                self.skipped += 1;
                say!("SKIP  {name}: {why}")
            }
        }
    }

    pub fn summarise(&self) -> io::Result<()> {
        let Self {
            passed,
            failed,
            skipped,
        } = self;
        say!("\n{passed} passed, {failed} failed, {skipped} skipped")
    }
}
