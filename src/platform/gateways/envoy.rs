//! Envoy Gateway (envoyproxy/gateway).

mod writing;

use super::{Controller, USUAL};

pub static ENVOY: Controller = Controller {
    name: "envoy",
    title: "Envoy Gateway",
    writing: writing::WRITING,
    ids: &["gateway.envoyproxy.io/gatewayclass-controller"],
    gateway_classes: &["eg", "envoy", "envoy-gateway"],
    ..USUAL
};
