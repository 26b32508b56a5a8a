//! What the API server finds only halfway through an apply: two Services that want the same thing.

pub(super) mod companions;
mod host_ports;
pub mod requests;

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::addresses::CLUSTER_IP_TAKEN;
use super::holdings::{self, Held};
use super::node_ports::NODE_PORT_TAKEN;
use crate::ir::Companions;
use crate::ir::Scheme;
use crate::kube::{self, ClusterSettings, Field, PortView, Protocol, Service, ServiceView};
use crate::platform::{self, Controllers, MAY_BE_PUBLIC, Platform, add_ons};
use crate::rules::service::ServiceObject;
use crate::text::diagnostic::Ignored;
use crate::text::yaml::Text;
use crate::text::{Diagnostic, Problem, Severity, Span, declare_rules, quoted};

use host_ports::{HostPort, HostPorts};

declare_rules! {
    /// Two Services have the same name in one namespace.
    ///
    /// `kubectl create` fails on the second, and `kubectl apply` lets it replace the first. Rename one.
    DUPLICATE_SERVICE = Error("duplicate-service");

    /// Two Services ask for the same serving-certificate Secret.
    ///
    /// OpenShift and cert-manager issue a Secret for the names of one Service, so the other Service gets no
    /// certificate. Give each its own Secret. In a spec this is an error.
    SECRET_SHARED = Broken("secret-shared");

    /// Two load balancers ask for one address and cannot share it.
    ///
    /// The second Service stays pending, or on kube-vip both answer. No platform gives two Services the same
    /// address, protocol and port. With different ports, some platforms share an address on conditions that the
    /// help names. Meet those, or give each Service its own address.
    ADDRESS_SHARED = Broken("address-shared");

    /// Two Services have one sharing key and cannot share an address.
    ///
    /// Cilium silently gives the second Service another address. To share one, Services need different ports,
    /// among other conditions. Meet the one that the help names, or remove the key, which is `share` in a spec.
    SHARING_KEY_NO_EFFECT = Advice("sharing-key-no-effect");

    /// Two k3s load balancers need the same port on the nodes.
    ///
    /// ServiceLB holds each port of a Service on the nodes themselves, in whatever namespace. The second Service's
    /// pods cannot be scheduled, so it stays pending on all its ports. Change the port, or put the Services in
    /// different pools of nodes.
    HOST_PORT_TAKEN = Broken("host-port-taken");

    /// The Services need more node ports than the cluster has.
    ///
    /// Each port of a NodePort or LoadBalancer Service takes one, and the apply fails when they run out. Widen
    /// the cluster's range, or expose fewer ports. A load balancer that sends traffic straight to pods can set
    /// `allocateLoadBalancerNodePorts: false`.
    NODE_PORTS_EXHAUSTED = Broken("node-ports-exhausted");
}

/// Something that two Services can both ask for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Resource {
    FromServer(Held),
    /// Namespace and name.
    Secret(Text, Text),
    /// A load balancer's IP address, or the name of a reserved one.
    Address(String),
    /// Whichever address the Services with this key get.
    SharingKey(Text),
    /// A name outside the cluster.
    Name(String),
}

#[derive(Clone, Debug)]
struct Request {
    what: Resource,
    span: Span,
    field: Field,
    /// For an address or a sharing key, the platform whose conditions for sharing count.
    platform: Option<&'static Platform>,
}

