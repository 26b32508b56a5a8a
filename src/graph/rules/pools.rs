//! Load balancers against MetalLB's address pools.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::findings::on_service;
use crate::graph::index::{Index, Mark, ObjectId, PlacedManifest, PlacedService, Steps};
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Manifest, Selector};
use crate::kube::{Field, Service, ServiceView, address, comma_list, text};
use crate::platform::{Controllers, METALLB};
use crate::rules::service::ServiceObject;
use crate::text::placeholder::holds_placeholder;
use crate::text::spelling::may_be_slip;
use crate::text::yaml::{Entry, Node};
use crate::text::{Diagnostic, declare_rules, quoted};

declare_rules! {
    /// MetalLB or Cilium has no pool that can give the Service what it asks for.
    ///
    /// The Service stays pending. Either its address lies in no pool or not in the pool that it names, or the
    /// pool's name is misspelt, or the pool is disabled, assigns only on request, or has a `serviceAllocation` or
    /// `serviceSelector` that leaves this Service out. Ask for an address or a pool that exists, or change the pool.
    pub(super) ADDRESS_OUTSIDE_POOL = Broken("address-outside-pool");
}

/// The deprecated one is still read.
const PREFIXES: [&str; 2] = ["metallb.io/", "metallb.universe.tf/"];

/// Clouds that `render` does not know put their keys here too.
const CLOUD_PREFIX: &str = "service.beta.kubernetes.io/";

type Range = RangeInclusive<IpAddr>;

struct Pools<'g, 'a> {
    index: &'g Index<'a, Manifest>,
    steps: &'g Steps,
    /// `None` for a pool whose ranges are not all known.
    ranges: HashMap<ObjectId, Option<Vec<Range>>>,
    /// Cilium's pools are among the inputs too, so a Service that shows no controller may be either's.
    has_rival: bool,
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let index = graph.objects.of_kind(&kinds::ADDRESS_POOL);
    if index.all().is_empty() {
        return Vec::new();
    }
    let read = |pool: &PlacedManifest| {
        if pool.is_uncertain() || holds_placeholder(&pool.body.root) {
            return None;
        }
        pool.body.each("spec.addresses").into_iter().map(|entry| range(entry.text()?)).collect()
    };
    let has_rival = !graph.objects.of_kind(&kinds::CILIUM_POOL).all().is_empty();
    let pools = Pools {
        ranges: index.all().iter().map(|pool| (pool.id, read(pool))).collect(),
        index,
        steps: &graph.objects.steps,
        has_rival,
    };
    graph.each_service(|service| pools.check(service))
}

/// A CIDR, or `FIRST-LAST`.
fn range(written: &str) -> Option<Range> {
    match written.split_once('-') {
        Some((first, last)) => Some(address::ip(first.trim())?.value..=address::ip(last.trim())?.value),
        None => address::range(written).map(|net| net.value.network()..=net.value.broadcast()),
    }
}

fn annotation<'s>(service: &'s Service, name: &str) -> Option<(&'s str, Field)> {
    let keys = PREFIXES.map(|prefix| format!("{prefix}{name}"));
    keys.iter().find_map(|key| {
        Some((service.annotation(key).filter(|value| !value.is_empty())?, Field::annotation(key)))
    })
}

fn is_set(pool: &Manifest, key: &str) -> Option<bool> {
    pool.root.at(&["spec", key])?.to_json().as_bool()
}

impl Pools<'_, '_> {
    fn may_be_metallbs(&self, object: &ServiceObject) -> bool {
        let service = &object.service;
        let is_shown_or_likely = match Controllers::of(service, object.platforms.balancer).platforms[..] {
            [] => !self.has_rival && !service.annotations().keys().any(|key| key.starts_with(CLOUD_PREFIX)),
            [only] => *only == METALLB,
            _ => false,
        };
        service.is_load_balancer()
            && is_shown_or_likely
            && service.class().is_none_or(|class| class.contains("metallb"))
    }

    fn may_hold(&self, pool: &PlacedManifest, address: IpAddr) -> bool {
        let is_avoided = matches!(address, IpAddr::V4(v4) if matches!(v4.octets()[3], 0 | 255))
            && is_set(pool, "avoidBuggyIPs") == Some(true);
        self.ranges[&pool.id].as_ref().is_none_or(|ranges| {
            !self.steps.take(ranges.len())
                || (!is_avoided && ranges.iter().any(|range| range.contains(&address)))
        })
    }

