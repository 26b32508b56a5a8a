//! Guesses at the spec keys behind a Service. A wrong guess does no harm: each is compiled and compared.

use serde_json::{Value, json};

use super::{Component, as_literal, without_nulls};
use crate::ir::Scheme;
use crate::kube::{
    self, IntOrString, PortView, Protocol, Service, ServicePort, ServiceView, comma_list, list,
};
use crate::platform::reach::{Exposed, Known, Reach};
use crate::platform::{Controllers, Intent, Platform, add_ons};
use crate::spec::keys::{self, Key};
use crate::text::limits;

fn one(key: Key, value: Value) -> Component {
    Component::from_iter([(key.name().to_owned(), as_literal(&value))])
}

/// One word or a list, with port numbers as numbers.
fn words<'a>(items: impl IntoIterator<Item = &'a str>) -> Option<Value> {
    super::one_or_list(
        items.into_iter().map(|item| item.parse::<u16>().map_or_else(|_| item.into(), Value::from)).collect(),
    )
}

fn switch(is_on: bool) -> Option<Value> {
    if is_on { Some(json!(true)) } else { None }
}

fn duration(seconds: i64) -> Value {
    let (size, unit) =
        [(3600, 'h'), (60, 'm')].into_iter().find(|(size, _)| seconds % size == 0).unwrap_or((1, 's'));
    format!("{}{unit}", seconds / size).into()
}

/// Whether a component has a key that only a platform can lower.
pub fn needs_platform(component: &Component) -> bool {
    let has = |key: Key| component.contains_key(key.name());
    [
        Key::Tls,
        Key::Share,
        Key::Platform,
        Key::Address,
        Key::Targets,
        Key::ProxyProtocol,
        Key::HealthCheck,
        Key::IdleTimeout,
    ]
    .into_iter()
    .any(has)
        || component.get(Key::Expose.name()).is_some_and(|expose| expose == "private" || expose == "public")
}

