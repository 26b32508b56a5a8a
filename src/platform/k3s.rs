//! `k3s`: ServiceLB holds each port of a Service on the nodes themselves, and has no address of its own.

use super::claims::Sharing;
use super::filter::Filter;
use super::inspection::HOST_PORT_RESERVED;
use super::{Inspection, Plan, Platform, USUAL, bare_metal};
use crate::ir::{Balancer, Scheme};
use crate::kube::{Field, PortView, Protocol, ServiceView};
use crate::text::Source;
use crate::text::yaml::{self, Dialect, Node, Value};

/// A label, on the Service and on its nodes.
const POOL: &str = "svccontroller.k3s.cattle.io/lbpool";
const TOLERATIONS: &str = "svccontroller.k3s.cattle.io/tolerations";

pub static K3S: Platform = Platform {
    name: "k3s",
    controller: "k3s",
    has_schemes: false,
    lower,
    // A node with a private address is often behind NAT, and ServiceLB answers there too.
    address_shows_reach: |_| false,
    // ServiceLB's pod filters more, but traffic to an address in the status does not pass it.
    filter: |service| Filter::of_kube_proxy(service),
    addresses: |_| Vec::new(),
    sharing: Sharing::Always,
    node_pool_label: Some(POOL),
    make_private: "use another controller, since ServiceLB is as public as the nodes are",
    // ServiceLB's pod forwards to the cluster IP, or under the Local policy to its own node's port.
    uses_node_ports: |service| service.is_local(),
    inspect,
    ..USUAL
};

fn lower(balancer: &Balancer, plan: &mut Plan) {
    plan.cannot_do(
        balancer.scheme.as_ref().filter(|scheme| scheme.value == Scheme::Private),
        "has no private scheme: whoever reaches a node reaches the Service",
        "write `expose: loadBalancer`, and list who may connect in `allow`",
    );
    plan.cannot_do(
        balancer.address.as_ref(),
        "serves on the nodes' own addresses",
        &format!("remove `address`; the label `{POOL}` picks the nodes"),
    );
    bare_metal::lower(balancer, plan);
}

fn inspect(it: &mut Inspection) {
    it.ranges_annotation_not_read("kube-proxy, which carries the traffic to a node's own address,");
    it.load_balancer_ip_not_read("remove it: ServiceLB serves on the nodes' own addresses");
    if it.service.is_local() {
        it.needs_node_ports("let Kubernetes allocate node ports, or use the Cluster policy");
    }
    if it.value(TOLERATIONS).is_some_and(|written| !is_list_of_maps(written)) {
        let help = r#"write a list such as `[{"key": "edge", "operator": "Exists"}]`"#;
        it.fails_on(TOLERATIONS, "unless it is a JSON or YAML list of tolerations", help);
    }
    if !it.has_other_platforms {
        inspect_ports(it);
    }
}

fn is_list_of_maps(text: &str) -> bool {
    let is_list = |root: &Node| matches!(&root.value, Value::List(items) if items.iter().all(Node::is_map));
    let documents = yaml::parse(&Source::detached(text), Dialect::Spec);
    documents.iter().all(|document| {
        document.diagnostics.is_empty()
            && document.root.as_ref().is_none_or(|root| root.is_nothing() || is_list(root))
    })
}

fn inspect_ports(it: &mut Inspection) {
    let service = it.service;
    let is_traefik = service.name() == "traefik";
    for (index, port) in service.ports().iter().enumerate() {
        let number = port.port;
        let (message, help) = match (number, port.protocol()) {
            (80 | 443, Protocol::Tcp) if !is_traefik => (
                format!(
                    "the Traefik that comes with k3s holds port {number} on the nodes, unless it is disabled"
                ),
                "route through Traefik or use another port; if it is disabled, ignore `host-port-reserved`",
            ),
            (22 | 6443 | 10250, Protocol::Tcp) => (
                format!(
                    "k3s nodes usually listen on port {number} themselves, and ServiceLB may take it from them"
                ),
                "use another port",
            ),
            _ => continue,
        };
        it.problems.push(HOST_PORT_RESERVED.says(message, help).on(Field::port(index).child("port")));
    }
}

/// Reports the pool written as an annotation, which does not show that k3s takes the Service.
pub(super) fn inspect_pool_annotation(it: &mut Inspection) {
    it.no_effect(POOL, "as an annotation", "move it to the labels");
}
