//! How a route is written for its controller.
//!
//! A controller takes each key that it can write from the [`RoutePlan`]. Whatever it leaves there is refused, so no key
//! can be dropped in silence.

use compact_str::format_compact;
use foldhash::HashMap;
use serde_json::Value;

use super::Controller;
use crate::ir::{
    Allow, Beside, Component, Handling, Headers, IngressTls, LoweredRoute, Redirect, Route, RouteAnnotation,
    RouteObject, RouteProtocol, Scheme, Setting, Share, Spanned, Speaks, Stated,
};
use crate::platform::PLATFORM_CANNOT;
use crate::platform::annotations::go_bool;
use crate::text::yaml::Text;
use crate::text::{Diagnostic, Problem, Severity, Span, quoted};

#[derive(Debug)]
pub struct Writing {
    pub ingress: fn(&mut RoutePlan),
    /// What it needs beyond the standard fields of the Gateway API.
    pub gateway: fn(&mut RoutePlan),
    /// Routes of different ranks go into different Ingresses, since the controller orders whole Ingresses.
    pub rank: fn(&RouteObject, &Route) -> i32,
    /// An Ingress serves one host.
    pub has_one_host: bool,
    /// Every Ingress has TLS, with a certificate that the controller gets by itself.
    pub has_own_certificate: bool,
    /// Whether an Ingress has a load balancer to itself, and can be told to share one.
    pub can_share_balancer: Option<fn(&RouteObject) -> bool>,
    /// The controller reads the class from the annotation, and not from `ingressClassName`.
    pub reads_class_annotation: bool,
    /// What goes wrong between the Ingresses of one class in one cluster.
    pub clashes: Option<FindClashes>,
}

type FindClashes = fn(&[&RouteObject]) -> Vec<Clash>;

/// For a controller that reads only what Kubernetes defines.
pub const STANDARD: Writing = Writing {
    ingress: |_| {},
    gateway: |_| {},
    rank: |_, _| 0,
    has_one_host: false,
    has_own_certificate: false,
    can_share_balancer: None,
    reads_class_annotation: false,
    clashes: None,
};

impl Writing {
    pub fn of(controller: Option<&str>) -> &'static Self {
        controller.and_then(Controller::named).map_or(&STANDARD, |controller| &controller.writing)
    }
}

/// Two Ingresses that do not go together, each by its position and a place.
pub struct Clash {
    pub problem: Problem,
    pub at: (usize, Span),
    pub other: (usize, Span),
}

/// The keys that need something of a controller.
#[derive(Clone, Copy)]
enum Key {
    Allow,
    Redirect,
    Rewrite,
    Split,
    Headers,
    Timeout,
    Cors,
    Protocol,
    Certificate,
    PlainHttp,
}

/// A raw annotation that undoes a setting.
pub struct Undone {
    pub by: Setting,
    pub key: Text,
    pub value: Spanned<Text>,
    /// What to write if the annotation is meant.
    pub instead: Option<&'static str>,
}

/// What writing one route gives.
#[derive(Default)]
pub struct Planned {
    pub lowered: Option<Box<LoweredRoute>>,
    /// Further Ingresses that complete this one.
    pub twins: Vec<RouteObject>,
    /// The user's own value for one of these stays.
    pub service_annotations: Vec<(&'static str, String)>,
    /// The ports that need an `appProtocol` for gRPC.
    pub h2c_ports: Vec<i32>,
    pub undone: Vec<Undone>,
    pub diagnostics: Vec<Diagnostic>,
}

pub struct RoutePlan<'r> {
    pub object: &'r RouteObject,
    pub component: &'r Component,
    controller: Option<&'static Controller>,
    /// A bit for each key that has been taken.
    taken: u16,
    pub planned: Planned,
}

impl<'r> RoutePlan<'r> {
    pub(super) fn new(object: &'r RouteObject, component: &'r Component) -> Self {
        let controller = object.controller.and_then(Controller::named);
        Self { object, component, controller, taken: 0, planned: Planned::default() }
    }

