//! The AWS Load Balancer Controller (kubernetes-sigs/aws-load-balancer-controller), and EKS Auto Mode.

mod writing;

use super::filters::{Filter, Test};
use super::keys::{Guard, Keys};
use super::traps::ROUTE_TLS_IGNORED;

use super::{
    ClassIn, Controller, Dialect, Dialling, Encryption, ROUTE_FILTER_IGNORED, ROUTE_NOT_SERVED, Shown, USUAL,
    View,
};
use crate::kube::kinds::{self, Manifest, ViaKind, Written};
use crate::kube::{Service, ServiceView};
use crate::platform::annotations::{Kind, is_true};
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Problem, quoted};

const PREFIX: &str = "alb.ingress.kubernetes.io/";
const AUTO_MODE: &str = "eks.amazonaws.com/alb";
const PUBLIC: &str = "internet-facing";
const PRIVATE: &str = "internal";

pub static ALB: Controller = Controller {
    name: "alb",
    title: "the AWS Load Balancer Controller",
    ids: &["ingress.k8s.aws/alb", AUTO_MODE, "gateway.k8s.aws/alb", "gateway.k8s.aws/nlb"],
    ingress_classes: &["alb"],
    class_in: ClassIn::AnnotationFirst,
    keys: KEYS,
    dialects: |via| if via == ViaKind::IngressClass { &[Dialect::Cloud] } else { (USUAL.dialects)(via) },
    is_in_cluster: false,
    group: |view| parameter(view, &["group", "name"]).or(view.annotation(PREFIX, "group.name"))?.text(),
    group_keys: &[
        "scheme",
        "enable-frontend-nlb",
        "frontend-nlb-scheme",
        "inbound-cidrs",
        "security-groups",
        "security-group-prefix-lists",
        "wafv2-acl-arn",
        "listen-ports",
        "ssl-redirect",
    ],
    group_order: Some("alb.ingress.kubernetes.io/group.order"),
    ingress_reach: |view| Some(ingress_reach(view)),
    gateway_reach,
    encryption,
    filters,
    backend_filters: |view, service, _, filters| {
        let key = [PREFIX, "auth-type"].concat();
        if let Some(value) = service.annotation(&key).filter(|_| view.is_ingress()) {
            filters.retain(|filter| filter.name != key);
            filters.push(Filter::new(key, Guard::Login.test(value)));
        }
    },
    speaks: |view, service, _| {
        let protocol = of_backend(view, service, "backend-protocol").unwrap_or("HTTP");
        let tls_help = "set the annotation `alb.ingress.kubernetes.io/backend-protocol: HTTPS`";
        (view.is_ingress() && !is_placeholder(protocol))
            .then_some(Dialling { has_tls: protocol == "HTTPS", tls_help })
    },
    inspect,
    inspect_backend,
    writing: writing::WRITING,
    ..USUAL
};

const KEYS: Keys = Keys {
    prefix: PREFIX,
    names: &[
        (Kind::OneOf("one-of:internal,internet-facing"), "scheme frontend-nlb-scheme"),
        (Kind::OneOf("one-of:instance,ip"), "target-type"),
        (Kind::OneOf("one-of:HTTP,HTTPS"), "backend-protocol healthcheck-protocol"),
        (Kind::OneOf("one-of:HTTP1,HTTP2,GRPC"), "backend-protocol-version"),
        (Kind::OneOf("one-of:ipv4,dualstack,dualstack-without-public-ipv4"), "ip-address-type"),
        (Kind::OneOf("one-of:none,oidc,cognito"), "auth-type"),
        (Kind::OneOf("one-of:authenticate,allow,deny"), "auth-on-unauthenticated-request"),
        (Kind::Cidrs, "inbound-cidrs"),
        (
            Kind::Bool,
            "create-acm-cert enable-frontend-nlb manage-backend-security-group-rules multi-cluster-target-group
             shield-advanced-protection use-regex-path-match",
        ),
        (
            Kind::Int,
            "auth-session-timeout group.order healthcheck-interval-seconds healthcheck-timeout-seconds
             healthy-threshold-count ssl-redirect unhealthy-threshold-count target-control-port.*",
        ),
        (
            Kind::Json,
            "listen-ports auth-idp-cognito auth-idp-oidc jwt-validation mutual-authentication actions.* conditions.*
             transforms.*",
        ),
        (
            Kind::KeyValues,
            "load-balancer-attributes minimum-load-balancer-capacity target-group-attributes target-node-labels
             listener-attributes.*",
        ),
        (
            Kind::Text,
            "acm-pca-arn auth-scope auth-session-cookie certificate-arn customer-owned-ipv4-pool dry-run-plan
             frontend-nlb-attributes frontend-nlb-eip-allocations frontend-nlb-healthcheck-*
             frontend-nlb-listener-port-mapping frontend-nlb-security-groups frontend-nlb-subnets frontend-nlb-tags
             group.name healthcheck-path healthcheck-port ipam-ipv4-pool-id load-balancer-name ssl-policy subnets
             success-codes tags waf-acl-id wafv2-acl-name web-acl-id",
        ),
    ],
    guards: &[
        ("scheme", Guard::Scheme),
        ("inbound-cidrs", Guard::Allow),
        ("security-groups", Guard::Firewall),
        ("security-group-prefix-lists", Guard::Firewall),
        ("wafv2-acl-arn", Guard::Objects),
        ("auth-type", Guard::Login),
        ("jwt-validation", Guard::Login),
        ("mutual-authentication", Guard::Login),
    ],
    kinds: &["Ingress", "Service"],
    ..Keys::NONE
};

