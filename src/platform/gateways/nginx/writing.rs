//! How routes are written for ingress-nginx.

use foldhash::HashMap;

use crate::ir::{
    IngressBackend, PathForm, Route, RouteAnnotation, RouteObject, RouteProtocol, Setting, Share, Stated,
};
use crate::platform::PLATFORM_CANNOT;
use crate::platform::gateways::writing::{Clash, RoutePlan, STANDARD, Writing, is_false, is_true, ranges};
use crate::text::yaml::Text;
use crate::text::{Severity, quoted};

pub const WRITING: Writing = Writing { ingress, clashes: Some(clashes), ..STANDARD };

macro_rules! key {
    ($name:literal) => {
        concat!("nginx.ingress.kubernetes.io/", $name)
    };
}

fn ingress(plan: &mut RoutePlan) {
    use RouteProtocol::{Grpc, Http, Https, Passthrough};
    if let Some(by) = plan.only_tls() {
        if !plan.raw(key!("force-ssl-redirect")).is_some_and(is_true) {
            plan.forbid(by, key!("ssl-redirect"), is_false);
        }
    } else if let Some(by) = plan.plain_beside_tls() {
        plan.demand(by, key!("ssl-redirect"), false);
        plan.forbid(by, key!("force-ssl-redirect"), is_true);
    }
    if let Some(speaks) = plan.speaks(&[Http, Https, Grpc]) {
        let protocol = match (speaks.protocol, speaks.is_encrypted) {
            (Grpc, true) => "GRPCS",
            (Grpc, false) => "GRPC",
            (_, true) => "HTTPS",
            (_, false) => "HTTP",
        };
        plan.annotate_protocol(speaks, key!("backend-protocol"), protocol);
    } else if let Some(speaks) = plan.speaks(&[Passthrough]) {
        // It passes the bytes on before any filter sees them, so `allow` is left to be refused.
        return plan.demand(speaks.by, key!("ssl-passthrough"), true);
    }
    // It answers with a redirect before it looks at the client.
    if plan.object.handling().redirect.is_none()
        && let Some(allow) = plan.allow()
    {
        let ranges = ranges(allow).join(",");
        plan.demand(allow.by, key!("allowlist-source-range"), &ranges);
        plan.forbid(allow.by, key!("whitelist-source-range"), |raw| raw != ranges);
        plan.forbid(allow.by, key!("satisfy"), |raw| raw == "any");
        plan.forbid(allow.by, key!("ssl-passthrough"), is_true);
        // A canary takes the filter of the Ingress that it joins.
        plan.forbid(allow.by, key!("canary"), is_true);
    }
    match plan.rewrite() {
        Some(to) => rewrite(plan, to),
        None => check_paths(plan),
    }
    if plan.object.handling.is_some() {
        handle(plan);
    }
}

fn is_plain(path: &str) -> bool {
    path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte))
}

fn check_paths(plan: &mut RoutePlan) {
    if let Some(route) = plan.object.routes.iter().find(|route| !is_plain(&route.path.value)) {
        let by = Setting { name: "path", span: route.path.span };
        let instead = "write a shorter prefix, or turn off its `strict-validate-path-type`";
        plan.fails_by_default(by, "takes only letters, digits and `/._-` in a path", instead);
    }
}

fn rewrite(plan: &mut RoutePlan, to: &Stated<Text>) {
    let Route { path, is_exact, .. } = plan.first();
    if !is_plain(&path.value) || !is_plain(&to.value) {
        return plan.cannot(
            to.by,
            "rewrites only paths of letters, digits and `/._-`",
            "write shorter prefixes",
        );
    }
    let (from, stem) = (path.value.replace('.', "[.]"), to.value.trim_end_matches('/'));
    let (pattern, target) = match (path.value.as_str(), stem) {
        _ if *is_exact => (format!("{from}$"), to.value.to_string()),
        ("/", _) => ("/(.*)".into(), format!("{stem}/$1")),
        (_, "") => (format!("{from}(/|$)(.*)"), "/$2".into()),
        _ => (format!("{from}(/|$)(.*)"), format!("{stem}$1$2")),
    };
    plan.lowered().paths = PathForm::Pattern(pattern.into());
    plan.demand(to.by, key!("use-regex"), true);
    plan.demand(to.by, key!("rewrite-target"), target);
}