/// Boxed in a [`Claim`], since most Services pin no address or port.
#[derive(Clone, Debug)]
struct Details {
    requests: Vec<Request>,
    host_ports: Vec<HostPort>,
    /// Kept only if it asks for an address or has a sharing key, for the platform to compare with another that does.
    service: Option<Box<Service>>,
    is_from_spec: bool,
    stated_scheme: Option<Scheme>,
    ignored: Option<Ignored>,
    companions: Option<Arc<Companions>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Identity {
    namespace: Text,
    name: Text,
}

/// All that one Service wants for itself. It outlives the Service, which need not be kept.
#[derive(Clone, Debug)]
pub struct Claim {
    who: Identity,
    pub name_span: Span,
    node_ports_needed: u32,
    /// It leaves a node port to the server, which keeps the one that it had.
    keeps_node_ports: bool,
    details: Option<Box<Details>>,
}

impl Claim {
    pub fn of(object: &ServiceObject) -> Self {
        let service = &object.service;
        let mut requests = Vec::new();
        let mut request = |what, field: Field, platform| {
            requests.push(Request { what, span: object.locate(&field), field, platform });
        };
        for (held, field) in holdings::of(service) {
            request(Resource::FromServer(held), field, None);
        }
        if let Some((secret, field)) = add_ons::serving_secret(service) {
            request(Resource::Secret(service.namespace().into(), secret.into()), field, None);
        }
        if let Some((name, field)) = platform::exclusive_name(service) {
            request(Resource::Name(name), field, None);
        }
        let mut host_ports = Vec::new();
        if service.is_load_balancer() {
            let controllers = Controllers::of(service, object.platforms.balancer);
            for (platform, address) in controllers.addresses(service) {
                request(Resource::Address(address.name), address.field, Some(platform));
            }
            if let Some(platform) = controllers.only() {
                if let Some(group) = (platform.sharing_group)(service) {
                    request(Resource::SharingKey(group.key.into()), group.field, Some(platform));
                }
                host_ports = HostPort::all_of(object, platform);
            }
        }
        let may_share = requests.iter().any(|request| request.platform.is_some());
        let kept = if may_share { Some(Box::new(service.clone())) } else { None };
        let companions = object.companions().cloned();
        let details = if companions.is_none()
            && requests.is_empty()
            && host_ports.is_empty()
            && object.ignored().is_none()
        {
            None
        } else {
            let (is_from_spec, ignored) = (object.is_from_spec(), object.ignored().cloned());
            Some(Box::new(Details {
                requests,
                host_ports,
                service: kept,
                is_from_spec,
                stated_scheme: object.stated_scheme(),
                ignored,
                companions,
            }))
        };
        let ports = if service.has_node_ports() { service.ports() } else { &[] };
        let on_nodes =
            ports.iter().filter(|port| service.allocates_node_ports() || port.pinned_node_port().is_some());
        let numbers: BTreeSet<i32> = on_nodes.map(|port| port.port).collect();
        Self {
            who: Identity { namespace: service.namespace().into(), name: service.name().into() },
            name_span: object.name_span(),
            node_ports_needed: numbers.len() as u32 + u32::from(service.needs_health_check_port()),
            keeps_node_ports: ports.iter().any(|port| port.pinned_node_port().is_none())
                || (service.needs_health_check_port() && service.health_check_port().is_none()),
            details,
        }
    }

    pub fn id(&self) -> String {
        kube::id(&self.who.namespace, &self.who.name)
    }

    pub fn companions(&self) -> Option<&Companions> {
        self.details.as_ref()?.companions.as_deref()
    }

    /// Its Service's namespace and name, with its companions.
    pub fn with_companions(&self) -> Option<(&str, &str, &Companions)> {
        Some((&self.who.namespace, &self.who.name, self.companions()?))
    }

    fn ignored(&self) -> Option<&Ignored> {
        self.details.as_ref()?.ignored.as_ref()
    }

    fn requests(&self) -> &[Request] {
        self.details.as_ref().map_or(&[], |details| &details.requests)
    }

    fn host_ports(&self) -> &[HostPort] {
        self.details.as_ref().map_or(&[], |details| &details.host_ports)
    }

    fn is_from_spec(&self) -> bool {
        self.details.as_ref().is_some_and(|details| details.is_from_spec)
    }

    fn is(&self, scheme: Scheme) -> bool {
        self.details.as_ref().is_some_and(|details| details.stated_scheme == Some(scheme))
    }

    fn service(&self) -> Option<&Service> {
        self.details.as_ref()?.service.as_deref()
    }

