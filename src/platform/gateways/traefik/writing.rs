//! How routes are written for Traefik.

use serde_json::{Value, json};

use crate::ir::{
    Handling, PathForm, Route, RouteAnnotation, RouteObject, RouteProtocol, Setting, Spanned, Speaks, Stated,
};
use crate::platform::gateways::writing::{RoutePlan, STANDARD, Writing, ranges, rewriting};
use crate::text::yaml::Text;

pub const WRITING: Writing = Writing { ingress, gateway, rank, ..STANDARD };

const API_VERSION: &str = "traefik.io/v1alpha1";
const MIDDLEWARES: &str = "traefik.ingress.kubernetes.io/router.middlewares";
const PRIORITY: &str = "traefik.ingress.kubernetes.io/router.priority";

/// Those that need a priority cannot share an Ingress with those that need none, or another.
fn rank(_: &RouteObject, route: &Route) -> i32 {
    i32::from(route.is_exact) + 2 * i32::from(route.host.value.starts_with('*') && !route.takes_any_path())
}

/// The longest rule wins, and that for the exact path `/api` is shorter than that for the prefix `/`.
fn exact_priority(routes: &[Route]) -> usize {
    const ABOVE_ANY_RULE: usize = 10_000;
    // A wildcard must not take a path from a named host, so it gets no more than its rule as a prefix would have.
    let of = |Route { host, path, .. }: &Route| match host.value.as_str() {
        Route::ANY_HOST => "PathPrefix(`/`)".len() + path.value.len(),
        host if host.starts_with('*') => "Host(``) && PathPrefix(`/`)".len() + host.len() + path.value.len(),
        _ => ABOVE_ANY_RULE,
    };
    routes.iter().map(of).max().unwrap_or_default()
}

fn ingress(plan: &mut RoutePlan) {
    if let Some(by) = plan.only_tls() {
        plan.demand(by, "traefik.ingress.kubernetes.io/router.tls", true);
    } else if let Some(by) = plan.plain_beside_tls() {
        plan.forbid(by, "traefik.ingress.kubernetes.io/router.tls", |_| true);
    }
    if let Some(speaks) = plan.speaks(&[RouteProtocol::Http, RouteProtocol::Https, RouteProtocol::Grpc]) {
        dial(plan, speaks);
    }
    let first = [allow(plan), cors(plan)];
    let last = [redirect(plan), rewrite(plan)];
    if let Some(&(by, _)) = first.iter().chain(&last).flatten().next() {
        let mut names = |middlewares: [Option<(Setting, usize)>; 2]| {
            Vec::from_iter(
                middlewares.into_iter().flatten().filter_map(|(by, position)| reference(plan, by, position)),
            )
        };
        let (first, last) = (names(first), names(last));
        // The user's own, such as a login, come after the filter and see the path as it was sent.
        let own = Vec::from_iter(
            plan.raw(MIDDLEWARES).map(str::trim).filter(|own| !own.is_empty()).map(str::to_owned),
        );
        plan.overwrite(by, MIDDLEWARES, [first, own, last].concat().join(","));
    }
    match_whole_segments(plan);
}

/// By default it matches a prefix by characters. So `/api` is written as `/api/`, with a twin for `/api` itself.
fn match_whole_segments(plan: &mut RoutePlan) {
    let by = Setting { name: "path", span: plan.first().path.span };
    if plan.first().is_exact {
        return plan.suggest(by, PRIORITY, exact_priority(&plan.object.routes) + 1);
    }
    let prefixes = Vec::from_iter(plan.object.routes.iter().filter(|route| route.has_prefix()).cloned());
    if prefixes.is_empty() {
        return;
    }
    if plan.raw(PRIORITY).is_some() {
        plan.lowered().paths = PathForm::ItselfAndBeneath;
        return;
    }
    plan.lowered().paths = PathForm::Beneath;
    let value = exact_priority(&prefixes).to_string().into();
    let twin = plan.twin("exact", prefixes);
    twin.paths = PathForm::Itself;

    twin.annotations.push(RouteAnnotation { key: PRIORITY.into(), value, by, is_demanded: true });
}

fn scheme(speaks: Speaks) -> &'static str {
    match speaks.protocol {
        _ if speaks.is_encrypted => "https",
        RouteProtocol::Grpc => "h2c",
        _ => "http",
    }
}

