use parity_sdk::{Call, Reply, Request, Result, Scenario};

parity_sdk::scenarios!(all);

fn all() -> Vec<Scenario> {
    let scenario = Scenario::new("__NAME__", respond)
        .file("note.txt", "alpha\n")
        .check(|run, checks| {
            checks.contains(
                "the final message",
                run.final_message.as_deref().unwrap_or_default(),
                "alpha",
            );
            checks.file("note.txt", "alpha\n");
        });
    vec![scenario]
}

fn respond(request: &Request) -> Result<Reply> {
    Ok(match request.results().first() {
        Some(note) => Reply::text(format!("The note says: {}", note.text)),
        None if request.tools.is_empty() => Reply::text("Hello from __NAME__."),
        None => Reply::tools([Call::read("note.txt")]),
    })
}

#[test]
fn reads_the_note_first() {
    let request = Request {
        tools: vec!["read".into()],
        ..Request::default()
    };
    assert_eq!(
        respond(&request),
        Ok(Reply::tools([Call::read("note.txt")]))
    );
}
