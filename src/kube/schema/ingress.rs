//! Ingress and IngressClass.

use super::Review;
use super::model::*;
use super::syntax::{self, *};
use super::{CONFLICTING_FIELDS, is_dump};
use crate::kube::{Field, names};
use crate::text::quoted;
use crate::text::yaml::Node;

pub const CHANGES_SINCE_BETA: &str = "; there each path needs a `pathType`, a backend is `service: {name: web, port: \
     {number: 80}}`, and `spec.backend` is `spec.defaultBackend`";

pub const INGRESS: Schema = with_spec!(SPEC.required()).checked(&[classes_agree]);

const SPEC: Schema = object! {
    "ingressClassName": text(&SUBDOMAIN),
    "defaultBackend": BACKEND,
    "tls": list(&object! { "hosts": list(&text(&HOST)), "secretName": text(&SUBDOMAIN).or_empty() }),
    "rules": list(&object! {
        "host": text(&HOST_BUT_NO_ADDRESS).or_empty(),
        "http": object! { "paths": list(&PATH).not_empty().required() },
    }),
}
.checked(&[leads_somewhere]);

const PATH: Schema = object! {
    "path": TEXT,
    "pathType": word(&["Prefix", "Exact", "ImplementationSpecific"]).required(),
    "backend": BACKEND.required(),
}
.checked(&[path_fits_type]);

const BACKEND: Schema = object! {
    "service": object! {
        "name": TEXT.not_empty().required().checked(&[is_service_name]),
        "port": object! { "number": number(0, 65535), "name": text(&PORT_NAME).or_empty() }
            .required()
            .checked(&[has_name_or_number]),
    },
    "resource": object! { ..REFERENCE, },
}
.checked(&[has_one_target]);

const REFERENCE: Fields = &[
    ("apiGroup", text(&SUBDOMAIN)),
    ("kind", text(&SEGMENT).not_empty().required()),
    ("name", text(&SEGMENT).not_empty().required()),
];

pub const CLASS: Schema = with_spec!(
    object! {
        "controller": text(&CONTROLLER).at_most(250).required(),
        "parameters": object! { ..REFERENCE, "scope": word(&["Cluster", "Namespace"]), "namespace": text(&LABEL) }
            .checked(&[namespace_fits_scope]),
    }
    .required()
);

const SEGMENT: Syntax = Syntax::new("a name without `/` and `%`", |text| {
    require(!matches!(text, "." | "..") && !text.contains(['/', '%']), "cannot be part of a URL")
});
const SERVICE_NAME: Syntax =
    Syntax::new("the name of a Service, such as `web`", names::letter_first_label).mended_by(service_of);
const ABSOLUTE_PATH: Syntax = Syntax::new(PATH_EXAMPLE, |text| {
    require(text.is_empty() || text.starts_with('/'), "must start with `/`")
})
.mended_by(|text| format!("/{}", text.trim_start_matches(['^', '/'])));

/// A backend is in the Ingress's own namespace, so dropping a `.namespace` would be no mend.
fn service_of(text: &str) -> String {
    text.to_lowercase().replace('_', "-")
}

fn is_service_name<'n>(review: &mut Review<'n>, name: &'n Node) {
    review
        .expect(name, if review.version.allows_digit_first_names() { &syntax::LABEL } else { &SERVICE_NAME });
}

fn leads_somewhere<'n>(review: &mut Review<'n>, spec: &'n Node) {
    if review.items(spec, "rules").is_empty() && review.get(spec, "defaultBackend").is_none() {
        review.needs_one_of(
            spec,
            &["rules", "defaultBackend"],
            "add a rule with a host, a path and a backend",
        );
    }
}

fn path_fits_type<'n>(review: &mut Review<'n>, item: &'n Node) {
    let is_literal = review.text(item, "pathType") != Some("ImplementationSpecific");
    match review.get(item, "path") {
        Some(path) => review.expect(path, if is_literal { &LITERAL_PATH } else { &ABSOLUTE_PATH }),
        None if is_literal => review.missing(item, "path", " for this `pathType`", "add `path: /`"),
        None => {}
    }
}

fn has_one_target<'n>(review: &mut Review<'n>, backend: &'n Node) {
    review.not_both(backend, "service", "resource");
    if review.get(backend, "service").or(review.get(backend, "resource")).is_none() {
        review.needs_one_of(
            backend,
            &["service", "resource"],
            "add `service: {name: web, port: {number: 80}}`",
        );
    }
}

fn has_name_or_number<'n>(review: &mut Review<'n>, port: &'n Node) {
    let has_name = review.text(port, "name").is_some_and(|name| !name.is_empty());
    match (review.number(port, "number").is_some_and(|number| number != 0), has_name) {
        (true, true) => review.not_both(port, "number", "name"),
        (false, false) => review.needs_one_of(port, &["number", "name"], "add a port such as `number: 80`"),
        _ => {}
    }
}

/// The server asks this only of a new Ingress.
fn classes_agree<'n>(review: &mut Review<'n>, root: &'n Node) {
    const KEY: &str = "kubernetes.io/ingress.class";
    if let Some(annotated) = root.text_at(&["metadata", "annotations", KEY])
        && let Some(class) = review.text(root, "spec.ingressClassName")
        && annotated != class
        && !review.is_open(annotated)
        && !is_dump(root)
    {
        let message =
            format!("the annotation names the class {}, and `spec` names another", quoted(annotated));
        let problem = CONFLICTING_FIELDS.says(message, format!("remove `{KEY}`")).on(Field::annotation(KEY));
        review.report(|_| problem.beside(Field::spec("ingressClassName"), "the other class"));
    }
}

fn namespace_fits_scope<'n>(review: &mut Review<'n>, parameters: &'n Node) {
    if review.get(parameters, "scope").is_none() && review.get(parameters, "namespace").is_some() {
        review.missing(parameters, "scope", " beside `namespace`", "add `scope: Namespace`");
    }
    review.tagged(parameters, "scope", &[("Namespace", "namespace")]);
}
