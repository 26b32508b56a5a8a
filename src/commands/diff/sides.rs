//! Brings two versions of a Service into a form in which they can be compared. A dump is full of fields that
//! nobody wrote, and those are no change.

use serde_json::{Value, json};

use super::managed_fields::{self, port_identity};
use super::strategic;
use crate::kube::{self, Service, ServiceView, decode, defaults, dump};
use crate::platform::annotations::is_written_back;
use crate::platform::changes;

pub struct Sides<'s> {
    /// OLD, if it is what the cluster has. Otherwise the cluster has what creating OLD gives.
    pub stored: Option<&'s Service>,
    pub are_dumps: bool,
    /// What OLD's owner wrote.
    pub written: Service,
    /// Whether client-side apply knows that. It removes only what it remembers applying.
    pub is_remembered: bool,
    /// What is sent now.
    pub sent: Service,
    /// OLD, in the fields that either side speaks of.
    pub before: Service,
    /// The load balancer's addresses in two dumps, if they differ.
    pub statuses: Option<[&'s Service; 2]>,
    /// If NEW has no node ports, that is `render`'s choice. So the apply is as asked even if the live ones stay.
    pub lets_node_ports_stay: bool,
}

fn without_node_ports(mut service: Service) -> Service {
    let spec = service.spec.get_or_insert_default();
    spec.ports.iter_mut().flatten().for_each(|port| port.node_port = None);
    spec.health_check_node_port = None;
    service
}

fn without_server_fields(service: &Service) -> Service {
    let mut service = service.clone();
    defaults::drop_server_fields(&mut service);
    service.metadata.annotations.iter_mut().for_each(|all| _ = all.remove(kube::LAST_APPLIED_ANNOTATION));
    service
}

impl<'s> Sides<'s> {
    pub fn new(old: &'s Service, new: &'s Service) -> Self {
        let are_dumps = old.is_dump() && new.is_dump();
        let written = |service: &Service, other: &Service| {
            if !service.is_dump() {
                without_server_fields(service)
            } else if are_dumps {
                dump::as_written(service, is_written_back)
            } else {
                let recorded = dump::last_applied(service).or_else(|| managed_fields::applied(service));
                recorded.unwrap_or_else(|| {
                    let guessed = without_node_ports(dump::as_written(service, is_written_back));
                    changes::without_controller_fields(guessed, other)
                })
            }
        };
        let (old_written, new_written) = (written(old, new), written(new, old));
        let spoken_of = [kube::to_json(&old_written), kube::to_json(&new_written)];
        let view = |service: &Service, written: &Service| {
            if service.is_dump() && !are_dumps {
                let stored = kube::to_json(&without_server_fields(service));
                decode::from_json(&trimmed(&stored, &Vec::from_iter(&spoken_of)))
            } else {
                written.clone()
            }
        };
        let (mut before, mut sent) = (view(old, &old_written), view(new, &new_written));
        // They were paired as one Service, even if one leaves its namespace to the context.
        let namespace = sent.metadata.namespace.take().or(before.metadata.namespace.take());
        (before.metadata.namespace, sent.metadata.namespace) = (namespace.clone(), namespace);
        // The server hides this field of an ExternalName Service, so a dump cannot show that it differs.
        if old.is_dump() && old.is_external_name() && sent.is_external_name() {
            before.spec.get_or_insert_default().internal_traffic_policy =
                sent.spec().internal_traffic_policy.clone();
        }
        let addresses = |service: &'s Service| {
            service.ingress().iter().map(|ingress| (kube::text(&ingress.ip), kube::text(&ingress.hostname)))
        };
        Self {
            stored: if old.is_dump() { Some(old) } else { None },
            are_dumps,
            is_remembered: !old.is_dump()
                || are_dumps
                || old.annotation(kube::LAST_APPLIED_ANNOTATION).is_some(),
            written: old_written,
            sent,
            before,
            statuses: if are_dumps && !addresses(old).eq(addresses(new)) { Some([old, new]) } else { None },
            lets_node_ports_stay: false,
        }
    }

    pub fn patch(&self) -> Value {
        let mut patch = strategic::two_way(&kube::to_json(&self.before), &kube::to_json(&self.sent));
        if let Some([_, new]) = self.statuses {
            patch["status"] = json!({"loadBalancer": {"ingress": Some(new.ingress()).filter(|ingress| !ingress.is_empty())}});
        }
        patch
    }
}

/// `stored` without the fields that none of `written` has.
fn trimmed(stored: &Value, written: &[&Value]) -> Value {
    let Value::Object(fields) = stored else { return stored.clone() };
    let kept = fields.iter().filter_map(|(key, value)| {
        let inner: Vec<&Value> = written.iter().filter_map(|written| written.get(key)).collect();
        let value = match (key.as_str(), value) {
            ("ports", Value::Array(ports)) => trimmed_ports(ports, &inner),
            _ if inner.is_empty() => return None,
            ("finalizers" | "ownerReferences", Value::Array(items)) => {
                let identity = |item| managed_fields::identity(key, item);
                let written: foldhash::HashSet<String> =
                    inner.iter().filter_map(|list| list.as_array()).flatten().map(identity).collect();
                items.iter().filter(|item| written.contains(&identity(item))).cloned().collect()
            }
            // A selector means something only as a whole.
            ("selector", Value::Object(_)) => value.clone(),
            _ => trimmed(value, &inner),
        };
        Some((key.clone(), value))
    });
    Value::Object(kept.collect())
}

fn trimmed_ports(stored: &[Value], written: &[&Value]) -> Value {
    let all = written.iter().filter_map(|ports| ports.as_array()).flatten();
    let spoken_of: foldhash::HashSet<(String, &str)> = all
        .flat_map(|port| {
            port.as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| **value != 0)
                .map(move |(key, _)| (port_identity(port), key.as_str()))
        })
        .collect();
    let without_assigned = |port: &Value| {
        let is_servers = |key: &str, value: &Value| {
            key == "nodePort"
                || (key == "protocol" && value == "TCP")
                || (key == "targetPort" && *value == port["port"])
        };
        let kept = port.as_object().into_iter().flatten().filter(|(key, value)| {
            !is_servers(key, value) || spoken_of.contains(&(port_identity(port), key))
        });
        Value::from_iter(kept.map(|(key, value)| (key.clone(), value.clone())))
    };
    stored.iter().map(without_assigned).collect()
}
