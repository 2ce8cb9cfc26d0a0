//! The command that a report gives for running one case again.

use crate::report::CaseReport;
use crate::text::shell_line;

/// What the rerun commands of all the cases of a run share.
#[derive(Clone)]
pub struct RerunCommand {
    /// The `parity` binary, as the user named it.
    pub program: String,
    /// The flags that affect how a case runs, with their values.
    pub flags: Vec<String>,
}

impl RerunCommand {
    /// The command for this case alone. `agent` is the name or the file that its agent was asked for by.
    pub fn for_case(&self, case: &CaseReport, agent: &str) -> String {
        self.for_pattern(&case.id(), agent, case.variant.as_deref())
    }

    pub fn for_pattern(&self, pattern: &str, agent: &str, variant: Option<&str>) -> String {
        let mut words = vec![self.program.as_str(), "run", pattern, "--agent", agent];
        if let Some(variant) = variant {
            words.extend(["--variant", variant]);
        }
        words.extend(self.flags.iter().map(String::as_str));
        shell_line(words)
    }
}
