//! Load balancers against Cilium's address pools, which select Services by label.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use indexmap::IndexMap;

use super::findings::on_service;
use super::pools::ADDRESS_OUTSIDE_POOL;
use crate::graph::index::{Index, Mark, ObjectId, PlacedManifest, PlacedService};
use crate::graph::resolved::Graph;
use crate::ir::Scheme;
use crate::kube::address::{self, Family};
use crate::kube::kinds::{self, Manifest, Selector};
use crate::kube::{Field, Service, ServiceView, StringMap};
use crate::platform::cilium::{self, CILIUM};
use crate::platform::{Address, Controllers, MAY_BE_PUBLIC};
use crate::text::placeholder::{holds_placeholder, is_placeholder};
use crate::text::yaml::{Entry, Node};
use crate::text::{Diagnostic, Problem, Span};

type Range = RangeInclusive<IpAddr>;

struct Pool<'a> {
    object: &'a Manifest,
    ranges: Vec<Range>,
    selector: Option<Selector>,
    is_disabled: bool,
}

struct Pools<'g, 'a> {
    index: &'g Index<'a, Manifest>,
    all: IndexMap<ObjectId, Pool<'a>>,
    /// MetalLB's pools are among the inputs too, so a Service that shows no controller may be either's.
    has_rival: bool,
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let index = graph.objects.of_kind(&kinds::CILIUM_POOL);
    if index.all().is_empty() {
        return Vec::new();
    }
    let is_known = |pool: &PlacedManifest| !pool.is_uncertain() && !holds_placeholder(&pool.body.root);
    // A pool that is not known in full may serve any Service.
    if !index.all().iter().all(is_known) {
        return Vec::new();
    }
    let Some(all) = index.all().iter().map(|pool| Some((pool.id, Pool::read(pool.body)?))).collect() else {
        return Vec::new();
    };
    let has_rival = !graph.objects.of_kind(&kinds::ADDRESS_POOL).all().is_empty();
    let pools = Pools { index, all, has_rival };
    let size = pools.all.values().map(|pool| 1 + pool.ranges.len()).sum();
    graph.each_service(|service| {
        pools.check(
            Some(service).filter(|one| one.service.is_load_balancer() && graph.objects.steps.take(size))?,
        )
    })
}

impl<'a> Pool<'a> {
    fn read(object: &'a Manifest) -> Option<Self> {
        let spec = object.root.get("spec")?;
        let keeps_ends = spec.text_at(&["allowFirstLastIPs"]) != Some("No");
        // `cidrs` is the old name of `blocks`.
        let blocks = [object.each("spec.blocks"), object.each("spec.cidrs")].concat();

        Some(Self {
            object,
            ranges: blocks.into_iter().map(|block| range(block, keeps_ends)).collect::<Option<_>>()?,
            selector: spec.entry("serviceSelector").map(Selector::read),
            is_disabled: spec.text_at(&["disabled"]) == Some("true"),
        })
    }

    fn holds(&self, ip: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&ip))
    }

    fn may_select(&self, service: &Service, labels: &StringMap) -> bool {
        let mut terms = self.selector.iter().flat_map(|selector| &selector.terms);
        terms.all(|term| cilium::is_label_unknown(service, &term.key) || term.matches(labels))
    }

    fn span_of(&self, key: &str) -> Span {
        let entry = self.object.root.get("spec").and_then(|spec| spec.entry(key));
        entry.map_or(self.object.name_span(), Entry::span)
    }

    fn report(
        &self,
        key: &str,
        service: PlacedService,
        field: Field,
        problem: Problem,
    ) -> Option<Diagnostic> {
        Some(on_service(service, field, problem).beside(self.span_of(key), self.object.title()))
    }
}

/// `{cidr}`, or `{start, stop}`. Without `keeps_ends`, a CIDR of more than two addresses lacks its first and last.
fn range(block: &Node, keeps_ends: bool) -> Option<Range> {
    let Some(cidr) = block.text_at(&["cidr"]) else {
        let start = address::ip(block.text_at(&["start"])?)?.value;
        let stop = block.text_at(&["stop"]).map_or(Some(start), |stop| Some(address::ip(stop)?.value))?;
        return Some(start..=stop);
    };
    let network = address::range(cidr)?.value;
    if keeps_ends || network.prefix_len() + 1 >= network.max_prefix_len() {
        return Some(network.network()..=network.broadcast());
    }
    // The first address ends in a zero bit and the last in a one, so flipping that bit steps inwards.
    let inwards = |end: IpAddr| match end {
        IpAddr::V4(v4) => IpAddr::V4((v4.to_bits() ^ 1).into()),
        IpAddr::V6(v6) => IpAddr::V6((v6.to_bits() ^ 1).into()),
    };
    Some(inwards(network.network())..=inwards(network.broadcast()))
}

