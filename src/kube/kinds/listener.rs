//! The listeners of a gateway, and which routes each takes.

use super::route::Traffic;
use super::selector::Selector;
use super::written::Written;
use crate::text::Span;
use crate::text::yaml::Text;

/// A listener of the Gateway API, or one host of a server of Istio's Gateway.
#[derive(Clone, Debug)]
pub struct Listener {
    pub span: Span,
    /// Empty if it has none.
    pub name: Text,
    pub port: Option<Written>,
    /// In upper case.
    pub protocol: Text,
    /// `None` for any.
    pub host: Option<Written>,
    pub namespaces: Admitted,
    /// The kinds of route that it is kept for. Empty for all that suit its protocol.
    pub kinds: Vec<Written>,
    /// It leaves TLS to the backend.
    pub is_passthrough: bool,
    /// It serves nothing, and sends clients to HTTPS.
    pub redirects_to_https: bool,
}

/// The namespaces whose routes a listener takes, or whose ListenerSets a Gateway does.
#[derive(Clone, Debug)]
pub enum Admitted {
    None,
    /// That of the gateway.
    Same,
    Named(Text),
    Selected(Selector),
    All,
}

impl Listener {
    /// A protocol that `render` does not know is taken to carry anything.
    pub fn carries(&self, traffic: Traffic) -> bool {
        match self.protocol.as_str() {
            "HTTPS" | "TLS" if self.is_passthrough => matches!(traffic, Traffic::Tls | Traffic::Tcp),
            "HTTP" | "HTTPS" | "HTTP2" | "GRPC" | "GRPC-WEB" => traffic == Traffic::Http,
            "TLS" => matches!(traffic, Traffic::Tls | Traffic::Tcp),
            "TCP" | "MONGO" | "MYSQL" | "REDIS" => traffic == Traffic::Tcp,
            "UDP" => traffic == Traffic::Udp,
            _ => true,
        }
    }

    /// `None` for a protocol that `render` does not know.
    pub fn has_tls(&self) -> Option<bool> {
        match self.protocol.as_str() {
            "HTTPS" | "TLS" => Some(true),
            "HTTP" | "HTTP2" | "GRPC" | "GRPC-WEB" | "TCP" | "UDP" => Some(false),
            _ => None,
        }
    }

    pub fn host_text(&self) -> Option<&str> {
        self.host.as_ref().map(|host| host.text.as_str())
    }
}

/// Whether every name that `narrow` stands for is one that `wide` does. A `*` in front stands for one or more labels.
pub fn host_covers(wide: &str, narrow: &str) -> bool {
    match wide.strip_prefix('*') {
        Some(end) => {
            narrow.len() > end.len()
                && narrow.as_bytes()[narrow.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
        }
        None => wide.eq_ignore_ascii_case(narrow),
    }
}
