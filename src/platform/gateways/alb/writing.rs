//! How routes are written for the AWS Load Balancer Controller.

use foldhash::HashMap;
use serde_json::{Value, json};

use crate::ir::{
    Exposure, Headers, IngressBackend, Route, RouteObject, RouteProtocol, Scheme, Setting, Share, Spanned,
    Stated,
};
use crate::kube::names;
use crate::platform::gateways::writing::{
    Clash, RoutePlan, STANDARD, Writing, is_true, on_one_host, ranges, refusal, rewriting,
};
use crate::text::quoted;

pub const WRITING: Writing = Writing {
    ingress,
    rank: order,
    can_share_balancer: Some(|object| object.raw_annotation(GROUP).is_none()),
    clashes: Some(clashes),
    ..STANDARD
};

macro_rules! key {
    ($name:literal) => {
        concat!("alb.ingress.kubernetes.io/", $name)
    };
}

const GROUP: &str = key!("group.name");
const ORDER: &str = key!("group.order");
const SCHEME: &str = key!("scheme");
const RANGES: &str = key!("inbound-cidrs");
const PORTS: &str = key!("listen-ports");
const REDIRECT: &str = key!("ssl-redirect");
const BOTH_PORTS: &str = r#"[{"HTTP":80},{"HTTPS":443}]"#;

/// A load balancer tries the Ingresses of its group in this order, the lowest first, and takes the first match.
fn order(object: &RouteObject, route: &Route) -> i32 {
    const DEEPEST: usize = 80;
    let is_grouped = object.shared_host.is_some() || object.raw_annotation(GROUP).is_some();
    if !is_grouped || object.raw_annotation(ORDER).is_some() {
        return 0;
    }
    let segments = route.path.value.split('/').filter(|segment| !segment.is_empty()).count();
    let depth = if route.is_exact { DEEPEST + 1 } else { segments.min(DEEPEST) };
    let headers = object.handling().headers.as_ref().map_or(0, |headers| headers.value.pairs.len().min(3));
    let host = i32::from(route.host.value.starts_with('*')) + i32::from(route.takes_any_host());
    400 * host - (4 * depth + headers) as i32
}

fn ingress(plan: &mut RoutePlan) {
    let by = plan.via();
    // Its default is the nodes, which needs node ports.
    let lacks_node_ports = matches!(plan.component.exposure, Exposure::Cluster | Exposure::Headless);
    if (lacks_node_ports || plan.object.handling().split.is_some())
        && plan.component.annotations.entry(key!("target-type")).is_none()
    {
        plan.suggest(by, key!("target-type"), "ip");
    }
    if let Some(shared) = &plan.object.shared_host {
        plan.demand(by, GROUP, &shared.name);
    }
    match order(plan.object, plan.first()) {
        0 => {}
        order => plan.demand(Setting { name: "path", span: plan.first().path.span }, ORDER, order),
    }
    if let Some(Stated { value: scheme, by }) = plan.reach() {
        plan.demand(by, SCHEME, if scheme == Scheme::Private { "internal" } else { "internet-facing" });
        plan.forbid(by, key!("frontend-nlb-scheme"), |raw| scheme == Scheme::Private && raw != "internal");
    }
    filter(plan);
    end_tls(plan);
    if let Some(speaks) = plan.speaks(&[RouteProtocol::Http, RouteProtocol::Https, RouteProtocol::Grpc]) {
        if speaks.is_encrypted || speaks.protocol == RouteProtocol::Http {
            plan.annotate_protocol(
                speaks,
                key!("backend-protocol"),
                if speaks.is_encrypted { "HTTPS" } else { "HTTP" },
            );
        }
        if speaks.protocol == RouteProtocol::Grpc {
            if !has_https(plan) {
                plan.cannot(speaks.by, "carries gRPC only over TLS", "give the gateway a `certificate`");
            }
            plan.annotate_protocol(speaks, key!("backend-protocol-version"), "GRPC");
        }
    }
    if plan.object.handling.is_some() {
        handle(plan);
    }
}

