//! The templates in a turn. Values are inserted as text, and never read as templates.

use std::sync::{Arc, LazyLock};

use minijinja::machinery::{Instruction, get_compiled_template};
use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{Environment, Error, ErrorKind, Template, UndefinedBehavior, Value};
use parity_sdk::model::ToolResult;
use parity_sdk::{Request, Result, serde_json};

use crate::node::{choices, quoted};

/// Steps of the engine, for one template.
const FUEL: u64 = 1_000_000;
const VARIABLES: [&str; 6] = ["results", "prompt", "turn", "attempt", "model", "tools"];
const LITERAL: &str =
    "to keep `{{`, `{%` or `{#` as it is, put it between {% raw %} and {% endraw %}";

static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    // It escapes by a template's file extension, and these have none.
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_fuel(Some(FUEL));
    let syntax = minijinja::syntax::SyntaxConfig::builder()
        .keep_trailing_newline(true)
        .build();
    engine.set_syntax(syntax.expect("the delimiters are the default ones"));
    engine.add_filter("match", first_match);
    engine
});

fn is_template(text: &str) -> bool {
    text.match_indices('{')
        .any(|(at, _)| matches!(text.as_bytes().get(at + 1), Some(b'{' | b'%' | b'#')))
}

/// Finds bad syntax and unknown variables, filters and tests.
pub fn check(text: &str) -> Result<()> {
    if !is_template(text) {
        return Ok(());
    }
    let template = ENGINE
        .template_from_str(text)
        .map_err(|error| format!("{}; {LITERAL}", explain(&error, text)))?;
    check_calls(&template)?;
    let known = |name: &str| {
        VARIABLES.contains(&name) || ENGINE.globals().any(|(global, _)| global == name)
    };
    match template
        .undeclared_variables(false)
        .into_iter()
        .filter(|name| !known(name))
        .min()
    {
        Some(name) => Err(format!(
            "unknown variable `{name}`; {}; {LITERAL}",
            choices(&name, &VARIABLES)
        )),
        None => Ok(()),
    }
}

/// The engine looks up a filter or a test only when it comes to it, so this reads the compiled steps.
fn check_calls(template: &Template) -> Result<()> {
    let (steps, state) = (
        &get_compiled_template(template).instructions,
        ENGINE.empty_state(),
    );
    for step in (0..).map_while(|index| steps.get(index)) {
        let (kind, name) = match step {
            Instruction::ApplyFilter(name, ..) if !minijinja::tests::is_filter(&state, name) => {
                ("filter", name)
            }
            Instruction::PerformTest(name, ..) if !minijinja::tests::is_test(&state, name) => {
                ("test", name)
            }
            _ => continue,
        };
        return Err(format!(
            "unknown {kind} `{name}`; a template has MiniJinja's built-in ones, and the filter `match`"
        ));
    }
    Ok(())
}

/// Renders in place. `turn` is the turn's index in the script.
pub fn render(text: &mut String, request: &Request, turn: usize) -> Result<()> {
    if is_template(text) {
        *text = ENGINE
            .render_str(text, variables(text, request, turn))
            .map_err(|error| match error.kind() {
                ErrorKind::UndefinedError if text.contains("results") => {
                    format!("{}; {}", explain(&error, text), describe_results(request))
                }
                _ => explain(&error, text),
            })?;
    }
    Ok(())
}

fn explain(error: &Error, text: &str) -> String {
    let line = text
        .lines()
        .nth(error.line().unwrap_or(1).saturating_sub(1))
        .unwrap_or(text);
    let problem = match (error.kind(), error.detail()) {
        (ErrorKind::OutOfFuel, _) => format!("step limit: it took over {FUEL} steps"),
        (kind, Some(detail)) => format!("{kind}: {detail}"),
        (kind, None) => kind.to_string(),
    };
    format!("{problem}, in the template {}", quoted(line))
}

fn describe_results(request: &Request) -> String {
    let texts: Vec<_> = request
        .results()
        .iter()
        .take(10)
        .map(|result| quoted(&result.text))
        .collect();
    format!(
        "the results of the previous turn are [{}]",
        texts.join(", ")
    )
}

/// The first group of the first match, or all of the match if the pattern has no group.
fn first_match(text: &str, pattern: &str) -> Result<String, Error> {
    let invalid = |problem: String| Error::new(ErrorKind::InvalidOperation, problem);
    let regex = regex_lite::Regex::new(pattern)
        .map_err(|error| invalid(format!("bad pattern: {error}")))?;
    let found = regex
        .captures(text)
        .and_then(|groups| groups.get(usize::from(groups.len() > 1)));
    let missed = || {
        invalid(format!(
            "nothing matches {} in {}",
            quoted(pattern),
            quoted(text)
        ))
    };
    found
        .map(|found| found.as_str().to_owned())
        .ok_or_else(missed)
}

/// A prompt or a result can be megabytes, so it is copied only for a template that names it.
fn variables(text: &str, request: &Request, turn: usize) -> Value {
    let result = |result: &ToolResult| Value::from_object(Answer(result.clone()));
    let value = |name| match name {
        "results" => request
            .results()
            .into_iter()
            .map(result)
            .collect::<Vec<_>>()
            .into(),
        "prompt" => request.prompt().into(),
        "turn" => turn.into(),
        "attempt" => request.attempt.into(),
        "model" => request.model.as_str().into(),
        "tools" => request.tools.clone().into(),
        _ => Value::UNDEFINED,
    };
    Value::from_pairs(
        VARIABLES
            .into_iter()
            .filter(|name| text.contains(name))
            .map(|name| (name, value(name))),
    )
}

#[derive(Debug)]
struct Answer(ToolResult);

impl Object for Answer {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "id" => self.0.id.as_str().into(),
            "text" => self.0.text.as_str().into(),
            "is_error" => self.0.is_error.into(),
            "json" => Serde(&serde_json::from_str::<serde_json::Value>(&self.0.text).ok()?).into(),
            _ => return None,
        })
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&["id", "text", "is_error"])
    }
}
