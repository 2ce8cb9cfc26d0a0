//! Whose service a request is for. Others speak OpenAI's format, and take much that OpenAI refuses.

use crate::routes::Target;

/// How the names of OpenAI's own models start. Its open models, `gpt-oss`, are served by others.
const OPENAIS: [&str; 8] = [
    "gpt-",
    "chatgpt-",
    "o1",
    "o3",
    "o4",
    "ft:gpt-",
    "ft:o4",
    "text-embedding-3",
];
/// A model whose name has one of these in it is not served by OpenAI.
const OTHERS: [&str; 24] = [
    "/", ":", "gpt-oss", "stral", "mixtral", "pixtral", "voxtral", "deepseek", "llama", "qwen",
    "qwq", "gemma", "gemini", "claude", "grok", "glm", "kimi", "moonshot", "minimax", "command-",
    "sonar", "compound", "phi-", "nemotron",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Vendor {
    OpenAi,
    Other,
}

impl Vendor {
    /// A request is OpenAI's unless its model or its root plainly says otherwise, so that a test with
    /// a made-up model gets the stricter rules.
    pub fn of(target: &Target, model: &str) -> Self {
        let model = model.to_ascii_lowercase();
        let is_openais = OPENAIS.iter().any(|start| model.starts_with(start));
        if is_openais && !model.starts_with("gpt-oss") {
            return Self::OpenAi;
        }
        if !target.has_own_root || OTHERS.iter().any(|part| model.contains(part)) {
            Self::Other
        } else {
            Self::OpenAi
        }
    }

    pub fn is_openai(self) -> bool {
        self == Self::OpenAi
    }
}
