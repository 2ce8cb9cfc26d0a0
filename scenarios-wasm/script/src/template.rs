//! The templates in a turn: checked when a script is read, and rendered for each request.
//!
//! Values are inserted as text, and are never read as templates themselves.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use minijinja::machinery::{Instruction, get_compiled_template};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::{Enumerator, Object, Serde};
use minijinja::{Environment, Error, ErrorKind, Template, UndefinedBehavior, Value};
use parity_sdk::model::ToolResult;
use parity_sdk::{Request, Result, serde_json};

use crate::wording::{choices, quoted};

/// How many steps of the engine one template may take.
const FUEL: u64 = 1_000_000;
/// How many tool results an error message quotes.
const MAX_QUOTED_RESULTS: usize = 10;
const VARIABLES: [&str; 6] = ["results", "prompt", "turn", "attempt", "model", "tools"];
/// No template has this name, but the host replaces `{{workspace}}` in a file that asks for it.
const WORKSPACE: &str = "workspace";
const HOW_TO_KEEP_BRACES: &str =
    "to keep `{{`, `{%` or `{#` as it is, put it between {% raw %} and {% endraw %}";

static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    // The engine escapes by a template's file extension. These have none, so nothing is escaped.
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_fuel(Some(FUEL));
    let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build();
    engine.set_syntax(syntax.expect("the delimiters are the default ones"));
    engine.add_filter("match", first_match);
    engine
});

/// Whether rendering could change the text. Most strings have no tag, and never need the engine.
pub fn has_tag(text: &str) -> bool {
    let opens_tag = |at: usize| matches!(text.as_bytes().get(at + 1), Some(b'{' | b'%' | b'#'));
    text.match_indices('{').any(|(at, _)| opens_tag(at))
}

/// Finds bad syntax and unknown variables, filters and tests.
pub fn check(text: &str) -> Result<()> {
    if !has_tag(text) {
        return Ok(());
    }
    let template = ENGINE
        .template_from_str(text)
        .map_err(|error| format!("{}; {HOW_TO_KEEP_BRACES}", explain(&error, text)))?;
    check_filters_and_tests(&template)?;

    let is_global = |name: &str| ENGINE.globals().any(|(global, _)| global == name);
    let unknown = template
        .undeclared_variables(false)
        .into_iter()
        .filter(|name| !VARIABLES.contains(&name.as_str()) && !is_global(name))
        .min();
    match unknown {
        Some(name) => Err(format!(
            "unknown variable `{name}`; {}; {HOW_TO_KEEP_BRACES}",
            choices(&name, &VARIABLES)
        )),
        None => Ok(()),
    }
}

/// The engine looks up a filter or a test only when it comes to it, so this reads the compiled steps.
fn check_filters_and_tests(template: &Template) -> Result<()> {
    let steps = &get_compiled_template(template).instructions;
    let state = ENGINE.empty_state();
    for step in (0..).map_while(|index| steps.get(index)) {
        let unknown = match step {
            Instruction::ApplyFilter(name, ..) if !minijinja::tests::is_filter(&state, name) => {
                format!("filter `{name}`")
            }
            Instruction::PerformTest(name, ..) if !minijinja::tests::is_test(&state, name) => {
                format!("test `{name}`")
            }
            _ => continue,
        };
        return Err(format!(
            "unknown {unknown}; a template has MiniJinja's built-in ones, and the filter `match`"
        ));
    }
    Ok(())
}

/// The text of a string that is never rendered. It is refused if it was written to be.
///
/// Braces alone prove nothing, since a workspace may well hold JSON or another program's
/// templates. A tag that names one of a script's own variables does.
pub fn plain(text: &str) -> Result<&str> {
    if let Some(inside) = inside_raw_block(text) {
        return Ok(inside);
    }
    let Some(name) = script_variable_in(text) else {
        return Ok(text);
    };
    let rule = if name == WORKSPACE {
        "only `{{workspace}}`, without spaces, in a file of [setup] with `expand = true` is replaced"
    } else {
        "nothing is rendered here"
    };
    Err(format!(
        "it looks like a template that uses `{name}`, but {rule}; to keep it as it is, \
         put the whole string between {{% raw %}} and {{% endraw %}}"
    ))
}

/// What is between `{% raw %}` and `{% endraw %}`, if the text starts and ends with them.
pub fn inside_raw_block(text: &str) -> Option<&str> {
    text.strip_prefix("{% raw %}")?.strip_suffix("{% endraw %}")
}

