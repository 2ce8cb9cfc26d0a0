//! The templates in a profile's strings: tried when it loads, and rendered for each case.
//!
//! Values are inserted as text, and are never read as templates themselves.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Map, Value};

use super::mistake::Mistake;
use crate::text::shell_line;

static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    let syntax = SyntaxConfig::builder().keep_trailing_newline(true).build();
    engine.set_syntax(syntax.expect("the delimiters are the default ones"));
    engine.add_filter("shell", |word: &str| shell_line([word]));
    engine
});

pub fn render(template: &str, values: &Value) -> Result<String> {
    ENGINE
        .render_str(template, Serde(values))
        .with_context(|| format!("in {template:?}"))
}

/// Renders every string inside a JSON value.
pub fn render_within(template: &Value, values: &Value) -> Result<Value> {
    match template {
        Value::String(text) => render(text, values).map(Value::String),
        Value::Array(items) => {
            let rendered = items.iter().map(|item| render_within(item, values));
            rendered.collect()
        }
        Value::Object(members) => {
            let mut rendered = Map::new();
            for (name, member) in members {
                rendered.insert(name.clone(), render_within(member, values)?);
            }
            Ok(Value::Object(rendered))
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => Ok(template.clone()),
    }
}

/// Tries every string inside a JSON value on sample values.
pub fn check_within(template: &Value, samples: &Value) -> Result<(), Mistake> {
    match template {
        Value::String(text) => {
            check(text, samples).map_err(|error| Mistake::at(&[], format!("{error:#}")))?;
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                check_within(item, samples)
                    .map_err(|mistake| mistake.under(&[&index.to_string()]))?;
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                check_within(member, samples)
                    .map_err(|mistake| mistake.under(&[name]).context(name))?;
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
    Ok(())
}

/// Refuses an unknown name even in a branch that the samples do not take.
fn check(template: &str, samples: &Value) -> Result<()> {
    let compiled = ENGINE
        .template_from_str(template)
        .with_context(|| format!("in {template:?}"))?;

    let names = samples.as_object().into_iter().flat_map(Map::keys);
    let known: Vec<_> = names.map(String::as_str).collect();
    let is_global = |name: &str| ENGINE.globals().any(|(global, _)| global == name);
    let unknown = compiled
        .undeclared_variables(false)
        .into_iter()
        .filter(|name| !known.contains(&name.as_str()) && !is_global(name))
        .min();
    if let Some(name) = unknown {
        let known = known.join(", ");
        bail!("{template:?} uses the unknown name `{name}`; here a template has {known}");
    }

    render(template, samples)?;
    Ok(())
}
