//! Small components, written as text so that a test can bend them in one way.

use serde_json::{Value, json};

use crate::support::{Answer, Serving};

#[derive(Default)]
pub struct Guest {
    pub export: String,
    pub functions: Vec<Function>,
    /// Added to the component, to its core module, and to the start of `respond` or `encode`.
    pub outer: String,
    pub inner: String,
    pub first: String,
}

/// An export that always returns the same JSON.
pub struct Function {
    name: &'static str,
    /// How many `i32` arguments its core function takes.
    arguments: usize,
    /// Its parameters, as the component declares them.
    signature: &'static str,
    json: String,
}

const TEXT: &str = "(result (result string (error string)))";

impl Guest {
    /// A pack whose one scenario always says `text`.
    pub fn scenario(name: &str, text: &str) -> Self {
        Self::pack(
            json!({ "scenarios": [{ "name": name }] }),
            json!({ "parts": [{ "text": [text] }] }),
        )
    }

    pub fn pack(description: Value, reply: Value) -> Self {
        let functions = vec![
            Function {
                name: "describe",
                arguments: 2,
                signature: r#"(param "source" string)"#,
                json: description.to_string(),
            },
            Function {
                name: "respond",
                arguments: 4,
                signature: r#"(param "request" string) (param "audio" (list u8))"#,
                json: reply.to_string(),
            },
            Function {
                name: "check",
                arguments: 2,
                signature: r#"(param "outcome" string)"#,
                json: "[]".into(),
            },
        ];
        Self {
            export: "parity:scenario/pack@1.0.0".into(),
            functions,
            ..Self::default()
        }
    }

    /// A provider that answers `POST path` by itself, with this response and no body.
    pub fn provider(path: &str, response: Value) -> Self {
        let answer = json!({ "answer": { "kind": "custom", "response": response } });
        let functions = vec![
            Function {
                name: "describe",
                arguments: 0,
                signature: "",
                json: json!({ "routes": [{ "method": "POST", "path": path }] }).to_string(),
            },
            Function {
                name: "decode",
                arguments: 4,
                signature: r#"(param "head" string) (param "body" (list u8))"#,
                json: answer.to_string(),
            },
            Function {
                name: "encode",
                arguments: 2,
                signature: r#"(param "order" string)"#,
                json: "null".into(),
            },
        ];
        Self {
            export: "parity:provider/wire@1.0.0".into(),
            functions,
            ..Self::default()
        }
    }

    /// Gives a provider's description another member.
    pub fn declaring(mut self, member: &str, value: Value) -> Self {
        let describe = &mut self.functions[0];
        let mut description: Value = serde_json::from_str(&describe.json).unwrap();
        description[member] = value;
        describe.json = description.to_string();
        self
    }

    pub fn outer(self, wat: &str) -> Self {
        Self {
            outer: wat.into(),
            ..self
        }
    }

    pub fn inner(self, wat: &str) -> Self {
        Self {
            inner: wat.into(),
            ..self
        }
    }

    pub fn first(self, wat: &str) -> Self {
        Self {
            first: wat.into(),
            ..self
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let Self {
            export,
            outer,
            inner,
            ..
        } = self;
        let mut core = String::new();
        let mut lifted = String::new();
        let mut exported = String::new();
        for (index, function) in self.functions.iter().enumerate() {
            let Function {
                name,
                arguments,
                signature,
                json,
            } = function;
            let at = 1024 + index * 8192;
            let length = json.len();
            let arguments = "i32 ".repeat(*arguments);
            let data: String = json.bytes().map(|byte| format!("\\{byte:02x}")).collect();
            let first = if index == 1 { self.first.as_str() } else { "" };
            core += &format!(
                r#"(data (i32.const {at}) "{data}")
                   (func (export "{name}") (param {arguments}) (result i32)
                     {first} (call $ok (i32.const {at}) (i32.const {length})))"#
            );
            let result = if matches!(*name, "decode" | "encode") {
                "(result (result $parcel (error string)))"
            } else {
                TEXT
            };
            lifted += &format!(
                r#"(func ${name} {signature} {result}
                     (canon lift (core func $i "{name}") (memory $memory) (realloc $realloc)))"#
            );
            exported += &format!(r#"(export "{name}" (func ${name}))"#);
        }
        wat::parse_str(format!(
            r#"(component {outer}
                 (type $thing (resource (rep i32)))
                 (core func $make (canon resource.new $thing))
                 (core module $m
                   (import "host" "make" (func $make (param i32) (result i32)))
                   (memory (export "memory") 1)
                   (func (export "realloc") (param i32 i32 i32 i32) (result i32)
                     (i32.shl (memory.grow (i32.add (i32.shr_u (local.get 3) (i32.const 16)) (i32.const 1))) (i32.const 16)))
                   (func $ok (param i32 i32) (result i32)
                     (i32.store (i32.const 4) (local.get 0)) (i32.store (i32.const 8) (local.get 1)) (i32.const 0))
                   {inner} {core})
                 (core instance $i (instantiate $m (with "host" (instance (export "make" (func $make))))))
                 (alias core export $i "memory" (core memory $memory))
                 (alias core export $i "realloc" (core func $realloc))
                 (type $parcel (record (field "json" string) (field "frames" (list (list u8)))))
                 {lifted}
                 (instance $all (export "parcel" (type $parcel)) {exported})
                 (export "{export}" (instance $all)))"#
        ))
        .unwrap()
    }
}

/// An unstreamed Anthropic request with this prompt.
pub fn message(prompt: &str) -> Value {
    json!({ "model": "m", "max_tokens": 64, "messages": [{ "role": "user", "content": prompt }] })
}

impl Serving {
    /// Asks a scenario. Words after its name go into the prompt.
    pub fn ask(&self, scenario: &str) -> Answer {
        self.post(
            "/v1/messages",
            &message(&format!("PARITY_SCENARIO:{scenario}")),
        )
    }

    /// The most memory that it has held, in MiB.
    pub fn peak_memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let line = status
            .lines()
            .find_map(|line| line.strip_prefix("VmHWM:"))
            .unwrap();
        line.trim_end_matches("kB").trim().parse::<u64>().unwrap() / 1024
    }
}

impl Answer {
    /// The text of an unstreamed Anthropic reply; empty for an error.
    pub fn said(&self) -> String {
        self.json()["content"][0]["text"]
            .as_str()
            .unwrap_or_default()
            .to_owned()
    }
}
