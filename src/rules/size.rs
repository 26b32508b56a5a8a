//! Services that are too large for the API server, or for client-side apply.

use super::Review;
use crate::kube::{ANNOTATION_BYTES, Field, LAST_APPLIED_ANNOTATION, ServiceView, Size};
use crate::text::declare_rules;

declare_rules! {
    /// The Service is too large for the API server.
    ///
    /// A request holds at most 3 MiB of JSON, and etcd stores at most 1.5 MiB unless it is set up otherwise.
    /// Split the Service. Until it fits, `render` runs no other rule on it.
    SERVICE_TOO_LARGE = Error("service-too-large");

    /// The Service is too large for client-side `kubectl apply`.
    ///
    /// Client-side apply copies the whole manifest into an annotation, and the annotations may hold 256 KiB in
    /// all. Make the Service smaller. Or apply it with `--server-side`, and then ignore this warning.
    pub(super) TOO_LARGE_TO_APPLY = Advice("too-large-to-apply");
}

const REQUEST_BYTES: usize = 3 * 1024 * 1024;
const STORED_BYTES: usize = 1536 * 1024;

/// Gives whether the server can take a Service of this size.
pub fn check(review: &mut Review, size: &Size) -> bool {
    // An annotation counts as itself and again in JSON, which takes up to six bytes for one.
    8 * size.in_memory() < ANNOTATION_BYTES || review.service.is_dump() || check_large(review, size)
}

#[cold]
fn check_large(review: &mut Review, size: &Size) -> bool {
    let too_large = |review: &mut Review, what: &str, bytes: usize, limit: usize| {
        let message = format!("the Service takes {bytes} bytes or more {what}, and the limit is {limit}");
        review.report(Field::metadata("name"), SERVICE_TOO_LARGE.says(message, "split it"));
        false
    };
    let annotations = review.service.annotations().iter().filter(|(key, _)| *key != LAST_APPLIED_ANNOTATION);
    let annotations: usize = annotations.map(|(key, value)| key.len() + value.len()).sum();
    if annotations > ANNOTATION_BYTES {
        // That has an error of its own, which names the annotation.
        return true;
    }
    if size.stored() > STORED_BYTES {
        return too_large(review, "in etcd", size.stored(), STORED_BYTES);
    }
    let json = serde_json::to_string(review.service).unwrap_or_default();
    // Go writes each of these as `\u00XX`.
    let sent = json.len() + 5 * json.matches(['<', '>', '&']).count();
    if sent > REQUEST_BYTES {
        return too_large(review, "as JSON", sent, REQUEST_BYTES);
    }
    let applied = annotations + LAST_APPLIED_ANNOTATION.len() + sent;
    if applied > ANNOTATION_BYTES {
        let message = format!(
            "client-side apply would bring the annotations to {applied} bytes, and the limit is {ANNOTATION_BYTES}"
        );
        let problem = TOO_LARGE_TO_APPLY.says(message, "apply it with `kubectl apply --server-side`");
        review.report(Field::metadata("name"), problem);
    }
    true
}
