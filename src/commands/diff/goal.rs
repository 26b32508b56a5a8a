//! Whether an apply ends as asked: with what creating the Service afresh would give.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::server::Server;
use super::sides::Sides;
use crate::kube::{self, PortView, Service, ServiceView, defaults, list};

pub struct Goal<'a> {
    sides: &'a Sides<'a>,
    fresh: Service,
    /// JSON pointers to what others set on the live Service, which an apply is meant to leave alone.
    foreign: Vec<String>,
}

/// The fields of `metadata` and `spec` by JSON pointer, with labels and annotations one by one.
fn by_pointer(service: &Service) -> BTreeMap<String, Value> {
    let json = kube::to_json(service);
    let mut fields = BTreeMap::new();
    for section in ["metadata", "spec"] {
        for (key, value) in
            json[section].as_object().into_iter().flatten().filter(|(key, _)| *key != "namespace")
        {
            match (section, value) {
                ("metadata", Value::Object(entries)) => fields.extend(
                    entries.iter().map(|(name, value)| (format!("/{section}/{key}/{name}"), value.clone())),
                ),
                ("metadata", Value::Array(items)) => fields.extend(items.iter().map(|item| {
                    (format!("/{section}/{key}/{}", item.get("uid").unwrap_or(item)), item.clone())
                })),
                _ => _ = fields.insert(format!("/{section}/{key}"), value.clone()),
            }
        }
    }
    fields
}

fn foreign_fields(sides: &Sides, live: &Service, server: &mut Server) -> Vec<String> {
    if sides.stored.is_none() {
        return Vec::new();
    }
    let (expected, written, sent) =
        (by_pointer(&server.create(&sides.written)), by_pointer(&sides.written), by_pointer(&sides.sent));
    let is_allocated = |pointer: &str| {
        matches!(pointer, "/spec/clusterIP" | "/spec/clusterIPs" | "/spec/healthCheckNodePort")
    };
    let foreign = by_pointer(live).into_iter().filter(|(pointer, value)| {
        expected.get(pointer) != Some(value) && !written.contains_key(pointer) && !sent.contains_key(pointer)
    });
    foreign.map(|(pointer, _)| pointer).filter(|pointer| !is_allocated(pointer)).collect()
}

impl<'a> Goal<'a> {
    pub fn new(sides: &'a Sides, live: &Service, server: &mut Server) -> Self {
        Self { sides, fresh: server.create(&sides.sent), foreign: foreign_fields(sides, live, server) }
    }

    /// Whether `result` misses the goal in something that a live Service cannot change.
    pub fn needs_recreating(&self, result: &Service) -> bool {
        let primary = |service: &Service| list(&service.spec().ip_families).first().cloned();
        let has_wrong_family = !result.is_headless()
            && primary(result) != primary(&self.fresh)
            && !self.foreign.contains(&"/spec/ipFamilies".into());
        let has_wrong_class = result.is_load_balancer()
            && self.fresh.is_load_balancer()
            && result.class() != self.fresh.class()
            && !self.foreign.contains(&"/spec/loadBalancerClass".into());
        result.is_headless() != self.fresh.is_headless() || has_wrong_family || has_wrong_class
    }

    /// The fields in which `result` is not as asked, if any.
    pub fn missed_by(&self, result: &Service) -> Option<String> {
        let [mut got, mut asked] = [result, &self.fresh].map(|service| by_pointer(&self.masked(service)));
        for pointer in &self.foreign {
            got.remove(pointer);
            asked.remove(pointer);
        }
        let pointers: BTreeSet<&String> = got
            .keys()
            .chain(asked.keys())
            .filter(|pointer| got.get(*pointer) != asked.get(*pointer))
            .collect();
        let fields: indexmap::IndexSet<String> = pointers
            .into_iter()
            .map(|pointer| format!("`{}`", pointer.split('/').skip(1).take(2).collect::<Vec<_>>().join(".")))
            .collect();
        if fields.is_empty() { None } else { Some(Vec::from_iter(fields).join(", ")) }
    }

    /// Where the manifest leaves a value to the server, any value will do.
    fn masked(&self, service: &Service) -> Service {
        let sent = &self.sides.sent;
        let mut service = service.clone();
        defaults::drop_empty(&mut service);
        let (is_headless, is_alias) = (service.is_headless(), service.is_external_name());
        let spec = service.spec.get_or_insert_default();
        let pinned = sent.cluster_ips().len();
        if pinned == 0 && !is_headless {
            spec.cluster_ip = None;
        }
        if pinned < 2 {
            spec.cluster_ips = None;
        }
        let pins: foldhash::HashSet<_> = sent
            .ports()
            .iter()
            .filter(|port| port.pinned_node_port().is_some())
            .map(|port| (port.port, port.protocol()))
            .collect();
        for port in
            spec.ports.iter_mut().flatten().filter(|port| !pins.contains(&(port.port, port.protocol())))
        {
            port.node_port = port
                .node_port
                .map(|_| 0)
                .filter(|_| !self.sides.lets_node_ports_stay || sent.allocates_node_ports());
        }
        // No client can tell the order of the ports.
        spec.ports.iter_mut().for_each(|ports| ports.sort_by_key(|port| (port.port, port.protocol())));
        if sent.health_check_port().is_none() {
            spec.health_check_node_port = None;
        }
        // The server hides this field when it serves an ExternalName Service.
        if is_alias {
            spec.internal_traffic_policy = None;
        }
        service
    }
}
