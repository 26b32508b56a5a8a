//! What a change that the server accepts can still do to clients.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::exposure::{self, Side};
use super::listed;
use super::sides::Sides;
use crate::kube::{
    self, CLEANUP_FINALIZER, ClusterSettings, NODE_PORT, PortView, Service, ServiceView, text,
};
use crate::platform::reach::{Exposed, Known, Reach};
use crate::platform::{Platform, annotations, changes};
use crate::rules::holdings::Held;
use crate::rules::service::ServiceObject;
use crate::text::{Problem, declare_rules, quoted};

declare_rules! {
    /// The change replaces the load balancer or moves its address.
    ///
    /// Controllers cannot change some settings in place: they build a new load balancer, give it a new address,
    /// or ignore the change. Bring up a second Service, move DNS to it, and then remove the first.
    LOAD_BALANCER_REPLACED = Broken("load-balancer-replaced");

    /// The change deletes a load balancer.
    ///
    /// Its address is lost unless it is reserved, so move DNS and clients away first. Renaming a Service
    /// deletes its load balancer too. The Service stays until the controller has cleaned up and removed the
    /// finalizer `service.kubernetes.io/load-balancer-cleanup`; do not remove that yourself.
    LOAD_BALANCER_DELETED = Broken("load-balancer-deleted");

    /// The load balancer's addresses differ between two dumps.
    ///
    /// Both sides of the diff were saved from a cluster, and `status.loadBalancer` has changed between them.
    /// Update the DNS records and allowlists that name the old address.
    LOAD_BALANCER_STATUS = Advice("load-balancer-status-changed");

    /// An address that clients outside the cluster use goes away.
    ///
    /// The change removes an external IP, an IP family or a name on a tailnet, or deletes a Service that has
    /// node ports. Clients that use it can no longer connect. Move them to another address first.
    ADDRESS_REMOVED = Broken("address-removed");

    /// No Service asks external-dns for this name any longer.
    ///
    /// With the policy `sync`, external-dns deletes the record. With another, the record stays and is no longer
    /// updated. A name that moves to another Service in the same change is not reported.
    DNS_NAME_REMOVED = Broken("dns-name-removed");

    /// The new side of the diff has no Service at all, so every Service is deleted.
    ///
    /// More often than not, the path or the environment is wrong, or a command in a pipe failed and printed
    /// nothing. Check those before you apply.
    ALL_SERVICES_DELETED = Broken("all-services-deleted");

    /// The change turns a load balancer's node ports off, and the live Service keeps those that it has.
    ///
    /// `allocateLoadBalancerNodePorts: false` only stops the API server from choosing new ones. The old ones stay
    /// open on every node, past the source ranges. Remove them once, after the apply, with the command in the help.
    NODE_PORTS_KEPT = Advice("node-ports-kept");

    /// A port that clients use goes away or changes.
    ///
    /// Clients dial a port's number or node port, and Ingresses and SRV records use its name. Add the new port
    /// first, and remove the old one when nothing uses it.
    PORT_CHANGED = Broken("port-changed");

    /// The change gives a Service another selector or external name.
    ///
    /// All traffic switches at once. If no ready pod has the new labels, clients get no answer. Have the new
    /// backends ready before you apply.
    SELECTOR_CHANGED = Advice("selector-changed");

    /// A node port or cluster IP moves from one Service to another.
    ///
    /// Clients that still use it reach the wrong Service. The API server also refuses to give it to the new
    /// Service while the old one has it, and `kubectl apply --prune` deletes the old one last. Free it in one
    /// apply, and take it in the next.
    pub NODE_PORT_MOVES = Broken("node-port-moves");
}

pub fn moved(held: Held, from: &str, is_blocked: bool) -> Problem {
    if is_blocked {
        NODE_PORT_MOVES.says(
            format!("{held} moves here from {from}, which still holds it, so the apply will fail"),
            format!("first free it in {from}, in an apply of its own"),
        )
    } else {
        NODE_PORT_MOVES.says(
            format!("{held} moves here from {from}"),
            format!("check that no client of {from} still uses it"),
        )
    }
}

pub fn nothing_left() -> Problem {
    ALL_SERVICES_DELETED.says(
        "the new side has no Service at all",
        "check its path and environment, and that the command that wrote it worked",
    )
}

/// The DNS names that some Service of NEW asks for.
pub struct DnsNames(HashSet<String>);