fn handle(plan: &mut RoutePlan) {
    if let Some(Stated { value: to, by }) = plan.redirect() {
        match &to.path {
            Some(path) if is_plain(path) => {
                let own = if plan.object.gateway.tls().is_some() { "https" } else { "http" };
                let url = format!("{}://{}{path}", to.scheme.unwrap_or(own), to.authority());
                plan.demand(*by, key!("permanent-redirect"), url);
                plan.forbid(*by, key!("temporal-redirect"), |_| true);
                plan.forbid(*by, key!("permanent-redirect-code"), |raw| raw != "301");
            }
            // Since 1.12 its webhook refuses `$request_uri`.
            _ => plan.cannot(
                *by,
                "redirects only to a whole URL, with a path of letters, digits and `/._-`",
                "write a URL with a path, as in `https://example.com/`; or route through a `gateway`, which keeps the path",
            ),
        }
    }
    if let Some(timeout) = plan.timeout() {
        plan.demand(timeout.by, key!("proxy-read-timeout"), timeout.value);
        plan.suggest(timeout.by, key!("proxy-send-timeout"), timeout.value);
    }
    if let Some(cors) = plan.cors() {
        plan.demand(cors.by, key!("enable-cors"), true);
        plan.demand(cors.by, key!("cors-allow-origin"), cors.value.join(","));
        plan.suggest(cors.by, key!("cors-allow-credentials"), false);
    }
    // Last, since the canary is a copy.
    if let Some(shares) = plan.split() {
        split(plan, shares);
    }
}

fn split(plan: &mut RoutePlan, shares: &Stated<Vec<Share>>) {
    const GATEWAY_API: &str = "route through a `gateway`, which has no such limit";
    let weights = |object: &'_ RouteObject| {
        let shares = object.handling().split.iter().flat_map(|split| &split.value);
        Vec::from_iter(shares.map(|share| (share.service.value.clone(), share.weight.value)))
    };
    let (own, port) = (weights(plan.object), plan.first().port.value);
    let has_port = |object: &&RouteObject| object.routes.iter().any(|route| route.port.value == port);
    // A canary joins the Service's port, whichever Ingress leads there.
    let mut others = plan.siblings().filter(has_port).filter(|other| other.handling().redirect.is_none());
    if others.any(|other| weights(other) != own) {
        let instead =
            format!("give the component's other routes to this port the same `split`, or {GATEWAY_API}");
        return plan.cannot(shares.by, "splits all requests to a port alike", &instead);
    }
    let (main, canary) = match &shares.value[..] {
        [only] => (only, None),
        [canary, main] if main.service.value == plan.component.name.value => (main, Some(canary)),
        [main, canary] => (main, Some(canary)),
        _ => return plan.cannot(shares.by, "splits between two Services at most", GATEWAY_API),
    };
    plan.lowered().backend = IngressBackend::Service(main.service.clone());
    plan.forbid(shares.by, key!("canary"), is_true);
    let Some(canary) = canary else { return };
    // Its webhook takes no total below 100.
    let total = main.weight.value + canary.weight.value;
    let scale = (99 + total) / total;
    let twin = plan.twin("canary", plan.object.routes.clone());
    twin.backend = IngressBackend::Service(canary.service.clone());
    for (key, value) in [
        (key!("canary"), "true".to_owned()),
        (key!("canary-weight"), (canary.weight.value * scale).to_string()),
        (key!("canary-weight-total"), (total * scale).to_string()),
    ] {
        twin.annotations.push(RouteAnnotation {
            key: key.into(),
            value: value.into(),
            by: shares.by,
            is_demanded: true,
        });
    }
}

/// One rewrite makes a regular expression of every path of its host, and `/admin` then takes `/administrator` too.
fn clashes(objects: &[&RouteObject]) -> Vec<Clash> {
    let mut rewritten = HashMap::default();
    for (position, object) in objects.iter().enumerate() {
        if let Some(rewrite) = &object.handling().rewrite {
            rewritten
                .extend(object.routes.iter().map(|route| (&route.host.value, (position, rewrite.by.span))));
        }
    }
    if rewritten.is_empty() {
        return Vec::new();
    }
    let plain = objects.iter().enumerate().filter(|(_, object)| object.handling().rewrite.is_none());
    let routes =
        plain.flat_map(|(position, object)| object.routes.iter().map(move |route| (position, route)));
    let clash = |(position, route): (usize, &Route)| {
        let other = *rewritten.get(&route.host.value).filter(|_| !route.takes_any_path())?;
        let path = quoted(&route.path.value);
        let message = format!(
            "beside a `rewrite` on its host, ingress-nginx takes {path} for every path that starts so"
        );
        let instead = format!(
            "add `rewrite: {}` here, which keeps the path; or route through a `gateway`",
            route.path.value
        );
        let problem = PLATFORM_CANNOT.says(message, instead).with_severity(Severity::Error);
        Some(Clash { problem, at: (position, route.path.span), other })
    };
    routes.filter_map(clash).collect()
}
