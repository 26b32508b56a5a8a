//! A policy that filters requests, and is for a route, a Gateway or a Service that is not there.

use super::findings::Evidence;
use crate::graph::index::{Index, Mark, Placed, PlacedManifest, Search};
use crate::graph::resolved::Graph;
use crate::kube::kinds::{self, Kind, Manifest, Written};
use crate::platform::gateways::{ENVOY_LOGINS, ROUTE_FILTER_IGNORED};
use crate::text::placeholder::is_placeholder;
use crate::text::{Diagnostic, quoted};

type KeepsOut = fn(&Manifest) -> bool;

/// Each kind of policy, and whether one has a field with which it keeps someone out.
static FILTERING: [(&Kind, KeepsOut); 3] = [
    (&kinds::SECURITY_POLICY, |policy| {
        ENVOY_LOGINS.iter().chain(&["authorization"]).any(|key| has(policy, &format!("spec.{key}")))
    }),
    (&kinds::AUTHORIZATION_POLICY, |policy| has(policy, "spec")),
    (&kinds::GCP_BACKEND_POLICY, |policy| {
        has(policy, "spec.default.securityPolicy") || has(policy, "spec.default.iap")
    }),
];
static TARGETS: [&Kind; 4] = [&kinds::HTTP_ROUTE, &kinds::GRPC_ROUTE, &kinds::TCP_ROUTE, &kinds::GATEWAY];

fn has(policy: &Manifest, field: &str) -> bool {
    !policy.each(field).is_empty()
}

pub fn check(graph: &Graph) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for (kind, keeps_out) in FILTERING {
        let is_judged = |policy: &&PlacedManifest| {
            policy.build.shows_all_objects
                && !policy.is_uncertain()
                && !is_placeholder(policy.namespace())
                && keeps_out(policy.body)
        };
        for &policy in graph.objects.of_kind(kind).all().iter().filter(is_judged) {
            findings.extend(policy.targets().filter_map(|target| {
                let (kind, name) = (target.text_at(&["kind"])?, Written::at(target, &["name"])?);
                let evidence = match TARGETS.iter().find(|known| known.name == kind) {
                    Some(known) => evidence(graph, policy, graph.objects.of_kind(known), &name.text),
                    None if kind == "Service" => evidence(graph, policy, &graph.objects.services, &name.text),
                    None => None,
                };
                let Evidence { reason, help, span, label } = evidence?;
                let message = format!(
                    "{} does not protect the {kind} {}, {reason}",
                    policy.title(),
                    quoted(&name.text)
                );
                Some(policy.finding(name.span, ROUTE_FILTER_IGNORED.says(message, help)).beside(span, label))
            }));
        }
    }
    findings
}

/// `None` if the target is among `all`, or nothing shows a mistake. A policy reaches only into its own namespace.
fn evidence<T>(graph: &Graph, policy: PlacedManifest, all: &Index<T>, name: &str) -> Option<Evidence> {
    let (objects, from, namespace) = (&graph.objects, policy.build, policy.object.namespace());
    let (in_build, in_cluster) = (Search::build(from, namespace), Search::cluster(from, namespace));
    if is_placeholder(name) || all.find(in_cluster, &[Mark::Name(name)]).next().is_some() {
        return None;
    }
    // One that a policy of the kind names already is not what was meant.
    let is_bare = |other: &Placed<T>| {
        let search = Search::cluster(from, other.object.namespace());
        let mut policies = objects.of_kind(policy.kind).find(search, &[Mark::Targets(other.object.name())]);
        !other.is_uncertain() && policies.next().is_none()
    };
    // A sister overlay may well have an object of this name, and that does not help this one.
    if let Some(renamed) = all.find(in_build, &[Mark::FormerName(name)]).find(is_bare) {
        let former = renamed.object.origin.former.iter().rfind(|former| former.name == name)?;
        return Some(Evidence::renamed(renamed.object.name(), former));
    }
    let anywhere = Search::inputs(from, namespace);
    if all.find(anywhere, &[Mark::Name(name)]).next().is_some() || objects.may_come_from_chart(anywhere, name)
    {
        return None;
    }
    let near_miss = all.spelt_like(name).into_iter();
    if let Some(meant) = near_miss.flat_map(|meant| all.find(in_cluster, &[Mark::Name(meant)])).find(is_bare)
    {
        return Some(Evidence {
            reason: "which is not among the inputs".into(),
            help: format!("did you mean {}?", quoted(meant.object.name())),
            span: meant.object.origin.name_span,
            label: "the nearest name",
        });
    }
    let namesake = all
        .find(Search::cluster(from, ""), &[Mark::Name(name)])
        .find(|other| !is_placeholder(other.object.namespace()) && is_bare(other))
        .filter(|_| !objects.has_unseen(from, namespace))?;
    let theirs = quoted(namesake.object.namespace());
    Some(Evidence {
        reason: format!("which is in the namespace {theirs}"),
        help: format!("move the policy to {theirs}"),
        span: namesake.object.origin.name_span,
        label: "in another namespace",
    })
}
