//! Holds a route against the gateway that it asks for: which listeners take it, or why none does.

use compact_str::format_compact;

use super::controllers::Class;
use super::gap::{Gap, Hop};
use super::index::{Mark, PlacedManifest, Search, may_be_same_namespace};
use super::objects::Objects;
use crate::kube::kinds::{self, Admitted, Kind, Listener, Parent, Route, Traffic, Via, ViaKind, host_covers};
use crate::kube::workload::string_map;
use crate::kube::{self, NAMESPACE_NAME_LABEL};
use crate::platform::gateways::{Controller, UNKNOWN};
use crate::text::placeholder::{holds_placeholder, is_placeholder};
use crate::text::yaml::Text;
use crate::text::{Diagnostic, Span, declare_rules, one_of, quoted};

declare_rules! {
    /// No listener of the gateway takes the route.
    ///
    /// The API server accepts the route, and it gets no requests. A listener takes only routes of a kind that suits
    /// its protocol, with a host that its own covers, and by default only those in the Gateway's namespace. Correct
    /// the route's `sectionName`, `port` or hosts, or widen the listener's `allowedRoutes`.
    pub ROUTE_NOT_ATTACHED = Broken("route-not-attached");

    /// A route names a gateway that is not there.
    ///
    /// The route gets no requests. Without a namespace, it means a gateway in its own. A gateway may come from a
    /// chart or another repository, so this is reported only if one among the inputs would take the route, and has
    /// nearly that name, has it in another namespace, or is in the namespace that the route names.
    pub GATEWAY_MISSING = Broken("gateway-missing");
}

/// A route on one of the gateways that it names.
pub struct Attachment<'a> {
    pub parent: &'a Parent,
    /// As the route names it, but for a ListenerSet its Gateway. The namespace is empty if it is the route's own.
    pub via: Via,
    /// The Gateways or IngressClasses among the inputs that it may be.
    pub gateways: Vec<PlacedManifest<'a>>,
    pub class: Class<'a>,
    /// Joined with no listener where the gateway is of a kind that has none.
    pub hop: Hop<Vec<OnListener<'a>>>,
}

impl Attachment<'_> {
    /// `infra/edge` or `nginx`. `None` for the cluster's default.
    pub fn gateway_name(&self, route: PlacedManifest) -> Option<Text> {
        match self.via.kind {
            _ if self.via.name.is_empty() => None,
            ViaKind::IngressClass | ViaKind::EntryPoint | ViaKind::Router => Some(self.via.name.clone()),
            _ => Some(kube::id(namespace_of(route, &self.via), &self.via.name).into()),
        }
    }
}

pub struct OnListener<'a> {
    /// The Gateway or the ListenerSet.
    pub owner: PlacedManifest<'a>,
    pub listener: &'a Listener,
    /// Why it may not take the route after all.
    pub doubt: Option<Gap>,
}

/// Why a listener does not take a route, in the order in which that is tested.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Refusal {
    Section,
    Port,
    Kind,
    Namespace,
    Host,
}

pub(super) struct Attaching<'s, 'a> {
    pub objects: &'s Objects<'a>,
    pub placed: PlacedManifest<'a>,
    pub route: &'a Route,
}

