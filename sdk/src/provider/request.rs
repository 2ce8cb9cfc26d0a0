//! Helpers for claiming a request and for refusing it, in `describe` and `decode`.

use crate::model::{ApiError, Decoded, Head, Route};

/// The result of checking a request: nothing, or the error with which the API refuses it.
pub type Verdict = Result<(), ApiError>;

/// Returns a 400 with a formatted message unless the condition holds.
/// `at PARAMETER =>` before the message names the parameter at fault.
///
/// ```
/// use parity_sdk::{provider::Verdict, require};
///
/// fn check_choices(n: u32) -> Verdict {
///     require!(n > 0, at "n" => "Expected at least 1, not {n}.");
///     Ok(())
/// }
///
/// assert_eq!(check_choices(0).unwrap_err().status, 400);
/// ```
#[macro_export]
macro_rules! require {
    ($holds:expr, at $param:expr => $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::provider::ApiError::invalid(format!($($message)*)).at($param));
        }
    };
    ($holds:expr, $($message:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::provider::ApiError::invalid(format!($($message)*)));
        }
    };
}

impl ApiError {
    /// Names the parameter at fault.
    pub fn at(mut self, param: impl Into<String>) -> Self {
        self.param = Some(param.into());
        self
    }

    /// Sets the API's own word for the error.
    pub fn with_code(mut self, code: &str) -> Self {
        self.code = Some(code.into());
        self
    }
}

impl Route {
    /// Claims a path under any root, as a [last resort](Self::last_resort).
    pub fn under_any_root(method: &str, path: &str) -> Self {
        Self {
            last_resort: true,
            ..Self::new(method, &format!("*{path}"))
        }
    }

    /// Claims only the requests that have this header.
    pub fn with_header(mut self, name: &str) -> Self {
        self.header = Some(name.into());
        self
    }
}

impl Head {
    /// Whether any of these headers is present and not empty.
    pub fn has_any(&self, names: &[&str]) -> bool {
        let mut values = names.iter().filter_map(|name| self.header(name));
        values.any(|value| !value.is_empty())
    }

    /// For a route under any root: the answer to a path that comes of a wrong base URL, and that no real
    /// service has. Such are `/v1/v1/messages` and `/v1/responses/chat/completions`.
    pub fn unserved_if_base_url_is_wrong(&self) -> Option<Decoded> {
        const ENDPOINTS: [&str; 6] = [
            "/chat/completions",
            "/completions",
            "/responses",
            "/embeddings",
            "/messages",
            "/chat",
        ];
        let without_endpoint = |path: &str| {
            let mut endpoints = ENDPOINTS.iter();
            endpoints.find_map(|endpoint| path.strip_suffix(endpoint).map(str::to_owned))
        };
        let root = without_endpoint(&self.path).unwrap_or_default();
        let before = without_endpoint(root.trim_end_matches("/v1"));
        if before.is_some_and(|before| before.ends_with("/v1")) {
            let reason = "it has one endpoint after another; check the base URL";
            return Some(Decoded::Unserved(reason.into()));
        }

        let is_version = |segment: &str| matches!(segment.as_bytes(), [b'v', b'0'..=b'9', ..]);
        let segments = self.path.split('/');
        let mut neighbours = segments.clone().zip(segments.skip(1));
        let is_doubled = neighbours.any(|(one, next)| is_version(one) && is_version(next));
        is_doubled.then(|| Decoded::Unserved("it has a version twice; check the base URL".into()))
    }
}