    pub(super) fn writing(&self) -> &'static Writing {
        self.controller.map_or(&STANDARD, |controller| &controller.writing)
    }

    pub(super) fn finish(mut self) -> Planned {
        let RouteObject { gateway, handling, speaks, .. } = self.object;
        if handling.is_some()
            || speaks.protocol != RouteProtocol::Http
            || gateway.allow.is_some()
            || gateway.tls().is_some()
        {
            self.refuse_the_rest();
        }
        self.planned
    }

    /// Gives `stated` the first time that it is asked for.
    fn take<T>(&mut self, key: Key, stated: Option<T>) -> Option<T> {
        let was_taken = self.taken & (1 << key as u16) != 0;
        self.taken |= 1 << key as u16;
        stated.filter(|_| !was_taken)
    }

    fn handling(&self) -> &'r Handling {
        self.object.handling()
    }

    pub fn allow(&mut self) -> Option<&'r Allow> {
        self.take(Key::Allow, self.object.allow())
    }

    pub fn redirect(&mut self) -> Option<&'r Stated<Redirect>> {
        self.take(Key::Redirect, self.handling().redirect.as_ref())
    }

    pub fn rewrite(&mut self) -> Option<&'r Stated<Text>> {
        self.take(Key::Rewrite, self.handling().rewrite.as_ref())
    }

    pub fn split(&mut self) -> Option<&'r Stated<Vec<Share>>> {
        self.take(Key::Split, self.handling().split.as_ref())
    }

    pub fn headers(&mut self) -> Option<&'r Stated<Headers>> {
        self.take(Key::Headers, self.handling().headers.as_ref())
    }

    pub fn timeout(&mut self) -> Option<&'r Stated<i32>> {
        self.take(Key::Timeout, self.handling().timeout.as_ref())
    }

    pub fn cors(&mut self) -> Option<&'r Stated<Vec<Text>>> {
        self.take(Key::Cors, self.handling().cors.as_ref())
    }

    /// Takes the protocol if it is one of these.
    pub fn speaks(&mut self, protocols: &[RouteProtocol]) -> Option<Speaks> {
        let speaks = self.object.speaks;
        if protocols.contains(&speaks.protocol) { self.take(Key::Protocol, Some(speaks)) } else { None }
    }

    pub fn certificate(&mut self) -> Option<Stated<&'r str>> {
        let tls = self.object.gateway.tls()?;
        let IngressTls::Certificate(certificate) = tls else { return None };
        self.take(Key::Certificate, Some(Stated { value: certificate.value.as_str(), by: tls.setting() }))
    }

    /// `issuer` or `secret`.
    pub fn secret(&self) -> Option<Setting> {
        let tls = self.object.gateway.tls().filter(|tls| !matches!(tls, IngressTls::Certificate(_)));
        tls.map(IngressTls::setting)
    }

    /// The key that asks for TLS, unless plain HTTP is wanted beside it.
    pub fn only_tls(&mut self) -> Option<Setting> {
        let gateway = &self.object.gateway;
        if gateway.plain_http.as_ref().is_some_and(|plain| plain.value) {
            return None;
        }
        self.take(Key::PlainHttp, Some(()));
        gateway.tls().map(IngressTls::setting)
    }

    /// `plainHTTP: true`, if there is TLS too.
    pub fn plain_beside_tls(&mut self) -> Option<Setting> {
        let plain = self.object.gateway.plain_http.as_ref().filter(|plain| plain.value)?;
        self.take(Key::PlainHttp, self.object.gateway.tls().map(|_| plain.by))
    }

    pub fn reach(&self) -> Option<Stated<Scheme>> {
        let reach = self.object.gateway.reach.as_ref()?;
        let name = if reach.value == Scheme::Private { "reach: private" } else { "reach: public" };
        Some(Stated::new(reach.value, name, reach.span))
    }

    /// The key that chooses the class or the Gateway.
    pub fn via(&self) -> Setting {
        let gateway = &self.object.gateway;
        gateway.class().map_or(Setting { name: "gateway", span: gateway.name.span }, |class| Setting {
            name: "ingress",
            span: class.span,
        })
    }

    /// The first route. All have its port if there is a key such as `split`, and its path if there is a `rewrite`.
    pub fn first(&self) -> &'r Route {
        &self.object.routes[0]
    }

    /// Each port once.
    pub fn ports(&self) -> Vec<i32> {
        let mut ports = Vec::from_iter(self.object.routes.iter().map(|route| route.port.value));
        ports.sort_unstable();
        ports.dedup();
        ports
    }

    pub fn port_name(&self, number: i32) -> Option<&'r str> {
        let port = self.component.ports.iter().find(|port| port.number.value == number)?;
        Some(&port.name.as_ref()?.value)
    }

    /// The component's Ingresses for the same controller, this one included.
    pub fn siblings(&self) -> impl Iterator<Item = &'r RouteObject> + use<'r> {
        let (all, controller) =
            (self.component.companions.iter().flat_map(|all| &all.routes), self.object.controller);
        all.filter(move |other| other.controller == controller && other.gateway.class().is_some())
    }

    pub fn raw(&self, key: &str) -> Option<&'r str> {
        self.object.raw_annotation(key).map(|raw| raw.value)
    }

    pub fn lowered(&mut self) -> &mut LoweredRoute {
        self.planned.lowered.get_or_insert_default()
    }

    /// Writes an annotation over the user's, whose value it must then include.
    pub fn overwrite(&mut self, by: Setting, key: &str, value: impl ToString) {
        let annotation =
            RouteAnnotation { key: key.into(), value: value.to_string().into(), by, is_demanded: true };
        self.lowered().annotations.push(annotation);
    }

    /// Writes an annotation without which the setting does not hold.
    pub fn demand(&mut self, by: Setting, key: &str, value: impl ToString) {
        let value = value.to_string();
        self.forbid(by, key, |raw| raw != value);
        self.overwrite(by, key, value);
    }

    /// Writes an annotation unless the user has.
    pub fn suggest(&mut self, by: Setting, key: &str, value: impl ToString) {
        if self.raw(key).is_none() {
            let value = value.to_string().into();
            self.lowered().annotations.push(RouteAnnotation {
                key: key.into(),
                value,
                by,
                is_demanded: false,
            });
        }
    }

    /// A protocol that the port only shows yields to the user's annotation.
    pub fn annotate_protocol(&mut self, speaks: Speaks, key: &str, value: &str) {
        if speaks.is_stated {
            self.forbid(speaks.by, key, |raw| !raw.eq_ignore_ascii_case(value));
        }
        if speaks.protocol != RouteProtocol::Http {
            self.suggest(speaks.by, key, value);
        }
    }

    /// Reports the user's annotation if its value `undoes` the setting.
    pub fn forbid(&mut self, by: Setting, key: &str, undoes: impl FnOnce(&str) -> bool) {
        if let Some(raw) = self.object.raw_annotation(key).filter(|raw| undoes(raw.value.trim())) {
            let is_tls = self.object.gateway.tls().is_some_and(|tls| tls.setting().name == by.name);
            let instead = is_tls.then_some("or give the gateway `plainHTTP: true` if that is what it is for");
            let value = Spanned::new(raw.value.into(), raw.span);
            self.planned.undone.push(Undone { by, key: key.into(), value, instead });
        }
    }

    /// Adds an object beside the route, and gives its position among those.
    pub fn beside(
        &mut self,
        api_version: &'static str,
        kind: &'static str,
        name: Spanned<Text>,
        spec: Value,
    ) -> usize {
        let beside = &mut self.lowered().beside;
        beside.push(Beside { api_version, kind, name, spec });
        beside.len() - 1
    }

    /// The route's name with an ending, at the place of a setting.
    pub fn named(&self, by: Setting, ending: &str) -> Spanned<Text> {
        Spanned::new(format_compact!("{}-{ending}", self.object.name.value), by.span)
    }

    /// Adds a second Ingress with all that is planned so far, for the caller to change.
    pub fn twin(&mut self, ending: &str, routes: Vec<Route>) -> &mut LoweredRoute {
        let own = self.planned.lowered.as_deref().cloned().unwrap_or_default();
        let lowered =
            LoweredRoute { twin_of: Some(self.object.name.value.clone()), beside: Vec::new(), ..own };
        let name =
            Spanned::new(format_compact!("{}-{ending}", self.object.name.value), self.object.name.span);
        let twin = RouteObject { name, routes, lowered: None, ..self.object.clone() };
        let position = self.planned.twins.len();
        self.planned.twins.push(twin);
        self.planned.twins[position].lowered.insert(Box::new(lowered))
    }

    /// The name by which a client in the cluster verifies the pods, and the Secret with the authority that signed it.
    pub fn served_certificate(&self) -> Option<(String, &'r str)> {
        let certificate = self.component.companions.as_ref()?.certificate.as_ref()?;
        let (name, namespace) = (&self.component.name.value, &self.component.namespace.as_ref()?.value);
        Some((format!("{name}.{namespace}.svc"), &certificate.secret.value))
    }

    fn report(&mut self, severity: Severity, by: Setting, reason: &str, instead: &str) {
        let who = match self.controller {
            Some(controller) => controller.title,
            None if self.object.gateway.class().is_some() => "an Ingress of an unknown controller",
            None => "a Gateway of an unknown controller",
        };
        let problem = PLATFORM_CANNOT.says(format!("`{}`: {who} {reason}", by.name), instead);
        self.planned.diagnostics.push(problem.with_severity(severity).at(by.span));
    }

    /// `reason` follows the controller's name. A protocol that the port only shows gives a warning.
    pub fn cannot(&mut self, by: Setting, reason: &str, instead: &str) {
        let Speaks { by: shown, is_stated, .. } = self.object.speaks;
        if by.name == shown.name && !is_stated {
            let instead = format!("{instead}; or write `protocol: http` if the port speaks that");
            return self.report(Severity::Warning, by, reason, &instead);
        }
        self.report(Severity::Error, by, reason, instead);
    }

    /// The route would take more requests than it says, which is an error unless it is ignored.
    pub fn opens_more(&mut self, by: Setting, reason: &str, instead: &str) {
        self.report(Severity::Unprotected, by, reason, instead);
    }

    /// For what fails only while the controller has its default settings.
    pub fn fails_by_default(&mut self, by: Setting, reason: &str, instead: &str) {
        self.report(Severity::Warning, by, reason, instead);
    }

    fn refuse_the_rest(&mut self) {
        const GATEWAY_API: &str = "remove it, or route through a `gateway` whose controller can";
        const NAME_IT: &str = "say which it is with the gateway's `controller`";
        let or_name_it = |instead| if self.controller.is_some() { instead } else { NAME_IT };
        let (in_gateway_api, filter, secret, tls) = (
            or_name_it(GATEWAY_API),
            or_name_it("filter in front of it, or route through a private gateway, and write `allow: null`"),
            or_name_it("write `issuer` or `secret`"),
            or_name_it("remove it, or give these routes a gateway without TLS"),
        );
        let speaks = self.speaks(&RouteProtocol::ALL[1..]);
        let is_ingress = self.object.gateway.class().is_some();
        let plain = self.object.gateway.plain_http.as_ref().filter(|_| self.object.gateway.tls().is_some());
        let left = [
            (self.allow().map(|key| key.by), "cannot filter this route by the client's address", filter),
            (self.redirect().map(|key| key.by), "cannot redirect", in_gateway_api),
            (self.rewrite().map(|key| key.by), "cannot rewrite a path", in_gateway_api),
            (self.split().map(|key| key.by), "cannot split an Ingress's requests", in_gateway_api),
            (self.headers().map(|key| key.by), "cannot match headers on an Ingress", in_gateway_api),
            (self.timeout().map(|key| key.by), "has no timeout for one Ingress", in_gateway_api),
            (self.cors().map(|key| key.by), "has no CORS for one Ingress", in_gateway_api),
            (
                speaks.filter(|_| is_ingress).map(|key| key.by),
                "cannot carry that on an Ingress",
                in_gateway_api,
            ),
            (self.certificate().map(|key| key.by), "takes no certificate from the cloud", secret),
            (self.take(Key::PlainHttp, plain).map(|key| key.by), "cannot choose that for one Ingress", tls),
        ];
        for (by, reason, instead) in left {
            if let Some(by) = by {
                self.cannot(by, reason, instead);
            }
        }
    }
}

