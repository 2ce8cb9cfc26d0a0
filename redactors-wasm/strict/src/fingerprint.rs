//! What is hashed: the masked value without its credentials, and with one spelling of each number.

use crate::edit::SECRET;
use crate::names::Kind;
use crate::outline::{Node, Shape};
use crate::policy::Policy;

pub fn input(policy: &Policy, masked: &str, root: &Node) -> String {
    let mut out = String::with_capacity(masked.len());
    write(policy, masked, root, &mut out);
    out
}

fn write(policy: &Policy, json: &str, node: &Node, out: &mut String) {
    let raw = &json[node.span.clone()];
    match &node.shape {
        Shape::Array(items) => {
            out.push('[');
            for (n, item) in items.iter().enumerate() {
                out.push_str(if n == 0 { "" } else { "," });
                write(policy, json, item, out);
            }
            out.push(']');
        }
        Shape::Object(members) => {
            let is_credential = |key: &Node, value: &Node| {
                matches!(value.shape, Shape::String { .. })
                    && &json[value.inside()] == SECRET
                    && key
                        .string(json)
                        .is_some_and(|name| policy.kind(&name) >= Kind::Doubtful)
            };
            out.push('{');
            for (n, (key, value)) in members
                .iter()
                .filter(|(key, value)| !is_credential(key, value))
                .enumerate()
            {
                out.extend([if n == 0 { "" } else { "," }, &json[key.span.clone()], ":"]);
                write(policy, json, value, out);
            }
            out.push('}');
        }
        Shape::Number if raw.contains(['.', 'e', 'E']) => match raw.parse::<f64>() {
            // Adding zero turns -0 into 0.
            Ok(number) if number.fract() == 0.0 => out.push_str(&format!("{:.0}", number + 0.0)),
            _ => out.push_str(raw),
        },
        _ => out.push_str(raw),
    }
}
