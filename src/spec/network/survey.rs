//! Every Service of an environment as it comes out, after its patch.

use foldhash::HashMap;

use crate::ir::{Component, Peer, Peers, RouteObject, RouteProtocol, Source, Spanned, TargetPort};
use crate::kube::{POD_NAME_LABEL, PortView, Protocol, Service, ServiceView, target_text};
use crate::parallel;
use crate::spec::environment::Environment;
use crate::spec::lower::lower;
use crate::spec::read::{INVALID_VALUE, UNKNOWN_COMPONENT};
use crate::text::yaml::Text;
use crate::text::{Diagnostic, Help, SEARCHED, quoted};

pub struct Surveyed {
    /// Its key under `components`.
    pub key: Text,
    pub component: Box<Component>,
    pub service: Service,
    pub platform: Option<&'static str>,
    pub is_per_pod: bool,
    /// The pods' port behind each of the Service's.
    pub targets: indexmap::IndexMap<(i32, Protocol), TargetPort>,
}

pub struct Survey<'e> {
    pub environment: &'e Environment<'e>,
    pub all: Vec<Surveyed>,
    /// The pods of each component that gives a Service. Empty if it selects none.
    pods: HashMap<Text, Vec<Source>>,
}

impl Surveyed {
    pub fn has_pods(&self) -> bool {
        !self.service.selector().is_empty() && !self.service.is_external_name()
    }

    pub fn routes(&self) -> &[RouteObject] {
        self.component.companions.as_ref().map_or(&[], |companions| &companions.routes)
    }

    /// The pods' ports that a route leads to.
    pub fn routed(&self, object: &RouteObject) -> Vec<TargetPort> {
        let protocol =
            if object.speaks.protocol == RouteProtocol::Udp { Protocol::Udp } else { Protocol::Tcp };
        object
            .routes
            .iter()
            .filter_map(|route| self.targets.get(&(route.port.value, protocol)))
            .cloned()
            .collect()
    }
}

impl<'e> Survey<'e> {
    pub fn of(environment: &'e Environment<'e>) -> Self {
        let read = parallel::each(&environment.members(), |member| {
            let mut all = Vec::new();
            // Its mistakes are reported when it is read for itself.
            environment.read(member, |read| {
                let platform =
                    environment.platforms.of_component(&read.component).balancer.map(|own| own.name);
                let lowered = lower(read.component, environment.platforms);
                let target = |port: &crate::kube::ServicePort| {
                    ((port.port, port.protocol()), (target_text(&port.target()).into(), port.protocol()))
                };
                all.push(Surveyed {
                    key: member.name().into(),
                    targets: lowered.service.ports().iter().map(target).collect(),
                    component: lowered.origins.component,
                    service: lowered.service,
                    platform,
                    is_per_pod: read.pod.is_some(),
                });
                true
            });
            all
        });
        let mut pods: HashMap<_, Vec<_>> = HashMap::default();
        for services in read.iter().filter(|services| !services.is_empty()) {
            let of_service = |one: &Surveyed| {
                let mut labels = one.service.selector().clone();
                // The Services of a `perPod` component stand for all its pods together.
                if one.is_per_pod && labels.len() > 1 {
                    labels.remove(POD_NAME_LABEL);
                }
                Source::Pods { namespace: Some(one.service.namespace().into()), labels }
            };
            let sources = indexmap::IndexSet::<Source>::from_iter(
                services.iter().filter(|one| one.has_pods()).map(of_service),
            );
            pods.insert(services[0].key.clone(), Vec::from_iter(sources));
        }
        Self { environment, all: read.into_iter().flatten().collect(), pods }
    }

    /// Charges work to the spec's budget, and gives whether some is left.
    pub fn spend(&self, bytes: usize) -> bool {
        let scope = self.environment.globals.scope();
        scope.budget().spend_bytes(bytes);
        !scope.budget().is_spent()
    }

    pub fn pods_of(&self, key: &str) -> &[Source] {
        self.pods.get(key).map_or(&[], Vec::as_slice)
    }

    /// What `peers` stand for in a policy in `namespace`. A component that is switched off stands for nothing.
    pub fn sources(
        &self,
        peers: &Peers,
        namespace: &str,
        found: &mut Vec<Diagnostic>,
    ) -> Vec<Spanned<Source>> {
        let mut sources = Vec::new();
        for &Spanned { ref value, span } in &peers.value {
            let key = match value {
                Peer::Component(key) => key,
                Peer::Found(source) => {
                    sources.push(Spanned::new(source.clone(), span));
                    continue;
                }
            };
            let (name, by_labels) =
                (quoted(key), "name the pods as `NAMESPACE/SELECTOR`, or their addresses as a CIDR");
            let problem = match self.pods.get(key).map(Vec::as_slice) {
                None if self.environment.member(key).is_some() => continue,
                None => {
                    let known = self.environment.component_entries().into_iter().flatten().take(SEARCHED);
                    let mut help = Help::name(key, known.map(|entry| entry.key.as_str()));
                    help.text += "; other pods are `NAMESPACE/SELECTOR`";
                    UNKNOWN_COMPONENT.says(format!("the spec has no component {name}"), help)
                }
                Some([]) => INVALID_VALUE.says(format!("the component {name} selects no pods"), by_labels),
                Some([Source::Pods { namespace: Some(own), .. }, ..])
                    if own.is_empty() && !namespace.is_empty() =>
                {
                    INVALID_VALUE
                        .says(format!("the component {name} states no namespace"), "give it a `namespace`")
                }
                Some(pods) => {
                    sources.extend(pods.iter().map(|source| Spanned::new(source.clone(), span)));
                    continue;
                }
            };
            found.push(problem.at(span));
        }
        sources
    }
}
