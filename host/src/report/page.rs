//! The layout that every HTML page shares. A page needs no network and no script.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::Value;

use crate::text::printable;

const LAYOUT: &str = include_str!("pages/layout.html");
/// The ending of this name is what makes minijinja escape every value.
const TEMPLATE_NAME: &str = "page.html";

/// Renders the template `body` inside the layout.
pub fn render(body: &str, values: &Value) -> Result<String> {
    let source = LAYOUT.replace("<!-- body -->", body);
    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);

    let page = templates.render_named_str(TEMPLATE_NAME, &source, Serde(values))?;
    Ok(printable(&page) + "\n")
}
