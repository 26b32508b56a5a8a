//! Ports: their numbers, names, protocols and targets.

use std::hash::Hash;

use super::Review;
use crate::kube::decode::{PORT_OUT_OF_RANGE, UNSUPPORTED_VALUE};
use crate::kube::{Field, IntOrString, PortView, Protocol, Service, ServicePort, ServiceView, names, text};
use crate::text::{Action, Help, Remedy, declare_rules, quoted};

declare_rules! {
    /// The Service has no ports.
    ///
    /// The API server refuses a Service with no ports, unless it is headless or of type ExternalName. Add
    /// `ports`.
    pub PORTS_MISSING = Error("ports-missing");

    /// A port's name, named target or `appProtocol` is missing or malformed.
    ///
    /// If a Service has several ports, each needs a `name` of lower-case letters, digits and `-`. A
    /// `targetPort` that is text names a container's port, so it has at most 15 characters, with a letter among
    /// them. Write a number without quotes: `"8080"` is read as a name, and refused.
    INVALID_PORT_NAME = Error("invalid-port-name");

    /// Two ports have the same name, or the same number and protocol.
    ///
    /// The API server refuses such a Service. Give one of the ports another name or number, or remove it.
    DUPLICATE_PORT = Error("duplicate-port");

    /// Two protocols share a port number.
    ///
    /// That is valid, but client-side `kubectl apply` tells ports apart by number alone. When you later change
    /// either port, it says "configured" and drops the change, or deletes both ports. Apply with
    /// `--server-side`, and then ignore this warning.
    pub(super) PORT_SHARED_BY_PROTOCOLS = Advice("port-shared-by-protocols");
}

const KUBELET_PORT: i32 = 10250;

pub fn is_port(number: i32) -> bool {
    (1..=65535).contains(&number)
}

/// Each port whose key an earlier one has, with the index of the first that has it.
pub fn repeats<'p, K: Eq + Hash>(
    ports: &'p [ServicePort],
    key: impl Fn(&'p ServicePort) -> Option<K>,
) -> Vec<(usize, usize)> {
    const FEW: usize = 8;
    let mut found = Vec::new();
    if ports.len() <= FEW {
        for later in 1..ports.len() {
            let Some(own) = key(&ports[later]) else { continue };
            if let Some(first) = ports[..later].iter().position(|port| key(port).as_ref() == Some(&own)) {
                found.push((later, first));
            }
        }
        return found;
    }
    let mut firsts = foldhash::HashMap::default();
    for (later, port) in ports.iter().enumerate() {
        let first = key(port).map_or(later, |own| *firsts.entry(own).or_insert(later));
        found.extend((first != later).then_some((later, first)));
    }
    found
}

pub fn check(review: &mut Review) {
    let service = review.service;
    let ports = service.ports();
    if ports.is_empty() && !service.is_headless() && !service.is_external_name() {
        let problem =
            PORTS_MISSING.says("the Service has no ports", "add `ports: [{port: 80}]` under `spec`");
        review
            .problems
            .push(problem.on(Field::spec("ports")).in_a_spec("add `ports: 80`, or write `expose: headless`"));
    }
    for (index, port) in ports.iter().enumerate() {
        check_number(review, index, port);
        check_names(review, index, port);
        review.one_of(
            &UNSUPPORTED_VALUE,
            || Field::port(index).child("protocol"),
            port.written_protocol(),
            &Protocol::ALL.map(Protocol::name),
        );
    }
    if ports.len() > 1 {
        check_repeats(review);
    }
}

fn check_number(review: &mut Review, index: usize, port: &ServicePort) {
    const HELP: &str = "write a number from 1 to 65535";
    let field = |key| Field::port(index).child(key);
    if port.port == 0 {
        review.report(field("port"), PORT_OUT_OF_RANGE.says("`port` is missing or 0", HELP));
    } else if !is_port(port.port) {
        review.report(
            field("port"),
            PORT_OUT_OF_RANGE.says(format!("port {} is out of range", port.port), HELP),
        );
    } else if port.port == KUBELET_PORT
        && review.service.is_load_balancer()
        && review.cluster.version.reserves_kubelet_port()
    {
        let message = format!(
            "Kubernetes {} keeps port {KUBELET_PORT}, the kubelet's, off load balancers",
            review.cluster.version
        );
        review.report(
            Field::port(index).within("port"),
            PORT_OUT_OF_RANGE.says(message, format!("use another port, with {KUBELET_PORT} as its target")),
        );
    }
    if let Some(IntOrString::Int(target)) = port.target_port
        && !(is_port(target) || target == 0 || target == port.port)
    {
        review.report(
            field("targetPort"),
            PORT_OUT_OF_RANGE.says(format!("target port {target} is out of range"), HELP),
        );
    }
}