fn script_variable_in(text: &str) -> Option<&'static str> {
    let names = || VARIABLES.into_iter().chain([WORKSPACE]);
    if !has_tag(text) || !names().any(|name| text.contains(name)) {
        return None;
    }
    let used = variables_of(text).unwrap_or_else(|| variables_of_each_tag(text));
    names().find(|name| used.contains(*name))
}

/// The variables that a template takes from outside, or `None` if the text is not a valid template.
fn variables_of(text: &str) -> Option<HashSet<String>> {
    let template = ENGINE.template_from_str(text).ok()?;
    Some(template.undeclared_variables(false))
}

/// The variables of each `{{ … }}` that is valid by itself, in a text that as a whole is not.
fn variables_of_each_tag(text: &str) -> HashSet<String> {
    let mut used = HashSet::new();
    for piece in text.split_inclusive("}}") {
        if let Some(start) = piece.rfind("{{") {
            used.extend(variables_of(&piece[start..]).unwrap_or_default());
        }
    }
    used
}

/// What the templates of one turn are rendered with.
pub struct Scope<'a> {
    pub request: &'a Request,
    /// The value of the variable `turn`.
    pub turn: usize,
}

impl Scope<'_> {
    /// Replaces a template with what it renders to.
    pub fn render(&self, text: &mut String) -> Result<()> {
        if !has_tag(text) {
            return Ok(());
        }
        let rendered = ENGINE.render_str(text, self.variables_for(text));
        *text = rendered.map_err(|error| self.explain_failure(&error, text))?;
        Ok(())
    }

    /// A prompt or a result can be megabytes, so it is copied only for a template that names it.
    fn variables_for(&self, template: &str) -> Value {
        let named = VARIABLES.into_iter().filter(|name| template.contains(name));
        Value::from_pairs(named.map(|name| (name, self.variable(name))))
    }

    fn variable(&self, name: &str) -> Value {
        let request = self.request;
        match name {
            "results" => {
                let results = request.results().into_iter().cloned();
                let objects: Vec<_> = results.map(ResultObject).map(Value::from_object).collect();
                objects.into()
            }
            "prompt" => request.prompt().into(),
            "turn" => self.turn.into(),
            "attempt" => request.attempt.into(),
            "model" => request.model.as_str().into(),
            "tools" => request.tools.clone().into(),
            _ => Value::UNDEFINED,
        }
    }

    /// A template that misses a value has most often been given other results than it expected.
    fn explain_failure(&self, error: &Error, template: &str) -> String {
        let problem = explain(error, template);
        if error.kind() != ErrorKind::UndefinedError || !template.contains("results") {
            return problem;
        }
        let results = self.request.results();
        let shown = results.iter().take(MAX_QUOTED_RESULTS);
        let texts: Vec<_> = shown.map(|result| quoted(&result.text)).collect();
        format!(
            "{problem}; the results of the previous turn are [{}]",
            texts.join(", ")
        )
    }
}

fn explain(error: &Error, template: &str) -> String {
    let problem = match error.detail() {
        _ if error.kind() == ErrorKind::OutOfFuel => {
            format!("step limit: it took over {FUEL} steps")
        }
        Some(detail) => format!("{}: {detail}", error.kind()),
        None => error.kind().to_string(),
    };
    let line_index = error.line().unwrap_or(1).saturating_sub(1);
    let line = template.lines().nth(line_index).unwrap_or(template);
    format!("{problem}, in the template {}", quoted(line))
}

/// The filter `match`: the first group of the first match, or all of it if the pattern has no group.
fn first_match(text: &str, pattern: &str) -> Result<String, Error> {
    let invalid = |problem: String| Error::new(ErrorKind::InvalidOperation, problem);
    let regex = regex_lite::Regex::new(pattern)
        .map_err(|error| invalid(format!("bad pattern: {error}")))?;

    let wanted_group = if regex.captures_len() > 1 { 1 } else { 0 };
    let groups = regex.captures(text);
    match groups.and_then(|groups| groups.get(wanted_group)) {
        Some(found) => Ok(found.as_str().to_owned()),
        None => Err(invalid(format!(
            "nothing matches {} in {}",
            quoted(pattern),
            quoted(text)
        ))),
    }
}

/// A tool result as a template sees it. Its text is parsed only if the template asks for `json`.
#[derive(Debug)]
struct ResultObject(ToolResult);

impl Object for ResultObject {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let result = &self.0;
        match key.as_str()? {
            "id" => Some(result.id.as_str().into()),
            "text" => Some(result.text.as_str().into()),
            "is_error" => Some(result.is_error.into()),
            "json" => {
                let parsed: serde_json::Value = serde_json::from_str(&result.text).ok()?;
                Some(Serde(&parsed).into())
            }
            _ => None,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&["id", "text", "is_error"])
    }
}