fn dial(plan: &mut RoutePlan, speaks: Speaks) {
    if speaks.protocol == RouteProtocol::Http && !speaks.is_stated {
        return;
    }
    let wanted = scheme(speaks);
    let usual = |port: i32| {
        let is_tls = port == 443 || plan.port_name(port).is_some_and(|name| name.starts_with("https"));
        if is_tls { "https" } else { "http" }
    };
    if plan.ports().into_iter().any(|port| usual(port) != wanted) {
        if plan.siblings().any(|other: &RouteObject| scheme(other.speaks) != wanted) {
            let instead = "move this port and its route to a second component with the same `selector`";
            return plan.cannot(speaks.by, "dials all ports of an Ingress's Service in one way", instead);
        }
        plan.planned
            .service_annotations
            .push(("traefik.ingress.kubernetes.io/service.serversscheme", wanted.into()));
    }
    // It would hold the certificate against the pod's address, and against the public authorities.
    if let Some((server_name, secret)) = plan.served_certificate().filter(|_| speaks.is_encrypted) {
        let name = Spanned::new(plan.component.name.value.clone(), speaks.by.span);
        let spec = json!({"serverName": server_name, "rootCAs": [{"secret": secret}]});
        let position = plan.beside(API_VERSION, "ServersTransport", name, spec);
        let transport = reference(plan, speaks.by, position);
        let key = "traefik.ingress.kubernetes.io/service.serverstransport";
        plan.planned.service_annotations.extend(transport.map(|transport| (key, transport)));
    }
}

/// How an annotation names one of the objects beside the route.
fn reference(plan: &mut RoutePlan, by: Setting, position: usize) -> Option<String> {
    let Some(namespace) = &plan.component.namespace else {
        plan.cannot(
            by,
            "finds a Middleware by its namespace, and there is none",
            "add `namespace` to the spec",
        );
        return None;
    };
    let id = format!("{}-{}", namespace.value, plan.lowered().beside[position].name.value);
    let words = Vec::from_iter(id.split(['-', '.']).filter(|word| !word.is_empty()));
    Some(format!("{}@kubernetescrd", words.join("-")))
}

fn middleware(plan: &mut RoutePlan, by: Setting, spec: Value) -> Option<(Setting, usize)> {
    Some((by, plan.beside(API_VERSION, "Middleware", plan.named(by, by.name), spec)))
}

fn allow(plan: &mut RoutePlan) -> Option<(Setting, usize)> {
    let allow = plan.allow()?;
    middleware(plan, allow.by, json!({"ipAllowList": {"sourceRange": ranges(allow)}}))
}

fn cors(plan: &mut RoutePlan) -> Option<(Setting, usize)> {
    let Stated { value: origins, by } = plan.cors()?;
    let (wildcards, whole): (Vec<&str>, _) =
        origins.iter().map(Text::as_str).partition(|origin| origin.contains("*."));
    let pattern = |origin: &str| format!("^{}$", regex_lite::escape(origin).replace(r"\*", "[^/]+"));
    let mut headers = json!({
        "accessControlAllowMethods": Handling::CORS_METHODS,
        "accessControlAllowHeaders": ["*"],
        "accessControlMaxAge": Handling::CORS_SECONDS,
        "addVaryHeader": true,
    });
    if !whole.is_empty() {
        headers["accessControlAllowOriginList"] = whole.into();
    }
    if !wildcards.is_empty() {
        headers["accessControlAllowOriginListRegex"] = wildcards.into_iter().map(pattern).collect();
    }
    middleware(plan, *by, json!({"headers": headers}))
}

fn redirect(plan: &mut RoutePlan) -> Option<(Setting, usize)> {
    let Stated { value: to, by } = plan.redirect()?;
    let url =
        format!("{}://{}{}$3", to.scheme.unwrap_or("$1"), to.authority(), to.path.as_deref().unwrap_or("$2"));
    let regex = "^(https?)://[^/]+([^?]*)(.*)";
    middleware(plan, *by, json!({"redirectRegex": {"regex": regex, "replacement": url, "permanent": true}}))
}

fn rewrite(plan: &mut RoutePlan) -> Option<(Setting, usize)> {
    let to = plan.rewrite()?;
    let (regex, replacement) = rewriting(plan.first(), &to.value);
    middleware(plan, to.by, json!({"replacePathRegex": {"regex": regex, "replacement": replacement}}))
}

fn gateway(plan: &mut RoutePlan) {
    if !plan.object.speaks.protocol.has_requests() {
        return;
    }
    if let Some((_, position)) = allow(plan) {
        plan.lowered().filters.push(position);
    }
    // 3.7.1 knows no CORS filter, and fails the whole rule for one.
    if let Some((_, position)) = cors(plan) {
        plan.lowered().filters.push(position);
        plan.lowered().filters_cors = true;
    }
    if let Some(timeout) = plan.timeout() {
        let instead = "remove it, and set `respondingTimeouts` on Traefik's entry point";
        plan.cannot(timeout.by, "ignores the timeouts of an HTTPRoute", instead);
    }
}
