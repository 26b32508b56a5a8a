//! The API server's verdict on routes, gateways, policies, monitors and endpoint slices.
//!
//! Each kind is described as data, in the terms of `model.rs`, and `walk.rs` holds an object against that. What
//! relates one field to another is a small function beside the description.

mod endpoint_slice;
mod gateway;
mod ingress;
mod model;
mod monitor;
mod network_policy;
mod review;
mod route;
mod selector;
mod strays;
mod syntax;
mod walk;

use std::cell::Cell;

use foldhash::HashSet;

use super::decode::{self, API_VERSION_OR_KIND};
use super::metadata::{self, INVALID_NAME};
use super::{Field, FieldProblem, Step, Version, limit_problems, text};
use crate::text::placeholder::is_placeholder;
use crate::text::spelling::is_slip_in_word;
use crate::text::yaml::{Node, Value};
use crate::text::{Diagnostic, Help, Remedy, declare_rules, quoted};
use model::Schema;

declare_rules! {
    /// An object lacks a field that it must have.
    ///
    /// The API server refuses it. Add the field that the help names. A key with nothing after it counts as not
    /// given, so look at the indentation of the lines below it too.
    pub MISSING_FIELD = Error("missing-field");

    /// Two fields or items of an object do not go together.
    ///
    /// The API server refuses, for example, a port with both a name and a number, a redirect beside a backend, and
    /// two listeners with the same name. Change or remove one of the two.
    CONFLICTING_FIELDS = Error("conflicting-fields");
}

/// A kind that is described here.
struct Api {
    kind: &'static str,
    group: &'static str,
    /// The versions that a server may have, the newest first.
    versions: &'static [(&'static str, &'static Schema)],
}

const NETWORKING: &str = "networking.k8s.io";
const DISCOVERY: &str = "discovery.k8s.io";
const GATEWAY_API: &str = "gateway.networking.k8s.io";
const MONITORING: &str = "monitoring.coreos.com";

/// For the Gateway API, what release 1.5 or 1.6 takes in either of its channels. For monitors, Prometheus Operator 0.93.
static APIS: [Api; 16] = [
    api("Ingress", NETWORKING, &[("v1", &ingress::INGRESS)]),
    api("IngressClass", NETWORKING, &[("v1", &ingress::CLASS)]),
    api("NetworkPolicy", NETWORKING, &[("v1", &network_policy::POLICY)]),
    api("EndpointSlice", DISCOVERY, &[("v1", &endpoint_slice::SLICE)]),
    api("ServiceMonitor", MONITORING, &[("v1", &monitor::SERVICE_MONITOR)]),
    api("PodMonitor", MONITORING, &[("v1", &monitor::POD_MONITOR)]),
    api("Gateway", GATEWAY_API, &[("v1", &gateway::GATEWAY), ("v1beta1", &gateway::GATEWAY)]),
    api("GatewayClass", GATEWAY_API, &[("v1", &gateway::CLASS), ("v1beta1", &gateway::CLASS)]),
    api("ListenerSet", GATEWAY_API, &[("v1", &gateway::LISTENER_SET)]),
    api("ReferenceGrant", GATEWAY_API, &[("v1", &gateway::GRANT), ("v1beta1", &gateway::GRANT)]),
    api("BackendTLSPolicy", GATEWAY_API, &[("v1", &gateway::TLS_POLICY), ("v1alpha3", &gateway::TLS_POLICY)]),
    api("HTTPRoute", GATEWAY_API, &[("v1", &route::HTTP), ("v1beta1", &route::HTTP)]),
    api("GRPCRoute", GATEWAY_API, &[("v1", &route::GRPC)]),
    api(
        "TLSRoute",
        GATEWAY_API,
        &[("v1", &route::TLS), ("v1alpha3", &route::TLS), ("v1alpha2", &route::TLS_ALPHA)],
    ),
    api("TCPRoute", GATEWAY_API, &[("v1", &route::STREAM), ("v1alpha2", &route::STREAM_ALPHA)]),
    api("UDPRoute", GATEWAY_API, &[("v1", &route::STREAM), ("v1alpha2", &route::STREAM_ALPHA)]),
];

const fn api(
    kind: &'static str,
    group: &'static str,
    versions: &'static [(&'static str, &'static Schema)],
) -> Api {
    Api { kind, group, versions }
}

/// One object under review.
pub struct Review<'n> {
    root: &'n Node,
    schema: &'static Schema,
    /// It is a custom resource, whose CRD may be newer than its description.
    is_custom: bool,
    version: Version,
    is_final: bool,
    /// The way from the root to the value that is being judged, with the node after each step.
    path: Vec<(Step, &'n Node)>,
    /// The addresses of the nodes that hold a placeholder or a mistake.
    doubtful: HashSet<usize>,
    /// Whether the running check has read one of those.
    is_in_doubt: Cell<bool>,
    problems: Vec<FieldProblem>,
}

/// Whether `kind` names one of the described kinds, perhaps with a slip.
pub fn describes(kind: &str) -> bool {
    Api::named(kind).is_some()
}

/// What the API server would refuse in an object. It gives nothing for a kind that is not described here.
///
/// Unless the object `is_final`, a placeholder in it may stand for any value.
pub fn check(root: &Node, version: Version, is_final: bool) -> Vec<Diagnostic> {
    let Some(api) = Api::of(root) else { return Vec::new() };
    let mut problems = match api.schema_for(root) {
        Ok(Some(schema)) => {
            let mut problems = Review::new(root, schema, api.is_custom(), version, is_final).run();
            problems.append(&mut api.check_metadata(root, is_final));
            problems
        }
        Ok(None) => Vec::new(),
        Err(problem) => vec![*problem],
    };
    limit_problems(&mut problems);
    let place = |FieldProblem { problem, field, other, .. }| {
        let mut diagnostic = problem.at(field.follow(root).0).in_field(field).in_object(root.span);
        diagnostic.other = other.map(|(field, label)| (field.follow(root).0, label));
        let name = root.text_at(&["metadata", "name"]).unwrap_or_default();
        diagnostic.context_mut().object = Some(format!("{}/{name}", api.kind));
        diagnostic
    };
    problems.into_iter().map(place).collect()
}