impl DnsNames {
    pub fn of<'s>(new: impl Iterator<Item = &'s Service>) -> Self {
        Self(new.flat_map(Self::asked_by).collect())
    }

    /// DNS ignores letter case and a final dot.
    fn asked_by(service: &Service) -> BTreeSet<String> {
        let names = annotations::dns_names(service);
        names.iter().map(|name| name.trim_end_matches('.').to_ascii_lowercase()).collect()
    }

    fn lost_by(&self, old: &Service) -> Option<Problem> {
        let lost = Self::asked_by(old).into_iter().filter(|name| !self.0.contains(name));
        let names = listed(lost.map(|name| quoted(&name)).collect())?;
        Some(
            DNS_NAME_REMOVED.says(
                format!("external-dns no longer publishes {names}"),
                "keep a name until no client uses it",
            ),
        )
    }
}

pub fn of_creation(new: &ServiceObject) -> Vec<Problem> {
    exposure::of_creation(&Side { service: &new.service, exposed: &new.exposed(None) })
}

pub fn of_deletion(old: &ServiceObject, dns_names: &DnsNames) -> Vec<Problem> {
    let (service, exposed) = (&old.service, &old.exposed(None));
    let mut hazards = Vec::new();
    if service.has_cleanup_finalizer() || (service.is_load_balancer() && !service.is_dump()) {
        hazards.push(LOAD_BALANCER_DELETED.says(
            format!("the load balancer is deleted, and the Service waits for that on the `{CLEANUP_FINALIZER}` finalizer"),
            "move DNS away first, and leave the finalizer to the controller",
        ));
    } else if exposed.has_balancer() {
        let message = "the load balancer is deleted, and its address is released";
        hazards.push(LOAD_BALANCER_DELETED.says(message, "move DNS away first"));
    }
    if service.service_type() == NODE_PORT {
        hazards.extend(lost_addresses(vec!["its node ports".into()]));
    }
    hazards.extend(lost_addresses(Side { service, exposed }.external_ips()));
    if exposed.opened_by.is_some() {
        hazards.extend(lost_addresses(vec!["the tailnet".into()]));
    }
    hazards.extend(dns_names.lost_by(service));
    hazards
}

pub struct Update<'a> {
    pub old: &'a ServiceObject,
    pub new: &'a ServiceObject,
    pub sides: &'a Sides<'a>,
    pub is_recreated: bool,
}

pub fn of_update(update: &Update, cluster: &ClusterSettings, dns_names: &DnsNames) -> Vec<Problem> {
    let Update { old, new, sides, .. } = *update;
    let (before, after) = (&sides.before, &sides.sent);
    // With its last annotation gone, a Service is still on the cloud that it was on.
    let was = old.exposed(new.platforms.balancer);
    let platform = was.controllers.only();
    let is = new.exposed(platform);
    let known = Known { platform: old.platforms.balancer, scheme: old.stated_scheme(), presumed: platform };
    let as_written = Exposed::of(before, known);

    let mut hazards = Vec::new();
    if as_written.has_balancer() && is.has_balancer() {
        hazards.extend(replacement(update, platform));
    } else if as_written.has_balancer() {
        let cause = if before.service_type() == after.service_type() {
            "no annotation asks for it any longer".to_owned()
        } else {
            format!("the type becomes {}", after.service_type())
        };
        let message = format!("{cause}, so the load balancer is deleted");
        hazards.push(LOAD_BALANCER_DELETED.says(message, "move DNS away first"));
    }
    let (from, to) = (Side { service: before, exposed: &was }, Side { service: after, exposed: &is });
    hazards.extend(exposure::of_update(&from, &as_written, &to, cluster));
    let mut lost = from.external_ips_beyond(&to);
    if was.reach != Reach::Cluster && is.reach != Reach::Cluster {
        lost.extend(from.families_beyond(&to, cluster).iter().map(|family| family.name().to_owned()));
    }
    if as_written.opened_by.is_some() && !changes::is_on_tailnet(after) {
        lost.push("the tailnet".into());
    }
    hazards.extend(lost_addresses(lost));
    hazards.extend(dns_names.lost_by(before));
    hazards.extend(lost_ports(before, after, &old.service));
    hazards.extend(redirection(before, after));
    if let Some(statuses) = sides.statuses {
        let [from, to] = statuses.map(|service| match service.addresses().as_slice() {
            [] => "none".to_owned(),
            addresses => addresses.join(", "),
        });
        hazards.push(LOAD_BALANCER_STATUS.says(
            format!("the load balancer's addresses went from {from} to {to}"),
            "update what points at the old ones",
        ));
    }
    hazards
}