fn filter(plan: &mut RoutePlan) {
    let handling = plan.object.handling();
    if let Some(by) = handling.allow.as_ref().map(|own| own.by).or(handling.opened_by)
        && plan.raw(GROUP).is_some()
        && plan.object.allow().map(|allow| &allow.value)
            != plan.object.gateway.allow.as_ref().map(|allow| &allow.value)
    {
        let instead = "give the route a gateway of its own, with another `group.name` and another host";
        plan.cannot(by, "filters a whole group of Ingresses alike", instead);
    }
    let Some(allow) = plan.allow() else { return };
    plan.demand(allow.by, RANGES, ranges(allow).join(","));
    for key in [key!("security-groups"), key!("security-group-prefix-lists")] {
        plan.forbid(allow.by, key, |_| true);
    }
    plan.forbid(allow.by, key!("enable-frontend-nlb"), is_true);
}

fn has_https(plan: &RoutePlan) -> bool {
    match plan.raw(PORTS) {
        Some(ports) => ports.contains("HTTPS"),
        None => {
            plan.raw(key!("certificate-arn")).or(plan.raw(key!("create-acm-cert"))).is_some()
                || (plan.object.gateway.tls().is_some() && plan.secret().is_none())
        }
    }
}

fn end_tls(plan: &mut RoutePlan) {
    let certificate = plan.certificate();
    if let Some(Stated { value, by }) = certificate {
        plan.demand(by, key!("certificate-arn"), value);
        plan.forbid(by, PORTS, |raw| !raw.contains("HTTPS"));
    } else if let Some(by) = plan.secret().filter(|_| !has_https(plan)) {
        let instead = "write `certificate` with the ARN of one in ACM";
        plan.cannot(by, "reads no Secret, and would serve plain HTTP", instead);
    }
    if let Some(by) = plan.only_tls() {
        if plan.raw(PORTS).is_some() {
            let is_redirected = plan.raw(REDIRECT).is_some();
            plan.forbid(by, PORTS, |raw| !is_redirected && raw.contains("\"HTTP\"") && raw.contains("HTTPS"));
        } else if certificate.is_some() {
            plan.demand(by, PORTS, BOTH_PORTS);
            plan.demand(by, REDIRECT, 443);
        }
    } else if let Some(by) = plan.plain_beside_tls() {
        plan.suggest(by, PORTS, BOTH_PORTS);
        plan.forbid(by, REDIRECT, |_| true);
    }
}

fn handle(plan: &mut RoutePlan) {
    let redirect = plan.redirect().map(|Stated { value: to, by }| {
        let usual_port = to.scheme.map(|scheme| if scheme == "https" { 443 } else { 80 });
        let config = json!({
            "protocol": to.scheme.map_or("#{protocol}".into(), str::to_uppercase),
            "host": to.host.as_str(),
            "port": to.port.or(usual_port).map_or("#{port}".into(), |port| port.to_string()),
            "path": to.path.as_deref().unwrap_or("/#{path}"),
            "query": "#{query}",
            "statusCode": "HTTP_301",
        });
        (*by, json!({"type": "redirect", "redirectConfig": config}))
    });
    let action = redirect.or_else(|| plan.split().map(|shares| (shares.by, forward(plan, shares))));
    let mut backend = plan.component.name.value.as_str();
    if let Some((by, action)) = action {
        backend = by.name;
        plan.demand(by, &format!("{}{backend}", key!("actions.")), action);
        let name = Spanned::new(backend.into(), by.span);
        plan.lowered().backend = IngressBackend::Named { name, port: "use-annotation" };
    }
    let conditions = plan.headers().map(|headers| (headers.by, "conditions", conditions(plan, headers)));
    let transforms = plan.rewrite().map(|to| {
        let (regex, replace) = rewriting(plan.first(), &to.value);
        let config = json!({"rewrites": [{"regex": regex, "replace": replace}]});
        (to.by, "transforms", json!([{"type": "url-rewrite", "urlRewriteConfig": config}]))
    });
    for (by, stem, value) in conditions.into_iter().chain(transforms) {
        let key = format!("{}{stem}.{backend}", key!(""));
        if names::qualified_name(&key).is_err() {
            plan.cannot(
                by,
                "needs the Service's name in an annotation key, and it is too long",
                "shorten the name",
            );
        }
        plan.demand(by, &key, value);
    }
}