impl<'a> Attaching<'_, 'a> {
    /// One for each parent, but for a class that its controller does not read beside another.
    pub fn attachments(&self) -> Vec<Attachment<'a>> {
        let mut all = Vec::from_iter(self.route.parents.iter().map(|parent| self.attach(parent)));
        if let [field, annotation] = &all[..]
            && self.placed.is(&kinds::INGRESS)
        {
            let is_read = |one: &Attachment, is_field| {
                one.class.controller.unwrap_or(&UNKNOWN).reads_class(is_field, true)
            };
            match (is_read(field, true), is_read(annotation, false)) {
                (true, true) => {}
                (false, true) => _ = all.remove(0),
                (_, false) => _ = all.pop(),
            }
        }
        all
    }

    fn attach(&self, parent: &'a Parent) -> Attachment<'a> {
        let mut attachment = Attachment {
            parent,
            via: parent.via.clone(),
            gateways: Vec::new(),
            class: Class::default(),
            hop: Hop::Joined(Vec::new()),
        };
        match parent.via.kind {
            ViaKind::Gateway => self.on_gateway(&kinds::GATEWAY, &mut attachment),
            ViaKind::IstioGateway => self.on_gateway(&kinds::ISTIO_GATEWAY, &mut attachment),
            ViaKind::ListenerSet => self.on_listener_set(&mut attachment),
            ViaKind::IngressClass | ViaKind::EntryPoint | ViaKind::Router => {
                attachment.gateways = self.classes(parent)
            }
            ViaKind::Mesh | ViaKind::Tunnel => {}
            ViaKind::Unknown => attachment.hop = Hop::Unknown(Gap::NotSeen("what sends it requests".into())),
        }
        if attachment.via.namespace == self.placed.object.namespace() {
            attachment.via.namespace.clear();
        }
        attachment.class = match (attachment.via.kind, attachment.gateways.first()) {
            (ViaKind::IngressClass | ViaKind::EntryPoint | ViaKind::Router, _) => {
                Class::of_route(&self.placed, class_of(self.placed, &parent.via), &attachment.gateways)
            }
            (_, Some(&gateway)) => Class::of_gateway(self.objects, gateway),
            _ => Class { controller: Controller::of_kind(&self.placed), ..Class::default() },
        };
        attachment
    }

    fn classes(&self, parent: &Parent) -> Vec<PlacedManifest<'a>> {
        let name = class_of(self.placed, &parent.via);
        let mark = if name.is_empty() { Mark::Any } else { Mark::Name(name) };
        let mut classes = self.objects.shared(&kinds::INGRESS_CLASS, self.placed.build, "", mark);
        classes.retain(|class| {
            !name.is_empty()
                || class.annotation("ingressclass.kubernetes.io/is-default-class") == Some("true")
        });
        classes
    }

    fn on_gateway(&self, kind: &'static Kind, attachment: &mut Attachment<'a>) {
        let (parent, namespace) = (attachment.parent, namespace_of(self.placed, &attachment.parent.via));
        attachment.gateways =
            self.objects.shared(kind, self.placed.build, namespace, Mark::Name(&parent.via.name));
        attachment.hop = if attachment.gateways.is_empty() {
            self.absent(kind, parent)
        } else {
            self.on_listeners(parent, &attachment.gateways)
        };
    }

    fn on_listener_set(&self, attachment: &mut Attachment<'a>) {
        let (parent, namespace) = (attachment.parent, namespace_of(self.placed, &attachment.parent.via));
        let named =
            |kind| self.objects.shared(kind, self.placed.build, namespace, Mark::Name(&parent.via.name));
        let sets = [named(&kinds::LISTENER_SET), named(&kinds::X_LISTENER_SET)].concat();
        let Some((set, node)) =
            sets.first().and_then(|&set| Some((set, set.body.root.at(&["spec", "parentRef"])?)))
        else {
            attachment.hop = self.absent(&kinds::LISTENER_SET, parent);
            return;
        };
        let above = kinds::parent(node);
        let gateway_namespace = if above.via.namespace.is_empty() { namespace } else { &above.via.namespace };
        attachment.gateways =
            self.objects.shared(&kinds::GATEWAY, set.build, gateway_namespace, Mark::Name(&above.via.name));
        attachment.via = Via {
            namespace: gateway_namespace.into(),
            listener: parent.via.listener.clone(),
            ..above.via.clone()
        };
        let refuses = |gateway: &PlacedManifest| {
            let admitted = kinds::admitted_listener_sets(&gateway.root);
            !gateway.is_uncertain() && self.admits(&admitted, gateway_namespace, namespace) == Ok(false)
        };
        attachment.hop = match attachment.gateways.first() {
            Some(gateway) if attachment.gateways.iter().all(refuses) => {
                let message = format!(
                    "{} does not admit {}, which {} is on",
                    gateway.object.title(),
                    set.object.title(),
                    self.placed.object.title()
                );
                let problem = ROUTE_NOT_ATTACHED
                    .says(message, "admit the ListenerSet's namespace in the Gateway's `allowedListeners`");
                Hop::Broken(Box::new(
                    self.placed.finding(parent.span, problem).beside(gateway.name_span(), "the Gateway"),
                ))
            }
            _ => self.on_listeners(parent, &sets),
        };
    }

    /// `owners` are alternatives, so it is enough that one takes the route.
    fn on_listeners(&self, parent: &Parent, owners: &[PlacedManifest<'a>]) -> Hop<Vec<OnListener<'a>>> {
        let (mut takers, mut nearest) = (Vec::new(), None::<(Refusal, PlacedManifest, &Listener)>);
        for &owner in owners {
            for listener in owner
                .body
                .listeners
                .iter()
                .take_while(|_| self.objects.steps.take(1 + self.route.hosts.len()))
            {
                match self.takes(owner, listener, parent) {
                    Ok(doubt) => takers.push(OnListener { owner, listener, doubt }),
                    Err(refusal) if nearest.is_none_or(|(furthest, ..)| refusal > furthest) => {
                        nearest = Some((refusal, owner, listener))
                    }
                    Err(_) => {}
                }
            }
        }
        let uncertain = owners.iter().chain([&self.placed]).find(|placed| placed.is_uncertain());
        match (nearest, uncertain) {
            _ if !takers.is_empty() => Hop::Joined(takers),
            (_, Some(placed)) => Hop::Unknown(Gap::Unevaluated(placed.object.title().into())),
            (Some((refusal, owner, listener)), _) => {
                Hop::Broken(Box::new(self.refused(parent, refusal, owner, listener)))
            }
            // A patch that is not in view gives it its listeners.
            (None, _) => {
                Hop::Unknown(Gap::NotSeen(format_compact!("a listener of {}", owners[0].object.title())))
            }
        }
    }

    /// With a gap if the inputs leave it open.
    fn takes(
        &self,
        owner: PlacedManifest,
        listener: &Listener,
        parent: &Parent,
    ) -> Result<Option<Gap>, Refusal> {
        let mut doubt = None;
        let mut test = |refusal, holds: bool, texts: &[&str]| match texts
            .iter()
            .find(|text| !holds && is_placeholder(text))
        {
            Some(&text) => {
                doubt = Some(Gap::Placeholder(text.into()));
                Ok(())
            }
            None if holds => Ok(()),
            None => Err(refusal),
        };
        if let Some(section) = &parent.section {
            test(Refusal::Section, section.text == listener.name, &[&section.text, &listener.name])?;
        }
        if let (Some(wanted), Some(own)) = (&parent.port, &listener.port) {
            test(Refusal::Port, wanted.text == own.text, &[&wanted.text, &own.text])?;
        }
        let kind = self.placed.object.key.kind.name;
        let is_listed = listener.kinds.is_empty() || listener.kinds.iter().any(|listed| listed.text == kind);
        let is_carried =
            self.route.rules.is_empty() || self.traffic().any(|traffic| listener.carries(traffic));
        test(Refusal::Kind, is_listed && is_carried, &[])?;

        let own_namespace = self.placed.object.namespace();
        let home = Some(owner.object.namespace())
            .filter(|own| !own.is_empty())
            .unwrap_or(namespace_of(self.placed, &parent.via));
        let admission = self.admits(&listener.namespaces, home, own_namespace);
        test(Refusal::Namespace, admission != Ok(false), &[home, own_namespace])?;

        if let Some(own) = listener.host_text().filter(|_| !self.route.hosts.is_empty()) {
            let hosts = || self.route.hosts.iter().map(|host| host.text.as_str());
            let overlaps = hosts().any(|host| host_covers(own, host) || host_covers(host, own));
            test(Refusal::Host, overlaps, &Vec::from_iter(hosts().chain([own])))?;
        }
        Ok(doubt.or(admission.err()))
    }

    fn traffic(&self) -> impl Iterator<Item = Traffic> {
        self.route.rules.chunk_by(|one, other| one.traffic == other.traffic).map(|rules| rules[0].traffic)
    }

    /// Whether a gateway in `home` admits what is in `namespace`.
    fn admits(&self, admitted: &Admitted, home: &str, namespace: &str) -> Result<bool, Gap> {
        let unknown = || Gap::NamespaceLabels(namespace.into());
        match admitted {
            Admitted::None => Ok(false),
            Admitted::All => Ok(true),
            Admitted::Same if home == namespace || home.is_empty() => Ok(true),
            _ if namespace.is_empty() => Err(unknown()),
            Admitted::Same => Ok(false),
            Admitted::Named(name) => Ok(name == namespace || is_placeholder(name)),
            Admitted::Selected(selector) => {
                let found =
                    self.objects.shared(&kinds::NAMESPACE, self.placed.build, "", Mark::Name(namespace));
                let matches = |labels| {
                    let mut labels = string_map(labels);
                    labels.insert(NAMESPACE_NAME_LABEL.into(), namespace.into());
                    selector.matches(&labels)
                };
                let is_open = |one: &PlacedManifest| one.is_uncertain() || holds_placeholder(&one.root);
                if selector.terms.iter().any(|term| term.values.iter().any(|value| is_placeholder(value))) {
                    Err(unknown())
                } else if selector.terms.iter().all(|term| term.key == NAMESPACE_NAME_LABEL) {
                    Ok(matches(None))
                } else if found.iter().any(|one| matches(one.root.at(&["metadata", "labels"]))) {
                    Ok(true)
                } else if found.is_empty() || found.iter().any(is_open) {
                    Err(unknown())
                } else {
                    Ok(false)
                }
            }
        }
    }

    /// `listener` is the one that came nearest to taking the route.
    fn refused(
        &self,
        parent: &Parent,
        refusal: Refusal,
        owner: PlacedManifest,
        listener: &Listener,
    ) -> Diagnostic {
        let (route, gateway) = (self.placed.object, owner.object.title());
        let is_istio = owner.object.is(&kinds::ISTIO_GATEWAY);
        let at = |written: Option<&kinds::Written>, otherwise: Span| {
            written.map_or(otherwise, |written| written.span)
        };
        let said = |written: Option<&kinds::Written>| quoted(written.map_or("", |written| &written.text));
        let all = |part: fn(&Listener) -> Option<&str>| {
            one_of(indexmap::IndexSet::<&str>::from_iter(owner.listeners.iter().filter_map(part)))
        };
        let (span, reason, help, other) = match refusal {
            Refusal::Section => (
                at(parent.section.as_ref(), parent.span),
                format!("has no listener named {}", said(parent.section.as_ref())),
                format!("write {}", all(|listener| Some(&listener.name))),
                listener.span,
            ),
            Refusal::Port => (
                at(parent.port.as_ref(), parent.span),
                format!("has no such listener on port {}", said(parent.port.as_ref())),
                format!("write {}, or leave the port out", said(listener.port.as_ref())),
                at(listener.port.as_ref(), listener.span),
            ),
            Refusal::Kind => (
                at(parent.section.as_ref(), parent.span),
                format!("has no listener there that takes this {}", route.key.kind.name),
                "use a listener whose protocol and `allowedRoutes.kinds` suit the route".into(),
                at(listener.kinds.first(), listener.span),
            ),
            Refusal::Namespace => (
                parent.span,
                format!("admits no routes from the namespace {}", quoted(route.namespace())),
                if is_istio {
                    "put that namespace, or `*/`, before the server's host"
                } else {
                    "admit it in the listener's `allowedRoutes.namespaces`"
                }
                .into(),
                listener.span,
            ),
            Refusal::Host => (
                at(self.route.hosts.first(), parent.span),
                format!(
                    "has no listener there for {}",
                    one_of(self.route.hosts.iter().map(|host| host.text.as_str()))
                ),
                format!("use a host that {} covers, or add a listener", said(listener.host.as_ref())),
                at(listener.host.as_ref(), listener.span),
            ),
        };
        let problem = ROUTE_NOT_ATTACHED
            .says(format!("{} gets no requests from {gateway}, which {reason}", route.title()), help);
        self.placed.finding(span, problem).beside(other, format!("in {gateway}"))
    }

    /// No gateway of that name is in view. That is a mistake only with a sign of one.
    fn absent(&self, kind: &'static Kind, parent: &Parent) -> Hop<Vec<OnListener<'a>>> {
        let (from, name, namespace) =
            (self.placed.build, parent.via.name.as_str(), namespace_of(self.placed, &parent.via));
        let id = kube::id(namespace, name);
        let unknown = Hop::Unknown(Gap::NotSeen(format_compact!("{} {id}", kind.name)));
        let gateways = self.objects.of_kind(kind);
        let is_configured = from
            .configured_gateways
            .iter()
            .map(|stated| stated.via())
            .any(|stated| stated.name == name && may_be_same_namespace(&stated.namespace, namespace));
        if gateways.all().is_empty()
            || name.is_empty()
            || is_placeholder(&id)
            || is_configured
            || !from.shows_all_objects
            || self.placed.is_uncertain()
            // One with no namespace may be the one that is meant.
            || gateways.find(Search::inputs(from, namespace), &[Mark::Name(name)]).next().is_some()
            || self.objects.may_come_from_chart(Search::inputs(from, namespace), name)
        {
            return unknown;
        }
        let is_beside =
            |gateway: &PlacedManifest| !namespace.is_empty() && gateway.object.namespace() == namespace;
        let would_take = |gateway: &PlacedManifest| {
            !gateway.is_uncertain()
                && !is_placeholder(&gateway.object.qualified_name())
                && gateway.listeners.iter().any(|listener| match self.takes(*gateway, listener, parent) {
                    Err(refusal) => refusal == Refusal::Namespace && gateway.build.is_close_to(from),
                    Ok(_) => true,
                })
        };
        let namesake = || gateways.find(Search::inputs(from, ""), &[Mark::Name(name)]).find(would_take);
        let near_miss = || {
            let mut near = gateways
                .spelt_like(name)
                .into_iter()
                .flat_map(|meant| gateways.find(Search::inputs(from, namespace), &[Mark::Name(meant)]));
            near.find(|gateway| {
                (is_beside(gateway) || gateway.build.is_close_to(from)) && would_take(gateway)
            })
        };
        let neighbour = || {
            let found = gateways
                .find(Search::inputs(from, namespace), &[])
                .find(|gateway| is_beside(gateway) && would_take(gateway));
            found.filter(|_| !self.objects.has_unseen(from, namespace))
        };
        let Some(meant) = namesake().or_else(near_miss).or_else(neighbour) else { return unknown };
        let (reason, help) = if meant.object.name() == name {
            let namespace = quoted(meant.object.namespace());
            (format!("but that {} is in {namespace}", kind.name), format!("name the namespace {namespace}"))
        } else {
            ("which is not among the inputs".into(), format!("did you mean {}?", quoted(meant.object.name())))
        };
        let message =
            format!("{} refers to the {} {}, {reason}", self.placed.object.title(), kind.name, quoted(&id));
        let finding = self.placed.finding(parent.span, GATEWAY_MISSING.says(message, help));
        Hop::Broken(Box::new(finding.beside(meant.name_span(), format!("the nearest {}", kind.name))))
    }
}

/// The namespace of the gateway that `route` names.
pub fn namespace_of<'v>(route: PlacedManifest<'v>, via: &'v Via) -> &'v str {
    if via.namespace.is_empty() { route.object.namespace() } else { &via.namespace }
}

/// The ingress class of a route whose gateway is no Gateway. Empty for the cluster's default.
pub fn class_of<'v>(route: PlacedManifest<'v>, via: &'v Via) -> &'v str {
    match via.kind {
        ViaKind::EntryPoint => {
            let stated = route.body.root.text_at(&["spec", "ingressClassName"]);
            stated.or(route.body.annotation(kinds::CLASS_ANNOTATION)).unwrap_or("traefik")
        }
        ViaKind::Router => "openshift-default",
        _ => &via.name,
    }
}
