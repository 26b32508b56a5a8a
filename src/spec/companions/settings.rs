//! Reads the top-level `gateways`, `monitoring` and `certificates`.

use super::gateways::Gateways;
use super::shared_hosts::SharedHosts;
use crate::ir::{Issuer, Pairs};
use crate::spec::declare::Form;
use crate::spec::keys;
use crate::spec::read::Reader;
use crate::spec::scope::Scope;
use crate::text::yaml::Node;

/// What one environment's top-level keys say of companions.
pub(in crate::spec) struct Settings {
    pub(super) gateways: Gateways,
    pub(super) shared_hosts: SharedHosts,
    pub(super) knows_no_controllers: bool,
    pub(super) monitoring: Monitoring,
    /// `Some(None)` if `certificates` could not be read.
    pub(super) issuer: Option<Option<Issuer>>,
}

/// What `scrape` gives.
pub(super) enum Monitoring {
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
        let gateways = reader.layered_gateways(scope, layers("gateways"));
        Self {
            gateways,
            shared_hosts: SharedHosts::default(),
            knows_no_controllers: false,
            monitoring,
            issuer,
        }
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