fn forward(plan: &mut RoutePlan, shares: &Stated<Vec<Share>>) -> Value {
    if shares.value.len() > 5 || shares.value.iter().any(|share| share.weight.value > 999) {
        let instead = "write fewer components or smaller weights";
        plan.cannot(shares.by, "splits between 5 Services at most, with weights up to 999", instead);
    }
    let port = plan.first().port.value.to_string();
    let group = |share: &Share| json!({"serviceName": share.service.value.as_str(), "servicePort": port, "weight": share.weight.value});
    json!({"type": "forward", "forwardConfig": {"targetGroups": Vec::from_iter(shares.value.iter().map(group))}})
}

fn conditions(plan: &mut RoutePlan, headers: &Stated<Headers>) -> Value {
    let pairs = &headers.value.pairs;
    // A rule has five comparisons, and its host and a prefix take three.
    if pairs.len() > 2 || pairs.iter().any(|(_, value)| value.contains(['*', '?']) || value.len() > 128) {
        let reason = "matches 2 headers at most, with values of up to 128 characters and no `*` or `?`";
        plan.cannot(headers.by, reason, "match fewer or plainer headers");
    }
    let config = |name: &str, value: &str| json!({"httpHeaderName": name, "values": [value]});
    pairs
        .iter()
        .map(|(name, value)| json!({"field": "http-header", "httpHeaderConfig": config(name, value)}))
        .collect()
}

fn value<'o>(object: &'o RouteObject, key: &str) -> Option<&'o str> {
    object.annotation(key).map(|annotation| annotation.value)
}

fn clashes(objects: &[&RouteObject]) -> Vec<Clash> {
    let mut clashes = on_one_host(
        objects,
        |object| value(object, SCHEME).unwrap_or("internal"),
        |host, first, second| {
            let message = format!("{host} would get two load balancers, and its name can lead to only one");
            let instead = format!(
                "route both through one gateway, and in several specs give it the annotation `{GROUP}`"
            );
            (value(first, GROUP).is_none() || value(second, GROUP).is_none())
                .then(|| refusal(message, &instead))
        },
    );
    let mut firsts = HashMap::default();
    for (position, object) in objects.iter().enumerate() {
        let Some(group) = value(object, GROUP) else { continue };
        let first = *firsts.entry(group).or_insert(position);
        let demanded = |object: &RouteObject, key: &str| {
            object
                .lowered()
                .annotations
                .iter()
                .find(|one| one.key == key && one.is_demanded)
                .map(|one| one.by)
        };
        let differs = |key: &&str| match [objects[first], object].map(|object| value(object, key)) {
            // An Ingress that names no scheme takes that of the group.
            [None, _] | [_, None] if *key == SCHEME => false,
            [first, second] => first != second,
        };
        let stated = |key: &str| match (demanded(object, key), demanded(objects[first], key)) {
            (Some(by), _) => Some((by, (position, by.span), first)),
            (None, by) => by.map(|by| (by, (first, by.span), position)),
        };
        if let Some((by, at, other)) = [SCHEME, RANGES].into_iter().filter(differs).find_map(stated) {
            let message = format!(
                "`{}` would hold for the whole load balancer {}, and another route on it differs",
                by.name,
                quoted(group)
            );
            let problem = refusal(message, "make them agree, or give them different hosts and groups");
            clashes.push(Clash { problem, at, other: (other, objects[other].name.span) });
        }
    }
    clashes
}