/// The keys that are sure, and those to try, in order. `None` for a Service with no name. `platform` is the spec's.
pub fn of(
    service: &Service,
    controllers: &Controllers,
    platform: Option<&Platform>,
) -> Option<(Component, Vec<Component>)> {
    let (metadata, spec) = (&service.metadata, service.spec());
    let expose = match service.service_type() {
        kube::NODE_PORT => Some("node"),
        kube::LOAD_BALANCER => Some("loadBalancer"),
        _ if service.is_headless() => Some("headless"),
        _ => None,
    };
    let selector = match &spec.selector {
        Some(selector) => Some(json!(selector)),
        None if service.is_external_name() => None,
        None => Some(json!(false)),
    };
    let sticky = match service.affinity_timeout() {
        Some(seconds) if service.is_sticky() => Some(duration(seconds.into())),
        _ => switch(service.is_sticky()),
    };
    let external_name = if service.is_external_name() { spec.external_name.as_ref() } else { None };
    let sure = [
        (Key::Name, Some(json!(metadata.name.as_ref()?))),
        (Key::Namespace, metadata.namespace.as_ref().map(|namespace| json!(namespace))),
        (Key::ExternalName, external_name.map(|host| json!(host))),
        (Key::Expose, expose.map(Value::from)),
        (Key::Selector, selector),
        (Key::Labels, metadata.labels.as_ref().map(|labels| json!(labels))),
        (Key::NotReady, spec.publish_not_ready_addresses.map(Value::from)),
        (Key::Sticky, sticky),
    ];
    let owner = match list(&metadata.owner_references) {
        [owner] if owner.controller == Some(true) && owner.block_owner_deletion == Some(true) => Some(owner),
        _ => None,
    };
    let families = match (spec.ip_family_policy.as_deref(), list(&spec.ip_families)) {
        (Some("RequireDualStack"), _) => Some("dual".to_owned()),
        (Some("PreferDualStack"), _) => Some("prefer-dual".to_owned()),
        (_, [only]) => Some(only.to_lowercase()),
        _ => None,
    };
    let mut guesses = vec![
        (Key::Ports, ports(service.ports())),
        (Key::ClusterIp, cluster_ips(service)),
        (Key::IpFamilies, families.map(Value::from)),
        (Key::Owner, owner.map(|owner| json!({"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid}))),
        (Key::Dns, add_ons::dns_list(service).and_then(|names| words(comma_list(names)))),
        (Key::Scrape, scrape(service)),
        (Key::Tls, add_ons::serving_secret(service).map(|(secret, _)| json!({"secret": secret}))),
    ];
    let intent =
        controllers.platforms.first().map(|platform| (platform.read_intent)(service)).unwrap_or_default();
    let own_platform = match (controllers.only(), platform) {
        (Some(own), Some(usual)) if service.is_load_balancer() && own.name != usual.name => {
            Some(own.name.into())
        }
        _ => None,
    };
    if service.is_load_balancer() && platform.is_some() {
        guesses.extend(balancer_keys(service, controllers, &intent));
    }
    let is_platforms = |class: &&str| {
        platform.is_some() && controllers.platforms.iter().any(|own| own.classes.contains(class))
    };
    guesses.push((Key::Class, service.class().filter(|class| !is_platforms(class)).map(Value::from)));
    let preserves = service.is_local() || intent.preserves_client_ip;
    guesses.push((Key::PreserveClientIp, switch(preserves)));
    guesses.push((Key::Allow, spec.load_balancer_source_ranges.as_ref().map(|ranges| json!(ranges))));
    let keyed = |(key, value): (Key, Option<Value>)| Some(one(key, value?));
    Some((
        sure.into_iter().chain([(Key::Platform, own_platform)]).filter_map(keyed).flatten().collect(),
        guesses.into_iter().filter_map(keyed).collect(),
    ))
}

fn cluster_ips(service: &Service) -> Option<Value> {
    let spec = service.spec();
    match list(&spec.cluster_ips) {
        _ if service.is_headless() => None,
        [] => words(spec.cluster_ip.as_deref()),
        addresses => words(addresses.iter().map(String::as_str)),
    }
}

/// The name and the length of the range that `ports` start with.
fn range(ports: &[ServicePort]) -> Option<(&str, usize)> {
    const SHORTEST: usize = 3;
    let first = ports.first()?;
    let stem = first.name.as_deref()?.strip_suffix(&format!("-{}", first.port))?;
    let is_in_range = |(port, number): &(&ServicePort, i32)| {
        port.port == *number
            && port.name == Some(format!("{stem}-{number}"))
            && port.protocol() == first.protocol()
            && port.target() == IntOrString::Int(*number)
            && port.node_port.is_none()
            && port.app_protocol.is_none()
    };
    let length = ports.iter().zip(first.port..).take(limits::PORT_RANGE).take_while(is_in_range).count();
    if length >= SHORTEST { Some((stem, length)) } else { None }
}

/// A port without its name: short if it can be.
fn port_form(port: &ServicePort, protocol: &str) -> Value {
    let target = if port.target() == IntOrString::Int(port.port) { None } else { Some(port.target()) };
    let protocol = if protocol.eq_ignore_ascii_case("tcp") { None } else { Some(protocol.to_lowercase()) };
    if port.node_port.is_some() || port.app_protocol.is_some() {
        return without_nulls(
            json!({"port": port.port, "targetPort": target, "nodePort": port.node_port, "protocol": protocol, "appProtocol": port.app_protocol}),
        );
    }
    let suffix = [
        target.map(|target| format!(":{}", kube::target_text(&target))),
        protocol.map(|protocol| format!("/{protocol}")),
    ];
    match suffix.into_iter().flatten().collect::<String>() {
        suffix if suffix.is_empty() => port.port.into(),
        suffix => format!("{}{suffix}", port.port).into(),
    }
}

fn ports(ports: &[ServicePort]) -> Option<Value> {
    let mut named: Vec<(&str, Value)> = Vec::new();
    let mut rest = ports;
    while let Some((port, after)) = rest.split_first() {
        if let Some((stem, length)) =
            range(rest).filter(|(stem, _)| named.iter().all(|(name, _)| name != stem))
        {
            let protocol = if port.protocol() == Protocol::Tcp {
                String::new()
            } else {
                format!("/{}", port.written_protocol().to_lowercase())
            };
            named.push((stem, format!("{}-{}{protocol}", port.port, rest[length - 1].port).into()));
            rest = &rest[length..];
            continue;
        }
        let name = kube::text(&port.name);
        let twin = |stem: &&str| {
            after.first()
                == Some(&ServicePort {
                    name: Some(format!("{stem}-udp")),
                    protocol: Some("UDP".into()),
                    ..port.clone()
                })
        };
        let stem = name.strip_suffix("-tcp").filter(|stem| {
            port.protocol() == Protocol::Tcp
                && twin(stem)
                && !ports.iter().any(|other| other.name.as_deref() == Some(stem))
        });
        named.push((
            stem.unwrap_or(name),
            port_form(port, if stem.is_some() { "tcp+udp" } else { port.written_protocol() }),
        ));
        rest = &after[usize::from(stem.is_some())..];
    }
    match named.as_slice() {
        [] => None,
        [("", only)] => Some(only.clone()),
        // A port named `port` or `protocol` would turn the map into one long form.
        _ if named.iter().any(|(name, _)| keys::shows_long_port(name)) => Some(json!(ports)),
        _ => Some(named.into_iter().collect()),
    }
}

fn scrape(service: &Service) -> Option<Value> {
    let value = |name: &str| add_ons::scrape_setting(service, name);
    let number: i32 = value("port")?.parse().ok()?;
    let named = service
        .ports()
        .iter()
        .find(|port| port.target() == IntOrString::Int(number))
        .and_then(|port| port.name.as_ref());
    let port = named.map_or(json!(number), |name| json!(name));
    Some(match (value("path"), value("scheme")) {
        (None, None) => port,
        (path, scheme) => without_nulls(json!({"port": port, "path": path, "scheme": scheme})),
    })
}

fn tls(service: &Service, intent: &Intent) -> Option<Value> {
    let certificates = words(comma_list(intent.certificates?));
    let all: Vec<String> = service.ports().iter().map(|port| port.port.to_string()).collect();
    let ports = match intent.tls_ports {
        _ if all.len() == 1 => None,
        Some(listed) => words(comma_list(listed)),
        None => words(all.iter().map(String::as_str)),
    };
    Some(without_nulls(json!({
        "secret": add_ons::serving_secret(service).map(|(secret, _)| secret),
        "certificate": certificates,
        "ports": ports.filter(|ports| *ports != 443),
    })))
}

fn balancer_keys(service: &Service, controllers: &Controllers, intent: &Intent) -> Vec<(Key, Option<Value>)> {
    let addresses = controllers.addresses(service);
    let (scheme, private_by_address) = match controllers.scheme(service) {
        Some(Scheme::Private) => (Some("private"), None),
        Some(Scheme::Public) => (Some("public"), None),
        None if !addresses.is_empty() && Exposed::of(service, Known::default()).reach == Reach::Private => {
            (None, Some("private"))
        }
        None => (None, None),
    };
    let health_check = without_nulls(json!({
        "protocol": intent.health_protocol.map(str::to_lowercase),
        "port": words(intent.health_port),
        "path": intent.health_path,
        "interval": intent.health_interval.map(duration),
        "timeout": intent.health_timeout.map(duration),
    }));
    vec![
        (Key::Targets, intent.targets.map(Value::from)),
        (Key::Tls, tls(service, intent)),
        (Key::ProxyProtocol, switch(intent.proxy_protocol)),
        (Key::Expose, scheme.map(Value::from)),
        (Key::Address, words(addresses.iter().map(|(_, address)| address.name.as_str()))),
        (Key::Expose, private_by_address.map(Value::from)),
        (Key::Share, intent.share.map(Value::from)),
        (Key::HealthCheck, if health_check == json!({}) { None } else { Some(health_check) }),
        (Key::IdleTimeout, intent.idle_timeout.map(duration)),
    ]
}