    pub fn report(&self, problem: Problem, span: Span, field: Field) -> Diagnostic {
        let ignored = self.details.as_ref().and_then(|details| details.ignored.as_ref());
        problem.at(span).about(self.id()).in_field(field).ignoring(ignored)
    }
}

/// Checks Services that go into one cluster, in order. `live` are those that it already has.
pub fn check(new: &[&[Claim]], live: &[&[Claim]], cluster: &ClusterSettings) -> Vec<Diagnostic> {
    let mut ledger = Ledger {
        holders: HashMap::new(),
        shared_ports: HashMap::new(),
        host_ports: HostPorts::default(),
        wanted: HashSet::default(),
        next_free: *cluster.node_ports.start(),
        cluster,
    };
    let mut earlier_selves: HashMap<&str, Vec<&Claim>> = HashMap::new();
    for claim in live.iter().copied().flatten() {
        earlier_selves.entry(&claim.who.name).or_default().push(claim);
        ledger.take(claim, None);
    }
    ledger
        .wanted
        .extend(new.iter().copied().flatten().flat_map(Claim::requests).map(|request| &request.what));

    let mut diagnostics = Vec::new();
    let mut names: HashMap<&Identity, &Claim> =
        HashMap::with_capacity(new.iter().map(|claims| claims.len()).sum());
    let routes = new.iter().copied().flatten().filter_map(Claim::companions).map(|all| all.routes.len());
    let mut of_companions = companions::Ledger::for_routes(routes.sum());
    let mut node_ports_left = Some(cluster.node_ports.clone().count() as u32);
    for claim in new.iter().copied().flatten() {
        match names.entry(&claim.who) {
            Entry::Occupied(first) if !claim.who.name.is_empty() => {
                let problem = DUPLICATE_SERVICE.says(
                    format!("two Services are named {}", quoted(&claim.id())),
                    "rename one, or move it to another namespace",
                );
                let found = claim.report(problem, claim.name_span, Field::metadata("name"));
                diagnostics.push(found.beside(first.get().name_span, "first named here"));
                continue;
            }
            entry => entry.or_insert(claim),
        };
        let earlier_self =
            earlier_selves.get(claim.who.name.as_str()).and_then(|namesakes| earlier_self(claim, namesakes));
        diagnostics.extend(ledger.take(claim, earlier_self));
        if let Some(companions) = claim.companions() {
            of_companions.take(claim, companions, &mut diagnostics);
        }
        if let Some(left) = node_ports_left {
            node_ports_left = left.checked_sub(claim.node_ports_needed);
            if node_ports_left.is_none() {
                let message = format!(
                    "the cluster's {} node ports run out at this Service",
                    cluster.node_ports.clone().count()
                );
                diagnostics.push(
                    claim.report(
                        NODE_PORTS_EXHAUSTED
                            .says(message, "expose fewer ports on nodes, or widen the node port range"),
                        claim.name_span,
                        Field::spec("ports"),
                    ),
                );
            }
        }
    }
    diagnostics.extend(of_companions.clashes());
    diagnostics
}

/// A Service with no namespace goes into the context's, which may be any.
fn earlier_self<'c>(claim: &Claim, namesakes: &[&'c Claim]) -> Option<&'c Claim> {
    let in_namespace =
        |namespace: &str| namesakes.iter().copied().find(|live| live.who.namespace == namespace);
    match namesakes {
        [only] if claim.who.namespace.is_empty() || only.who.namespace.is_empty() => Some(only),
        _ => in_namespace(if claim.who.namespace.is_empty() { "default" } else { &claim.who.namespace }),
    }
}

/// Who has what, as the apply goes on.
struct Ledger<'c> {
    holders: HashMap<&'c Resource, (&'c Claim, Span)>,
    /// Who has each port of each load-balancer address.
    shared_ports: HashMap<(&'c Resource, i32, Protocol), (&'c Claim, Span)>,
    host_ports: HostPorts<'c>,
    wanted: HashSet<&'c Resource>,
    next_free: i32,
    cluster: &'c ClusterSettings,
}

impl<'c> Ledger<'c> {
    fn take(&mut self, claim: &'c Claim, earlier_self: Option<&'c Claim>) -> Vec<Diagnostic> {
        let is_own = |holder: &Claim| {
            std::ptr::eq(holder, claim) || earlier_self.is_some_and(|earlier| std::ptr::eq(holder, earlier))
        };
        if let Some(earlier) = earlier_self {
            self.release(earlier, claim.keeps_node_ports);
        }
        let mut diagnostics = Vec::from_iter(self.host_ports.take(claim));
        for request in claim.requests() {
            let first = *self.holders.entry(&request.what).or_insert((claim, request.span));
            let mut port_in_common = None;
            for (number, protocol) in shared_ports(claim, request) {
                let holder = *self
                    .shared_ports
                    .entry((&request.what, number, protocol))
                    .or_insert((claim, request.span));
                if port_in_common.is_none() && !is_own(holder.0) {
                    port_in_common = Some((holder, (number, protocol)));
                }
            }
            let (holder, span) = port_in_common.map_or(first, |(holder, _)| holder);
            if !is_own(holder)
                && let Some(problem) =
                    self.conflict(request, claim, holder, port_in_common.map(|(_, port)| port))
            {
                let found = claim.report(problem, request.span, request.field.clone());
                diagnostics.push(found.beside(span, format!("{} has it", holder.id())));
            }
        }
        diagnostics
    }

    /// Once a Service is applied, what it had in the cluster is free for those after it. Cluster IPs stay.
    fn release(&mut self, earlier: &'c Claim, keeps_node_ports: bool) {
        let is_earlier = |(holder, _): &(&Claim, Span)| std::ptr::eq(*holder, earlier);
        self.host_ports.release(earlier);
        for request in earlier.requests() {
            let is_freed = match request.what {
                Resource::FromServer(Held::NodePort(_)) => !keeps_node_ports,
                Resource::FromServer(Held::ClusterIp(_)) | Resource::Secret(..) => false,
                Resource::Address(_) | Resource::SharingKey(_) | Resource::Name(_) => true,
            };
            if is_freed && self.holders.get(&request.what).is_some_and(is_earlier) {
                self.holders.remove(&request.what);
            }
            for (number, protocol) in shared_ports(earlier, request) {
                let port = (&request.what, number, protocol);
                if self.shared_ports.get(&port).is_some_and(is_earlier) {
                    self.shared_ports.remove(&port);
                }
            }
        }
    }

