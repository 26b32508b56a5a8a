//! A reason to hold a fix back.

use std::sync::Arc;

use crate::text::Span;
use crate::text::diagnostic::BuildName;

pub struct Harm {
    /// It goes on from "since": "it would open shop/web to more clients".
    pub reason: String,
    pub build: Option<Arc<BuildName>>,
    /// Places in the later survey that have to do with it.
    pub places: Vec<Span>,
}
