//! Agents that are driven through steps, and the checks, threads and profiles that come with that.

mod checks;
mod denials;
mod endings;
mod mcp;
mod pack;
mod profiles;
mod repeat;
mod steps;
mod threads;

use serde_json::Value;

use crate::support::{Ran, Room, repo};

/// A run of one script.
pub struct Played {
    pub room: Room,
    pub ran: Ran,
}

/// Runs a script against the reference agent.
pub fn play(script: &str, flags: &[&str]) -> Played {
    play_in(Room::new(), script, flags)
}

pub fn play_in(room: Room, script: &str, flags: &[&str]) -> Played {
    room.write("s/case.toml", script);
    let ran = room.parity(&[&["run", "--scenarios", "s", "--report", "r.json"], flags].concat());
    Played { room, ran }
}

/// Runs a script against the agent of this profile.
pub fn play_with(profile: &str, script: &str, flags: &[&str]) -> Played {
    let room = Room::new();
    room.write("mine.toml", profile);
    play_in(room, script, &[&["--agent", "mine.toml"], flags].concat())
}

/// The profile of a live agent with one flaw, which `live/agent.py` knows by its name.
pub fn flawed(flaw: &str) -> String {
    let program = repo("tests/cli/live/agent.py");
    format!("extends = 'reference'\ncommand = ['python3', '-S', {program:?}, '{flaw}']\n")
}

/// The profile of an agent that is a shell command. The command has `$URL`, and the prompt as `$0`.
pub fn shell_agent(command: &str) -> String {
    format!(
        "command = ['bash', '-c', '''{command}''']
        launch.env.URL = '{{{{ url }}}}'
        permission.read-only = {{}}
        prompt.args = ['{{{{ prompt }}}}']\n"
    )
}

/// The name of each check that failed, once.
pub fn failed(case: &Value) -> Vec<&str> {
    let mut checks = crate::fragile::checks(case);
    checks.dedup();
    checks
}

impl Played {
    pub fn case(&self) -> Value {
        self.room.json("r.json")["scenarios"][0].take()
    }

    #[track_caller]
    pub fn passes(&self) -> &Self {
        self.ran.exits(0).prints("PASS");
        self
    }

    /// Just these checks fail.
    #[track_caller]
    pub fn fails(&self, checks: &[&str]) -> &Ran {
        self.ran.exits(1);
        assert_eq!(failed(&self.case()), checks, "{}", self.ran.stdout);
        &self.ran
    }

    #[track_caller]
    pub fn is_refused(&self, words: &str) {
        self.ran.exits(2).warns(words);
    }
}
