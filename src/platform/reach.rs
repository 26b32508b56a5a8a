//! Who can reach a Service, by what it says and by what its controller makes of that. Every command and rule
//! that needs to know asks here.

use ipnet::IpNet;

use super::filter::{Filter, ranges_field};
use super::{ALL, Controllers, Host, Platform, annotations, cilium, tailscale};
use crate::ir::Scheme;
use crate::kube::address::{self, Family};
use crate::kube::{FieldProblem, LOAD_BALANCER, NODE_PORT, Service, ServiceView, list};
use crate::text::declare_rules;

declare_rules! {
    /// The source ranges leave a whole IP family open.
    ///
    /// GKE and kube-proxy filter each IP family alone, and let in everyone of a family that has no range. List
    /// a range of each family that the Service has, or take the family away. To leave it open on purpose, list
    /// `0.0.0.0/0` or `::/0`. In a spec this is an error.
    pub(super) SOURCE_RANGES_MISS_FAMILY = Exposed("source-ranges-miss-family");
}

/// From the narrowest to the widest. A load balancer of unknown reach may well be public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Cluster,
    Node,
    Private,
    Unknown,
    Public,
}

impl Reach {
    pub fn name(self) -> &'static str {
        match self {
            Reach::Cluster => "cluster",
            Reach::Node => "node",
            Reach::Private => "private",
            Reach::Unknown => "unknown",
            Reach::Public => "public",
        }
    }

    pub fn of_scheme(scheme: Scheme) -> Self {
        match scheme {
            Scheme::Private => Reach::Private,
            Scheme::Public => Reach::Public,
        }
    }
}

/// What is known of a Service beside its own text.
#[derive(Clone, Copy, Debug, Default)]
pub struct Known {
    /// The platform that its spec names.
    pub platform: Option<&'static Platform>,
    /// What its component says with `expose: private` or `public`.
    pub scheme: Option<Scheme>,
    /// The platform to go by if nothing names one.
    pub presumed: Option<&'static Platform>,
}

impl Known {
    pub fn platform(platform: Option<&'static Platform>) -> Self {
        Self { platform, ..Self::default() }
    }
}

pub struct Exposed<'s> {
    pub reach: Reach,
    /// The reach is public, or it is unknown and nothing speaks against the usual default, which is public.
    pub counts_as_public: bool,
    pub controllers: Controllers,
    has_balancer: bool,
    /// What its component says with `expose: private` or `public`.
    stated_scheme: Option<Scheme>,
    /// The annotation that opens the Service to a private network, past any load balancer and its source ranges.
    pub opened_by: Option<&'static str>,
    /// The source ranges in force on a load balancer. An IP family that they leave open is listed as
    /// `0.0.0.0/0` or `::/0`. Empty if none is in force.
    pub ranges: Vec<&'s str>,
    /// The IP family that is open only because no range is of it.
    pub open_family: Option<Family>,
    /// The annotation that leaves it to something outside the Service who else gets in.
    pub decided_by: Option<&'static str>,
    /// What the host name in the status tells.
    pub host: Option<Host<'s>>,
    /// The IP families that the Service has or may get.
    pub families: Vec<Family>,
}

/// How one answer lets in clients that an earlier one kept out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Widening {
    /// Some or all of this network is new. A prefix length of 0 is everyone of its IP family.
    Network(IpNet),
    /// What this annotation names now decides, and may admit anyone.
    Unknown(&'static str),
}

impl<'s> Exposed<'s> {
    pub fn of(service: &'s Service, known: Known) -> Self {
        let host = service.addresses().into_iter().find_map(read_host);
        let mut controllers = Controllers::of(service, known.platform);
        if !controllers.certain
            && service.class().is_none()
            && let Some(platform) = host.as_ref().map(|host| host.platform).or(known.presumed)
        {
            controllers = Controllers::of(service, Some(platform));
        }
        let mut exposed = Self {
            reach: reach_without_balancer(service),
            counts_as_public: false,
            has_balancer: controllers.build_for(service),
            stated_scheme: known.scheme,
            opened_by: None,
            controllers,
            ranges: Vec::new(),
            open_family: None,
            decided_by: None,
            host,
            families: address::families(service),
        };
        if exposed.has_balancer {
            exposed.find_reach(service);
            exposed.find_clients(service);
        }
        if tailscale::is_exposed_by_annotation(service) {
            exposed.open_by(tailscale::EXPOSE);
        }
        exposed
    }

    fn open_by(&mut self, key: &'static str) {
        self.opened_by = Some(key);
        if self.reach == Reach::Cluster {
            self.reach = Reach::Private;
        }
        if !self.ranges.is_empty() {
            self.decided_by.get_or_insert(key);
        }
    }