/// Whether the object was read from a cluster.
fn is_dump(root: &Node) -> bool {
    let has = |key| root.text_at(&["metadata", key]).is_some();
    has("creationTimestamp") || (has("uid") && has("resourceVersion"))
}

impl Api {
    fn named(kind: &str) -> Option<&'static Api> {
        let is_slip = |api: &&Api| {
            api.kind.len().abs_diff(kind.len()) <= 1
                && api.kind.as_bytes()[0].eq_ignore_ascii_case(&kind.as_bytes()[0])
                && strsim::osa_distance(&api.kind.to_lowercase(), &kind.to_lowercase()) <= 1
        };
        APIS.iter().find(|api| api.kind == kind).or_else(|| APIS.iter().find(is_slip))
    }

    /// The kind that an object is meant as. Other projects have kinds of the same names, in groups of their own.
    fn of(root: &Node) -> Option<&'static Api> {
        let kind = root.text_at(&["kind"])?;
        let api = Self::named(kind)?;
        let written = root.text_at(&["apiVersion"]).unwrap_or_default();
        let group = written.split_once('/').map_or(written, |(group, _)| group);
        // The group of a custom resource has a dot.
        let is_of_no_project = !group.contains('.') || [NETWORKING, GATEWAY_API].contains(&group);
        let looks_like_one = kind == api.kind && root.get("metadata").is_some_and(Node::is_map);
        let is_meant =
            group == api.group || is_slip_in_word(group, api.group) || (is_of_no_project && looks_like_one);
        (is_meant && !is_placeholder(written)).then_some(api)
    }

    fn is_custom(&self) -> bool {
        ![NETWORKING, DISCOVERY].contains(&self.group)
    }

    /// `None` for a version that may be newer than ours.
    fn schema_for(&self, root: &Node) -> Result<Option<&'static Schema>, Box<FieldProblem>> {
        let refuse = |key: &str, message: String, help: Help| {
            Err(Box::new(API_VERSION_OR_KIND.says(message, help).on(Field::default().child(key))))
        };
        let kind = root.text_at(&["kind"]).unwrap_or_default();
        if kind != self.kind {
            let help = Help::new(format!("write `kind: {}`", self.kind), Remedy::word(kind, [self.kind]));
            return refuse("kind", format!("`kind` is {}", quoted(kind)), help);
        }
        let written = root.text_at(&["apiVersion"]).unwrap_or_default();
        let version = written.strip_prefix(self.group).and_then(|rest| rest.strip_prefix('/'));
        if let Some(&(_, schema)) = self.versions.iter().find(|(name, _)| Some(*name) == version) {
            return Ok(Some(schema));
        }
        let is_later = |version: &str| matches!(version.as_bytes(), [b'v', b'2'..=b'9', ..]);
        if self.is_custom() && version.is_some_and(is_later) {
            return Ok(None);
        }
        let mut help = format!("write `apiVersion: {}/{}`", self.group, self.versions[0].0);
        if self.kind == "Ingress" && written.ends_with("/v1beta1") {
            help.push_str(ingress::CHANGES_SINCE_BETA);
        }
        let message = match written {
            "" => "`apiVersion` is missing".into(),
            _ => format!("the API server has no {} in {}", self.kind, quoted(written)),
        };
        refuse("apiVersion", message, help.into())
    }

    fn check_metadata(&self, root: &Node, is_final: bool) -> Vec<FieldProblem> {
        let absent = Node::new(root.span, Value::Absent);
        let (metadata, mut decoded) = decode::metadata(root.get("metadata").unwrap_or(&absent));
        let mut problems = Vec::new();
        let mut check_name = |key: &str, written: &str, whole: &str, syntax: &syntax::Syntax| {
            if let Err(reason) = (syntax.check)(whole) {
                let message = format!("the {key} {} {reason}", quoted(written));
                problems.push(INVALID_NAME.says(message, syntax.help(written)).on(Field::metadata(key)));
            }
        };
        let (name, prefix) = (text(&metadata.name), text(&metadata.generate_name));
        let namespace = text(&metadata.namespace);
        // The server drops the namespace of a class, which belongs to the whole cluster.
        if !namespace.is_empty() && !self.kind.ends_with("Class") {
            check_name("namespace", namespace, namespace, &syntax::LABEL);
        }
        match (name, prefix) {
            ("", "") => problems.push(
                INVALID_NAME
                    .says(format!("the {} has no name", self.kind), "add `metadata.name`")
                    .on(Field::metadata("name")),
            ),
            ("", _) => check_name("generateName", prefix, &format!("{prefix}x"), &syntax::SUBDOMAIN),
            _ => check_name("name", name, name, &syntax::SUBDOMAIN),
        }
        metadata::check(&metadata, self.is_custom(), &mut problems);
        metadata::check_creation(&metadata, self.kind, is_dump(root), &mut problems);
        problems.retain(|found| found.problem.is_error() && !decoded.is_lost(&found.field));
        problems.append(&mut decoded.problems);
        limit_problems(&mut problems);
        problems.retain(|found| is_final || !found.field.is_on_placeholder(root));
        problems
    }
}