impl<'a> Pools<'_, 'a> {
    fn pools_for(&self, service: PlacedService) -> impl Iterator<Item = &Pool<'a>> {
        self.index.all_for(service.build).iter().map(|pool| &self.all[&pool.id])
    }

    fn check(&self, service: PlacedService) -> Option<Diagnostic> {
        let own = &service.body.service;
        if !service.build.shows_all_objects {
            return None;
        }
        let controllers = Controllers::of(own, service.body.platforms.balancer);
        let is_ciliums = controllers.only() == Some(&CILIUM);
        let shows_none = controllers.platforms.is_empty() && own.class().is_none() && !self.has_rival;
        if !is_ciliums && !shows_none {
            return None;
        }
        // Only a pool close by shows that the Service is for this cluster, but any pool may be the one that serves it.
        let is_close = |pool: &PlacedManifest| pool.build.is_close_to(service.build);
        let close = self.index.nearest(service.build, "", &[Mark::Any], is_close);
        let nearest = &self.all[&close.first()?.id];
        let labels = cilium::labels_for_pools(own);
        let has_open_labels = labels.values().any(|value| is_placeholder(value));
        let serves = |pool: &Pool| !pool.is_disabled && (has_open_labels || pool.may_select(own, &labels));

        let requested = (CILIUM.addresses)(own);
        if !requested.is_empty() {
            return requested
                .iter()
                .find_map(|address| self.check_address(service, address, nearest, serves));
        }
        if !self.pools_for(service).any(serves) {
            let (key, message, help) = if self.pools_for(service).all(|pool| pool.is_disabled) {
                ("disabled", "every CiliumLoadBalancerIPPool is disabled", "enable one")
            } else {
                (
                    "serviceSelector",
                    "no CiliumLoadBalancerIPPool selects this Service",
                    "give it the labels that a pool's `serviceSelector` asks for",
                )
            };
            // Where nothing shows the controller, a cloud's may serve it.
            let problem = ADDRESS_OUTSIDE_POOL.says(message, help);
            return nearest.report(
                key,
                service,
                Field::spec("type"),
                if is_ciliums { problem } else { problem.into_advice() },
            );
        }
        close.iter().find_map(|pool| check_private(service, &self.all[&pool.id], &labels))
    }

    fn check_address(
        &self,
        service: PlacedService,
        address: &Address,
        nearest: &Pool,
        serves: impl Fn(&Pool) -> bool,
    ) -> Option<Diagnostic> {
        let (ip, field) = (address::ip(&address.name)?.value, address.field.clone());
        let holders = Vec::from_iter(self.pools_for(service).filter(|pool| pool.holds(ip)));
        let Some(holder) = holders.first() else {
            let problem = ADDRESS_OUTSIDE_POOL.says(
                format!("{ip} is in no CiliumLoadBalancerIPPool"),
                "ask for an address in a pool, or add this one to it",
            );
            return nearest.report("blocks", service, field, problem);
        };
        if holders.iter().any(|pool| serves(pool)) {
            return None;
        }
        if holder.is_disabled {
            let message = format!("{ip} is in {}, which is disabled", holder.object.title());
            let problem =
                ADDRESS_OUTSIDE_POOL.says(message, "enable the pool, or ask for an address in another");
            return holder.report("disabled", service, field, problem);
        }
        let problem = ADDRESS_OUTSIDE_POOL.says(
            format!("{ip} is in {}, which does not select this Service", holder.object.title()),
            "give the Service the labels that the pool's `serviceSelector` asks for",
        );
        holder.report("serviceSelector", service, field, problem)
    }
}

/// The label of the private pool does not keep a Service out of a public pool that selects it without that label.
fn check_private(service: PlacedService, pool: &Pool, labels: &StringMap) -> Option<Diagnostic> {
    let (own, component) = (&service.body.service, service.body.component()?);
    if service.body.stated_scheme() != Some(Scheme::Private) || pool.is_disabled {
        return None;
    }
    let mut other_labels = labels.clone();
    other_labels.remove(cilium::pool_label(component)?);
    let families = address::families(own);
    let is_public = |range: &Range| {
        families.contains(&Family::of(*range.start()))
            && !(address::is_private(*range.start()) && address::is_private(*range.end()))
    };
    let selects = |labels| pool.selector.as_ref().is_none_or(|selector| selector.matches(labels));
    if !(selects(labels) && selects(&other_labels) && pool.ranges.iter().any(is_public)) {
        return None;
    }
    let problem = MAY_BE_PUBLIC.says(
        format!("{} has public addresses, and serves this private Service too", pool.object.title()),
        "give that pool a `serviceSelector` that leaves it out, or write a private `address`",
    );
    pool.report("blocks", service, Field::spec("type"), problem)
}
