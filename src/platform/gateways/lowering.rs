//! Has one route written by its controller.

use super::gateway_api;
use super::writing::{Planned, RoutePlan};
use crate::ir::{Component, RouteObject};

/// Writes `object`, which is one of the routes of `component`.
pub fn plan(object: &RouteObject, component: &Component) -> Planned {
    let mut plan = RoutePlan::new(object, component);
    let writing = plan.writing();
    if object.gateway.class().is_some() {
        (writing.ingress)(&mut plan);
    } else {
        (writing.gateway)(&mut plan);
        gateway_api::write(&mut plan);
    }
    plan.finish()
}