    fn check(&self, service: PlacedService) -> Option<Diagnostic> {
        let own = &service.body.service;
        if !self.may_be_metallbs(service.body) || !service.build.shows_all_objects {
            return None;
        }
        // Only a pool close by shows that the Service is for this cluster, but any pool may be the one that serves it.
        let close =
            self.index.nearest(service.build, "", &[Mark::Any], |pool| pool.build.is_close_to(service.build));
        let mut candidates: Vec<&PlacedManifest> = self.index.all_for(service.build).iter().collect();
        let mut shown = *close.first()?;
        let report = |field, message: String, help: &str, pool: &Manifest, key: &str| {
            let span =
                pool.root.get("spec").and_then(|spec| spec.entry(key)).map_or(pool.name_span(), Entry::span);
            Some(
                on_service(service, field, ADDRESS_OUTSIDE_POOL.says(message, help))
                    .beside(span, pool.title()),
            )
        };

        let named = annotation(own, "address-pool");
        if let Some((name, field)) = &named {
            candidates.retain(|pool| pool.body.name() == *name);
            if candidates.is_empty() {
                let meant = close.iter().find(|pool| may_be_slip(name, pool.body.name()))?.body;
                let help = format!("did you mean {}?", quoted(meant.name()));
                return report(
                    field.clone(),
                    format!("no IPAddressPool is named {}", quoted(name)),
                    &help,
                    meant,
                    "",
                );
            }
            shown = *close.iter().find(|pool| pool.body.name() == *name)?;
        }

        let (written, field) = annotation(own, "loadBalancerIPs")
            .unwrap_or((text(&own.spec().load_balancer_ip), Field::spec("loadBalancerIP")));
        let addresses: Vec<IpAddr> =
            comma_list(written).take(2).filter_map(|item| Some(address::ip(item)?.value)).collect();
        for &address in &addresses {
            candidates.retain(|pool| self.may_hold(pool, address));
            if candidates.is_empty() {
                let pools = if named.is_some() {
                    format!("outside {}", shown.body.title())
                } else {
                    "in no IPAddressPool".into()
                };
                let help = if is_set(&shown, "avoidBuggyIPs") == Some(true) {
                    "ask for an address in the pool; `avoidBuggyIPs` leaves out those that end in .0 or .255"
                } else {
                    "ask for an address in the pool, or add this one to it"
                };
                return report(field, format!("{address} is {pools}"), help, shown.body, "addresses");
            }
        }

        let field = match named {
            Some((_, field)) => field,
            None if !written.is_empty() && addresses.is_empty() => return None,
            None if addresses.is_empty() => {
                let assigns = |pool: &&PlacedManifest| {
                    !self.steps.take(1)
                        || self.ranges[&pool.id].is_none()
                        || (is_set(pool, "autoAssign") != Some(false) && may_serve(pool.body, own))
                };
                let help = "name a pool or an address, or let a pool with `autoAssign` serve this Service";
                let message = "no IPAddressPool gives this Service an address unasked".into();
                return report(Field::spec("type"), message, help, shown.body, "autoAssign")
                    .filter(|_| !candidates.iter().any(assigns));
            }
            None => field,
        };
        if candidates.iter().any(|pool| self.ranges[&pool.id].is_none() || may_serve(pool.body, own)) {
            return None;
        }
        let pool = candidates[0].body;
        let message = format!("{} is reserved for other Services", pool.title());
        report(
            field,
            message,
            "use another pool, or add this Service to its `serviceAllocation`",
            pool,
            "serviceAllocation",
        )
    }
}

fn may_serve(pool: &Manifest, service: &Service) -> bool {
    let namespaces = pool.each("spec.serviceAllocation.namespaces");
    let may_have_namespace = namespaces.is_empty()
        || service.namespace().is_empty()
        || !pool.each("spec.serviceAllocation.namespaceSelectors").is_empty()
        || namespaces.iter().any(|namespace| namespace.text() == Some(service.namespace()));
    let selectors = pool.each("spec.serviceAllocation.serviceSelectors");
    let selects =
        |selector: &&Node| Selector::read(&Entry::new("", (*selector).clone())).matches(service.labels());
    may_have_namespace && (selectors.is_empty() || selectors.iter().any(selects))
}
