//! `tailscale`: the operator runs a proxy that joins the tailnet and forwards to the Service's cluster IP. It
//! also reads annotations on any Service, beside any other controller.

use super::claims::Sharing;
use super::filter::Filter;
use super::inspection::{MAY_BE_PUBLIC, OPENED_BY_ANNOTATION};
use super::{Demand, Inspection, Plan, Platform, USUAL, bare_metal, short};
use crate::ir::{Balancer, Scheme};
use crate::kube::{Field, FieldProblem, Service, ServiceView, address, names};
use crate::text::quoted;

const CLASS: &str = "tailscale";
pub(super) const EXPOSE: &str = "tailscale.com/expose";
const HOSTNAME: &str = "tailscale.com/hostname";
const TAGS: &str = "tailscale.com/tags";
const PROXY_CLASS: &str = "tailscale.com/proxy-class";
const PROXY_GROUP: &str = "tailscale.com/proxy-group";
/// The device that an egress Service leads to.
const TARGET_NAME: &str = "tailscale.com/tailnet-fqdn";
const TARGET_IP: &str = "tailscale.com/tailnet-ip";
const OLD_TARGET_IP: &str = "tailscale.com/ts-tailnet-target-ip";

const FILTER_INSTEAD: &str = "set the annotation `tailscale.com/tags`, and filter in the tailnet's policy";
const ADDRESS_INSTEAD: &str = "remove it; the annotation `tailscale.com/hostname` gives a stable name";

pub static TAILSCALE: Platform = Platform {
    name: "tailscale",
    controller: "tailscale",
    classes: &[CLASS],
    needs_class: true,
    lower,
    scheme: |_| Some(Scheme::Private),
    filter: |_| Filter::Open,
    addresses: |_| Vec::new(),
    sharing: Sharing::Never,
    balancer_name: |service| service.annotation(HOSTNAME),
    finalizers: &["tailscale.com/"],
    make_private: "keep the class `tailscale`",
    uses_node_ports: |_| false,
    inspect,
    ..USUAL
};

fn lower(balancer: &Balancer, plan: &mut Plan) {
    // Without the class, the cluster's other controller would take the Service.
    if let Some(by) = balancer.scheme.as_ref().map(|scheme| scheme.by).or(plan.component.exposed_by) {
        plan.demand(by, Demand::Class(Some(CLASS)));
    }
    plan.cannot_do(
        balancer.scheme.as_ref().filter(|scheme| scheme.value == Scheme::Public),
        "puts a Service on the tailnet only",
        "write `expose: private`; Funnel needs an Ingress of class `tailscale`",
    );
    plan.cannot_do(balancer.allow.as_ref(), "never reads source ranges", FILTER_INSTEAD);
    plan.cannot_do(balancer.address.as_ref(), "picks the address itself", ADDRESS_INSTEAD);
    plan.cannot_do(
        balancer.tls.as_ref(),
        "ends TLS for an Ingress only",
        "end TLS in the pod, or put an Ingress of class `tailscale` in front",
    );
    plan.cannot_do(balancer.targets.as_ref(), "sends traffic to the cluster IP", "remove `targets`");
    for by in [balancer.nodes.preserve_client_ip, balancer.proxy_protocol].into_iter().flatten() {
        let instead = "remove it; an Ingress of class `tailscale` names the client in HTTP headers";
        plan.cannot(by, "shows pods the address of its proxy, and no other", instead);
    }
    plan.cannot_do(
        plan.component.sticky.as_ref(),
        "makes all clients look like one, so all would reach one pod",
        "remove `sticky`, and keep sessions in the application",
    );
    bare_metal::no_health_check_or_timeout(balancer, plan);
}

