//! The ingress controller for Cloudflare Tunnel (STRRL/cloudflare-tunnel-ingress-controller).

mod writing;

use foldhash::HashSet;

use super::keys::Keys;
use super::traps::{self, ROUTE_PATH_WIDER};
use super::{ClassIn, Controller, Dialling, Encryption, ROUTE_NOT_SERVED, Shown, USUAL, View};
use crate::kube::kinds::{Match, PathKind};
use crate::platform::annotations::Kind;
use crate::text::{Diagnostic, quoted};

const PREFIX: &str = "cloudflare-tunnel-ingress-controller.strrl.dev/";

pub static CLOUDFLARE: Controller = Controller {
    name: "cloudflare",
    title: "Cloudflare Tunnel",
    ids: &["strrl.dev/cloudflare-tunnel-ingress-controller"],
    ingress_classes: &["cloudflare-tunnel"],
    class_in: ClassIn::Either,
    keys: Keys {
        prefix: PREFIX,
        names: &[
            (Kind::OneOf("one-of:on,off"), "proxy-ssl-verify"),
            (Kind::Text, "backend-protocol http-host-header origin-server-name"),
        ],
        ..Keys::NONE
    },
    ingress_reach: |view| {
        Some(Shown::public(view.class_span(), "Cloudflare Tunnel publishes its hosts on the internet"))
    },
    // The zone's settings decide on plain HTTP.
    encryption: |_, _| Encryption::Offered,
    speaks: |view, _, _| {
        let has_tls = match view.value(PREFIX, "backend-protocol").unwrap_or("http") {
            "http" => false,
            "https" => true,
            _ => return None,
        };
        let tls_help =
            "set the annotation `cloudflare-tunnel-ingress-controller.strrl.dev/backend-protocol: https`";
        Some(Dialling { has_tls, tls_help })
    },
    inspect_rules,
    inspect_backend: |_, service| traps::headless(&CLOUDFLARE, service),
    writing: writing::WRITING,
    ..USUAL
};

fn inspect_rules(view: &View) -> Vec<Diagnostic> {
    let is_root = |matched: &Match| matched.path.as_ref().is_none_or(|path| path.written.text == "/");
    let matches = || view.matches().filter(|(_, matched)| !matched.is_fallback);
    let open_hosts: HashSet<&str> = matches()
        .filter(|(_, matched)| is_root(matched))
        .filter_map(|(_, matched)| Some(matched.hosts.first()?.text.as_str()))
        .collect();
    let check = |(span, matched): (_, &Match)| {
        let refuse = |what: &str, help: &str| {
            ROUTE_NOT_SERVED
                .says(format!("Cloudflare Tunnel refuses the whole Ingress for {what}"), help.to_owned())
        };
        let Some(host) = matched.hosts.first() else {
            return Some(refuse("a rule with no host", "give it one").at(span));
        };
        let path = matched.path.as_ref()?;
        if path.kind == PathKind::Exact {
            return Some(refuse("an exact path", "make it a prefix").at(path.written.span));
        }
        (!open_hosts.contains(host.text.as_str())).then(|| {
            let message = format!(
                "Cloudflare Tunnel takes every path that has {} anywhere in it",
                quoted(&path.written.text)
            );
            ROUTE_PATH_WIDER
                .says(message, "serve this path from a port of its own, if the others must stay closed")
                .at(path.written.span)
        })
    };
    matches().filter_map(check).collect()
}
