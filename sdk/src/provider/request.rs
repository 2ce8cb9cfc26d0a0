//! Helpers for claiming a request and for refusing it, in `describe` and `decode`.

use crate::model::{ApiError, Head, Route};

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
}
