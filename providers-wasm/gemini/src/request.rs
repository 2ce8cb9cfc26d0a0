//! The body of a request, as `validate` and `decode` read it. It borrows from the body.
//!
//! As in any Google API, a member may be named in camel case or in snake case, and a list of one
//! may be written without its brackets.

use std::fmt;
use std::marker::PhantomData;

use parity_sdk::model::estimate_tokens;
use parity_sdk::provider::{Member, Speaker};
use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a JSON object")]
pub struct Request<'a> {
    #[serde(borrow, deserialize_with = "repeated")]
    pub contents: Vec<Content<'a>>,
    #[serde(alias = "system_instruction")]
    pub system_instruction: Option<Content<'a>>,
    #[serde(deserialize_with = "repeated")]
    pub tools: Vec<Tool<'a>>,
    #[serde(alias = "tool_config")]
    pub tool_config: Option<ToolConfig>,
    #[serde(alias = "generation_config")]
    pub generation_config: Option<GenerationConfig>,
    /// The name of a cache, whose contents come before the request's own.
    #[serde(alias = "cached_content")]
    pub cached_content: Option<String>,
    /// A whole request to be counted. `countTokens` takes it in place of bare contents.
    #[serde(alias = "generate_content_request")]
    pub generate_content_request: Option<Box<Request<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
pub struct ToolConfig {
    #[serde(alias = "function_calling_config")]
    function_calling_config: Option<FunctionCallingConfig>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "an object")]
struct FunctionCallingConfig {
    #[serde(alias = "allowed_function_names")]
    allowed_function_names: Option<Vec<String>>,
}

impl ToolConfig {
    /// The functions among which the model must choose.
    pub fn allowed_functions(&self) -> impl Iterator<Item = &String> {
        let configs = self.function_calling_config.iter();
        configs.flat_map(|config| config.allowed_function_names.iter().flatten())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object")]
pub struct GenerationConfig {
    pub temperature: Option<f64>,
}

/// What other APIs call a message.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "a content object")]
pub struct Content<'a> {
    pub role: Option<String>,
    #[serde(borrow, deserialize_with = "repeated")]
    pub parts: Vec<Part<'a>>,
}

/// A piece of a content. Its kind shows in which member it has.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", expecting = "a part object")]
pub struct Part<'a> {
    #[serde(borrow)]
    pub text: Member<'a>,
    pub thought: Option<bool>,
    #[serde(alias = "thought_signature")]
    pub thought_signature: Option<String>,
    #[serde(alias = "function_call")]
    pub function_call: Option<Function<'a>>,
    #[serde(alias = "function_response")]
    pub function_response: Option<Function<'a>>,
    #[serde(alias = "inline_data")]
    pub inline_data: Member<'a>,
    #[serde(alias = "file_data")]
    pub file_data: Member<'a>,
}

/// A function, as a tool declares it, as the model calls it or as the client responds to it.
#[derive(Deserialize)]
#[serde(expecting = "a function object")]
pub struct Function<'a> {
    pub name: String,
    pub id: Option<String>,
    #[serde(borrow, default)]
    pub args: Member<'a>,
    #[serde(default)]
    pub response: Member<'a>,
    #[serde(default)]
    description: Member<'a>,
    #[serde(default)]
    parameters: Member<'a>,
    #[serde(
        default,
        rename = "parametersJsonSchema",
        alias = "parameters_json_schema"
    )]
    schema: Member<'a>,
}

#[derive(Deserialize)]
#[serde(expecting = "a tool object")]
pub struct Tool<'a> {
    #[serde(
        borrow,
        default,
        rename = "functionDeclarations",
        alias = "function_declarations"
    )]
    #[serde(deserialize_with = "repeated")]
    functions: Vec<Function<'a>>,
}

impl Request<'_> {
    /// The functions that the client offers.
    pub fn functions(&self) -> impl Iterator<Item = &Function<'_>> {
        self.tools.iter().flat_map(|tool| &tool.functions)
    }

    /// The size of what a model would read: the system instruction, the tools and the contents.
    pub fn tokens(&self) -> u64 {
        let contents = self.contents.iter().chain(&self.system_instruction);
        let parts = contents.flat_map(|content| &content.parts);
        let part_bytes: usize = parts.map(Part::bytes).sum();
        let tool_bytes: usize = self.functions().map(Function::bytes).sum();
        estimate_tokens(part_bytes + tool_bytes)
    }
}

impl Content<'_> {
    pub fn function_calls(&self) -> impl Iterator<Item = &Function<'_>> {
        self.parts
            .iter()
            .filter_map(|part| part.function_call.as_ref())
    }

    pub fn function_responses(&self) -> impl Iterator<Item = &Function<'_>> {
        self.parts
            .iter()
            .filter_map(|part| part.function_response.as_ref())
    }

    pub fn is_from_model(&self) -> bool {
        let role = self.role.as_deref().unwrap_or_default();
        role.eq_ignore_ascii_case("model")
    }

    pub fn speaker(&self) -> Speaker {
        if self.is_from_model() {
            Speaker::Assistant
        } else if self.function_responses().next().is_some() {
            Speaker::Tool
        } else {
            Speaker::User
        }
    }

    /// The content's texts, a line apart.
    pub fn text(&self) -> String {
        let text_parts = self.parts.iter().filter(|part| part.text.is_string());
        let texts: Vec<String> = text_parts.map(|part| part.text.get()).collect();
        texts.join("\n")
    }
}

impl Part<'_> {
    fn bytes(&self) -> usize {
        let functions = self.function_call.iter().chain(&self.function_response);
        let function_bytes: usize = functions.map(Function::bytes).sum();
        self.text.json().len() + function_bytes
    }
}

impl Function<'_> {
    fn bytes(&self) -> usize {
        let members = [
            self.args,
            self.response,
            self.description,
            self.parameters,
            self.schema,
        ];
        members.iter().map(|member| member.json().len()).sum()
    }
}

/// Reads a list of objects, which may also be written as null or as its only object.
fn repeated<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_any(RepeatedVisitor(PhantomData))
}

struct RepeatedVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for RepeatedVisitor<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of objects")
    }

    fn visit_unit<E: Error>(self) -> Result<Vec<T>, E> {
        Ok(Vec::new())
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<Vec<T>, A::Error> {
        let only = T::deserialize(MapAccessDeserializer::new(object))?;
        Ok(vec![only])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(list))
    }
}
