//! Completion. A marker is put in place of the word at the cursor, and its place in the tree says what may go there.

use std::ops::Range;

use gen_lsp_types::{
    CompletionItem, CompletionItemTextEdit, Documentation, MarkupContent, MarkupKind, TextEdit,
};

use super::cursor::{self, ITEM, Language, Part, Spot};
use super::document::Document;
use super::names::{self, Draft, MARKER};
use super::offer::Offer;
use super::sketch;
use super::vocabulary::{Forms, annotation_meaning};
use super::workspace::Workspace;
use crate::commands::CATALOG;
use crate::platform::annotations;
use crate::project::{Error, comments};
use crate::text::{Group, Span};

pub fn at(workspace: &Workspace, document: &Document, offset: usize) -> Result<Vec<CompletionItem>, Error> {
    let (text, word) = (&document.text, cursor::word_at(&document.text, offset));
    let before = cursor::line_before(text, word.start);
    if comments::expects_code(before) {
        return Ok(items(document, word, "", warning_codes()));
    }
    if &text[word.clone()] == ITEM {
        return Ok(Vec::new());
    }
    // Straight after a key's colon, the value needs a space before it. A port's `80:http` has none.
    let follows_key = before.strip_suffix(':').is_some_and(|key| key.ends_with(char::is_alphabetic));
    let space = if follows_key { " " } else { "" };
    let marked = [&text[..word.start], space, MARKER, &text[word.end..]].concat();
    let documents = sketch::documents(&marked);
    let Some(spot) = Spot::find(&document.path, &documents, word.start + space.len()) else {
        return Ok(Vec::new());
    };
    let draft = Draft { workspace, document, text: &marked, documents: &documents, spot: &spot };
    let is_whole = (spot.span.end - spot.span.start) as usize == MARKER.len();
    let offers = match spot.part {
        Part::Key { .. } if is_whole => keys(&draft, &spot.path[..spot.path.len() - 1])?,
        Part::Key { .. } => Vec::new(),
        Part::Value if !is_whole => names::container_ports(&draft)?,
        Part::Value => {
            let mut offers = values(&spot);
            offers.extend(names::values(&draft)?);
            // After a dash, a word may also become the first key of a map.
            if spot.path.last() == Some(&ITEM) && before.trim_end().ends_with(ITEM) {
                offers.extend(keys(&draft, &spot.path)?);
            }
            offers
        }
    };
    Ok(items(document, word, space, offers))
}

/// The keys that the map at `path` does not have yet.
fn keys(draft: &Draft, path: &[&str]) -> Result<Vec<Offer>, Error> {
    let spot = draft.spot;
    let mut offers: Vec<Offer> = if spot.in_annotations(path) == Some(&[]) {
        let current = annotations::all().iter().filter(|known| known.is_worth_writing());
        current.map(|known| Offer::word(&known.key, &annotation_meaning(known))).collect()
    } else {
        Forms::at(spot.language, path).keys().map(|(key, meaning)| Offer::word(key, meaning)).collect()
    };
    offers.extend(names::keys(draft, path)?);
    let written: foldhash::HashSet<&str> =
        spot.parent.entries().iter().map(|entry| entry.key.as_str()).collect();
    offers.retain(|offer| !written.contains(offer.label.as_str()));
    Ok(offers.into_iter().map(|offer| offer.into_key(spot)).collect())
}

fn values(spot: &Spot) -> Vec<Offer> {
    let keys = spot.keys();
    if let Some([key]) = spot.in_annotations(&keys) {
        let rows = annotations::lookup(key).into_iter().flat_map(|known| &known.rows);
        return rows.flat_map(|row| row.kind.words()).map(|word| Offer::string(word, "", spot)).collect();
    }
    match (spot.language, &keys[..]) {
        (Language::Spec, _) if cursor::in_component(&keys) == Some(&["ignore"]) => warning_codes(),
        (Language::Config, ["ignore"] | ["paths", _, "ignore"]) => warning_codes(),
        (Language::Config, ["deny"] | ["paths", _, "deny"]) => {
            let groups = Group::ALL.map(|group| Offer::word(group.name(), "Every warning of this group."));
            [Offer::word("warnings", "Every warning.")]
                .into_iter()
                .chain(groups)
                .chain(warning_codes())
                .collect()
        }
        _ => Forms::at(spot.language, &spot.path).values().iter().map(|word| Offer::word(word, "")).collect(),
    }
}

fn warning_codes() -> Vec<Offer> {
    let warnings = CATALOG.rules().into_iter().filter(|rule| rule.group.is_some());
    warnings.map(|rule| Offer::word(rule.code, rule.summary())).collect()
}

/// Each offer once and in its order, in place of the bytes of `word`.
fn items(
    document: &Document,
    word: Range<usize>,
    space: &str,
    mut offers: Vec<Offer>,
) -> Vec<CompletionItem> {
    let range = document.ruler().range(Span { start: word.start as u32, end: word.end as u32 });
    let mut seen = foldhash::HashSet::default();
    offers.retain(|offer| seen.insert(offer.label.clone()));
    let if_any = |text: String| Some(text).filter(|text| !text.is_empty());
    let item = |(position, offer): (usize, Offer)| CompletionItem {
        label: offer.label,
        kind: Some(offer.kind),
        detail: if_any(offer.detail),
        documentation: if_any(offer.meaning)
            .map(|value| Documentation::MarkupContent(MarkupContent { kind: MarkupKind::Markdown, value })),
        sort_text: Some(format!("{position:06}")),
        text_edit: Some(CompletionItemTextEdit::TextEdit(TextEdit {
            range,
            new_text: format!("{space}{}", offer.text),
        })),
        ..Default::default()
    };
    offers.into_iter().enumerate().map(item).collect()
}
