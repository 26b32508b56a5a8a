//! A component with its own platform, in a cluster whose usual controller may take the Service too.

use super::plan::PLATFORM_UNCONFIRMED;
use super::{MAY_BE_PUBLIC, Platform, Platforms};
use crate::ir::{Component, Exposure, Scheme};
use crate::kube::{Service, ServiceView};
use crate::text::{Diagnostic, Severity, one_of};

/// The platform of the spec, which `usual` has, if nothing keeps the finished Service of a component with another
/// platform from it.
pub(super) fn of(component: &Component, service: &Service, usual: Platforms) -> Option<&'static Platform> {
    let (own, rival) = (usual.of_component(component).balancer?, usual.balancer?);
    let gives_way = rival.yields_to.contains(&own.name) && (own.is_asked_for)(service);
    if own == rival || service.class().is_some() || rival.needs_class || gives_way {
        None
    } else {
        Some(rival)
    }
}

pub fn rival_problem(component: &Component, service: &Service, usual: Platforms) -> Option<Diagnostic> {
    let Exposure::LoadBalancer(balancer) = &component.exposure else { return None };
    let by = balancer.platform.as_ref()?.by;
    let (own, rival) = (usual.of_component(component).balancer?, of(component, service, usual)?);
    let message = format!("the Service has no class, so {} may take it as well as {}", rival.name, own.name);
    let help = match own.classes {
        [] if own.custom_class => format!("give {} a class, and write that in `class`", own.name),
        [] => format!("make {} the spec's `platform`, and give the other Services a class", own.name),
        classes => format!("set `class` to {}", one_of(classes.iter().copied())),
    };
    if !balancer.is(Scheme::Private) {
        return Some(PLATFORM_UNCONFIRMED.says(message, help).at(by.span));
    }
    // A rival that hands out addresses may have private ones only. Any other makes the Service public.
    let is_certain = rival.has_schemes || !(rival.address_shows_reach)(service);
    let severity = if is_certain { Severity::Error } else { Severity::Unprotected };
    Some(MAY_BE_PUBLIC.says(message, help).with_severity(severity).at(by.span))
}
