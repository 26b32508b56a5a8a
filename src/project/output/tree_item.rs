//! An object in a kustomize tree, and the names of its files.

use foldhash::HashSet;
use serde_json::Value;

use super::stream;
use crate::kube::kinds::{self, Kind, Manifest};
use crate::kube::{self, Service, ServiceView, names};
use crate::text::yaml::emit;

static COMPANION_KINDS: [&Kind; 14] = [
    &kinds::INGRESS,
    &kinds::HTTP_ROUTE,
    &kinds::GRPC_ROUTE,
    &kinds::TLS_ROUTE,
    &kinds::TCP_ROUTE,
    &kinds::UDP_ROUTE,
    &kinds::MIDDLEWARE,
    &kinds::SERVERS_TRANSPORT,
    &kinds::SECURITY_POLICY,
    &kinds::BACKEND_TLS_POLICY,
    &kinds::SERVICE_MONITOR,
    &kinds::CERTIFICATE,
    &kinds::ENDPOINT_SLICE,
    &kinds::NETWORK_POLICY,
];

#[derive(PartialEq)]
pub enum Item<'s> {
    Service(&'s Service),
    /// As JSON, which compares without the places in the spec.
    Companion(&'static Kind, Box<Value>),
}

impl Item<'_> {
    pub fn companion(object: &Manifest) -> Self {
        Self::Companion(object.kind, Box::new(object.root.to_json()))
    }

    fn kind(&self) -> &'static str {
        match self {
            Item::Service(_) => kinds::SERVICE.name,
            Item::Companion(kind, _) => kind.name,
        }
    }

    pub(super) fn api_version(&self) -> &str {
        match self {
            Item::Service(_) => "v1",
            Item::Companion(_, json) => json["apiVersion"].as_str().unwrap_or_default(),
        }
    }

    fn name(&self) -> &str {
        match self {
            Item::Service(service) => service.name(),
            Item::Companion(_, json) => json["metadata"]["name"].as_str().unwrap_or_default(),
        }
    }

    pub(super) fn namespace(&self) -> &str {
        match self {
            Item::Service(service) => service.namespace(),
            Item::Companion(_, json) => json["metadata"]["namespace"].as_str().unwrap_or_default(),
        }
    }

    pub(super) fn to_json(&self) -> Value {
        match self {
            Item::Service(service) => kube::to_json(service),
            Item::Companion(_, json) => (**json).clone(),
        }
    }

    pub(super) fn text(&self) -> String {
        match self {
            Item::Service(service) => {
                let mut text = String::new();
                stream::write(&mut text, service);
                text
            }
            Item::Companion(_, json) => emit::document(json),
        }
    }
}

/// Tells an object from the others in a kustomization.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity<'s> {
    pub kind: &'static str,
    pub name: &'s str,
    /// Only if the name is used in several.
    pub namespace: Option<&'s str>,
}

pub struct Identities<'s> {
    /// Kinds and names.
    repeated: HashSet<(&'static str, &'s str)>,
}

impl<'s> Identities<'s> {
    pub fn new(environments: impl Iterator<Item = &'s [Item<'s>]>) -> Self {
        let mut repeated = HashSet::default();
        for items in environments {
            let mut seen = HashSet::default();
            repeated
                .extend(items.iter().map(|item| (item.kind(), item.name())).filter(|key| !seen.insert(*key)));
        }
        Self { repeated }
    }

    pub fn of(&self, item: &'s Item) -> Identity<'s> {
        let (kind, name) = (item.kind(), item.name());
        let namespace = if self.repeated.contains(&(kind, name)) { Some(item.namespace()) } else { None };
        Identity { kind, name, namespace }
    }
}

/// What a file is to its object.
#[derive(Clone, Copy)]
pub enum Role {
    Resource,
    Patch,
    Deletion,
}

impl Identity<'_> {
    /// No two objects or roles get the same name, and none gets a special one such as `kustomization.yaml`.
    pub fn file_name(&self, role: Role) -> String {
        let is_service = self.kind == kinds::SERVICE.name;
        let mut file = String::from(match (role, is_service) {
            (Role::Resource, true) => "service",
            (Role::Patch, true) => "patch",
            (Role::Deletion, true) => "delete",
            (Role::Resource, false) => "",
            (Role::Patch, false) => "patch.",
            (Role::Deletion, false) => "delete.",
        });
        if !is_service {
            file += &self.kind.to_lowercase();
        }
        file.extend(["-", self.name]);
        if let Some(namespace) = self.namespace.filter(|namespace| !namespace.is_empty()) {
            // The name of a companion may have dots of its own.
            file.extend([if is_service { "." } else { "_" }, namespace]);
        }
        file + ".yaml"
    }
}

/// Whether [`Identity::file_name`] could give this.
pub fn is_file_name(file: &str) -> bool {
    let Some((prefix, rest)) = file.strip_suffix(".yaml").and_then(|stem| stem.split_once('-')) else {
        return false;
    };
    if ["service", "patch", "delete"].contains(&prefix) {
        return rest.split('.').count() <= 2 && names::dns_subdomain(rest).is_ok();
    }
    let kind = prefix.strip_prefix("patch.").or(prefix.strip_prefix("delete.")).unwrap_or(prefix);
    COMPANION_KINDS.iter().any(|known| known.name.to_lowercase() == kind)
        && rest.splitn(2, '_').all(|part| names::dns_subdomain(part).is_ok())
}
