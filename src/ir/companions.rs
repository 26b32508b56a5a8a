//! Companions: the objects that follow a Service in the output, such as its routes.

use std::net::IpAddr;

use super::{Issuer, NetworkPolicy, Pairs, RouteObject, Spanned, Stated};
use crate::text::Span;
use crate::text::yaml::{Node, Text};

#[derive(Debug, Default)]
pub struct Companions {
    pub routes: Vec<RouteObject>,
    pub monitor: Option<Box<Monitor>>,
    pub certificate: Option<Certificate>,
    pub policies: Vec<NetworkPolicy>,
    /// Never empty, and each address once.
    pub endpoints: Option<Stated<Vec<Spanned<IpAddr>>>>,
}

impl Companions {
    /// At least as many as the objects that they give.
    pub fn most_objects(&self) -> usize {
        self.routes.iter().map(|route| 1 + route.lowered().beside.len()).sum::<usize>()
            + self.policies.len()
            + usize::from(self.monitor.is_some())
            + usize::from(self.certificate.is_some())
            + 2 * usize::from(self.endpoints.is_some())
    }
}

/// A ServiceMonitor.
#[derive(Debug)]
pub struct Monitor {
    /// The value of `scrape`.
    pub span: Span,
    /// Absent for that of the Service.
    pub name: Option<Spanned<Text>>,
    /// Labels of the Service. Without any, it gets [`Self::LABEL`].
    pub selector: Pairs,
    pub labels: Pairs,
    pub port: MonitoredPort,
    pub path: Option<Text>,
    pub scheme: Option<&'static str>,
    /// As Prometheus spells a duration.
    pub interval: Option<Text>,
    pub patch: Option<Node>,
}

impl Monitor {
    /// The label that a monitor finds its Service by. Its value is the Service's name.
    pub const LABEL: &str = "render.dev/scrape";
}

#[derive(Debug)]
pub enum MonitoredPort {
    /// The name of a port of the Service.
    Service(Text),
    /// A port of the pod that the Service does not have.
    Pod(i32),
}

/// A cert-manager Certificate for the Service's DNS names.
#[derive(Debug)]
pub struct Certificate {
    pub secret: Spanned<Text>,
    pub issuer: Issuer,
}
