//! Load-balancer controllers: how intent is written for each, and how each reads a Service.
//!
//! A platform is one file that defines a [`Platform`], one entry in [`ALL`], and its keys in
//! `annotations/known.txt`. No code outside this folder knows one platform from another.

pub mod add_ons;
pub mod annotations;
mod aws;
mod azure;
mod bare_metal;
pub mod changes;
pub mod cilium;
mod claims;
mod digitalocean;
pub mod filter;
pub mod gateways;
mod gke;
pub mod guards;
mod hetzner;
mod inspection;
mod intent;
mod k3s;
mod kube_vip;
mod metallb;
pub mod node_ports;
mod plain;
mod plan;
pub mod reach;
mod rival;
mod tailscale;
pub mod usual_ports;

pub use claims::Address;
pub use inspection::{
    ANNOTATION_NO_EFFECT, ANNOTATION_VALUE, Inspection, MAY_BE_PUBLIC, TLS_PORT_MISSING, short,
};
pub use intent::Intent;
pub use metallb::METALLB;
pub use plain::{PLATFORM_NEEDED, lower as lower_without_platform};
pub use plan::{Demand, PLATFORM_CANNOT, Plan};
pub use rival::rival_problem;
pub use tailscale::exclusive_name;

use crate::ir::{Balancer, Component, Exposure, Scheme, Targets};
use crate::kube::{FieldProblem, Service, ServiceView};
use claims::{Sharing, SharingGroup};
use filter::Filter;

pub static RULES: crate::text::RuleLists =
    &[gateways::RULES, inspection::RULES, plain::RULES, plan::RULES, reach::RULES];

pub static ALL: [&Platform; 13] = [
    &aws::CONTROLLER,
    &aws::AUTO_MODE,
    &aws::NLB,
    &aws::CLASSIC,
    &gke::GKE,
    &azure::AZURE,
    &digitalocean::DIGITALOCEAN,
    &hetzner::HETZNER,
    &METALLB,
    &cilium::CILIUM,
    &kube_vip::KUBE_VIP,
    &tailscale::TAILSCALE,
    &k3s::K3S,
];

/// Offers serving certificates, and no load balancers.
pub const OPENSHIFT: &str = "openshift";

#[derive(Debug)]
pub struct Platform {
    /// As written after `platform:`.
    pub name: &'static str,
    /// Its column in the annotation table.
    pub controller: &'static str,
    /// The classes that select it.
    pub classes: &'static [&'static str],
    /// Whether an administrator can give it another class. If not, it skips a Service with a foreign one.
    pub custom_class: bool,
    /// Whether it leaves every Service without its class to others.
    pub needs_class: bool,
    /// Whether a Service without a class asks for it by annotation.
    pub is_asked_for: fn(&Service) -> bool,
    /// Platforms that take a Service from this one when it asks for them.
    pub yields_to: &'static [&'static str],
    /// Whether it acts on a Service that falls to it.
    pub takes: fn(&Service) -> bool,
    /// Whether it reads a key of the annotation table.
    pub reads: fn(&Platform, &annotations::Known) -> bool,
    /// How the names of its finalizers start.
    pub finalizers: &'static [&'static str],
    /// What makes a load balancer private in a manifest, as help.
    pub make_private: &'static str,
    /// Reads back what `lower` wrote.
    pub read_intent: fn(&Service) -> Intent<'_>,
    /// Writes the intent.
    pub lower: fn(&Balancer, &mut Plan),
    /// Whether it has private and public load balancers. If not, the address decides who can reach one.
    pub has_schemes: bool,
    /// The scheme that it gives the Service, if the Service decides that.
    pub scheme: fn(&Service) -> Option<Scheme>,
    /// Whether private addresses prove that the load balancer is private.
    pub address_shows_reach: fn(&Service) -> bool,
    /// The problem of an annotation that makes the load balancer public whatever its address.
    pub opening: fn(&Service) -> Option<FieldProblem>,
    /// Whom it lets in.
    pub filter: fn(&Service) -> Filter<'_>,
    /// The addresses that the Service asks it for.
    pub addresses: fn(&Service) -> Vec<Address>,
    /// The annotations that say the same as `spec.loadBalancerIP`.
    pub address_keys: &'static [&'static str],
    /// How two Services come to share an address.
    pub sharing: Sharing,
    /// What to do if something else keeps two Services from sharing one. A port in common always does.
    pub sharing_obstacle: fn(&Service, &Service) -> Option<&'static str>,
    /// The Services that it tries to put on one address with this one.
    pub sharing_group: fn(&Service) -> Option<SharingGroup<'_>>,
    /// If it holds each port on the nodes themselves: the label by which a Service picks its nodes.
    pub node_pool_label: Option<&'static str>,
    /// The name that the Service asks for its load balancer.
    pub balancer_name: fn(&Service) -> Option<&str>,
    /// Reads a host name in a Service's status, if it is one of this cloud's.
    pub read_host: fn(&str) -> Option<Host<'_>>,
    /// What it builds, where it has a choice.
    pub build: fn(&Service) -> Option<BalancerForm>,
    /// Whether its traffic or its health checks go to the Service's node ports, or may.
    pub uses_node_ports: fn(&Service) -> bool,
    /// Whether its cloud also builds gateways, which may send a route's requests to node ports.
    pub has_cloud_gateways: bool,
    /// Its exclusions and traps.
    pub inspect: fn(&mut Inspection),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BalancerForm {
    pub kind: &'static str,
    pub targets: Targets,
}

