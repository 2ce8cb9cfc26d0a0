//! Redactors: what may be stored, and what a request's fingerprint depends on.
//!
//! Start from the [`Redactor`] trait. The host passes every document through one before it stores
//! the document, and before it matches a request with a recording.

use std::marker::PhantomData;

use serde_json::json;

use crate::{Result, to_json};
use bindings::exports::parity::redactor::rules::Guest;
pub use bindings::exports::parity::redactor::rules::Mode;

/// Rules that take secrets out of JSON. Register them with [`redactor!`](crate::redactor!).
pub trait Redactor {
    /// The name by which messages refer to the redactor.
    const NAME: &str;

    /// The name of its rules, which each cassette stores.
    /// Change it whenever [`Mode::Drop`] changes its output.
    const ALGORITHM: &str;

    /// Takes the text of one JSON value and returns one. An error must not quote the input.
    fn redact(mode: Mode, json: &str) -> Result<String>;
}

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../../wit/redactor.wit",
        pub_export_macro: true,
        export_macro_name: "export_redactor",
    });
}

/// Adapts a [`Redactor`] to the WIT interface.
#[doc(hidden)]
pub struct Export<R>(PhantomData<R>);

impl<R: Redactor> Guest for Export<R> {
    fn describe() -> Result<String> {
        to_json(&json!({ "name": R::NAME, "algorithm": R::ALGORITHM }))
    }

    fn redact(mode: Mode, value: String) -> Result<String> {
        R::redact(mode, &value)
    }
}

/// Exports a type that implements [`Redactor`](crate::redactor::Redactor) as the crate's component.
#[macro_export]
macro_rules! redactor {
    ($redactor:ty) => {
        #[cfg(target_family = "wasm")]
        const _: () = {
            type Exported = $crate::redactor::Export<$redactor>;
            $crate::redactor::bindings::export_redactor!(
                Exported with_types_in $crate::redactor::bindings
            );
        };
    };
}
