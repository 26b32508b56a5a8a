//! Reads the body of a message, and answers one that cannot be read.

use lsp_server::{ErrorCode, Message};
use serde_json::{Value, json};

/// A message that is no request, notification or response.
pub struct Malformed {
    /// Null if it has none that could be read.
    id: Value,
    code: ErrorCode,
    reason: String,
}

impl Malformed {
    pub fn unreadable(reason: String) -> Self {
        Self { id: Value::Null, code: ErrorCode::ParseError, reason }
    }

    /// The library's own type for a response cannot have a null id.
    pub fn response(&self) -> Value {
        json!({"jsonrpc": "2.0", "id": self.id, "error": {"code": self.code as i32, "message": self.reason}})
    }
}

/// The keys say what it is meant to be. The library would take a request with a wrong id for a notification, and
/// its sender would wait for ever.
pub fn parse(body: &[u8]) -> Result<Message, Malformed> {
    let value: Value = serde_json::from_slice(body)
        .map_err(|error| Malformed::unreadable(format!("the message is not JSON: {error}")))?;
    let has = |key| value.get(key).is_some();
    let is_response = !has("method") && (has("result") || has("error"));
    // The id of a response is one of ours, and would mean another request to the editor.
    let id = value.get("id").filter(|id| !is_response && (id.is_string() || id.is_number())).cloned();
    let message = match has("id") {
        _ if !value.is_object() => Err(serde::de::Error::custom("expected one object")),
        _ if is_response => serde_json::from_value(value).map(Message::Response),
        true => serde_json::from_value(value).map(Message::Request),
        false => serde_json::from_value(value).map(Message::Notification),
    };
    message.map_err(|error| Malformed {
        id: id.unwrap_or_default(),
        code: ErrorCode::InvalidRequest,
        reason: format!("the message is not JSON-RPC: {error}"),
    })
}