pub fn ranges(allow: &Allow) -> Vec<String> {
    allow.value.iter().map(ToString::to_string).collect()
}

/// A regular expression for the path of a request that `route` takes, and what replaces it so that `to` takes the place
/// of the route's path.
pub fn rewriting(route: &Route, to: &str) -> (String, String) {
    let from = regex_lite::escape(&route.path.value);
    match (route.path.value.as_str(), to) {
        _ if route.is_exact => (format!("^{from}$"), to.into()),
        ("/", _) | (_, "/") => {
            (format!("^{}/?(.*)", from.trim_end_matches('/')), format!("{}/$1", to.trim_end_matches('/')))
        }
        _ => (format!("^{from}(.*)"), format!("{to}$1")),
    }
}

/// Each later Ingress that has a host of an earlier one with the same `part`, beside the first that has it.
pub fn on_one_host<'o, P: Eq + std::hash::Hash>(
    objects: &[&'o RouteObject],
    part: impl Fn(&'o RouteObject) -> P,
    mut problem: impl FnMut(&str, &RouteObject, &RouteObject) -> Option<Problem>,
) -> Vec<Clash> {
    let (mut firsts, mut clashes) = (HashMap::default(), Vec::new());
    for (position, &object) in objects.iter().enumerate() {
        for Route { host, .. } in object.by_host().map(|routes| &routes[0]) {
            let at = (position, host.span);
            let other = *firsts.entry((&host.value, part(object))).or_insert(at);
            if other.0 != position {
                let problem = problem(&quoted(&host.value), objects[other.0], object);
                clashes.extend(problem.map(|problem| Clash { problem, at, other }));
            }
        }
    }
    clashes
}

pub fn refusal(message: String, instead: &str) -> Problem {
    PLATFORM_CANNOT.says(message, instead).with_severity(Severity::Error)
}

pub fn is_false(value: &str) -> bool {
    go_bool(value) == Some(false)
}

pub fn is_true(value: &str) -> bool {
    go_bool(value) == Some(true)
}