/// What the host name of a load balancer tells.
#[derive(Debug, PartialEq)]
pub struct Host<'h> {
    pub name: &'h str,
    pub kind: &'static str,
    /// Who builds this kind for a Service that selects no controller.
    pub platform: &'static Platform,
    pub scheme: Option<Scheme>,
}

/// What most platforms do.
const USUAL: Platform = Platform {
    name: "",
    controller: "",
    classes: &[],
    custom_class: false,
    needs_class: false,
    is_asked_for: |_| false,
    yields_to: &[],
    takes: |_| true,
    reads: |platform, known| known.row_for(platform.controller).is_some(),
    finalizers: &[],
    make_private: "",
    read_intent: |_| Intent::default(),
    lower: plain::lower,
    has_schemes: true,
    scheme: |_| None,
    address_shows_reach: |_| true,
    opening: |_| None,
    filter: |service| Filter::RangesByFamily(service.source_ranges()),
    addresses: Address::in_field,
    address_keys: &[],
    sharing: Sharing::ByAddress,
    sharing_obstacle: |_, _| None,
    sharing_group: |_| None,
    node_pool_label: None,
    balancer_name: |_| None,
    read_host: |_| None,
    build: |_| None,
    uses_node_ports: |_| true,
    has_cloud_gateways: false,
    inspect: |_| {},
};

impl Platform {
    /// Plans all that a load balancer asks of this platform.
    pub fn plan(&self, balancer: &Balancer, plan: &mut Plan) {
        (self.lower)(balancer, plan);
        self.sharing.lower(balancer, plan);
    }

    /// Whether the Service's class, or its lack of one, leaves it to this platform.
    fn may_take(&self, service: &Service) -> bool {
        match service.class() {
            Some(class) => self.custom_class || self.classes.contains(&class),
            None => !self.needs_class,
        }
    }
}

impl PartialEq for Platform {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Whether the problem is that source ranges or a private scheme, which a Service asks for, may not take effect.
pub fn is_lost_protection(found: &FieldProblem) -> bool {
    let rule = found.problem.rule;
    // Tailscale's annotations add a way in, and ask nothing of the other controller.
    let is_of_scheme = || !found.field.key_at(2).is_some_and(|key| key.starts_with("tailscale.com/"));
    *rule == inspection::SOURCE_RANGES_IGNORED
        || *rule == reach::SOURCE_RANGES_MISS_FAMILY
        || (*rule == MAY_BE_PUBLIC && is_of_scheme())
}

/// What a spec's `platform` says.
#[derive(Clone, Copy, Debug, Default)]
pub struct Platforms {
    pub balancer: Option<&'static Platform>,
    pub openshift: bool,
    /// `balancer` comes from `--platform` or the config, and not from a spec.
    pub is_presumed: bool,
}

impl Platforms {
    /// The platform that a spec names.
    pub fn stated(self) -> Option<&'static Platform> {
        if self.is_presumed { None } else { self.balancer }
    }

    /// These, with the component's own platform in place of the spec's.
    pub fn of_component(self, component: &Component) -> Self {
        let Exposure::LoadBalancer(balancer) = &component.exposure else { return self };
        let Some(own) = &balancer.platform else { return self };
        Self { balancer: ALL.into_iter().find(|platform| platform.name == own.value), ..self }
    }

