//! Which policies each component gives.

use compact_str::format_compact;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use super::neighbours;
use super::rules::{Rules, Shut, from_gateway};
use super::survey::{Survey, Surveyed};
use crate::ir::{Allowance, IngressTls, NetworkPolicy, Peer, RouteObject, Source, Spanned};
use crate::kube::{ACME_SOLVER_LABEL, Protocol, ServiceView, StringMap};
use crate::spec::peers::Planned;
use crate::spec::read::{INVALID_VALUE, MISSING_KEY, SETTING_DOES_NOT_APPLY};
use crate::text::{Diagnostic, Span, quoted};

const ACME_SOLVER_PORT: &str = "8089";

struct Plan<'p> {
    survey: &'p Survey<'p>,
    /// For each Service.
    policies: Vec<Vec<NetworkPolicy>>,
    found: Vec<Diagnostic>,
}

pub fn policies(survey: &Survey, shuts_namespaces: bool) -> (Planned, Vec<Diagnostic>) {
    let mut plan = Plan { survey, policies: vec![Vec::new(); survey.all.len()], found: Vec::new() };
    plan.refuse_callers_without_pods();
    plan.shut_components();
    if let Some(deny) = survey.environment.network.deny {
        plan.open_for_solvers();
        if shuts_namespaces {
            plan.shut_namespaces(deny);
        }
        plan.refuse_names_taken();
    }
    let keys = survey.all.iter().map(|one| (one.component.span, one.component.name.value.clone()));
    (keys.zip(plan.policies).collect(), plan.found)
}

/// For each Service, the routes that send it requests: its own, and those that give it a share.
fn routes_to<'s>(survey: &'s Survey) -> Vec<Vec<&'s RouteObject>> {
    let named =
        |(position, one): (usize, &'s Surveyed)| ((one.service.namespace(), one.service.name()), position);
    let positions = HashMap::from_iter(survey.all.iter().enumerate().map(named));
    let mut routes = vec![Vec::new(); survey.all.len()];
    for (position, one) in survey.all.iter().enumerate() {
        for route in one.routes() {
            let handling = route.handling();
            let shares =
                handling.split.iter().flat_map(|split| &split.value).filter(|share| share.weight.value > 0);
            let others =
                shares.filter_map(|share| positions.get(&(one.service.namespace(), &*share.service.value)));
            // An Ingress names a backend even where it redirects.
            let is_backend =
                handling.split.is_none() && (handling.redirect.is_none() || route.gateway.class().is_some());
            others.copied().chain(is_backend.then_some(position)).for_each(|at| routes[at].push(route));
        }
    }
    routes
}

