//! Where a call enters the clusters, and what to say if it enters none.

use indexmap::IndexSet;

use super::client::Client;
use super::gateways::via_names;
use super::listeners::{self, Owned};
use super::outcome::{Doubt, Step, Trace, Verdict};
use super::routing::{NEAR_SHOWN, step_of};
use super::services::port_of;
use super::tracer::{InCluster, Tracer};
use crate::deploy::clusters::Cluster;
use crate::graph::index::{Mark, Placed, PlacedManifest, PlacedService, Search};
use crate::kube::kinds;
use crate::kube::{ServiceView, list};
use crate::platform::annotations::dns_names;
use crate::platform::gateways::Dialect;
use crate::platform::reach::Reach;
use crate::text::{did_you_mean, nearest, quoted};

/// A trace, with the position of its cluster. That is `None` if the call enters no cluster.
pub type Placement = (Option<usize>, Trace);

impl<'t, 'a> Tracer<'t, 'a> {
    /// Follows a call from outside. It fails if `via` names nothing.
    pub fn follow_outsider(&'t self, clusters: &'t [Cluster<'a>]) -> Result<Vec<Placement>, String> {
        self.check_via()?;
        let (mut meant, mut others) = (Vec::new(), Vec::new());
        for (position, cluster) in clusters.iter().enumerate() {
            let (own, further) = self.within(&cluster.builds).entering();
            meant.extend(own.into_iter().map(|trace| (Some(position), trace)));
            others.extend(further.into_iter().map(|trace| (Some(position), trace)));
        }
        if !meant.is_empty() {
            return Ok(meant);
        }
        let untaken = self.untaken(clusters);
        // With one gateway in question, the paths that it does take say more than a list of hosts.
        Ok(
            if others.len() == 1
                && (self.via.is_some() || untaken.near.is_empty() || self.call.scheme.is_none())
            {
                others
            } else {
                vec![(None, untaken)]
            },
        )
    }

    /// Follows a call from the pods of `NAME` or `NAMESPACE/NAME`. It fails if no cluster has those.
    pub fn follow_client(
        &'t self,
        clusters: &'t [Cluster<'a>],
        asked: &'a str,
    ) -> Result<Vec<Placement>, String> {
        self.check_via()?;
        let (namespace, name) = asked.split_once('/').unwrap_or(("", asked));
        let objects = &self.graph.objects;
        let mut traces = Vec::new();
        for (position, cluster) in clusters.iter().enumerate() {
            let within = self.within(&cluster.builds);
            let (search, marks) = (Search::cluster(cluster.builds[0], namespace), [Mark::Name(name)]);
            let workloads = objects.workloads.find(search, &marks).map(|one| one.with(&()));
            // A spec has no workloads, so its components stand for their pods.
            let services = objects.services.find(search, &marks).map(|one| one.with(&()));
            let found = Vec::from_iter(workloads.chain(services).filter(|one: &Placed| within.has(one)));
            let Some(&placed) = found.first() else { continue };
            let own = placed.object.namespace();
            if let Some(other) =
                found.iter().find(|other| namespace.is_empty() && other.object.namespace() != own)
            {
                let (one, other) = (placed.object.qualified_name(), other.object.qualified_name());
                return Err(format!(
                    "the client {} may be {} or {}",
                    quoted(asked),
                    quoted(&one),
                    quoted(&other)
                ));
            }
            let client = Client { placed, namespace: if own.is_empty() { namespace } else { own } };
            traces.extend(within.made_by(client).into_iter().map(|trace| (Some(position), trace)));
        }
        if traces.is_empty() {
            let all = objects.all.iter().filter(|placed| placed.object.manifest().is_none());
            let names = IndexSet::<String>::from_iter(all.map(|placed| placed.object.qualified_name()));
            return Err(no_such("workload", asked, &names));
        }
        Ok(traces)
    }

    fn check_via(&self) -> Result<(), String> {
        let Some(via) = self.via else { return Ok(()) };
        let (objects, routes) = (&self.graph.objects, self.graph.routes.iter());
        let entrances = routes.flat_map(|route| route.entrances()).filter(|entrance| !entrance.is_mesh());
        let mut names = IndexSet::<String>::from_iter(entrances.flat_map(|entrance| via_names(&entrance)));
        for kind in [&kinds::GATEWAY, &kinds::ISTIO_GATEWAY, &kinds::INGRESS_CLASS] {
            names.extend(objects.of_kind(kind).all().iter().map(|gateway| gateway.object.qualified_name()));
        }
        let is_known = names.iter().any(|name| name == via || name.rsplit('/').next() == Some(via));
        if is_known { Ok(()) } else { Err(no_such("gateway or class", via, &names)) }
    }

