//! Envoy Gateway (envoyproxy/gateway).

use super::{Controller, USUAL};

pub static ENVOY: Controller = Controller {
    name: "envoy",
    title: "Envoy Gateway",
    ids: &["gateway.envoyproxy.io/gatewayclass-controller"],
    gateway_classes: &["eg", "envoy", "envoy-gateway"],
    ..USUAL
};
