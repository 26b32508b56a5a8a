//! What completion offers.

use gen_lsp_types::CompletionItemKind;

use super::cursor::{Part, Spot};
use crate::text::yaml::emit;

/// One thing that may be typed.
pub struct Offer {
    pub label: String,
    /// What is typed for it.
    pub text: String,
    pub kind: CompletionItemKind,
    /// Markdown.
    pub meaning: String,
    /// Plain text.
    pub detail: String,
}

impl Offer {
    /// One of the words that the language has.
    pub fn word(word: &str, meaning: &str) -> Self {
        let kind = CompletionItemKind::EnumMember;
        Self { label: word.into(), text: word.into(), kind, meaning: meaning.into(), detail: String::new() }
    }

    /// Text that must be read as a string, and so may need quotes.
    pub fn string(text: &str, detail: &str, spot: &Spot) -> Self {
        let mut offer = Self::number(text, detail);
        if !spot.is_quoted {
            offer.text.clear();
            emit::string(&mut offer.text, text);
        }
        offer
    }

    pub fn number(number: &str, detail: &str) -> Self {
        Self { kind: CompletionItemKind::Value, detail: detail.into(), ..Self::word(number, "") }
    }

    /// The same as a key, with its colon unless that is already there.
    pub fn into_key(mut self, spot: &Spot) -> Self {
        if spot.part != (Part::Key { has_colon: true }) && !spot.is_quoted {
            self.text.push_str(": ");
        }
        Self { kind: CompletionItemKind::Property, ..self }
    }
}
