//! A refused request, in the form of Azure's errors.

use serde_json::{Value as Json, json};

use crate::base::time::Length;
use crate::base::words::excerpt;
use crate::sim::SimulationError;

pub(super) struct Fault {
    pub(super) status: u16,
    pub(super) code: String,
    pub(super) message: String,
    values: Vec<(&'static str, String)>,
    /// On the service's clock.
    pub(super) retry_after: Option<Length>,
}

impl Fault {
    pub(super) fn new(status: u16, code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { status, code: code.into(), message: message.into(), values: Vec::new(), retry_after: None }
    }

    pub(super) fn with(mut self, key: &'static str, value: impl Into<String>) -> Self {
        self.values.push((key, value.into()));
        self
    }

    /// `kind` is capitalised, as in the code.
    pub(super) fn not_found(kind: &str, id: &str) -> Self {
        let message = format!("The {} `{}` does not exist.", kind.to_lowercase(), excerpt(id));
        Self::new(404, format!("{kind}NotFound"), message)
    }

    pub(super) fn exists(kind: &str, id: &str) -> Self {
        Self::conflict(&format!("{kind}Exists"), format!("The {} `{id}` already exists.", kind.to_lowercase()))
    }

    pub(super) fn conflict(code: &str, message: impl Into<String>) -> Self {
        Self::new(409, code, message)
    }

    /// For a conflict that has no code of its own.
    pub(super) fn wrong_state(message: impl Into<String>) -> Self {
        Self::conflict("OperationInvalidForCurrentState", message)
    }

    pub(super) fn missing(property: &str) -> Self {
        Self::new(400, "MissingRequiredProperty", format!("The request lacks `{property}`."))
            .with("PropertyName", property)
    }

    /// `reason` is a clause, to follow the property's name.
    pub(super) fn invalid(property: &str, reason: impl std::fmt::Display) -> Self {
        let fault = Self::new(400, "InvalidPropertyValue", format!("`{property}` {reason}."));
        fault.with("PropertyName", property).with("Reason", reason.to_string())
    }

    pub(super) fn invalid_query(parameter: &str, reason: impl std::fmt::Display) -> Self {
        Self::new(400, "InvalidQueryParameterValue", format!("`{parameter}` {reason}."))
            .with("QueryParameterName", parameter)
    }

    /// `trailer` follows the message.
    pub(super) fn to_json(&self, trailer: &str) -> Json {
        let mut body =
            json!({ "code": self.code, "message": { "lang": "en-US", "value": self.message.clone() + trailer } });
        if !self.values.is_empty() {
            body["values"] = self.values.iter().map(|(key, value)| json!({ "key": key, "value": value })).collect();
        }
        body
    }
}

impl From<SimulationError> for Fault {
    fn from(error: SimulationError) -> Self {
        Self::new(500, "InternalError", error.to_string())
    }
}
