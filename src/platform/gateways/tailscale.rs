//! Tailscale's operator (tailscale/tailscale, `cmd/k8s-operator`).

mod writing;

use super::keys::Keys;
use super::traps::{self, ROUTE_PATH_WIDER};
use super::{ClassIn, Controller, Dialling, Encryption, ROUTE_NOT_SERVED, Shown, USUAL, View};
use crate::kube::kinds::PathKind;
use crate::kube::text;
use crate::platform::annotations::Kind;
use crate::text::placeholder::is_placeholder;
use crate::text::{Diagnostic, quoted};

const PREFIX: &str = "tailscale.com/";

pub static TAILSCALE: Controller = Controller {
    name: "tailscale",
    title: "Tailscale",
    ids: &["tailscale.com/ts-ingress"],
    ingress_classes: &["tailscale"],
    class_in: ClassIn::FieldOnly,
    keys: Keys {
        prefix: PREFIX,
        names: &[
            (Kind::OneOf("one-of:true,false"), "funnel"),
            (
                Kind::Text,
                "experimental-forward-cluster-traffic-via-ingress http-endpoint http-redirect proxy-class proxy-group tags",
            ),
        ],
        ..Keys::NONE
    },
    ingress_reach: |view| Some(reach(view)),
    encryption: |view, _| {
        if view.value(PREFIX, "http-endpoint").is_some() { Encryption::Offered } else { Encryption::Required }
    },
    speaks: |view, _, port| {
        let names_https = || {
            view.object
                .each("spec.rules.http.paths.backend.service.port.name")
                .into_iter()
                .chain(view.object.each("spec.defaultBackend.service.port.name"))
                .any(|name| name.text() == Some("https"))
        };
        let has_tls = port.port == 443 || (text(&port.name) == "https" && names_https());
        Some(Dialling { has_tls, tls_help: "name the Service's port `https`, and refer to it by that name" })
    },
    inspect_rules,
    inspect_backend: |_, service| traps::headless(&TAILSCALE, service),
    writing: writing::WRITING,
    ..USUAL
};

/// An Ingress on a ProxyGroup gets no Funnel.
fn reach(view: &View) -> Shown {
    match view.annotation(PREFIX, "funnel").filter(|_| view.value(PREFIX, "proxy-group").is_none()) {
        Some(node) if node.text() == Some("true") => {
            Shown::public(node.span, "Funnel opens it to the internet")
        }
        Some(node) if node.text().is_some_and(is_placeholder) => Shown::UNKNOWN,
        _ => Shown::PRIVATE,
    }
}

fn inspect_rules(view: &View) -> Vec<Diagnostic> {
    let (mut found, tls_hosts) = (Vec::new(), view.tls_hosts());
    let device = tls_hosts.first().map_or("", |host| &host.text);
    for (_, matched) in view.matches() {
        if let Some(host) = matched
            .hosts
            .first()
            .filter(|host| host.text != device && !is_placeholder(&host.text) && !is_placeholder(device))
        {
            let message = format!(
                "Tailscale skips the rule for {}, which is not the first host under `tls`",
                quoted(&host.text)
            );
            found.push(
                ROUTE_NOT_SERVED
                    .says(message, "list it there first, or give it an Ingress of its own")
                    .at(host.span),
            );
        } else if let Some(path) = matched.path.as_ref().filter(|path| path.kind == PathKind::Exact) {
            let message = format!("Tailscale serves all that is below {} too", quoted(&path.written.text));
            found.push(
                ROUTE_PATH_WIDER
                    .says(message, "make it a prefix, if those paths may be open")
                    .at(path.written.span),
            );
        }
    }
    found
}
