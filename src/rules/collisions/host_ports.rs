//! The ports that load balancers hold on the nodes themselves.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::{Claim, HOST_PORT_TAKEN};
use crate::kube::{Field, PortView, Protocol, ServiceView};
use crate::platform::Platform;
use crate::rules::service::ServiceObject;
use crate::text::yaml::Text;
use crate::text::{Diagnostic, Span};

/// The pool of a Service that names none. It has a node in common with every other pool.
const ALL_NODES: &str = "";

#[derive(Clone, Debug)]
pub struct HostPort {
    port: (i32, Protocol),
    pool: Text,
    /// The label that names the pool.
    pool_label: &'static str,
    span: Span,
}

impl HostPort {
    /// One for each port of the Service, in order, if the platform holds them on the nodes.
    pub fn all_of(object: &ServiceObject, platform: &Platform) -> Vec<Self> {
        let Some(pool_label) = platform.node_pool_label else { return Vec::new() };
        let pool = Text::from(object.service.labels().get(pool_label).map_or(ALL_NODES, String::as_str));
        let ports = object.service.ports().iter().enumerate();
        Vec::from_iter(ports.map(|(index, port)| Self {
            port: (port.port, port.protocol()),
            pool: pool.clone(),
            pool_label,
            span: object.locate(&field(index)),
        }))
    }
}

fn field(index: usize) -> Field {
    Field::port(index).child("port")
}

/// Who has a port in each pool of nodes.
type Holders<'c> = IndexMap<&'c str, (&'c Claim, Span)>;

#[derive(Default)]
pub struct HostPorts<'c>(HashMap<(i32, Protocol), Holders<'c>>);

impl<'c> HostPorts<'c> {
    /// Reports the first port that is taken. The Service then gets none of its ports.
    pub fn take(&mut self, claim: &'c Claim) -> Option<Diagnostic> {
        for (index, wanted) in claim.host_ports().iter().enumerate() {
            let Some((holder, span)) = self.holder(wanted) else { continue };
            let (number, protocol) = wanted.port;
            let problem = HOST_PORT_TAKEN.says(
                format!("{} and {} both need port {number}/{protocol} on the nodes", holder.id(), claim.id()),
                format!("change the port, or give each its own nodes with the label `{}`", wanted.pool_label),
            );
            let found = claim.report(problem, wanted.span, field(index));
            return Some(found.beside(span, format!("{} has it", holder.id())));
        }
        for wanted in claim.host_ports() {
            self.0.entry(wanted.port).or_default().insert(&wanted.pool, (claim, wanted.span));
        }
        None
    }

    pub fn release(&mut self, claim: &Claim) {
        for held in claim.host_ports() {
            let Some(holders) = self.0.get_mut(&held.port) else { continue };
            if holders.get(held.pool.as_str()).is_some_and(|(holder, _)| std::ptr::eq(*holder, claim)) {
                holders.swap_remove(held.pool.as_str());
            }
        }
    }

    fn holder(&self, wanted: &HostPort) -> Option<(&'c Claim, Span)> {
        let holders = self.0.get(&wanted.port)?;
        match wanted.pool.as_str() {
            ALL_NODES => holders.values().next().copied(),
            pool => holders.get(pool).or(holders.get(ALL_NODES)).copied(),
        }
    }
}
