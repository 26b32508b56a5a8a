//! Reads the keys that give objects beside the Service: `route`, `scrape`, `tls.secret` and `endpoints`, with the
//! top-level `gateways`, `monitoring` and `certificates`.

mod endpoints;
mod gateways;
mod grouping;
pub(super) mod guards;
mod hosts;
pub(super) mod overrides;
pub(super) mod routes;
pub(super) mod scrape;

use std::sync::Arc;

pub(super) use gateways::REACHES;
pub use gateways::read_gateways;

use super::draft::{Depth, Draft};
use super::environment::Environment;
use super::keys::{self, Key};
use super::merge::Form;
use super::read::Reader;
use super::scope::Scope;
use crate::ir::{Certificate, Companions, Component, Exposure, Gateway, Issuer, Pairs, Spanned};
use crate::text::yaml::Node;
use gateways::Gateways;

/// What one environment's top-level keys say of companions.
pub(super) struct Settings {
    gateways: Gateways,
    monitoring: Monitoring,
    /// `Some(None)` if `certificates` could not be read.
    issuer: Option<Option<Issuer>>,
}

/// What `scrape` gives.
enum Monitoring {
    /// Annotations, since the spec does not say.
    Unstated,
    Annotations,
    /// A ServiceMonitor with these labels.
    Monitors(Pairs),
}

impl Settings {
    /// `layers` gives the spec's and the environment's value of a top-level key.
    pub fn read<'n>(
        reader: &mut Reader,
        scope: &Scope,
        layers: impl Fn(&str) -> [Option<&'n Node>; 2],
    ) -> Self {
        let merged = |reader: &mut Reader, key: &str| {
            let [lower, upper] = layers(key);
            reader.merge(scope, [None, None, lower, upper], Form::Plain)
        };
        let monitoring = match merged(reader, "monitoring") {
            None => Monitoring::Unstated,
            // After a mistake, go by the form that takes the most.
            Some(node) => reader.monitoring(&node).unwrap_or(Monitoring::Monitors(Pairs::default())),
        };
        let issuer = merged(reader, "certificates").map(|node| reader.certificates(&node));
        Self { gateways: reader.layered_gateways(scope, layers("gateways")), monitoring, issuer }
    }
}

impl Environment<'_> {
    /// Those that could be read.
    pub fn gateways(&self) -> impl Iterator<Item = &Arc<Gateway>> {
        self.companions.gateways.readable()
    }
}

impl Reader {
    fn monitoring(&mut self, node: &Node) -> Option<Monitoring> {
        let [service_monitors, labels] = self.fields(node, "`monitoring`", keys::MONITORING)?;
        let labels = labels.map(|labels| self.pairs(labels)).unwrap_or_default();
        let Some(service_monitors) = service_monitors else {
            return self.missing(node.span, "`monitoring`", "serviceMonitors", "true");
        };
        Some(if self.flag(service_monitors)? {
            Monitoring::Monitors(labels)
        } else {
            Monitoring::Annotations
        })
    }

    fn certificates(&mut self, node: &Node) -> Option<Issuer> {
        let [issuer] = self.fields(node, "`certificates`", keys::CERTIFICATES)?;
        let issuer = issuer.or_else(|| self.missing(node.span, "`certificates`", "issuer", "NAME"))?;
        self.issuer(issuer)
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
            companions.monitor = self.scrape(component, from, &settings.monitoring);
            // Which port a route takes can depend on which one is scraped.
            if self.reader.failures == before {
                companions.routes = self.routes(component, from, &settings.gateways);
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
