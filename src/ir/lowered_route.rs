//! What a route needs for its controller to do what the spec says. Lowering works it out, and the output writes it.

use super::{Setting, Spanned};
use crate::text::yaml::Text;

#[derive(Clone, Debug, Default)]
pub struct LoweredRoute {
    /// These lie over the user's.
    pub annotations: Vec<RouteAnnotation>,
    pub paths: PathForm,
    pub backend: IngressBackend,
    /// The hosts are listed under `tls` even with no Secret.
    pub lists_tls_hosts: bool,
    /// Objects among `beside` that each rule of the Gateway API has as filters, by their positions.
    pub filters: Vec<usize>,
    /// One of those filters stands for `cors`.
    pub filters_cors: bool,
    /// The name of the Ingress that this one completes. The two take the same requests.
    pub twin_of: Option<Text>,
    pub beside: Vec<Beside>,
}

impl LoweredRoute {
    pub const PLAIN: Self = Self {
        annotations: Vec::new(),
        paths: PathForm::AsStated,
        backend: IngressBackend::Own,
        lists_tls_hosts: false,
        filters: Vec::new(),
        filters_cors: false,
        twin_of: None,
        beside: Vec::new(),
    };
}

#[derive(Clone, Debug)]
pub struct RouteAnnotation {
    pub key: Text,
    pub value: Text,
    pub by: Setting,
    /// The setting does not hold without it, so no patch may remove it.
    pub is_demanded: bool,
}

/// How an Ingress spells its paths.
#[derive(Clone, Debug, Default)]
pub enum PathForm {
    #[default]
    AsStated,
    /// For a controller that matches a prefix by characters: `/api` becomes the prefix `/api/`.
    Beneath,
    /// `/api` becomes the exact path `/api`.
    Itself,
    ItselfAndBeneath,
    /// The controller's own syntax, for the only path.
    Pattern(Text),
}

#[derive(Clone, Debug, Default)]
pub enum IngressBackend {
    #[default]
    Own,
    /// Another Service, on the same port.
    Service(Spanned<Text>),
    /// What an annotation defines, named as a Service with this port name.
    Named { name: Spanned<Text>, port: &'static str },
}

/// An object that a route needs, such as a Middleware.
#[derive(Clone, Debug)]
pub struct Beside {
    pub api_version: &'static str,
    pub kind: &'static str,
    /// At the key that asks for it.
    pub name: Spanned<Text>,
    pub spec: serde_json::Value,
}
