//! Reads an Ingress or an HTTPRoute as a gateway and items of `route`. What they cannot say is left out here, and
//! shows when they are compiled and compared.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::compare::for_each;
use super::{Reason, items};
use crate::commands::import::{as_literal, one_or_list, own_labels, without_nulls};
use crate::ir::Issuer;
use crate::kube::{PortView, Protocol, Service, ServiceView};

const INGRESS_BACKENDS: &str = "spec.rules.http.paths.backend.service";

/// One Ingress or HTTPRoute.
pub struct Route {
    /// The position of its Service.
    pub position: usize,
    pub name: String,
    /// An entry of `gateways`.
    pub gateway: Value,
    /// The hosts for each path, in the order of the object.
    paths: Vec<(Vec<Value>, Path)>,
    annotations: Value,
    labels: Value,
}

#[derive(Clone, PartialEq)]
struct Path {
    text: Value,
    is_exact: bool,
    port: Value,
}

/// The name of the one Service that all its rules lead to.
pub fn only_service(object: &Value) -> Result<String, Reason> {
    let mut names = IndexSet::new();
    for path in [INGRESS_BACKENDS, "spec.defaultBackend.service", "spec.rules.backendRefs"] {
        for_each(&mut object.clone(), path, &mut |backend| {
            names.extend(backend["name"].as_str().map(str::to_owned))
        });
    }
    if names.len() > 1 {
        return Err("it leads to several Services, and a route belongs to one".into());
    }
    names.pop().ok_or_else(|| "it leads to no Service".into())
}

/// An Ingress may name a port of the Service. The spec writes the same port by its number.
pub fn number_ports(object: &mut Value, service: &Service) {
    for_each(object, &format!("{INGRESS_BACKENDS}.port"), &mut |port| {
        let named = service
            .ports()
            .iter()
            .find(|own| own.name.is_some() && own.name.as_deref() == port["name"].as_str());
        if let Some(named) = named.filter(|named| named.protocol() == Protocol::Tcp) {
            *port = json!({"number": named.port});
        }
    });
}

impl Route {
    pub fn of(object: &Value, position: usize, service: &Service) -> Result<Self, Reason> {
        let name = object["metadata"]["name"].as_str().unwrap_or_default().to_owned();
        let mut annotations = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        let spec = &object["spec"];
        let (gateway, paths) = if object["kind"] == "Ingress" {
            let paths = ingress_paths(spec)?;
            (ingress_gateway(spec, &name, &mut annotations)?, paths)
        } else {
            (parent_gateway(spec), http_route_paths(spec)?)
        };
        Ok(Self {
            position,
            name,
            gateway: as_literal(&without_nulls(gateway)),
            paths,
            annotations: if annotations.is_empty() { Value::Null } else { annotations.into() },
            labels: own_labels(object, service),
        })
    }

    /// In long form, with no `via`.
    pub fn items(&self) -> impl Iterator<Item = Value> {
        self.paths.iter().map(|(hosts, path)| {
            as_literal(&without_nulls(json!({
                "host": one_or_list(hosts.clone()),
                "path": if path.text == "/" { &Value::Null } else { &path.text },
                "exact": if path.is_exact { json!(true) } else { Value::Null },
                "port": path.port,
                "name": self.name,
                "annotations": self.annotations,
                "labels": self.labels,
            })))
        })
    }

    /// What no other route may have.
    pub fn claims(&self) -> impl Iterator<Item = String> {
        let way_in = ["ingress", "gateway", "listener"].map(|key| &self.gateway[key]);
        self.paths.iter().flat_map(move |(hosts, path)| {
            hosts.iter().map(move |host| json!([way_in, host, path.text, path.is_exact]).to_string())
        })
    }
}

/// Takes the issuer out of `annotations`, if the gateway can name it.
fn ingress_gateway(
    spec: &Value,
    name: &str,
    annotations: &mut serde_json::Map<String, Value>,
) -> Result<Value, Reason> {
    let class = spec.get("ingressClassName").ok_or("it has no `ingressClassName`, and a route needs one")?;
    let secret = &spec["tls"][0]["secretName"];
    if *secret == format!("{name}-tls") {
        for (key, kind) in [(Issuer::CLUSTER_ANNOTATION, ""), (Issuer::ANNOTATION, "Issuer/")] {
            if let Some(Value::String(issuer)) = annotations.shift_remove(key) {
                return Ok(json!({"ingress": class, "issuer": format!("{kind}{issuer}")}));
            }
        }
    }
    Ok(json!({"ingress": class, "secret": secret}))
}

fn parent_gateway(spec: &Value) -> Value {
    let parent = &spec["parentRefs"][0];
    let parts = Vec::from_iter(["namespace", "name"].into_iter().filter_map(|key| parent[key].as_str()));
    json!({"gateway": parts.join("/"), "listener": parent["sectionName"]})
}

const NO_HOST: &str = "it takes requests for any host, and a route needs one";

/// Hosts that follow one another with the same paths share their items.
fn ingress_paths(spec: &Value) -> Result<Vec<(Vec<Value>, Path)>, Reason> {
    if spec.get("defaultBackend").is_some() {
        return Err(NO_HOST.into());
    }
    let mut by_host = IndexMap::<&str, Vec<Path>>::new();
    for rule in items(&spec["rules"]) {
        let paths = items(&rule["http"]["paths"]).iter().map(|path| Path {
            text: path["path"].clone(),
            is_exact: path["pathType"] == "Exact",
            port: path["backend"]["service"]["port"]["number"].clone(),
        });
        by_host.entry(rule["host"].as_str().ok_or(NO_HOST)?).or_default().extend(paths);
    }
    let rules = Vec::from_iter(by_host);
    let with_hosts = |alike: &[(&str, Vec<Path>)]| {
        let hosts = Vec::from_iter(alike.iter().map(|(host, _)| Value::from(*host)));
        alike[0].1.clone().into_iter().map(move |path| (hosts.clone(), path))
    };
    Ok(rules.chunk_by(|a, b| a.1 == b.1).flat_map(with_hosts).collect())
}

fn http_route_paths(spec: &Value) -> Result<Vec<(Vec<Value>, Path)>, Reason> {
    let hosts = items(spec.get("hostnames").ok_or(NO_HOST)?);
    let path_of = |rule: &Value| {
        let path = &rule["matches"][0]["path"];
        Path {
            text: path["value"].clone(),
            is_exact: path["type"] == "Exact",
            port: rule["backendRefs"][0]["port"].clone(),
        }
    };
    // An HTTPRoute holds 16 of each, and the hosts are copied for each rule.
    if hosts.len().max(items(&spec["rules"]).len()) > 16 {
        return Err("it has more hosts or rules than an HTTPRoute can hold".into());
    }
    Ok(items(&spec["rules"]).iter().map(|rule| (hosts.to_vec(), path_of(rule))).collect())
}