fn check_names(review: &mut Review, index: usize, port: &ServicePort) {
    let field = |key| Field::port(index).child(key);
    let name = text(&port.name);
    if name.is_empty() && review.service.ports().len() > 1 {
        let message = format!("port {} has no name, and with several ports each needs one", port.port);
        review.report(field("name"), INVALID_PORT_NAME.says(message, name_for(review.service, port)));
    } else if let (Err(reason), false) = (names::dns_label(name), name.is_empty()) {
        let help = match names::to_dns_label(name) {
            label if names::dns_label(&label).is_ok() => {
                let remedy = Remedy::respell(name, &label).certain_if(label.eq_ignore_ascii_case(name));
                Help::new(format!("write {}", quoted(&label)), remedy)
            }
            _ => "write a short name such as `http`".into(),
        };
        review.report(
            field("name"),
            INVALID_PORT_NAME.says(format!("the port name {} {reason}", quoted(name)), help),
        );
    }
    if let Some(IntOrString::String(target)) = &port.target_port
        && let (Err(reason), false) = (names::container_port_name(target), target.is_empty())
    {
        let help = match target.parse::<u16>() {
            Ok(number) => {
                let remedy =
                    Remedy::of(Action::Unquote(target.into())).certain_if(number.to_string() == *target);
                Help::new(format!("remove the quotes: {number}"), remedy)
            }
            Err(_) => {
                let lower = target.to_ascii_lowercase();
                let remedy =
                    names::container_port_name(&lower).ok().map(|()| Remedy::respell(target, &lower));
                Help::new("write the container port's number, or its name", remedy)
            }
        };
        review.report(
            field("targetPort"),
            INVALID_PORT_NAME.says(format!("the target port name {} {reason}", quoted(target)), help),
        );
    }
    if let Some(protocol) = &port.app_protocol
        && let Err(reason) = names::qualified_name(protocol)
    {
        let help = "write a name such as `http` or `kubernetes.io/h2c`";
        review.report(
            field("appProtocol"),
            INVALID_PORT_NAME.says(format!("the `appProtocol` {} {reason}", quoted(protocol)), help),
        );
    }
}

/// The name that a spec would give the port.
fn name_for(service: &Service, port: &ServicePort) -> Help {
    let protocol = Protocol::in_any_case(port.written_protocol());
    let name = protocol.unwrap_or_default().port_name(port.port);
    // Without a selector, the name has to be that of a port of the endpoints.
    let is_free = !service.selector().is_empty() && is_port(port.port) && protocol.is_some();
    let remedy = Remedy::of(Action::NamePort(name.as_str().into())).certain_if(is_free).for_one_user();
    Help::new(format!("add `name: {name}`"), remedy)
}

fn check_repeats(review: &mut Review) {
    let ports = review.service.ports();
    let same_ports = repeats(ports, |port| Some((port.port, port.written_protocol())));
    let is_repeat = |index: usize| same_ports.binary_search_by_key(&index, |&(later, _)| later).is_ok();
    let number = |index| Field::port(index).within("port");
    for &(later, first) in &same_ports {
        let message =
            format!("port {}/{} is listed twice", ports[later].port, ports[later].written_protocol());
        review.problems.push(
            DUPLICATE_PORT
                .says(message, "remove one, or change its number")
                .on(number(later))
                .beside(number(first), "first listed here"),
        );
    }
    for (later, first) in repeats(ports, |port| port.name.as_deref().filter(|name| !name.is_empty())) {
        let problem = DUPLICATE_PORT
            .says(format!("two ports are named {}", quoted(text(&ports[later].name))), "rename one of them");
        review.problems.push(
            problem.on(Field::port(later).child("name")).beside(number(first), "this port has the name too"),
        );
    }
    for (later, first) in
        repeats(ports, |port| Some(port.port)).into_iter().filter(|&(later, _)| !is_repeat(later))
    {
        let message = format!(
            "{} and {} share port {}, and client-side apply drops changes to such ports",
            ports[first].written_protocol(),
            ports[later].written_protocol(),
            ports[later].port
        );
        let found = PORT_SHARED_BY_PROTOCOLS
            .says(message, "apply it with `kubectl apply --server-side`")
            .on(number(later));
        let help = format!(
            "apply it with `kubectl apply --server-side`, and add `ignore: [{}]`",
            PORT_SHARED_BY_PROTOCOLS.code
        );
        review.problems.push(found.beside(number(first), "the other protocol").in_a_spec(help));
    }
}