    fn find_reach(&mut self, service: &Service) {
        let platforms = &self.controllers.platforms;
        let may_be_public = |platform: &&Platform| {
            !(platform.address_shows_reach)(service) || (platform.scheme)(service) == Some(Scheme::Public)
        };
        let is_proof = |scheme: &Scheme| *scheme == Scheme::Public || !platforms.iter().any(may_be_public);
        let given = scheme_of_addresses(service.addresses().into_iter()).filter(is_proof);
        let requested = self.controllers.addresses(service);
        let requested =
            scheme_of_addresses(requested.iter().map(|(_, address)| address.name.as_str())).filter(is_proof);
        let scheme = self
            .stated_scheme
            .or(self.host.as_ref().and_then(|host| host.scheme))
            .or_else(|| self.controllers.scheme(service))
            .or(given);
        let has_controller = !platforms.is_empty();
        self.reach = match (scheme, requested) {
            (Some(scheme), _) => Reach::of_scheme(scheme),
            // A known controller gives that address or none. An unknown one may not read the request.
            (None, Some(Scheme::Private)) if has_controller => Reach::Private,
            (None, _) => Reach::Unknown,
        };
        self.counts_as_public = match scheme.or(requested) {
            Some(scheme) => scheme == Scheme::Public,
            None => !has_controller && service.class().is_none() && !asks_another_cloud_for_private(service),
        };
    }

    /// Where several controllers might act, the one that lets in most counts.
    fn find_clients(&mut self, service: &'s Service) {
        if cilium::blocks_ranges(service) {
            return;
        }
        let filters = self.controllers.or_usual().iter().map(|platform| (platform.filter)(service));
        let widest = filters.max_by_key(|filter| match filter {
            Filter::Ranges(ranges) | Filter::RangesByFamily(ranges) if ranges.is_empty() => 3,
            Filter::Open => 3,
            Filter::Elsewhere { .. } => 2,
            Filter::RangesByFamily(_) => 1,
            Filter::Ranges(_) => 0,
        });
        match widest {
            None | Some(Filter::Open) => {}
            Some(Filter::Ranges(ranges)) => self.ranges = ranges,
            Some(Filter::Elsewhere { key, ranges }) => (self.decided_by, self.ranges) = (Some(key), ranges),
            Some(Filter::RangesByFamily(ranges)) => {
                let listed: Vec<Family> = ranges
                    .iter()
                    .filter_map(|range| Some(Family::of(address::range(range)?.value.addr())))
                    .collect();
                self.ranges = ranges;
                if !listed.is_empty() {
                    self.open_family = self.families.iter().copied().find(|family| !listed.contains(family));
                    self.ranges.extend(self.open_family.map(Family::everyone));
                }
            }
        }
    }

    /// Whether the finished Service goes against the scheme that `platform` was asked to give it.
    pub fn contradicts(&self, scheme: Scheme, platform: Option<&Platform>, service: &Service) -> bool {
        let is_private = match platform {
            Some(platform) if !platform.has_schemes && scheme == Scheme::Private => {
                self.keeps_private(platform, service)
            }
            _ => self.controllers.scheme(service) == Some(Scheme::Private),
        };
        is_private != (scheme == Scheme::Private)
    }

    /// Whether a platform with no schemes still has the Service, and is asked for nothing that may be public.
    fn keeps_private(&self, platform: &Platform, service: &Service) -> bool {
        let requested = (platform.addresses)(service);
        self.controllers.only() == Some(platform)
            && (platform.scheme)(service).is_none()
            && (platform.address_shows_reach)(service)
            && scheme_of_addresses(requested.iter().map(|one| one.name.as_str())) != Some(Scheme::Public)
    }

    /// The problems of annotations by which a load balancer reaches further than it seems to.
    pub fn opening_problems(&self, service: &Service) -> Vec<FieldProblem> {
        let mut problems = Vec::new();
        let mut on_tailnet = None;
        if self.stated_scheme != Some(Scheme::Public) {
            problems
                .extend(self.controllers.platforms.iter().filter_map(|platform| (platform.opening)(service)));
            if self.reach != Reach::Private {
                on_tailnet = tailscale::not_only_on_tailnet(service);
            }
        }
        if service.is_load_balancer() {
            problems.extend(on_tailnet.or_else(|| tailscale::opening(service)));
        }
        problems
    }

