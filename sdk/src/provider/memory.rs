//! Helpers for an API that holds state between requests. The host keeps it, for one session and
//! within a bound, so any value may be gone when it is asked for.

use serde::Deserialize;

use crate::model::{ApiError, Recalled, Response};

/// Gives the [`Recalled`] for a key, or with `all`, for every key that starts so.
///
/// The first time, it returns from the function, which must give a `Result<Decoded, _>`. The host
/// then has the request decoded again. A request can recall once.
///
/// ```
/// use parity_sdk::provider::{ApiError, Decoded, Head, Response};
/// use parity_sdk::recall;
///
/// fn count_notes(head: &Head) -> Result<Decoded, ApiError> {
///     let notes = &recall!(head, all "note/").values;
///     Ok(Response::json(200, &notes.len()).answer("notes"))
/// }
///
/// assert!(matches!(count_notes(&Head::default()), Ok(Decoded::RecallAll(_))));
/// ```
#[macro_export]
macro_rules! recall {
    ($head:expr, all $start:expr) => {
        match &$head.recalled {
            Some(recalled) => recalled,
            None => return Ok($crate::provider::Decoded::RecallAll($start.into())),
        }
    };
    ($head:expr, $key:expr) => {
        match &$head.recalled {
            Some(recalled) => recalled,
            None => return Ok($crate::provider::Decoded::Recall($key.into())),
        }
    };
}

/// Reads JSON that the provider had the host remember.
pub fn read_remembered<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, ApiError> {
    serde_json::from_str(json)
        .map_err(|error| ApiError::new(500, format!("What the mock stored is damaged: {error}")))
}

impl Recalled {
    /// The value, read as JSON, if there is one.
    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Result<Option<T>, ApiError> {
        self.value.as_deref().map(read_remembered).transpose()
    }

    /// Each of the `values`, read as JSON.
    pub fn read_all<'a, T: Deserialize<'a>>(&'a self) -> Result<Vec<T>, ApiError> {
        let values = self.values.iter();
        values.map(|value| read_remembered(value)).collect()
    }

    /// 24 digits for the id of what the request creates.
    pub fn new_id(&self) -> String {
        format!("{:024}", self.serial)
    }
}

impl Response {
    /// Has the host keep a value for later requests.
    pub fn remembering(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        let entry = (key.into(), value.into());
        match self.remember {
            None => self.remember = Some(entry),
            Some(_) => self.remember_too.push(entry),
        }
        self
    }

    /// Has the host drop a value.
    pub fn forgetting(mut self, key: impl Into<String>) -> Self {
        self.forget.push(key.into());
        self
    }
}
