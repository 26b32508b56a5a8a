//! The fields of an Ingress, named straight from the IR.

use compact_str::format_compact;

use super::owner::{Head, Owner};
use super::writer::Writer;
use crate::ir::{IngressBackend, PathForm, Route, RouteObject, Spanned};
use crate::text::yaml::Text;

pub fn write(out: &mut impl Writer, owner: &Owner, object: &RouteObject, class: &Spanned<Text>) {
    let span = object.name.span;
    owner.object(out, Head::of_route("networking.k8s.io/v1", object), |out| {
        out.map("spec", span, |out| {
            out.text("ingressClassName", &class.value, class.span);
            tls(out, object);
            out.list("rules", span, |out| {
                object.by_host().for_each(|routes| rule(out, owner, object, routes))
            });
        });
    });
}

fn tls(out: &mut impl Writer, object: &RouteObject) {
    let (secret, first) = (object.secret(), &object.routes[0]);
    if secret.is_none() && !object.lowered().lists_tls_hosts {
        return;
    }
    let span = secret.as_ref().map_or(first.host.span, |secret| secret.span);
    out.list("tls", span, |out| {
        out.item(span, |out| {
            Owner::hosts(out, "hosts", object);
            if let Some(secret) = secret {
                out.text("secretName", &secret.value, span);
            }
        });
    });
}

/// `routes` are those of one host.
fn rule(out: &mut impl Writer, owner: &Owner, object: &RouteObject, routes: &[Route]) {
    let host = &routes[0].host;
    out.item(host.span, |out| {
        if !routes[0].takes_any_host() {
            out.text("host", &host.value, host.span);
        }
        out.map("http", host.span, |out| {
            out.list("paths", host.span, |out| {
                routes.iter().for_each(|route| paths(out, owner, object, route))
            });
        });
    });
}

fn paths(out: &mut impl Writer, owner: &Owner, object: &RouteObject, route: &Route) {
    let Route { path, is_exact, .. } = route;
    let mut write = |text: &str, path_type| {
        out.item(path.span, |out| {
            out.text("path", text, path.span);
            out.text("pathType", path_type, path.span);
            backend(out, owner, object, &route.port);
        });
    };
    match &object.lowered().paths {
        PathForm::Pattern(pattern) => write(pattern, "ImplementationSpecific"),
        form @ (PathForm::Itself | PathForm::Beneath | PathForm::ItselfAndBeneath) if route.has_prefix() => {
            if !matches!(form, PathForm::Beneath) {
                write(&path.value, "Exact");
            }
            if !matches!(form, PathForm::Itself) {
                write(&format_compact!("{}/", path.value), "Prefix");
            }
        }
        _ => write(&path.value, if *is_exact { "Exact" } else { "Prefix" }),
    }
}

fn backend(out: &mut impl Writer, owner: &Owner, object: &RouteObject, port: &Spanned<i32>) {
    let (name, port_name) = match &object.lowered().backend {
        IngressBackend::Own => (owner.name(), None),
        IngressBackend::Service(name) => (Spanned::new(name.value.as_str(), name.span), None),
        IngressBackend::Named { name, port } => (Spanned::new(name.value.as_str(), name.span), Some(port)),
    };
    out.map("backend", port.span, |out| {
        out.map("service", port.span, |out| {
            out.text("name", name.value, name.span);
            out.map("port", port.span, |out| match port_name {
                Some(port_name) => out.text("name", port_name, name.span),
                None => out.number("number", port.value, port.span),
            });
        });
    });
}
