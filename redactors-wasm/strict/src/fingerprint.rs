//! What is hashed, once masking is done: the masked value without its credentials, with one spelling of each number.

use crate::edit::{NUMBER, SECRET};
use crate::names::{self, Kind};
use crate::outline::{Member, Node, Shape};
use crate::policy::Policy;

/// Returns the JSON text to hash. `root` is the outline of `masked`.
pub fn input(policy: &Policy, masked: &str, root: &Node) -> String {
    let mut writer = Writer {
        policy,
        json: masked,
        output: String::with_capacity(masked.len()),
    };
    writer.value(root);
    writer.output
}

struct Writer<'a> {
    policy: &'a Policy,
    json: &'a str,
    output: String,
}

impl Writer<'_> {
    fn value(&mut self, node: &Node) {
        match &node.shape {
            Shape::Array(items) => self.array(items),
            Shape::Object(members) => self.object(members),
            Shape::Number => self.number(node.raw(self.json)),
            Shape::String { .. } | Shape::Word => self.output.push_str(node.raw(self.json)),
        }
    }

    fn array(&mut self, items: &[Node]) {
        self.output.push('[');
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.output.push(',');
            }
            self.value(item);
        }
        self.output.push(']');
    }

    fn object(&mut self, members: &[Member]) {
        self.output.push('{');
        let mut separator = "";
        for member in members {
            if self.is_credential(member) {
                continue;
            }
            self.output.push_str(separator);
            self.output.push_str(member.key.raw(self.json));
            self.output.push(':');
            self.value(&member.value);
            separator = ",";
        }
        self.output.push('}');
    }

    /// Whether the whole value was masked, and its key is why.
    fn is_credential(&self, Member { key, value }: &Member) -> bool {
        if !self.policy.is_first() && value.raw(self.json) == NUMBER {
            let name = key.string(self.json).unwrap_or_default();
            return names::guards_numbers(&name, self.policy.kind(&name));
        }
        let is_string = matches!(value.shape, Shape::String { .. });
        if !is_string || &self.json[value.inside()] != SECRET {
            return false;
        }
        let name = key.string(self.json);
        name.is_some_and(|name| self.policy.kind(&name) >= Kind::Doubtful)
    }

    /// Writes a whole number as an integer, however it was spelt.
    fn number(&mut self, raw: &str) {
        if raw.contains(['.', 'e', 'E'])
            && let Ok(number) = raw.parse::<f64>()
            && number.fract() == 0.0
        {
            // Adding zero turns -0 into 0.
            self.output.push_str(&format!("{:.0}", number + 0.0));
        } else {
            self.output.push_str(raw);
        }
    }
}
