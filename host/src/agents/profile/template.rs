//! The templates in a profile's strings. Values are inserted as text and never read as templates.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

static TEMPLATES: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    let syntax = minijinja::syntax::SyntaxConfig::builder()
        .keep_trailing_newline(true)
        .build();
    templates.set_syntax(syntax.expect("the delimiters are the default ones"));
    templates.add_filter("shell", |word: &str| crate::text::shell_line([word]));
    templates
});

pub fn render(template: &str, values: &Value) -> Result<String> {
    TEMPLATES
        .render_str(template, minijinja::value::Serde(values))
        .with_context(|| format!("in {template:?}"))
}

/// Tries every string inside a JSON value, and refuses an unknown name even in a branch that is not taken.
pub fn check_within(template: &Value, samples: &Value) -> Result<()> {
    match template {
        Value::String(text) => check(text, samples),
        Value::Array(items) => items
            .iter()
            .try_for_each(|item| check_within(item, samples)),
        Value::Object(members) => members
            .iter()
            .try_for_each(|(name, value)| check_within(value, samples).context(name.clone())),
        _ => Ok(()),
    }
}

fn check(template: &str, samples: &Value) -> Result<()> {
    let used = TEMPLATES
        .template_from_str(template)
        .with_context(|| format!("in {template:?}"))?;
    let is_known = |name: &str| {
        samples.get(name).is_some() || TEMPLATES.globals().any(|(global, _)| global == name)
    };
    if let Some(name) = used
        .undeclared_variables(false)
        .into_iter()
        .filter(|name| !is_known(name))
        .min()
    {
        let known: Vec<_> = samples
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| name.as_str())
            .collect();
        bail!(
            "{template:?} uses the unknown name `{name}`; here a template has {}",
            known.join(", ")
        );
    }
    render(template, samples).map(drop)
}

/// Renders every string inside a JSON value.
pub fn render_within(template: &Value, values: &Value) -> Result<Value> {
    Ok(match template {
        Value::String(text) => render(text, values)?.into(),
        Value::Array(items) => items
            .iter()
            .map(|item| render_within(item, values))
            .collect::<Result<_>>()?,
        Value::Object(members) => {
            let member = |(name, value): (&String, &Value)| {
                Ok((name.clone(), render_within(value, values)?))
            };
            Value::Object(members.iter().map(member).collect::<Result<_>>()?)
        }
        other => other.clone(),
    })
}
