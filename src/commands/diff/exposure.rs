//! Changes that let in clients who could not get in before.

use foldhash::HashSet;

use super::listed;
use crate::kube::address::{self, Family};
use crate::kube::{ClusterSettings, NODE_PORT, PortView, Service, ServiceView, list};
use crate::platform::reach::{Exposed, Reach, Widening};
use crate::platform::{changes, short};
use crate::text::{Problem, declare_rules};

declare_rules! {
    /// The change makes a Service public, or may do so.
    ///
    /// A load balancer that is not stated to be private counts as public, as it is on most clouds. Check that
    /// this is meant, and that it has source ranges or authentication. A new Service is reported only if its
    /// load balancer lets everyone in.
    BECOMES_PUBLIC = Exposed("becomes-public");

    /// The change lets clients through the load balancer that its source ranges kept out.
    ///
    /// A range is added or made wider, or an IP family is added that the ranges leave open. Removing all ranges
    /// lets everyone in. Check that this is meant, and otherwise restore `allow` or `loadBalancerSourceRanges`.
    SOURCE_RANGES_WIDENED = Exposed("source-ranges-widened");

    /// The change opens another way in from outside the cluster.
    ///
    /// It adds node ports, an external IP or a place on a tailnet, none of which source ranges filter. Or it
    /// adds a port or an IP family to a Service that has one of those or may be public. Check that this is
    /// meant. A port for the cluster alone belongs in a second Service.
    EXPOSURE_WIDENED = Exposed("exposure-widened");
}

const CHECK: &str = "check that this is meant, and who may connect";

/// A Service as its owner wrote it, and who can reach it.
pub struct Side<'a> {
    pub service: &'a Service,
    pub exposed: &'a Exposed<'a>,
}

impl Side<'_> {
    /// Public, or with no scheme. An annotation that asks another cloud for a private one counts as a scheme.
    fn may_be_public(&self) -> bool {
        let is_left_to_controller =
            self.service.class().is_some() || !self.exposed.controllers.platforms.is_empty();
        self.exposed.counts_as_public || (self.exposed.reach == Reach::Unknown && is_left_to_controller)
    }

    fn is_on_nodes(&self) -> bool {
        self.service.service_type() == NODE_PORT || !self.external_ips().is_empty()
    }

    /// Those in effect, each in one spelling.
    pub fn external_ips(&self) -> Vec<String> {
        if self.exposed.reach == Reach::Cluster {
            return Vec::new();
        }
        let written = list(&self.service.spec().external_ips);
        written.iter().filter_map(|ip| Some(address::ip(ip)?.value.to_string())).collect()
    }

    /// Those that `other` lacks.
    pub fn external_ips_beyond(&self, other: &Side) -> Vec<String> {
        let known = HashSet::from_iter(other.external_ips());
        self.external_ips().into_iter().filter(|ip| !known.contains(ip)).collect()
    }

    /// The IP families that `other` lacks, as far as the cluster has them.
    pub fn families_beyond(&self, other: &Side, cluster: &ClusterSettings) -> Vec<Family> {
        let known = address::families(other.service);
        let is_new = |family: &Family| !known.contains(family) && cluster.families().contains(&family.name());
        address::families(self.service).into_iter().filter(is_new).collect()
    }
}

pub fn of_creation(new: &Side) -> Vec<Problem> {
    let mut hazards = Vec::new();
    if new.may_be_public() && new.exposed.admits_everyone() {
        let message = if new.exposed.reach == Reach::Public {
            "the new load balancer is public and lets everyone in"
        } else {
            "the new load balancer lets everyone in and states no scheme, so on most clouds it is public"
        };
        hazards.push(BECOMES_PUBLIC.says(message, CHECK));
    }
    if new.service.service_type() == NODE_PORT {
        hazards.push(node_ports_opened());
    }
    hazards.extend(external_ips_opened(new.external_ips()));
    hazards.extend(new.exposed.opened_by.map(tailnet_opened));
    hazards
}

