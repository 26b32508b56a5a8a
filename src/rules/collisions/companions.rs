//! Companions in one cluster that want the same name, Secret, or host and path.

use foldhash::HashMap;

use super::requests::{On, Requests, SEPARATING, take};
use super::{Claim, SECRET_SHARED};
use crate::ir::{Companions, GatewayKind, Route, RouteObject};
use crate::text::yaml::Text;
use crate::text::{Diagnostic, Problem, Severity, Span, declare_rules, quoted};

declare_rules! {
    /// Two routes in specs have the same gateway, host and path.
    ///
    /// The API server accepts both, and the controller sends the requests to one of them, not always the same
    /// one. Change the host or the path of one. Two entries under `gateways` count as one gateway if they name
    /// the same class, or the same Gateway and listener.
    DUPLICATE_ROUTE = Error("duplicate-route");

    /// Two routes in specs give an Ingress or HTTPRoute of the same name in one namespace.
    ///
    /// `kubectl apply` lets the second replace the first. Give one of the routes another `name`.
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
}

type Holder<'c> = (&'c Claim, Span);

/// Who has what, as the apply goes on.
#[derive(Default)]
pub struct Ledger<'c> {
    /// By kind, namespace and name.
    names: HashMap<(&'static str, &'c str, &'c str), Holder<'c>>,
    /// By namespace and name.
    secrets: HashMap<(&'c str, Text), Holder<'c>>,
    routes: Requests<'c, Address<'c>, Holder<'c>>,
}

fn collision(problem: Problem, (claim, span): Holder, (first, first_span): Holder) -> Diagnostic {
    problem.at(span).about(claim.id()).beside(first_span, format!("{} has it", first.id()))
}

impl<'c> Ledger<'c> {
    pub fn take(&mut self, claim: &'c Claim, companions: &'c Companions, found: &mut Vec<Diagnostic>) {
        for object in &companions.routes {
            let (holder, kind) = ((claim, object.name.span), object.kind_name());
            if let Some(first) =
                take(&mut self.names, (kind, &claim.who.namespace, &object.name.value), holder)
            {
                let message = format!("two routes give the {kind} {}", quoted(&object.name.value));
                found.push(collision(
                    DUPLICATE_ROUTE_NAME.says(message, "give one another `name`"),
                    holder,
                    first,
                ));
            } else if let Some(secret) = object.issued_secret() {
                found.extend(self.take_secret(holder, secret));
            }
            self.take_routes(claim, object, found);
        }
        if let Some(certificate) = &companions.certificate {
            found
                .extend(self.take_secret((claim, certificate.secret.span), certificate.secret.value.clone()));
        }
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
                let values = SEPARATING.map(|key| object.annotation(key).map(|raw| raw.value));
                (None, class.value.as_str(), On::Ingress(values))
            }
            GatewayKind::Gateway { namespace, name, listener } => (
                Some(namespace.as_deref().unwrap_or(&claim.who.namespace)),
                name.value.as_str(),
                listener.as_ref().map_or(On::AllListeners, |name| On::Listener(&name.value)),
            ),
        };
        for Route { host, path, is_exact, .. } in &object.routes {
            let address =
                Address { namespace, gateway, host: &host.value, path: &path.value, is_exact: *is_exact };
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
