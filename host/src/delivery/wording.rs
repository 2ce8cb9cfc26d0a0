//! Errors in the words of the API that was called.

use anyhow::Result;
use bytes::Bytes;
use hyper::header::{CONTENT_TYPE, DATE, HeaderName, HeaderValue, RETRY_AFTER};
use serde_json::Value;

use super::fault::api_error;
use crate::components::catalog::Provider;
use crate::http::listener;
use crate::model::{ApiError, Content, Fault, Order, Response};

/// The time that every response gives, since a clock would give one request different bytes.
const FIXED_DATE: HeaderValue = HeaderValue::from_static("Thu, 01 Jan 2026 00:00:00 GMT");

/// Who words the errors of one request.
pub struct Wording<'a> {
    /// Without a provider, an error has parity's own shape.
    pub provider: Option<&'a Provider>,
    /// The seed of the ids in an error.
    pub id: &'a str,
    /// What the provider kept from decoding the request, or null.
    pub context: &'a Value,
}

impl Wording<'_> {
    pub async fn error(&self, error: ApiError) -> Result<hyper::Response<Bytes>> {
        let Some(provider) = self.provider else {
            let response = hyper::Response::builder()
                .status(error.status)
                .header(CONTENT_TYPE, "application/json");
            let body = listener::error_body(&error.message);
            return Ok(response.body(body.to_string().into())?);
        };
        let order = Order {
            id: self.id.to_owned(),
            context: self.context.clone(),
            stream: false,
            content: Content::Error(error),
            shaping: None,
        };
        let response = provider.encode(&order).await?;
        Ok(head_of(&response).map(|()| response.frames.concat().into()))
    }

    /// The HTTP error that a fault stands for.
    pub async fn fault(&self, fault: &Fault) -> Result<hyper::Response<Bytes>> {
        let mut response = self.error(api_error(fault)).await?;
        if let Some(seconds) = fault.retry_after {
            response.headers_mut().append(RETRY_AFTER, seconds.into());
        }
        for (name, value) in &fault.headers {
            let name = HeaderName::try_from(name)?;
            response.headers_mut().insert(name, value.try_into()?);
        }
        Ok(response)
    }
}

/// The status and the headers of what a provider wrote. Its step, if it has one, is an extension.
pub fn head_of(response: &Response) -> hyper::Response<()> {
    let mut head = hyper::Response::builder().status(response.status);
    for (name, value) in &response.headers {
        head = head.header(name, value);
    }
    if let Some(step) = &response.step {
        head = head.extension(step.clone());
    }
    let mut head = head
        .body(())
        .expect("a provider's status and headers have been checked");
    head.headers_mut().entry(DATE).or_insert(FIXED_DATE);
    head
}
