//! Companions in one cluster that want the same name, Secret, or host and path.

use foldhash::HashMap;
use indexmap::IndexMap;

use super::requests::{On, Requests, SEPARATING, take};
use super::{Claim, SECRET_SHARED};
use crate::ir::{Companions, GatewayKind, Monitor, Route, RouteObject};
use crate::kube::kinds::SERVICE_MONITOR;
use crate::platform::gateways::writing::{Clash, Writing};
use crate::text::yaml::Text;
use crate::text::{Diagnostic, Problem, Severity, Span, declare_rules, quoted};

declare_rules! {
    /// Two routes in specs have the same gateway, host and path.
    ///
    /// The API server accepts both, and the controller sends the requests to one of them, not always the same
    /// one. Change the host or the path of one. Two entries under `gateways` count as one gateway if they name
    /// the same class, or the same Gateway and listener.
    DUPLICATE_ROUTE = Error("duplicate-route");

    /// Two routes or monitors in specs give an object of the same kind and name in one namespace.
    ///
    /// `kubectl apply` lets the second replace the first. Give one of them another `name`.
    DUPLICATE_ROUTE_NAME = Error("duplicate-route-name");
}

/// Which requests a route takes at a gateway, on whichever of its listeners.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Address<'c> {
    /// A Gateway's namespace. `None` for an Ingress class.
    namespace: Option<&'c str>,
    gateway: &'c str,
    host: &'c str,
    path: &'c str,
    is_exact: bool,
    /// Its headers, or the protocol of a route that takes no requests.
    narrowing: &'c str,
}

type Holder<'c> = (&'c Claim, Span);
/// Two lists of one length.
type Ingresses<'c> = (Vec<&'c Claim>, Vec<&'c RouteObject>);

/// Who has what, as the apply goes on.
#[derive(Default)]
pub struct Ledger<'c> {
    /// By kind, namespace and name.
    names: HashMap<(&'static str, &'c str, &'c str), Holder<'c>>,
    /// By namespace and name.
    secrets: HashMap<(&'c str, Text), Holder<'c>>,
    routes: Requests<'c, Address<'c>, Holder<'c>>,
    /// The Ingresses of each class and controller, for those that can clash in ways of their own.
    ingresses: IndexMap<(&'c str, &'static str), Ingresses<'c>, foldhash::fast::RandomState>,
}

fn collision(problem: Problem, (claim, span): Holder, (first, first_span): Holder) -> Diagnostic {
    problem.at(span).about(claim.id()).beside(first_span, format!("{} has it", first.id()))
}

impl<'c> Ledger<'c> {
    /// It is filled on one core, so it starts with room for so many routes.
    pub fn for_routes(count: usize) -> Self {
        let mut ledger = Self::default();
        ledger.names.reserve(count);
        ledger.routes.reserve(count);
        ledger
    }

    pub fn take(&mut self, claim: &'c Claim, companions: &'c Companions, found: &mut Vec<Diagnostic>) {
        for object in &companions.routes {
            if let Some(clash) =
                self.take_name(claim, object.kind_name(), &object.name.value, object.name.span)
            {
                found.push(clash);
            } else {
                let beside = &object.lowered().beside;
                found.extend(
                    beside
                        .iter()
                        .filter_map(|one| self.take_name(claim, one.kind, &one.name.value, one.name.span)),
                );
                // Two specs may ask for the certificate of one shared host, and cert-manager then makes it once.
                if let Some(secret) =
                    object.issuer().filter(|_| object.shared_host.is_none()).and_then(|_| object.secret())
                {
                    found.extend(self.take_secret((claim, object.name.span), secret.value));
                }
            }
            if object.lowered().twin_of.is_some() {
                continue;
            }
            self.take_routes(claim, object, found);
            if let (Some(class), Some(controller)) = (object.gateway.class(), object.controller) {
                let (claims, objects) = self.ingresses.entry((&class.value, controller)).or_default();
                claims.push(claim);
                objects.push(object);
            }
        }
        if let Some(Monitor { name, span, .. }) = companions.monitor.as_deref() {
            let (name, span) =
                name.as_ref().map_or((&claim.who.name, *span), |name| (&name.value, name.span));
            found.extend(self.take_name(claim, SERVICE_MONITOR.name, name, span));
        }
        if let Some(certificate) = &companions.certificate {
            found
                .extend(self.take_secret((claim, certificate.secret.span), certificate.secret.value.clone()));
        }
    }

    /// What the controllers cannot serve side by side, once all is taken.
    pub fn clashes(self) -> impl Iterator<Item = Diagnostic> {
        self.ingresses.into_iter().flat_map(|((_, controller), (claims, objects))| {
            let clashes =
                Writing::of(Some(controller)).clashes.map(|find| find(&objects)).unwrap_or_default();
            clashes.into_iter().map(move |Clash { problem, at: (position, span), other }| {
                let claim = claims[position];
                let found = problem.at(span).about(claim.id()).ignoring(claim.ignored());
                found.beside(other.1, format!("the other one, of {}", claims[other.0].id()))
            })
        })
    }

    fn take_name(
        &mut self,
        claim: &'c Claim,
        kind: &'static str,
        name: &'c str,
        span: Span,
    ) -> Option<Diagnostic> {
        let first = take(&mut self.names, (kind, &claim.who.namespace, name), (claim, span))?;
        let givers = if kind == SERVICE_MONITOR.name { "components" } else { "routes" };
        let message = format!("two {givers} give the {kind} {}", quoted(name));
        Some(collision(DUPLICATE_ROUTE_NAME.says(message, "give one another `name`"), (claim, span), first))
    }

    fn take_secret(&mut self, holder: Holder<'c>, secret: Text) -> Option<Diagnostic> {
        let first = take(&mut self.secrets, (&holder.0.who.namespace, secret.clone()), holder)?;
        let message = format!("two certificates would be written to the Secret {}", quoted(&secret));
        let problem = SECRET_SHARED.says(message, "give each its own Secret").with_severity(Severity::Error);
        Some(collision(problem, holder, first))
    }

    fn take_routes(&mut self, claim: &'c Claim, object: &'c RouteObject, found: &mut Vec<Diagnostic>) {
        let (namespace, gateway, listener) = match &object.gateway.kind {
            GatewayKind::Ingress { class, .. } => {
                let values = SEPARATING.map(|key| object.annotation(key).map(|own| own.value));
                (None, class.value.as_str(), On::Ingress(values))
            }
            GatewayKind::Gateway { namespace, name, listener } => (
                Some(namespace.as_deref().unwrap_or(&claim.who.namespace)),
                name.value.as_str(),
                listener.as_ref().map_or(On::AllListeners, |name| On::Listener(&name.value)),
            ),
        };
        let narrowing = match &object.handling().headers {
            _ if !object.speaks.protocol.has_requests() => object.speaks.protocol.name(),
            Some(headers) => &headers.value.canonical,
            None => "",
        };
        for Route { host, path, is_exact, .. } in &object.routes {
            let address = Address {
                namespace,
                gateway,
                host: &host.value,
                path: &path.value,
                is_exact: *is_exact,
                narrowing,
            };
            let holder = (claim, host.span);
            if let Some(first) = self.routes.take(address, listener, holder) {
                let message = format!(
                    "two routes take {} through the gateway {}",
                    quoted(&format!("{}{}", host.value, path.value)),
                    quoted(&object.gateway.name.value)
                );
                found.push(collision(
                    DUPLICATE_ROUTE.says(message, "change the host or the path of one"),
                    holder,
                    first,
                ));
            }
        }
    }
}