fn inspect(it: &mut Inspection) {
    let service = it.service;
    it.ranges_ignored("Tailscale never reads source ranges, so they keep nobody out", FILTER_INSTEAD);
    it.load_balancer_ip_not_read(ADDRESS_INSTEAD);
    inspect_name(it);
    if service.is_local() {
        let message = "Tailscale does not read the Local policy, so pods see the address of its proxy";
        it.cannot(Field::spec("externalTrafficPolicy"), message, "remove the policy");
    }
    if service.is_sticky() {
        let message = "all tailnet clients come from Tailscale's proxy, so all may reach one pod";
        it.unconfirmed(Field::spec("sessionAffinity"), message, "keep sessions in the application");
    }
    if address::stated_families(service).len() == 2 && !it.has(PROXY_GROUP) {
        it.cannot(
            it.families_field(),
            "a Tailscale proxy serves only the Service's first IP family",
            &format!("name a ProxyGroup in the annotation `{PROXY_GROUP}`, or make the Service single-stack"),
        );
    }
}

fn has_class(service: &Service) -> bool {
    service.is_load_balancer() && service.class() == Some(CLASS)
}

/// Whether the annotation puts a Service on the tailnet that its class does not.
pub(super) fn is_exposed_by_annotation(service: &Service) -> bool {
    service.annotation(EXPOSE) == Some("true") && !service.is_headless() && !has_class(service)
}

pub fn is_on_tailnet(service: &Service) -> bool {
    has_class(service) || is_exposed_by_annotation(service)
}

/// The tailnet device that the Service leads to from the cluster, if it is an egress Service.
pub(super) fn egress_target(service: &Service) -> Option<&str> {
    [TARGET_NAME, TARGET_IP, OLD_TARGET_IP].into_iter().find_map(|key| service.annotation(key))
}

/// The name on the tailnet, and where it comes from. `None` if that hangs on a namespace which is not stated.
fn tailnet_name(service: &Service) -> Option<(String, Field)> {
    match service.annotation(HOSTNAME) {
        Some(name) => Some((name.to_ascii_lowercase(), Field::annotation(HOSTNAME))),
        None if service.namespace().is_empty() => None,
        None => Some((format!("{}-{}", service.namespace(), service.name()), Field::metadata("name"))),
    }
}

/// The name on the tailnet, where no other Service may have it.
pub fn exclusive_name(service: &Service) -> Option<(String, Field)> {
    if service.annotation(PROXY_GROUP).is_some() && is_on_tailnet(service) {
        tailnet_name(service)
    } else {
        None
    }
}

/// The problem of a load balancer that has Tailscale's keys and that another controller builds.
pub(super) fn not_only_on_tailnet(service: &Service) -> Option<FieldProblem> {
    if service.class().is_some() || egress_target(service).is_some() {
        return None;
    }
    let key = if is_exposed_by_annotation(service) {
        EXPOSE
    } else {
        [HOSTNAME, TAGS, PROXY_GROUP].into_iter().find(|key| service.annotation(key).is_some())?
    };
    let problem = MAY_BE_PUBLIC.says(
        format!(
            "{} does not keep the cluster's default controller from building a load balancer",
            short(key)
        ),
        format!("for the tailnet alone, set `spec.loadBalancerClass: {CLASS}`"),
    );
    let in_a_spec = "for the tailnet alone, write `platform: tailscale` on the component";
    Some(problem.on(Field::annotation(key)).in_a_spec(in_a_spec))
}

pub(super) fn opening(service: &Service) -> Option<FieldProblem> {
    if !is_exposed_by_annotation(service) {
        return None;
    }
    let problem = OPENED_BY_ANNOTATION.says(
        format!("{} opens the Service to every device that the tailnet's policy admits", short(EXPOSE)),
        format!("if that is meant, the type LoadBalancer with the class `{CLASS}` shows it"),
    );
    let in_a_spec = "if that is meant, write `expose: private` and `platform: tailscale` in its place";
    Some(problem.on(Field::annotation(EXPOSE)).in_a_spec(in_a_spec))
}

