use parity_sdk::{Call, Checks, Outcome, Reply, Request, Result, Scenario};

parity_sdk::scenarios!(all);

fn all() -> Vec<Scenario> {
    let scenario = Scenario::new("__NAME__", respond).file("note.txt", "alpha\n");
    vec![scenario.check(check)]
}

fn respond(request: &Request) -> Result<Reply> {
    Ok(match request.results().first() {
        Some(note) => Reply::text(format!("The note says: {}", note.text)),
        None if request.tools.is_empty() => Reply::text("Hello from __NAME__."),
        None => Reply::tools([Call::read("note.txt")]),
    })
}

fn check(run: &Outcome, checks: &mut Checks) {
    let shown = run.final_message.as_deref().unwrap_or_default();
    checks.contains("the final message", shown, "alpha");
    checks.file("note.txt", "alpha\n");
}

#[test]
fn greets_a_client_without_tools() {
    let reply = respond(&Request::default());
    assert_eq!(reply, Ok(Reply::text("Hello from __NAME__.")));
}