/// The IngressClass, unless the annotation names the class: then its parameters are not loaded.
fn class<'v>(view: &View<'v>) -> Option<&'v Manifest> {
    view.class_object.filter(|_| view.value("", kinds::CLASS_ANNOTATION).is_none())
}

fn parameters<'v>(view: &View<'v>) -> Option<&'v Manifest> {
    let name = class(view)?.root.text_at(&["spec", "parameters", "name"])?;
    view.nearby.named(&kinds::INGRESS_CLASS_PARAMS, "", name)
}

fn parameter<'v>(view: &View<'v>, path: &[&str]) -> Option<&'v Node> {
    parameters(view)?
        .root
        .get("spec")?
        .at(path)
        .filter(|node| node.text().is_some() || !node.items().is_empty())
}

/// Its chart gives the usual class parameters that say nothing. A class of another name is there to say something.
fn has_unseen_parameters(view: &View) -> bool {
    match class(view) {
        Some(class) => class.root.at(&["spec", "parameters"]).is_some() && parameters(view).is_none(),
        None => view.class != "alb" && view.value("", kinds::CLASS_ANNOTATION).is_none(),
    }
}

fn scheme<'v>(view: &View<'v>) -> Option<&'v Node> {
    parameter(view, &["scheme"]).or(view.annotation(PREFIX, "scheme"))
}

/// The value that some member of the group gives.
fn in_group<'v>(view: &View<'v>, name: &str) -> Option<&'v Node> {
    view.members().find_map(|member| member.annotation(PREFIX, name))
}

/// With no scheme at all, a flag of the controller decides.
fn ingress_reach(view: &View) -> Shown {
    let is_public = |node: &&Node| node.text() == Some(PUBLIC);
    let mut schemes = view.members().filter_map(|member| scheme(&member));
    if let Some(own) = scheme(view).filter(is_public) {
        return Shown::public(own.span, "its load balancer is internet-facing");
    }
    if let Some(other) = view.members().filter_map(|member| scheme(&member)).find(is_public) {
        return Shown::public(
            other.span,
            "another Ingress of its group makes their load balancer internet-facing",
        );
    }
    let mut is_private = !has_unseen_parameters(view) && schemes.any(|node| node.text() == Some(PRIVATE));
    if view.members().any(|member| is_true(member.value(PREFIX, "enable-frontend-nlb"))) {
        match in_group(view, "frontend-nlb-scheme") {
            Some(node) if is_public(&node) => {
                return Shown::public(node.span, "an internet-facing NLB is in front of it");
            }
            scheme => is_private &= scheme.and_then(Node::text) == Some(PRIVATE),
        }
    }
    if is_private { Shown::PRIVATE } else { Shown::UNKNOWN }
}

