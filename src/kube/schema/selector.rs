//! Label selectors.

use super::Review;
use super::model::*;
use super::syntax::{LABEL_KEY, LABEL_VALUE};
use crate::text::yaml::Node;

/// In a built-in kind.
pub const SELECTOR: Schema = object! {
    "matchLabels": map(Some(&LABEL_KEY), &text(&LABEL_VALUE)),
    "matchExpressions": list(&object! {
        "key": text(&LABEL_KEY).required(),
        "operator": word(&["In", "NotIn", "Exists", "DoesNotExist"]).required(),
        "values": list(&text(&LABEL_VALUE)),
    }.checked(&[values_fit_operator])),
};

/// In a custom resource, where the server checks only the types.
pub const LOOSE_SELECTOR: Schema = object! {
    "matchLabels": map(None, &TEXT),
    "matchExpressions": list(&object! { "key": TEXT.required(), "operator": TEXT.required(), "values": TEXTS }.closed()),
}
.closed();

fn values_fit_operator<'n>(review: &mut Review<'n>, expression: &'n Node) {
    let Some(operator) = review.get(expression, "operator") else { return };
    let compares = matches!(review.text_of(operator), "In" | "NotIn");
    match review.items(expression, "values").first() {
        None if compares => review.missing(expression, "values", "", "list the values, or use `Exists`"),
        Some(value) if !compares => {
            review.conflict(value, operator, "this operator takes no `values`", "remove them, or use `In`");
        }
        _ => {}
    }
}
