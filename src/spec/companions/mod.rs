//! Reads the keys that give objects beside the Service: `route`, `scrape`, `tls.secret` and `endpoints`.

mod backends;
mod endpoints;
mod gateways;
mod grouping;
pub(super) mod guards;
mod handling;
mod hosts;
pub(super) mod overrides;
pub(super) mod routes;
pub(super) mod scrape;
mod settings;
mod shared_hosts;
mod split;

use std::sync::Arc;

pub use gateways::read_gateways;
pub(super) use settings::Settings;

use super::draft::{Depth, Draft};
use super::environment::Environment;
use super::keys::Key;
use crate::ir::{Certificate, Companions, Component, Exposure, Gateway, Issuer, Spanned};

impl Environment<'_> {
    /// Those that could be read.
    pub fn gateways(&self) -> impl Iterator<Item = &Arc<Gateway>> {
        self.companions.gateways.readable()
    }

    /// Writes routes for no controller and as plain HTTP, which is how generated files without a checksum have them.
    pub fn forget_controllers(&mut self) {
        self.companions.knows_no_controllers = true;
    }

    /// Takes the namespace, name and companions of every Service. Gives whether their routes have to be read again,
    /// now that it is known which hosts they share.
    pub fn share_hosts<'c>(&mut self, all: impl Iterator<Item = (&'c str, &'c str, &'c Companions)>) -> bool {
        if self.gateways().any(|gateway| shared_hosts::may_need(gateway)) {
            self.companions.shared_hosts = shared_hosts::SharedHosts::among(all);
        }
        !self.companions.shared_hosts.is_empty()
    }
}

impl Draft<'_> {
    #[inline]
    pub(super) fn may_have_companions(&self) -> bool {
        self.has(Key::Route) | self.has(Key::Scrape) | self.has(Key::Tls) | self.has(Key::Endpoints)
    }

    /// Completes a component whose other keys are read.
    pub(super) fn add_companions(&mut self, component: &mut Component, environment: &Environment) {
        // Reading the selector of a pod's Service took the index off the name.
        self.scope.name = Some(component.name.value.clone());
        let settings = &environment.companions;
        let is_alias = matches!(component.exposure, Exposure::ExternalName(_));
        let from = if is_alias { Depth::OwnLayers } else { Depth::WithDefaults };
        let mut companions = Companions {
            endpoints: self.endpoints(component, from, &environment.cluster),
            ..Companions::default()
        };
        if !component.gaps.ports {
            let before = self.reader.failures;
            companions.monitor = self.scrape(component, from, &settings.monitoring).map(Box::new);
            // Which port a route takes can depend on which one is scraped.
            if self.reader.failures == before {
                companions.routes = self.routes(component, from, environment);
            }
        }
        if let (Some(monitor), Some(endpoints)) = (&companions.monitor, &companions.endpoints) {
            self.reader.report(scrape::monitor_misses_endpoints(monitor, endpoints.by));
        }
        if let Some(issuer) = &settings.issuer
            && !environment.platforms.openshift
        {
            companions.certificate = self.certificate(component, issuer.as_ref());
        }
        companions.policies = environment
            .network
            .planned
            .get(&(component.span, component.name.value.clone()))
            .cloned()
            .unwrap_or_default();
        if companions.most_objects() > 0 {
            component.companions = Some(Arc::new(companions));
        }
    }

    /// Takes `tls.secret` from the component, which leaves none for OpenShift to fill.
    fn certificate(&mut self, component: &mut Component, issuer: Option<&Issuer>) -> Option<Certificate> {
        let secret = component.serving_secret.take()?;
        // A namespace that could not be read has its own error.
        if component.namespace.is_none() && self.scope.namespace == Some(None) {
            let holder = "to list the Service's DNS names in a Certificate, the spec";
            return self.reader.missing(secret.by.span, holder, "namespace", "NAME");
        }
        Some(Certificate { secret: Spanned::new(secret.value, secret.by.span), issuer: issuer?.clone() })
    }
}
