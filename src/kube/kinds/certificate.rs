//! cert-manager's Certificate, which belongs to the Services whose names in the cluster it lists.

use super::reference::{Reference, Usage};
use super::written::{Written, each_written};
use crate::text::yaml::Node;

pub fn dns_names(root: &Node) -> Vec<Reference> {
    let reference = |host: Written| match Vec::from_iter(host.text.split('.'))[..] {
        [name] => Some(Reference::to(host.part(name), Usage::Certificate)),
        [name, namespace, "svc", ..] => {
            Some(Reference::to(host.part(name), Usage::Certificate).in_namespace(Some(host.part(namespace))))
        }
        _ => None,
    };
    each_written(root, "spec.dnsNames").filter_map(reference).collect()
}
