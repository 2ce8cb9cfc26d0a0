//! The three permission modes, and the prompt that lets one tool call go beyond its mode. Each tool call passes here
//! before it runs.

use std::fmt;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use serde::Deserialize;

use super::reply::ToolCall;
use super::user::User;

#[derive(Clone, Copy, PartialEq, PartialOrd, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Read and search the workspace
    ReadOnly,
    /// Also write in it, and ask before running a command
    WorkspaceWrite,
    /// Do anything, anywhere, without asking
    DangerFullAccess,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let flag_value = self.to_possible_value().ok_or(fmt::Error)?;
        f.write_str(flag_value.get_name())
    }
}

impl Mode {
    /// Fails unless this mode, or else the user, allows a tool call that needs the mode `needed`.
    /// The wording of the question and of the errors is part of claw's contract.
    pub async fn permit(self, tool_call: &ToolCall, needed: Self, user: &User) -> Result<()> {
        if self >= needed {
            return Ok(());
        }
        let name = &tool_call.name;
        ensure!(
            self != Self::ReadOnly,
            "tool '{name}' requires {needed} permission; current mode is {self}"
        );

        let question = format!(
            "Permission approval required\n  {name} needs {needed}, and the mode is {self}\n  {}\n\
             Approve this tool call? [y/N]: ",
            tool_call.input
        );
        ensure!(
            user.approves(tool_call, &question).await?,
            "tool '{name}' denied by user approval prompt"
        );
        Ok(())
    }
}
