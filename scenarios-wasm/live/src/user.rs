//! The user has the last word: to allow, to deny and to interrupt.

use parity_sdk::model::{Approval, Approvals, Fault, FaultKind, Interrupt, UserStep};
use parity_sdk::{Call, Permission, Reply, Scenario};

use crate::replies::{Replies, scenario};

/// The file to which the command adds a line each time that it runs.
const TRACE: &str = "ran.txt";

fn command_then_text() -> Replies {
    let command = Call::shell(&format!("echo ran >> {TRACE}"));
    vec![vec![
        Reply::tools([command]),
        Reply::text("That is settled."),
    ]]
}

pub fn allowed_command() -> Scenario {
    let step = UserStep {
        approve: Some(Approvals::Each(vec![Approval::Allow])),
        ..UserStep::new("Leave a trace.")
    };
    let description = "Asks once before a command, and runs it when it may.";
    scenario("allowed_command", description, command_then_text)
        .needs("shell")
        .permission(Permission::Ask)
        .step(step)
        .check(|_, checks| checks.file(TRACE, "ran\n"))
}

pub fn denied_command() -> Scenario {
    let replies = || [command_then_text(), vec![vec![Reply::text("Still here.")]]].concat();
    let description = "Does not run a command that the user denies, and goes on.";
    scenario("denied_command", description, replies)
        .needs("shell")
        .permission(Permission::Ask)
        .step(UserStep::new("Leave a trace.").approve(Approval::Deny))
        .step(UserStep::new("Are you there?"))
        .check(|_, checks| checks.absent(TRACE))
}

/// The host checks the stop reason, and that the API accepts the next request.
pub fn interrupted_reply() -> Scenario {
    let replies = || {
        let stall = Fault::new(FaultKind::Stall);
        let endless = Reply::chunks(["The tide ", "is turning."]).with_fault(stall);
        vec![vec![endless], vec![Reply::text("Still here.")]]
    };
    let description = "Stops in the middle of a reply, and takes the next prompt.";
    scenario("interrupted_reply", description, replies)
        .step(UserStep::new("Think it over.").interrupt(Interrupt::Streaming))
        .step(UserStep::new("Are you there?"))
}

/// The first command waits for the second, so it leaves its trace only if it has outlived the interrupt.
pub fn interrupted_command() -> Scenario {
    let replies = || {
        let waiting = format!("touch started; until [ -e go ]; do sleep 0.1; done; touch {TRACE}");
        vec![
            vec![Reply::tools([Call::shell(&waiting)])],
            vec![
                Reply::tools([Call::shell("sleep 1; touch go; sleep 1")]),
                Reply::text("Still here."),
            ],
        ]
    };
    let description = "Ends a running command, and leaves a history that the API accepts.";
    scenario("interrupted_command", description, replies)
        .needs("shell")
        .permission(Permission::DangerFullAccess)
        .step(UserStep::new("Wait for it.").interrupt(Interrupt::File("started".into())))
        .step(UserStep::new("Do the other thing."))
        .check(|_, checks| {
            checks.file("go", "");
            checks.absent(TRACE);
        })
}
