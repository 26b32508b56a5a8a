//! How routes are written for Application Gateway.

use foldhash::HashMap;

use crate::ir::{PathForm, Route, RouteObject, RouteProtocol, Scheme, Setting, Stated};
use crate::platform::PLATFORM_CANNOT;
use crate::platform::gateways::writing::{Clash, RoutePlan, STANDARD, Writing, is_true};
use crate::text::quoted;

pub const WRITING: Writing = Writing { ingress, clashes: Some(clashes), ..STANDARD };

const PRIVATE: &str = "appgw.ingress.kubernetes.io/use-private-ip";

fn ingress(plan: &mut RoutePlan) {
    match plan.reach() {
        Some(Stated { value: Scheme::Private, by }) => plan.demand(by, PRIVATE, true),
        Some(Stated { value: Scheme::Public, by }) => plan.forbid(by, PRIVATE, is_true),
        None => {}
    }
    if let Some(certificate) = plan.certificate() {
        plan.demand(certificate.by, "appgw.ingress.kubernetes.io/appgw-ssl-certificate", certificate.value);
    }
    // A host with a certificate listens on HTTPS alone.
    plan.only_tls();
    if let Some(speaks) = plan.speaks(&[RouteProtocol::Http, RouteProtocol::Https]) {
        plan.annotate_protocol(
            speaks,
            "appgw.ingress.kubernetes.io/backend-protocol",
            speaks.protocol.name(),
        );
    }
    if let Some(timeout) = plan.timeout() {
        plan.demand(timeout.by, "appgw.ingress.kubernetes.io/request-timeout", timeout.value);
    }
    // It makes `/api*` of the prefix `/api`.
    if plan.object.routes.iter().any(Route::has_prefix) {
        plan.lowered().paths = PathForm::ItselfAndBeneath;
    }
    if let Some(route) = plan.object.routes.iter().find(|route| route.is_exact && route.path.value == "/") {
        let by = Setting { name: "exact", span: route.path.span };
        plan.opens_more(by, "takes the exact path `/` for every path", "remove `exact` to publish them all");
    }
}

/// It takes the first path that matches, and `/` last.
fn clashes(objects: &[&RouteObject]) -> Vec<Clash> {
    let routes = || {
        objects
            .iter()
            .enumerate()
            .flat_map(|(position, object)| object.routes.iter().map(move |route| (position, route)))
    };
    let prefixes = routes().filter(|(_, route)| route.has_prefix());
    let prefixes: HashMap<_, _> = prefixes
        .map(|(position, route)| {
            ((&route.host.value, route.path.value.as_str()), (position, route.path.span))
        })
        .collect();
    let clash = |(position, Route { host, path, .. }): (usize, &Route)| {
        let mut above = path.value.match_indices('/').map(|(end, _)| &path.value[..end]);
        let other = *above.find_map(|above| prefixes.get(&(&host.value, above)))?;
        let message = format!(
            "Application Gateway may give the requests for {} to a shorter path",
            quoted(&path.value)
        );
        let problem = PLATFORM_CANNOT.says(message, "choose paths that do not lie beneath one another");
        Some(Clash { problem, at: (position, path.span), other })
    };
    routes().filter_map(clash).collect()
}
