//! The fields of a route of the Gateway API, named straight from the IR.

use compact_str::format_compact;

use super::owner::{Head, Owner};
use super::writer::Writer;
use crate::ir::{Handling, Headers, Redirect, Route, RouteObject, RouteProtocol, Spanned, Stated};
use crate::text::Span;
use crate::text::yaml::Text;

pub fn write(
    out: &mut impl Writer,
    owner: &Owner,
    object: &RouteObject,
    namespace: Option<&str>,
    gateway: &Spanned<Text>,
    listener: Option<&Spanned<Text>>,
) {
    let span = object.name.span;
    let api_version = match object.speaks.protocol {
        RouteProtocol::Tcp | RouteProtocol::Udp => "gateway.networking.k8s.io/v1alpha2",
        _ => "gateway.networking.k8s.io/v1",
    };
    owner.object(out, Head::of_route(api_version, object), |out| {
        out.map("spec", span, |out| {
            out.list("parentRefs", gateway.span, |out| {
                out.item(gateway.span, |out| {
                    out.text("group", "gateway.networking.k8s.io", gateway.span);
                    out.text("kind", "Gateway", gateway.span);
                    out.text("name", &gateway.value, gateway.span);
                    if let Some(namespace) = namespace {
                        out.text("namespace", namespace, gateway.span);
                    }
                    if let Some(listener) = listener {
                        out.text("sectionName", &listener.value, listener.span);
                    }
                });
            });
            Owner::hosts(out, "hostnames", object);
            let routes = object.by_host().next().unwrap_or_default();
            out.list("rules", span, |out| routes.iter().for_each(|route| rule(out, owner, object, route)));
        });
    });
}

fn rule(out: &mut impl Writer, owner: &Owner, object: &RouteObject, route: &Route) {
    let handling = object.handling();
    out.item(route.path.span, |out| {
        matches(out, object, route);
        filters(out, object, route);
        if handling.redirect.is_none() {
            out.list("backendRefs", route.port.span, |out| match &handling.split {
                None => backend(out, owner.name(), &route.port, &Spanned::new(1, route.port.span)),
                Some(split) => split.value.iter().for_each(|share| {
                    backend(
                        out,
                        Spanned::new(&share.service.value, share.service.span),
                        &route.port,
                        &share.weight,
                    );
                }),
            });
        }
        if let Some(Stated { value: seconds, by }) = &handling.timeout {
            out.map("timeouts", by.span, |out| out.text("request", &format_compact!("{seconds}s"), by.span));
        }
    });
}

fn backend(out: &mut impl Writer, name: Spanned<&str>, port: &Spanned<i32>, weight: &Spanned<i32>) {
    out.item(port.span, |out| {
        out.text("group", "", port.span);
        out.text("kind", "Service", port.span);
        out.text("name", name.value, name.span);
        out.number("port", port.value, port.span);
        out.number("weight", weight.value, weight.span);
    });
}

fn matches(out: &mut impl Writer, object: &RouteObject, route: &Route) {
    let (Route { path, is_exact, .. }, headers) = (route, object.handling().headers.as_ref());
    let is_http = matches!(object.speaks.protocol, RouteProtocol::Http | RouteProtocol::Https);
    let method = if is_http { None } else { route.grpc_method() };
    if !is_http && method.is_none() && headers.is_none() {
        return;
    }
    out.list("matches", path.span, |out| {
        out.item(path.span, |out| {
            if is_http {
                out.map("path", path.span, |out| {
                    out.text("type", if *is_exact { "Exact" } else { "PathPrefix" }, path.span);
                    out.text("value", &path.value, path.span);
                });
            }
            if let Some((service, method)) = method {
                out.map("method", path.span, |out| {
                    out.text("type", "Exact", path.span);
                    out.text("service", service, path.span);
                    method.into_iter().for_each(|method| out.text("method", method, path.span));
                });
            }
            headers.into_iter().for_each(|headers| match_headers(out, headers));
        });
    });
}

fn match_headers(out: &mut impl Writer, Stated { value: headers, by }: &Stated<Headers>) {
    out.list("headers", by.span, |out| {
        for (name, value) in &headers.pairs {
            out.item(by.span, |out| {
                out.text("type", "Exact", by.span);
                out.text("name", name, by.span);
                out.text("value", value, by.span);
            });
        }
    });
}

fn filters<W: Writer>(out: &mut W, object: &RouteObject, route: &Route) {
    let (Handling { redirect, rewrite, cors, .. }, lowered) = (object.handling(), object.lowered());
    let cors = cors.as_ref().filter(|_| !lowered.filters_cors);
    if lowered.filters.is_empty() && redirect.is_none() && rewrite.is_none() && cors.is_none() {
        return;
    }
    let filter = |out: &mut W, kind, field, span, fields: &dyn Fn(&mut W)| {
        out.item(span, |out| {
            out.text("type", kind, span);
            out.map(field, span, fields);
        });
    };
    out.list("filters", route.path.span, |out| {
        for beside in lowered.filters.iter().map(|&position| &lowered.beside[position]) {
            let Spanned { value: name, span } = &beside.name;
            filter(out, "ExtensionRef", "extensionRef", *span, &|out| {
                out.text("group", beside.api_version.split('/').next().unwrap_or_default(), *span);
                out.text("kind", beside.kind, *span);
                out.text("name", name, *span);
            });
        }
        if let Some(Stated { value: origins, by }) = cors {
            filter(out, "CORS", "cors", by.span, &|out| allow_origins(out, origins, by.span));
        }
        if let Some(Stated { value: to, by }) = redirect {
            filter(out, "RequestRedirect", "requestRedirect", by.span, &|out| redirect_to(out, to, by.span));
        }
        if let Some(Stated { value: to, by }) = rewrite {
            filter(out, "URLRewrite", "urlRewrite", by.span, &|out| {
                new_path(out, to, route.is_exact, by.span)
            });
        }
    });
}

fn allow_origins(out: &mut impl Writer, origins: &[Text], span: Span) {
    out.list("allowOrigins", span, |out| origins.iter().for_each(|origin| out.text_item(origin, span)));
    out.list("allowMethods", span, |out| {
        Handling::CORS_METHODS.iter().for_each(|method| out.text_item(method, span))
    });
    out.list("allowHeaders", span, |out| out.text_item("*", span));
    out.number("maxAge", Handling::CORS_SECONDS, span);
}

fn redirect_to(out: &mut impl Writer, to: &Redirect, span: Span) {
    to.scheme.into_iter().for_each(|scheme| out.text("scheme", scheme, span));
    out.text("hostname", &to.host, span);
    to.port.into_iter().for_each(|port| out.number("port", port.into(), span));
    to.path.iter().for_each(|path| new_path(out, path, true, span));
    out.number("statusCode", 301, span);
}

fn new_path(out: &mut impl Writer, path: &str, is_whole: bool, span: Span) {
    let (kind, field) = if is_whole {
        ("ReplaceFullPath", "replaceFullPath")
    } else {
        ("ReplacePrefixMatch", "replacePrefixMatch")
    };
    out.map("path", span, |out| {
        out.text("type", kind, span);
        out.text(field, path, span);
    });
}