impl Plan<'_> {
    fn refuse_callers_without_pods(&mut self) {
        for Surveyed { component, .. } in
            self.survey.all.iter().filter(|one| !one.has_pods() && !one.component.gaps.any)
        {
            let from = component.from.iter().chain(component.ports.iter().flat_map(|port| &port.from)).next();
            let message =
                format!("{} selects no pods, so no policy can hold `from`", quoted(&component.name.value));
            let problem =
                SETTING_DOES_NOT_APPLY.says(message, "remove `from` (in an environment, set it to `null`)");
            self.found.extend(from.map(|from| problem.at(from.by.span)));
        }
    }

    fn shut_components(&mut self) {
        let (survey, deny) = (self.survey, self.survey.environment.network.deny);
        let (groups, routes) = (neighbours::groups(survey), routes_to(survey));
        let own = Vec::from_iter(survey.all.iter().map(|one| Shut::of(one, deny)));
        let join = |all: &mut dyn Iterator<Item = &Shut>| {
            let mut shut = Shut::default();
            all.take_while(|one| survey.spend(size_of::<Shut>() * (1 + one.ports.len())))
                .for_each(|one| shut.add(one));
            shut
        };
        let of_members =
            Vec::from_iter(groups.iter().map(|group| join(&mut group.members.iter().map(|&at| &own[at]))));
        let with_wider = |(position, group): (usize, &neighbours::Group)| {
            join(&mut [&position].into_iter().chain(&group.wider).map(|&at| &of_members[at]))
        };
        let shuts = Vec::from_iter(groups.iter().enumerate().map(with_wider));
        for (position, (group, shut)) in groups.iter().zip(&shuts).enumerate() {
            let Some(by) = shut.by else { continue };
            // A policy for a wider Service would shut its other pods too, so this one keeps its ports open.
            let mut guests = Vec::new();
            for &wider in group.wider.iter().filter(|_| of_members[position].by.is_some()) {
                let members = groups[wider].members.iter().take_while(|_| survey.spend(size_of::<Shut>()));
                match shuts[wider].by {
                    None => guests.extend(members),
                    Some(_) => members.for_each(|&at| {
                        self.refuse_undoing(&survey.all[at], &shuts[wider], &of_members[position])
                    }),
                }
            }
            for &member in &group.members {
                let (one, is_guarded) = (&survey.all[member], own[member].by.is_some());
                let mut rules = Vec::new();
                for at in [member].into_iter().chain(if is_guarded {
                    std::mem::take(&mut guests)
                } else {
                    Vec::new()
                }) {
                    let (one, is_guarded, mut found) = (&survey.all[at], own[at].by.is_some(), Vec::new());
                    rules.extend(
                        Rules { survey, one, routes: &routes[at], shut, is_guarded, found: &mut found }.all(),
                    );
                    self.found.extend(found.into_iter().map(|found| found.about(one.service.id())));
                }
                let (name, selector) = (one.component.name.clone(), one.service.selector().clone());
                let policy =
                    NetworkPolicy { name, span: own[member].by.unwrap_or(by), selector, rules, is_own: true };
                if !survey.spend(policy.bytes()) {
                    return;
                } else if is_guarded || !policy.rules.is_empty() {
                    self.policies[member].push(policy);
                }
            }
        }
    }

    /// `wider` has a policy on all the pods of a narrower Service, and no rule can leave those out.
    fn refuse_undoing(&mut self, wider: &Surveyed, own: &Shut, narrower: &Shut) {
        if let Some((port, _)) = wider.targets.values().find(|port| narrower.has(port) && !own.has(port)) {
            let message = format!(
                "{} needs `from`: it leaves open port {port} of pods that have one",
                quoted(&wider.key)
            );
            let problem = MISSING_KEY.says(message, "add `from` to it, or to that port");
            self.found.push(
                problem
                    .at(wider.component.span)
                    .beside(narrower.by.unwrap_or_default(), "this shuts the port"),
            );
        }
    }

    /// cert-manager answers an HTTP-01 challenge from a pod of its own, beside the Ingress.
    fn open_for_solvers(&mut self) {
        for (position, one) in self.survey.all.iter().enumerate() {
            let issued = one
                .routes()
                .iter()
                .filter(|route| matches!(route.gateway.tls(), Some(IngressTls::Issuer(_))));
            let gateways =
                IndexMap::<_, _>::from_iter(issued.map(|route| (&route.gateway.name.value, route)));
            let rule = |route: &RouteObject| {
                let (ports, way) = (
                    vec![(ACME_SOLVER_PORT.into(), Protocol::Tcp)],
                    (&*route.gateway, route.routes[0].host.span),
                );
                from_gateway(self.survey, way, one.service.namespace(), ports, &mut self.found)
            };
            let rules = Vec::from_iter(gateways.into_values().filter_map(rule));
            if let Some(span) = rules.first().map(|rule| rule.span) {
                let name = Spanned::new(
                    format_compact!("{}-acme-solver", one.service.name()),
                    one.component.name.span,
                );
                let selector = StringMap::from([(ACME_SOLVER_LABEL.into(), "true".into())]);
                self.policies[position].push(NetworkPolicy { name, span, selector, rules, is_own: false });
            }
        }
    }

    /// A namespace's policy follows its last Service, so that an apply opens each way before it shuts the rest.
    ///
    /// It is named after the first one. A fixed name would let two specs, or a spec and a policy written by hand,
    /// replace or prune each other's.
    fn shut_namespaces(&mut self, span: Span) {
        let mut ends = IndexMap::new();
        for (position, one) in self.survey.all.iter().enumerate() {
            ends.entry(one.service.namespace()).or_insert((one.service.name(), position)).1 = position;
        }
        let beside = |name, selector, rules| NetworkPolicy {
            name: Spanned::new(name, span),
            span,
            selector,
            rules,
            is_own: false,
        };
        // A gateway in one of these namespaces must still take its clients.
        for gateway in self.survey.environment.gateways() {
            for (index, peer) in gateway.pods.iter().flat_map(|pods| &pods.value).enumerate() {
                let Peer::Found(Source::Pods { namespace: Some(namespace), labels }) = &peer.value else {
                    continue;
                };
                let Some(&(first, last)) = ends.get(namespace.as_str()) else { continue };
                if labels.is_empty() {
                    let message =
                        format!("`network.default` shuts the gateway's own pods in {}", quoted(namespace));
                    self.found.push(
                        INVALID_VALUE
                            .says(message, "select them by their labels, and they stay open")
                            .at(peer.span),
                    );
                }
                let anyone = Allowance { span: peer.span, sources: Vec::new(), ports: Vec::new() };
                let number = if index == 0 { String::new() } else { format!("-{}", index + 1) };
                self.policies[last].push(beside(
                    format_compact!("{first}-{}-gateway{number}", gateway.name.value),
                    labels.clone(),
                    vec![anyone],
                ));
            }
        }
        for (first, last) in ends.into_values() {
            self.policies[last].push(beside(
                format_compact!("{first}-default-deny"),
                StringMap::new(),
                Vec::new(),
            ));
        }
    }

    fn refuse_names_taken(&mut self) {
        let all = || {
            self.survey
                .all
                .iter()
                .zip(&self.policies)
                .flat_map(|(one, own)| own.iter().map(move |policy| (one, policy)))
        };
        let taken = HashSet::from_iter(
            all()
                .filter(|(_, policy)| !policy.is_own)
                .map(|(one, policy)| (one.service.namespace(), &policy.name.value)),
        );
        for (one, policy) in all().filter(|(one, policy)| {
            policy.is_own && taken.contains(&(one.service.namespace(), &policy.name.value))
        }) {
            let message =
                format!("`network.default` gives another NetworkPolicy named {}", quoted(&policy.name.value));
            self.found.push(
                INVALID_VALUE.says(message, "give the component another `name`").at(one.component.name.span),
            );
        }
    }
}