/// `as_written` is what OLD's manifest alone says. It differs from `old.exposed` where a dump shows more: the load
/// balancer's addresses, and fields that others set and that an apply leaves alone.
pub fn of_update(old: &Side, as_written: &Exposed, new: &Side, cluster: &ClusterSettings) -> Vec<Problem> {
    let (was, is) = (old.exposed, new.exposed);
    let mut hazards = Vec::new();
    let keeps_balancer = was.has_balancer() && is.has_balancer();
    let keeps_filter = (&as_written.ranges, as_written.decided_by) == (&is.ranges, is.decided_by);
    if keeps_balancer && !keeps_filter {
        hazards.extend(is.widening_from(was).map(ranges_widened));
    }
    if (as_written.reach, as_written.counts_as_public) != (is.reach, is.counts_as_public) {
        hazards.extend(becomes_public(was, is));
    }
    // A new load balancer has node ports as a matter of course.
    let gains_node_ports = new.service.allocates_node_ports() && !old.service.allocates_node_ports();
    if gains_node_ports && (new.service.service_type() == NODE_PORT || keeps_balancer) {
        hazards.push(node_ports_opened());
    }
    hazards.extend(external_ips_opened(new.external_ips_beyond(old)));
    if hazards.is_empty() && !changes::is_on_tailnet(old.service) {
        hazards.extend(is.opened_by.map(tailnet_opened));
    }
    if hazards.is_empty() {
        hazards.extend(family_opened(old, new, cluster));
    }
    if was.reach != Reach::Cluster {
        hazards.extend(ports_opened(old, new));
    }
    hazards
}

fn becomes_public(was: &Exposed, is: &Exposed) -> Option<Problem> {
    let was_closed = was.reach <= Reach::Private;
    let opens = (was_closed && is.reach >= Reach::Unknown) || (!was.counts_as_public && is.counts_as_public);
    if !opens {
        return None;
    }
    let outcome = if is.reach == Reach::Public {
        "becomes public"
    } else {
        "becomes a load balancer that states no scheme, which is public on most clouds"
    };
    Some(BECOMES_PUBLIC.says(format!("the Service had {} reach and {outcome}", was.reach.name()), CHECK))
}

fn ranges_widened(widening: Widening) -> Problem {
    let message = match widening {
        Widening::Network(network) if network.prefix_len() > 0 => {
            format!("the source ranges widen to let in more of {network}")
        }
        Widening::Network(network) if network.addr().is_ipv6() => {
            "the source ranges widen to let in everyone over IPv6".into()
        }
        Widening::Network(_) => "the source ranges widen to let in everyone".into(),
        Widening::Unknown(key) => format!("{} now decides who gets in, and may let in more", short(key)),
    };
    SOURCE_RANGES_WIDENED.says(message, "check that this is meant")
}

fn node_ports_opened() -> Problem {
    EXPOSURE_WIDENED.says("the Service opens node ports, to everyone who can reach a node", CHECK)
}

fn tailnet_opened(key: &str) -> Problem {
    EXPOSURE_WIDENED.says(format!("{} opens the Service to the tailnet", short(key)), CHECK)
}

fn external_ips_opened(ips: Vec<String>) -> Option<Problem> {
    let ips = listed(ips)?;
    Some(
        EXPOSURE_WIDENED
            .says(format!("`externalIPs` opens the Service to everyone who can reach {ips}"), CHECK),
    )
}

fn family_opened(old: &Side, new: &Side, cluster: &ClusterSettings) -> Option<Problem> {
    let family = new.families_beyond(old, cluster).pop()?;
    let is_unfiltered = new.exposed.decided_by.is_none()
        && new
            .exposed
            .networks()
            .iter()
            .any(|network| network.prefix_len() == 0 && Family::of(network.addr()) == family);
    let opens = new.is_on_nodes() || (new.may_be_public() && is_unfiltered);
    if !opens {
        return None;
    }
    Some(EXPOSURE_WIDENED.says(
        format!("the Service opens to {} clients outside the cluster", family.name()),
        format!("check that this is meant, and that your firewalls cover {}", family.name()),
    ))
}

fn ports_opened(old: &Side, new: &Side) -> Option<Problem> {
    if !new.is_on_nodes() && !new.may_be_public() {
        return None;
    }
    let known: HashSet<_> = old.service.ports().iter().map(|port| (port.port, port.protocol())).collect();
    let added = new.service.ports().iter().filter(|port| !known.contains(&(port.port, port.protocol())));
    let ports = listed(added.map(|port| format!("{}/{}", port.port, port.protocol())).collect())?;
    Some(EXPOSURE_WIDENED.says(
        format!("the Service opens {ports} to clients outside the cluster"),
        "check that this is meant; a port for the cluster alone belongs in a second Service",
    ))
}