    fn conflict(
        &mut self,
        request: &Request,
        claim: &Claim,
        holder: &Claim,
        port_in_common: Option<(i32, Protocol)>,
    ) -> Option<Problem> {
        let both = format!("{} and {}", holder.id(), claim.id());
        Some(match &request.what {
            Resource::FromServer(held @ Held::NodePort(number)) => {
                let free =
                    self.free_node_port(*number).map_or(String::new(), |free| format!("; {free} is free"));
                NODE_PORT_TAKEN.says(
                    format!("{held} is used by two Services, {both}"),
                    format!("node ports are shared by the whole cluster{free}"),
                )
            }
            Resource::FromServer(held @ Held::ClusterIp(_)) => CLUSTER_IP_TAKEN.says(
                format!("{held} is used by two Services, {both}"),
                "pick another, or leave it out and the server picks one",
            ),
            Resource::Secret(_, name) => {
                let problem = SECRET_SHARED.says(
                    format!("the Secret {} is asked for by two Services, {both}", quoted(name)),
                    "give each Service its own Secret",
                );
                problem.with_severity(if claim.is_from_spec() { Severity::Error } else { Severity::Warning })
            }
            Resource::Address(name) => {
                let help = obstacle_to_sharing(request.platform?, claim, holder, port_in_common)?;
                ADDRESS_SHARED.says(format!("{both} cannot share the address {name}"), help)
            }
            Resource::SharingKey(key) => {
                sharing_key_problem(key, request.platform?, claim, holder, port_in_common)?
            }
            Resource::Name(name) => ADDRESS_SHARED.says(
                format!("{both} cannot share the name {}", quoted(name)),
                "give each its own host name",
            ),
        })
    }

    /// The port after `taken` if nobody wants it, else the next from a cursor that never goes back.
    fn free_node_port(&mut self, taken: i32) -> Option<i32> {
        let is_free = |port: &i32| {
            let resource = Resource::FromServer(Held::NodePort(*port));
            !self.wanted.contains(&resource) && !self.holders.contains_key(&resource)
        };
        if let Some(next) =
            taken.checked_add(1).filter(|next| self.cluster.node_ports.contains(next) && is_free(next))
        {
            return Some(next);
        }
        let free = (self.next_free..=*self.cluster.node_ports.end()).find(is_free);
        self.next_free = free.unwrap_or(i32::MAX);
        free
    }
}

fn sharing_key_problem(
    key: &str,
    platform: &Platform,
    claim: &Claim,
    holder: &Claim,
    port_in_common: Option<(i32, Protocol)>,
) -> Option<Problem> {
    let has_address = |claim: &Claim| {
        claim.service().and_then(platform.sharing_group).is_some_and(|group| group.has_address)
    };
    // Where both ask for an address, that says whether they are meant to share.
    if has_address(claim) && has_address(holder) {
        return None;
    }
    let both = format!("{} and {} have the sharing key {}", holder.id(), claim.id(), quoted(key));
    if let Some(help) = obstacle_to_sharing(platform, claim, holder, port_in_common) {
        return Some(SHARING_KEY_NO_EFFECT.says(format!("{both}, and cannot share an address"), help));
    }
    let may_follow =
        |one: &Claim, other: &Claim| one.is(Scheme::Private) && !has_address(one) && other.is(Scheme::Public);
    if !may_follow(claim, holder) && !may_follow(holder, claim) {
        return None;
    }
    let problem = MAY_BE_PUBLIC.says(
        format!("{both}, so the private one may get the address of the public one"),
        "give them different words for `share`",
    );
    Some(problem.with_severity(Severity::Unprotected))
}

/// What to do if the two Services cannot have one address.
fn obstacle_to_sharing(
    platform: &Platform,
    claim: &Claim,
    holder: &Claim,
    port_in_common: Option<(i32, Protocol)>,
) -> Option<String> {
    platform.obstacle_to_sharing(claim.service()?, holder.service()?, claim.is_from_spec()).or_else(|| {
        let (number, protocol) = port_in_common?;
        Some(format!("both have port {number}/{protocol}: give them different ports or addresses"))
    })
}

/// The ports that a Service takes on an address that it asks for. None for any other request.
fn shared_ports<'c>(claim: &'c Claim, request: &Request) -> impl Iterator<Item = (i32, Protocol)> + use<'c> {
    let ports = match (&request.what, claim.service()) {
        (Resource::Address(_) | Resource::SharingKey(_), Some(service)) => service.ports(),
        _ => &[],
    };
    ports.iter().map(|port| (port.port, port.protocol()))
}