/// `result` is the Service that the cluster is left with.
pub fn kept_node_ports(sides: &Sides, result: &Service) -> Option<Problem> {
    if sides.are_dumps || !sides.before.allocates_node_ports() || result.allocates_node_ports() {
        return None;
    }
    let pinned: HashSet<i32> = sides.sent.ports().iter().filter_map(PortView::pinned_node_port).collect();
    let is_kept = |number: i32| !pinned.contains(&number);
    let kept = result.ports().iter().enumerate().filter(|(_, port)| port.node_port.is_some_and(is_kept));
    let (ports, removals): (Vec<String>, Vec<String>) = kept
        .map(|(index, port)| {
            let removal = format!(r#"{{"op":"remove","path":"/spec/ports/{index}/nodePort"}}"#);
            (format!("{}/{}", port.port, port.protocol()), removal)
        })
        .unzip();
    let (patch, mut command) = (format!("[{}]", removals.join(",")), vec!["kubectl", "patch", "service"]);
    command.push(sides.sent.name());
    if !sides.sent.namespace().is_empty() {
        command.extend(["-n", sides.sent.namespace()]);
    }
    Some(NODE_PORTS_KEPT.says(
        format!(
            "the live Service keeps the node ports that it has for {}, open on every node",
            listed(ports)?
        ),
        format!("after the apply, run `{} --type json -p '{patch}'`", shlex::try_join(command).ok()?),
    ))
}

fn lost_addresses(addresses: Vec<String>) -> Option<Problem> {
    let message =
        format!("clients outside the cluster can no longer reach the Service on {}", listed(addresses)?);
    Some(ADDRESS_REMOVED.says(message, "move those clients first"))
}

fn redirection(before: &Service, after: &Service) -> Option<Problem> {
    if before.selector() == after.selector()
        && changes::external_target(before) == changes::external_target(after)
    {
        return None;
    }
    let what = if before.is_external_name() || after.is_external_name() {
        "the external name"
    } else {
        "the selector"
    };
    Some(SELECTOR_CHANGED.says(
        format!("{what} changes under running clients"),
        "have the new backends ready before you apply",
    ))
}

fn replacement(update: &Update, platform: Option<&Platform>) -> Option<Problem> {
    const HELP: &str = "bring up a second Service, move DNS to it, then remove this one";
    if update.is_recreated {
        return Some(LOAD_BALANCER_REPLACED.says("recreating the Service replaces its load balancer", HELP));
    }
    let (before, after) = (&update.sides.before, &update.sides.sent);
    let mut causes = changes::replacement_causes(before, after, platform);
    if let Some(component) = update.old.component() {
        causes.extend(changes::lost_pool_label(component, before, after));
    }
    let message =
        format!("changing {} replaces or readdresses the load balancer, or is ignored", listed(causes)?);
    Some(LOAD_BALANCER_REPLACED.says(message, HELP))
}

/// `live` is OLD in full. A dump also shows the node ports that the server chose.
fn lost_ports(before: &Service, after: &Service, live: &Service) -> Vec<Problem> {
    let kept: HashMap<_, _> = after.ports().iter().map(|port| ((port.port, port.protocol()), port)).collect();
    let live_node_ports: HashMap<_, _> = live
        .ports()
        .iter()
        .filter_map(|port| Some(((port.port, port.protocol()), port.pinned_node_port()?)))
        .collect();
    let pinned_by: HashMap<_, _> = after
        .ports()
        .iter()
        .filter_map(|port| Some(((port.pinned_node_port()?, port.protocol()), port.port)))
        .collect();
    let lost = before.ports().iter().filter_map(|old| {
        let node_port = live_node_ports.get(&(old.port, old.protocol())).copied();
        let taker = node_port.and_then(|number| pinned_by.get(&(number, old.protocol())).copied());
        let what = match kept.get(&(old.port, old.protocol())) {
            None => "goes away".to_owned(),
            Some(_) if before.service_type() == NODE_PORT && !after.has_node_ports() => {
                "loses its node port".into()
            }
            Some(new)
                if node_port.is_some()
                    && new.pinned_node_port().is_some_and(|number| Some(number) != node_port) =>
            {
                format!("moves to node port {}", new.node_port?)
            }
            Some(_) if taker.is_some_and(|port| port != old.port) => {
                format!("loses node port {} to port {}", node_port?, taker?)
            }
            Some(new) if !text(&old.name).is_empty() && text(&new.name) != text(&old.name) => {
                format!("loses its name {}", quoted(text(&old.name)))
            }
            Some(new) if new.target() != old.target() => {
                format!("goes to target {} on the pods", kube::target_text(&new.target()))
            }
            Some(_) => return None,
        };
        Some(PORT_CHANGED.says(
            format!("port {}/{} {what} under running clients", old.port, old.protocol()),
            "add the new port first, and remove the old one when nothing uses it",
        ))
    });
    lost.collect()
}
