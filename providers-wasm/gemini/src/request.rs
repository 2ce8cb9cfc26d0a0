//! A request body, borrowed. As in any Google API, a member may be named in either case, and a
//! list of one may be written without its brackets.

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
    /// How `countTokens` is given more than contents.
    #[serde(alias = "generate_content_request")]
    pub generate_content_request: Option<Box<Request<'a>>>,
}

#[derive(Default, Deserialize)]
#[serde(default, expecting = "a content object")]
pub struct Content<'a> {
    pub role: Option<String>,
    #[serde(borrow, deserialize_with = "repeated")]
    pub parts: Vec<Part<'a>>,
}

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

/// A declaration, a call or a response.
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
    pub fn functions(&self) -> impl Iterator<Item = &Function<'_>> {
        self.tools.iter().flat_map(|tool| &tool.functions)
    }

    /// The size of what a model would read: the system instruction, the tools and the contents.
    pub fn tokens(&self) -> u64 {
        let parts = || {
            self.contents
                .iter()
                .chain(&self.system_instruction)
                .flat_map(|content| &content.parts)
        };
        let used =
            parts().flat_map(|part| part.function_call.iter().chain(&part.function_response));
        let functions = used
            .chain(self.functions())
            .flat_map(|f| [f.args, f.response, f.description, f.parameters, f.schema]);
        estimate_tokens(
            parts()
                .map(|part| part.text)
                .chain(functions)
                .map(|member| member.json().len())
                .sum(),
        )
    }
}

impl Content<'_> {
    pub fn calls(&self) -> impl Iterator<Item = &Function<'_>> {
        self.parts
            .iter()
            .filter_map(|part| part.function_call.as_ref())
    }

    pub fn responses(&self) -> impl Iterator<Item = &Function<'_>> {
        self.parts
            .iter()
            .filter_map(|part| part.function_response.as_ref())
    }

    pub fn is_model(&self) -> bool {
        self.role
            .as_ref()
            .is_some_and(|role| role.eq_ignore_ascii_case("model"))
    }

    pub fn speaker(&self) -> Speaker {
        match self.responses().next() {
            _ if self.is_model() => Speaker::Assistant,
            Some(_) => Speaker::Tool,
            None => Speaker::User,
        }
    }

    pub fn text(&self) -> String {
        let texts = self
            .parts
            .iter()
            .filter(|part| part.text.is_string())
            .map(|part| part.text.get());
        texts.collect::<Vec<String>>().join("\n")
    }
}

fn repeated<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<T>, D::Error> {
    struct Repeated<T>(PhantomData<T>);
    impl<'de, T: Deserialize<'de>> Visitor<'de> for Repeated<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a list of objects")
        }

        fn visit_unit<E: Error>(self) -> Result<Vec<T>, E> {
            Ok(Vec::new())
        }

        fn visit_map<A: MapAccess<'de>>(self, only: A) -> Result<Vec<T>, A::Error> {
            Ok(vec![T::deserialize(MapAccessDeserializer::new(only))?])
        }

        fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(SeqAccessDeserializer::new(list))
        }
    }
    deserializer.deserialize_any(Repeated(PhantomData))
}