    /// The problem of ranges that were meant to keep clients out, and leave an IP family open.
    pub fn open_family_problem(&self, service: &Service) -> Option<FieldProblem> {
        let family = self.open_family?;
        if self.networks().iter().all(|network| network.prefix_len() == 0) {
            return None;
        }
        let (open, listed) = (family.name(), family.other().name());
        let condition = if address::stated_families(service).contains(&family) {
            ""
        } else {
            " where the Service gets that family"
        };
        let problem = SOURCE_RANGES_MISS_FAMILY.says(
            format!("the source ranges are all {listed}, so every {open} client gets in{condition}"),
            format!("add the {open} ranges that may connect, or make the Service single-stack {listed}"),
        );
        let spec_help = format!(
            "add the {open} ranges that may connect, or write `ipFamilies: {}`",
            listed.to_lowercase()
        );
        Some(problem.on(ranges_field(service)).in_a_spec(spec_help))
    }

    /// Whether a load balancer stands in front of the Service. Some controllers build one for other types too.
    pub fn has_balancer(&self) -> bool {
        self.has_balancer
    }

    /// The networks that may get in, sorted and with neighbours joined.
    pub fn networks(&self) -> Vec<IpNet> {
        if self.ranges.is_empty() {
            return address::networks(&Vec::from_iter(self.families.iter().map(|family| family.everyone())));
        }
        address::networks(&self.ranges)
    }

    /// Whether nothing that `render` can see keeps out any client of some IP family.
    pub fn may_admit_everyone(&self) -> bool {
        self.networks().iter().any(|network| network.prefix_len() == 0)
    }

    /// Whether every client of an IP family that the Service has is known to get in.
    pub fn admits_everyone(&self) -> bool {
        if self.ranges.is_empty() {
            return self.decided_by.is_none();
        }
        let is_served = |network: &IpNet| self.families.contains(&Family::of(network.addr()));
        self.networks().iter().any(|network| network.prefix_len() == 0 && is_served(network))
    }

    /// How this lets in clients that `earlier` kept out, if it does.
    pub fn widening_from(&self, earlier: &Exposed) -> Option<Widening> {
        if earlier.ranges.is_empty() && earlier.decided_by.is_none() {
            return None;
        }
        if let Some(key) = self.decided_by {
            if earlier.decided_by != Some(key) && !earlier.admits_everyone() {
                return Some(Widening::Unknown(key));
            }
            if self.ranges.is_empty() {
                return None;
            }
        }
        // Sorted and disjoint, so only the last network that starts at or before another can hold it.
        let before = address::networks(&earlier.ranges);
        let is_new = |network: &IpNet| {
            let candidates = &before[..before.partition_point(|old| old.addr() <= network.addr())];
            !candidates.last().is_some_and(|old| old.contains(network))
        };
        self.networks().into_iter().find(is_new).map(Widening::Network)
    }
}

/// Whether the annotation by itself asks some controller to make a load balancer private, or to filter its clients.
pub fn closes_balancer(key: &str, value: &str) -> bool {
    let mut service = Service::default();
    service.metadata.annotations = Some([(key.into(), value.into())].into());
    service.spec.get_or_insert_default().type_ = Some(LOAD_BALANCER.into());
    let exposed = Exposed::of(&service, Known::default());
    // Without a class, AWS's scheme proves no reach.
    exposed.reach == Reach::Private || value == "internal" || !exposed.admits_everyone()
}

fn read_host(name: &str) -> Option<Host<'_>> {
    ALL.into_iter().find_map(|platform| (platform.read_host)(name))
}

fn reach_without_balancer(service: &Service) -> Reach {
    let is_on_nodes = service.service_type() == NODE_PORT || !list(&service.spec().external_ips).is_empty();
    if is_on_nodes && !service.is_external_name() && !service.is_headless() {
        Reach::Node
    } else {
        Reach::Cluster
    }
}

/// `None` if no IP address is among them.
fn scheme_of_addresses<'a>(addresses: impl Iterator<Item = &'a str>) -> Option<Scheme> {
    let mut ips = addresses.filter_map(address::ip).peekable();
    ips.peek()?;
    Some(if ips.all(|ip| address::is_private(ip.value)) { Scheme::Private } else { Scheme::Public })
}

/// Clouds that `render` does not know have keys of their own, such as `oci-load-balancer-internal`.
fn asks_another_cloud_for_private(service: &Service) -> bool {
    service.annotations().iter().any(|(key, value)| {
        let (name, value) = (key.to_ascii_lowercase(), value.to_ascii_lowercase());
        let is_about_balancer = name.contains("balancer")
            || name.split(['.', '/', '-', '_']).any(|word| word.len() <= 3 && word.ends_with("lb"));
        let says_private = ["internal", "private", "intranet"]
            .into_iter()
            .any(|word| value == word || (name.contains(word) && value != "false"));
        is_about_balancer
            && says_private
            && annotations::lookup(key).is_none()
            && annotations::near_miss(key).is_none()
    })
}