fn gateway_reach(view: &View) -> Shown {
    let Ok([own, of_class]) = view.parameters(&kinds::LOAD_BALANCER_CONFIGURATION) else {
        return Shown::UNKNOWN;
    };
    let prefers_own =
        of_class.is_some_and(|one| one.root.text_at(&["spec", "mergingMode"]) == Some("prefer-gateway"));
    let ranked = if prefers_own { [own, of_class] } else { [of_class, own] };
    let setting = |key: &str| ranked.into_iter().flatten().find_map(|one| one.root.at(&["spec", key]));
    let shown = match setting("scheme") {
        Some(node) if node.text() == Some(PUBLIC) => {
            Shown::public(node.span, "its load balancer is internet-facing")
        }
        Some(node) if node.text() == Some(PRIVATE) => Shown::PRIVATE,
        _ => Shown::UNKNOWN,
    };
    let test = match setting("securityGroups").or(setting("securityGroupPrefixes")) {
        Some(groups) => Some(Test::Unseen(groups.to_json().to_string().into())),
        None => setting("sourceRanges")
            .map(|list| Test::of_sources(Test::Allow, list.items().iter().filter_map(Node::text))),
    };
    Shown {
        filter: test.map(|test| Filter::new("its LoadBalancerConfiguration", test).on_gateway()),
        ..shown
    }
}

/// The protocol and number of each port that an Ingress is served on. `None` if they cannot be read.
fn ports(view: &View) -> Option<Vec<(String, i64)>> {
    let has_certificate = view.value(PREFIX, "certificate-arn").is_some()
        || is_true(view.value(PREFIX, "create-acm-cert"))
        || parameter(view, &["certificateArn"]).is_some();
    match view.value(PREFIX, "listen-ports") {
        Some(json) => {
            let entries: Vec<std::collections::BTreeMap<String, i64>> = serde_json::from_str(json).ok()?;
            Some(entries.into_iter().flatten().collect())
        }
        None if has_certificate => Some(vec![("HTTPS".into(), 443)]),
        None => (!has_unseen_parameters(view)).then(|| vec![("HTTP".into(), 80)]),
    }
}

fn encryption(view: &View, _: bool) -> Encryption {
    let Some(ports) = ports(view) else { return Encryption::Unknown };
    let has = |protocol: &str| ports.iter().any(|(own, _)| own == protocol);
    let redirects = in_group(view, "ssl-redirect").or(parameter(view, &["sslRedirectPort"])).is_some();
    match (has("HTTPS"), has("HTTP") && !redirects) {
        (true, true) => Encryption::Optional,
        (false, true) => Encryption::None,
        (true, false) => Encryption::Required,
        (false, false) => Encryption::Unknown,
    }
}

/// The ranges that the Ingress or its class gives for its ports.
fn ranges(view: &View) -> Option<Test> {
    match parameter(view, &["inboundCIDRs"]) {
        Some(list) => Some(Test::of_sources(Test::Allow, list.items().iter().filter_map(Node::text))),
        None => view.value(PREFIX, "inbound-cidrs").map(|list| Guard::Allow.test(list)),
    }
}

/// The ranges belong to a port of the load balancer, so one member sets them for all on that port.
fn filters(view: &View, filters: &mut Vec<Filter>) {
    if !view.is_ingress() {
        return;
    }
    let lets_all_in = view.value(PREFIX, "auth-on-unauthenticated-request") == Some("allow");
    let verifies =
        view.value(PREFIX, "mutual-authentication").is_some_and(|json| json.contains("\"verify\""));
    filters.retain(|filter| match filter.short_name() {
        "auth-type" => !lets_all_in,
        "mutual-authentication" => verifies,
        name => name == "jwt-validation",
    });
    let unseen = |name: &str, more: &str| {
        let value = in_group(view, name)?.text().filter(|value| *value != "none")?;
        Some(Filter::new([PREFIX, name].concat(), Test::Unseen([value, more].concat().into())))
    };
    let own_ports = ports(view).unwrap_or_default();
    let covers = |member: &View| {
        ports(member).is_some_and(|theirs| own_ports.iter().all(|port| theirs.contains(port)))
    };
    let of_group = || view.members().filter(covers).find_map(|member| ranges(&member));
    let name = match parameter(view, &["inboundCIDRs"]) {
        Some(_) => "its class's inboundCIDRs".into(),
        None => [PREFIX, "inbound-cidrs"].concat(),
    };
    let listed = ranges(view).or_else(of_group);
    let condition = has_unseen_parameters(view).then_some("its class's parameters list no ranges");
    // A prefix list lets in clients beside the ranges.
    let sources = unseen("security-groups", "")
        .or_else(|| unseen("security-group-prefix-lists", &format!("{listed:?}")))
        .or(listed.map(|test| Filter { condition, ..Filter::new(name, test) }));
    filters.extend(sources.into_iter().chain(unseen("wafv2-acl-arn", "")));
}