/// The traps of the keys that count on any Service.
pub(super) fn inspect_operator(it: &mut Inspection) {
    let service = it.service;
    let is_asked_to_expose = it.value(EXPOSE) == Some("true");
    if is_asked_to_expose && service.is_headless() {
        it.fails_on(EXPOSE, "on a headless Service", "expose a Service that has a cluster IP");
    }
    // For a load balancer, this depends on its reach.
    if !service.is_load_balancer() {
        it.problems.extend(opening(service));
    }
    let help = "put an Ingress of class `tailscale` in front, and annotate that";
    it.no_effect("tailscale.com/funnel", "on a Service", help);
    // The operator can be made the default for load balancers with no class.
    let may_be_default = service.is_load_balancer() && service.class().is_none();
    if egress_target(service).is_some() {
        inspect_egress(it);
    } else if !is_on_tailnet(service) && !may_be_default && !it.has(EXPOSE) {
        for key in [HOSTNAME, TAGS, PROXY_CLASS, PROXY_GROUP] {
            let help = format!("make it a LoadBalancer of class `{CLASS}`, or remove this");
            it.no_effect(key, "on a Service that is not on the tailnet", &help);
        }
    }
    // With the class, `inspect` does this, since a default name needs no annotation.
    if !has_class(service) {
        inspect_name(it);
    }
    inspect_tags(it);
    if let (Some(label), Some(annotation)) = (service.labels().get(PROXY_CLASS), it.value(PROXY_CLASS))
        && label != annotation
    {
        it.conflict(PROXY_CLASS, "differs from the label of that name, and the label wins", "keep one");
    }
}

fn inspect_name(it: &mut Inspection) {
    if !it.has(HOSTNAME) && !is_on_tailnet(it.service) && egress_target(it.service).is_none() {
        return;
    }
    let Some((name, field)) = tailnet_name(it.service) else { return };
    if it.has(HOSTNAME) {
        if let Err(reason) = names::dns_label(&name) {
            let help = "write one DNS label, with no dots: the tailnet's domain is added to it";
            it.bad_value(HOSTNAME, &format!("names a device, and the name {reason}"), help);
        }
    } else if name.len() > names::LABEL_LENGTH {
        let message = format!("the name on the tailnet, {}, is longer than 63 characters", quoted(&name));
        it.cannot(field, &message, &format!("give a shorter one in the annotation `{HOSTNAME}`"));
    }
}

fn inspect_tags(it: &mut Inspection) {
    let is_tag = |item: &str| {
        item.strip_prefix("tag:").is_some_and(|name| {
            name.starts_with(|first: char| first.is_ascii_alphabetic())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        })
    };
    if let Some(bad) = it.value(TAGS).and_then(|tags| tags.split(',').find(|item| !is_tag(item))) {
        let help = "write tags such as `tag:k8s,tag:web`: letters, digits and `-`, with no spaces";
        it.bad_value(TAGS, &format!("does not take {}", quoted(bad)), help);
    }
}

fn inspect_egress(it: &mut Inspection) {
    let service = it.service;
    for key in [TARGET_IP, OLD_TARGET_IP] {
        it.excludes(key, TARGET_NAME, "the operator fails on both", "keep one");
        if it.value(key).is_some_and(|ip| address::ip(ip).is_none()) {
            it.bad_value(key, "takes one IP address", &format!("write one, or a name in `{TARGET_NAME}`"));
        }
    }
    let is_device = |name: &str| {
        name.trim_end_matches('.').strip_suffix(".ts.net").is_some_and(|rest| rest.contains('.'))
    };
    if it.value(TARGET_NAME).is_some_and(|name| !is_device(name)) {
        it.bad_value(TARGET_NAME, "takes a device's full name", "write it as `DEVICE.TAILNET.ts.net`");
    }
    let as_external_name = "write `type: ExternalName`, with any name";
    if !it.has(PROXY_GROUP) {
        if !service.is_external_name() {
            for key in [TARGET_NAME, TARGET_IP, OLD_TARGET_IP] {
                let reason =
                    "makes the operator turn this Service into an ExternalName, and drop its selector";
                it.conflict(key, reason, as_external_name);
            }
        }
        return;
    }
    it.no_effect(OLD_TARGET_IP, "with a ProxyGroup", &format!("use `{TARGET_IP}`"));
    if !service.is_external_name() {
        it.fails_on(PROXY_GROUP, "on an egress Service that is no ExternalName", as_external_name);
    } else if service.ports().is_empty() {
        it.fails_on(PROXY_GROUP, "on an egress Service with no ports", "list the ports that pods dial");
    }
}