    /// The platform that would read the key beside any load balancer, if the spec names its platforms without it.
    pub fn lack_reader_of(self, known: &annotations::Known) -> Option<&'static str> {
        let is_lacking = self.stated().is_some() && !self.openshift && known.row_for(OPENSHIFT).is_some();
        if is_lacking { Some(OPENSHIFT) } else { None }
    }

    /// Goes by `presumed` for a Service that shows no platform, by its spec, its class or its annotations.
    pub fn presuming(self, presumed: Option<&'static Platform>, service: &Service) -> Self {
        let (None, Some(presumed)) = (self.balancer, presumed) else { return self };
        let shown = Controllers::of(service, None);
        let is_its_own = |platform: &&Platform| {
            *platform == presumed
                || platform.yields_to.contains(&presumed.name)
                || presumed.yields_to.contains(&platform.name)
        };
        let shows_none = shown.platforms.is_empty() && presumed.may_take(service);
        if shows_none || (!shown.certain && shown.platforms.iter().any(is_its_own)) {
            Self { balancer: Some(presumed), is_presumed: true, ..self }
        } else {
            self
        }
    }
}

/// Who would act on a Service.
#[derive(Debug, Default)]
pub struct Controllers {
    /// A manifest may carry the keys of several clouds.
    pub platforms: Vec<&'static Platform>,
    /// The Service or its spec names the one platform; it is not a guess from annotation keys.
    pub certain: bool,
}

impl Controllers {
    pub fn of(service: &Service, stated: Option<&'static Platform>) -> Self {
        if stated.is_none()
            && service.class().is_none()
            && service.annotations().is_empty()
            && !service.is_load_balancer()
        {
            return Self::default();
        }
        let certainly = |platform| Self { platforms: vec![platform], certain: true };
        let by_class = service
            .class()
            .and_then(|class| ALL.into_iter().find(|platform| platform.classes.contains(&class)));
        let asked = match service.class() {
            Some(_) => None,
            None => ALL.into_iter().find(|platform| (platform.is_asked_for)(service)),
        };
        let stated = stated.filter(|platform| platform.may_take(service));
        match (by_class, stated, asked) {
            (Some(platform), ..) => certainly(platform),
            (_, Some(stated), Some(asked)) if stated.yields_to.contains(&asked.name) => certainly(asked),
            (_, Some(stated), _) => certainly(stated),
            _ => {
                let mut platforms = hinted_at(service, asked);
                platforms.retain(|platform| platform.may_take(service));
                Self { certain: asked.is_some() && platforms.len() == 1, platforms }
            }
        }
    }

    pub fn only(&self) -> Option<&'static Platform> {
        match self.platforms.as_slice() {
            [platform] => Some(platform),
            _ => None,
        }
    }

    /// The scheme, if all who might act agree on it.
    pub fn scheme(&self, service: &Service) -> Option<Scheme> {
        let mut schemes = self.platforms.iter().map(|platform| (platform.scheme)(service));
        let first = schemes.next()??;
        if schemes.all(|scheme| scheme == Some(first)) { Some(first) } else { None }
    }

    /// The platforms, or what most of them do if none is known.
    fn or_usual(&self) -> &[&'static Platform] {
        if self.platforms.is_empty() { &[&USUAL] } else { &self.platforms }
    }

    /// Whether the Service gets a load balancer. An annotation can ask for one on another type of Service.
    pub fn build_for(&self, service: &Service) -> bool {
        service.is_load_balancer()
            || (!service.is_external_name()
                && self.platforms.iter().any(|platform| (platform.is_asked_for)(service)))
    }

    /// The addresses that the Service asks for, each with the platform that reads the request.
    pub fn addresses(&self, service: &Service) -> Vec<(&'static Platform, Address)> {
        let mut all = Vec::new();
        for &platform in self.or_usual() {
            all.extend((platform.addresses)(service).into_iter().map(|address| (platform, address)));
        }
        all
    }
}

/// The platforms whose load-balancer keys the Service has, one for each cloud.
fn hinted_at(service: &Service, asked: Option<&'static Platform>) -> Vec<&'static Platform> {
    let mut platforms = Vec::from_iter(asked);
    for known in service.annotations().keys().filter_map(|key| annotations::lookup(key)) {
        if known.is_read_beside_any() {
            continue;
        }
        let readers: Vec<_> =
            ALL.into_iter().filter(|platform| known.row_for(platform.controller).is_some()).collect();
        // With no class and no type, an AWS key falls to the platform that yields to all the others.
        let default = readers
            .first()
            .map(|&first| ALL.into_iter().rfind(|p| p.yields_to.contains(&first.name)).unwrap_or(first));
        let Some(default) = default else { continue };
        let is_family =
            |platform: &&Platform| *platform == default || default.yields_to.contains(&platform.name);
        if readers.iter().all(is_family) && !platforms.iter().any(is_family) {
            platforms.push(default);
        }
    }
    for platform in ALL {
        let has_label = platform.node_pool_label.is_some_and(|label| service.labels().contains_key(label));
        if has_label && !platforms.contains(&platform) {
            platforms.push(platform);
        }
    }
    platforms
}