    fn untaken(&'t self, clusters: &'t [Cluster<'a>]) -> Trace {
        let (call, builds) =
            (self.call, Vec::from_iter(clusters.iter().flat_map(|cluster| &cluster.builds).copied()));
        let anywhere = self.within(&builds);
        let routes = self.graph.routes.iter().filter(|route| anywhere.has(&route.placed));
        let entrances =
            Vec::from_iter(routes.flat_map(|route| route.entrances()).filter(|one| !one.is_mesh()));
        let hosts = || entrances.iter().filter_map(|entrance| Some((entrance.host?.text.as_str(), entrance)));
        let slip = nearest(&call.host, hosts().map(|(host, _)| host));
        let is_near = |host: &str| {
            Some(host) == slip
                || host == call.host
                || host.split('.').next() == call.host.split('.').next()
                || host.strip_prefix("www.") == Some(&call.host)
                || call.host.strip_prefix("www.") == Some(host)
        };
        let near = IndexSet::<Step>::from_iter(
            hosts().filter(|(host, _)| is_near(host)).map(|(_, one)| step_of(one, "")),
        );
        let mut trace = Trace { near: near.into_iter().take(NEAR_SHOWN).collect(), ..Trace::default() };

        let through = self.via.map_or(String::new(), |via| format!(" through {via}"));
        let hint = slip
            .filter(|slip| *slip != call.host)
            .map_or(String::new(), |slip| format!("; did you mean {}?", quoted(slip)));
        trace.verdict = Verdict::Stops(format!(
            "no route takes {} with {}{through}{hint}",
            quoted(&call.host),
            call.transport()
        ));
        let gateways =
            [&kinds::GATEWAY, &kinds::ISTIO_GATEWAY].map(|kind| self.graph.objects.of_kind(kind).all());
        let is_asked_for = |gateway: &PlacedManifest| {
            self.via.is_some_and(|via| via == gateway.name() || via == gateway.object.qualified_name())
        };
        if let Some(&gateway) =
            gateways.into_iter().flatten().find(|one| anywhere.has(one) && is_asked_for(one))
        {
            let taking = listeners::taking(self.graph, &Owned::all_of(&[gateway]), call, Dialect::Istio);
            trace.steps.extend(taking.first().map(Owned::step));
            trace.via = self.via.map(|_| gateway.object.qualified_name().into());
        }

        let has_port = |service: &PlacedService| {
            let is_node_port =
                service.service.ports().iter().any(|port| port.node_port == Some(call.port.into()));
            (is_node_port || port_of(*service, call.port.into(), call.protocol).is_some())
                && service.exposed(None).reach != Reach::Cluster
        };
        let open = self.graph.services().filter(|service| anywhere.has(service) && self.via.is_none());
        // On the ports for HTTP, such a Service is most often the controller's own.
        let is_plain = |service: &PlacedService| {
            call.scheme.is_none() || entrances.is_empty() && dns_names(&service.service).is_empty()
        };
        match open.filter(is_plain).find(has_port) {
            Some(service) => {
                trace.near.push(Step::new(service, service.name_span(), service.service.service_type()));
                trace.doubting(Some(Doubt::Address(service.title())))
            }
            None => trace.doubting(self.unseen()),
        }
    }
}

fn no_such(noun: &str, asked: &str, names: &IndexSet<String>) -> String {
    let help = did_you_mean(asked, names.iter().map(String::as_str));
    let help = if names.is_empty() { String::new() } else { format!("; {help}") };
    format!("the inputs have no {noun} {}{help}", quoted(asked))
}

impl<'a> InCluster<'_, 'a> {
    /// As [`InCluster::through_gateways`]. If no gateway is meant, a Service with the call's address may be.
    pub(super) fn entering(&self) -> (Vec<Trace>, Vec<Trace>) {
        let (mut meant, others) = self.through_gateways();
        if meant.is_empty() && self.via.is_none() {
            let services = self.graph.objects.services.find(Search::cluster(self.builds[0], ""), &[]);
            meant.extend(services.filter(|one| self.has(one)).filter_map(|one| self.at_address_of(one)));
        }
        (meant, others)
    }

    fn at_address_of(&self, service: PlacedService<'a>) -> Option<Trace> {
        let (own, host) = (&service.body.service, self.call.host.as_str());
        let is_named = dns_names(own).iter().any(|name| name.trim_end_matches('.') == host)
            || own.addresses().contains(&host)
            || own.spec().load_balancer_ip.as_deref() == Some(host)
            || list(&own.spec().external_ips).iter().any(|address| address == host);
        if !is_named || own.is_external_name() {
            return None;
        }
        let exposed = service.exposed(None);
        let filter = (exposed.reach == Reach::Cluster || !exposed.admits_everyone())
            .then(|| Doubt::Sources(service.title()));
        Some(self.dial(service, self.call.port.into(), 0).hindered_by(filter))
    }
}
