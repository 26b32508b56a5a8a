//! A controller's answers: who can reach a route, whether that needs TLS, and what its backend gets.

use serde_json::{Value, json};

use super::filters::Filter;
use crate::kube::kinds::Manifest;
use crate::kube::workload::string_map;
use crate::kube::{ServiceView, address, decode};
use crate::platform::reach::{Exposed, Known, Reach};
use crate::text::Span;
use crate::text::yaml::Node;

/// What the inputs show of the load balancer that a route is behind.
#[derive(Clone, Debug)]
pub struct Shown {
    /// Private, unknown or public.
    pub reach: Reach,
    /// What speaks against a private reach. It comes with an unknown one too, where only a flag could prevent it.
    pub opening: Option<Opening>,
    /// The load balancer's source ranges.
    pub filter: Option<Filter>,
}

#[derive(Clone, Copy, Debug)]
pub struct Opening {
    pub span: Span,
    /// A clause that can follow "but".
    pub reason: &'static str,
}

impl Shown {
    pub const PRIVATE: Self = Self { reach: Reach::Private, opening: None, filter: None };
    pub const UNKNOWN: Self = Self { reach: Reach::Unknown, opening: None, filter: None };

    pub fn public(span: Span, reason: &'static str) -> Self {
        Self { reach: Reach::Public, opening: Some(Opening { span, reason }), filter: None }
    }

    /// What is left of it where clients can also take the `other` way.
    pub fn either(self, other: Self) -> Self {
        let opening = if other.reach > self.reach {
            other.opening.or(self.opening)
        } else {
            self.opening.or(other.opening)
        };
        let filter = self.filter.zip(other.filter).map(|(own, others)| own.either(others));
        Self { reach: self.reach.max(other.reach), opening, filter }
    }

    /// That of a Service which is asked for at `span`. Node ports may have anything in front of them.
    pub fn of_service(exposed: &Exposed, span: Span) -> Self {
        let shown = match exposed.reach {
            Reach::Private => Self::PRIVATE,
            Reach::Public => Self::public(span, "it has a public load balancer"),
            _ => Self::UNKNOWN,
        };
        Self { filter: Filter::of_balancer(exposed), ..shown }
    }

    /// That of a LoadBalancer that a controller makes, with `fields` merged in.
    pub fn of_balancer(fields: &[Value], span: Span) -> Self {
        let mut service = json!({"spec": {"type": "LoadBalancer"}});
        fields.iter().for_each(|over| merge(&mut service, over));
        let service = decode::from_json(&service);
        let exposed = Exposed::of(&service, Known::default());
        let shown = Self::of_service(&exposed, span);
        // A private address that is only asked for proves nothing: it need not be the only way in.
        let is_only_requested =
            exposed.controllers.scheme(&service).is_none() && service.addresses().is_empty();
        if is_only_requested && shown.reach == Reach::Private {
            Self { reach: Reach::Unknown, ..shown }
        } else {
            shown
        }
    }

    /// That of the LoadBalancer for a Gateway, which has its `infrastructure.annotations` and then `own`.
    ///
    /// Its status may only repeat the addresses that it asks for, and hide the one that its load balancer got.
    pub fn of_gateway(gateway: &Manifest, own: Value) -> Self {
        let addresses = [gateway.each("spec.addresses.value"), gateway.each("status.addresses.value")];
        if let Some(address) = addresses.iter().flatten().find(|node| is_public_address(node)) {
            let filter = Self::of_balancer(&[infrastructure(gateway), own], address.span).filter;
            return Self { filter, ..Self::public(address.span, "it has a public address") };
        }
        let [requested, given] = addresses.map(|all| Vec::from_iter(all.into_iter().filter_map(Node::text)));
        let given = given.into_iter().filter(|address| !requested.contains(address)).map(|address| {
            if address::ip(address).is_some() { json!({"ip": address}) } else { json!({"hostname": address}) }
        });
        let status = json!({"status": {"loadBalancer": {"ingress": Vec::from_iter(given)}}});
        Self::of_balancer(&[infrastructure(gateway), status, own], gateway.name_span())
    }
}

fn infrastructure(gateway: &Manifest) -> Value {
    json!({"metadata": {"annotations": string_map(gateway.root.at(&["spec", "infrastructure", "annotations"]))}})
}

pub fn is_public_address(node: &Node) -> bool {
    node.text().and_then(address::ip).is_some_and(|parsed| !address::is_private(parsed.value))
}

/// As a JSON merge patch does.
pub(super) fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over {
                if value.is_null() {
                    base.remove(key);
                } else {
                    let empty = || if value.is_object() { json!({}) } else { Value::Null };
                    merge(base.entry(key).or_insert_with(empty), value);
                }
            }
        }
        (base, over) => *base = over.clone(),
    }
}

/// Whether the requests to a route come over TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encryption {
    /// Plain requests are refused or redirected.
    Required,
    /// It is served over TLS. Nothing shows whether it is served without too.
    Offered,
    /// It is served with and without.
    Optional,
    None,
    Unknown,
}

impl Encryption {
    /// Whether every request comes over TLS, if that is known.
    pub fn is_required(self) -> Option<bool> {
        match self {
            Self::Required => Some(true),
            Self::Optional | Self::None => Some(false),
            Self::Offered | Self::Unknown => None,
        }
    }

    pub fn is_offered(self) -> bool {
        matches!(self, Self::Required | Self::Offered | Self::Optional)
    }

    /// What is left of it where something unseen may serve plain requests.
    pub fn unproven(self) -> Self {
        if self == Self::Required { Self::Offered } else { self }
    }
}

/// How a controller talks to a backend.
#[derive(Clone, Copy, Debug)]
pub struct Dialling {
    pub has_tls: bool,
    /// What makes it use TLS, as help.
    pub tls_help: &'static str,
}

impl Dialling {
    /// For a route of the Gateway API, where no policy asks for TLS.
    pub const PLAIN_BY_DEFAULT: Self =
        Self { has_tls: false, tls_help: "add a BackendTLSPolicy for the Service" };
}