fn inspect(view: &View) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    if !view.is_ingress() {
        return found;
    }
    if let Some(tls) = view.object.root.get("spec").and_then(|spec| spec.entry("tls"))
        && !tls.value.items().is_empty()
        && encryption(view, true) == Encryption::None
    {
        let help = format!("set `{PREFIX}certificate-arn`, or list an HTTPS port in `{PREFIX}listen-ports`");
        let message = "an AWS load balancer reads no Secret, so this Ingress is served over plain HTTP alone";
        found.push(ROUTE_TLS_IGNORED.says(message, help).at(tls.key_span));
    }
    if let Some(own) = view
        .annotation(PREFIX, "inbound-cidrs")
        .filter(|own| own.text().is_some_and(|list| Guard::Allow.is_set(list)))
    {
        let of_class = parameter(view, &["inboundCIDRs"])
            .filter(|_| ranges(view) != own.text().map(|list| Guard::Allow.test(list)));
        if let Some(other) = in_group(view, "security-groups").or(of_class) {
            let problem = ROUTE_FILTER_IGNORED.says(
                "`inbound-cidrs` is not read here",
                "list the ranges in the setting that takes its place",
            );
            found.push(problem.at(own.span).beside(other.span, "this takes its place"));
        }
    }
    let is_stated = |node: &&Node| matches!(node.text(), Some(PUBLIC | PRIVATE));
    if let Some(own) = scheme(view).filter(|own| own.text() == Some(PRIVATE))
        && let Some(other) = view
            .members()
            .filter_map(|member| scheme(&member))
            .filter(is_stated)
            .find(|other| other.text() != own.text())
    {
        let message = "the Ingresses of one group ask for two schemes, so the controller serves no change to any of them";
        let problem = ROUTE_NOT_SERVED.says(message, "give the internal ones a group of their own");
        found.push(problem.at(own.span).beside(other.span, "the other scheme"));
    }
    for backend in view.object.each("spec.rules.http.paths.backend.service") {
        if backend.text_at(&["port", "name"]) == Some("use-annotation")
            && let Some(name) = Written::at(backend, &["name"]).filter(|name| !is_placeholder(&name.text))
            && view.annotation(PREFIX, &format!("actions.{}", name.text)).is_none()
            && !view.nearby.may_be_steered(view.object)
        {
            let message = format!("no annotation defines the action {}", quoted(&name.text));
            found.push(
                ROUTE_NOT_SERVED.says(message, format!("add `{PREFIX}actions.{}`", name.text)).at(name.span),
            );
        }
    }
    found
}

/// The Service's annotation lies over the Ingress's.
fn of_backend<'s>(view: &View<'s>, service: &'s Service, name: &str) -> Option<&'s str> {
    service.annotation(&[PREFIX, name].concat()).or(view.value(PREFIX, name))
}

fn inspect_backend(view: &View, service: &Service) -> Option<Problem> {
    if !view.is_ingress() || service.has_node_ports() || has_unseen_parameters(view) {
        return None;
    }
    let stated =
        parameter(view, &["targetType"]).and_then(Node::text).or(of_backend(view, service, "target-type"));
    let is_auto_mode =
        view.class_object.is_some_and(|class| class.root.text_at(&["spec", "controller"]) == Some(AUTO_MODE));
    let problem = |default: &str| {
        let message = format!(
            "the load balancer targets nodes{default}, and Service {} has no node ports",
            service.name()
        );
        ROUTE_NOT_SERVED.says(message, format!("set `{PREFIX}target-type: ip`"))
    };
    match stated {
        Some("instance") => Some(problem("")),
        // A flag of the controller can change the default.
        None if !is_auto_mode => Some(problem(" by default").into_advice()),
        _ => None,
    }
}
