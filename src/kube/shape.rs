//! The fields of a Service and their types. `k8s-openapi` ignores unknown fields; the server does not.

#[derive(Clone, Copy)]
pub enum Shape {
    Text,
    Int32,
    Int64,
    Bool,
    IntOrText,
    Time,
    TextMap,
    List(&'static Shape),
    Object(&'static [(&'static str, Shape)]),
    Any,
}

use Shape::*;

impl Shape {
    pub fn describe(self) -> &'static str {
        match self {
            Text => "a string",
            Int32 | Int64 => "a whole number",
            Bool => "`true` or `false`",
            IntOrText => "a port number or name",
            Time => "a time such as 2025-01-31T12:00:00Z",
            List(_) => "a list",
            TextMap | Object(_) | Any => "a map",
        }
    }
}

pub const SERVICE: Shape = Object(&[
    ("apiVersion", Text),
    ("kind", Text),
    ("metadata", METADATA),
    ("spec", SPEC),
    ("status", STATUS),
]);

const METADATA: Shape = Object(&[
    ("name", Text),
    ("generateName", Text),
    ("namespace", Text),
    ("labels", TextMap),
    ("annotations", TextMap),
    ("ownerReferences", List(&OWNER)),
    ("finalizers", List(&Text)),
    ("uid", Text),
    ("resourceVersion", Text),
    ("generation", Int64),
    ("selfLink", Text),
    ("creationTimestamp", Time),
    ("deletionTimestamp", Time),
    ("deletionGracePeriodSeconds", Int64),
    ("managedFields", List(&MANAGED_FIELDS)),
]);

const OWNER: Shape = Object(&[
    ("apiVersion", Text),
    ("kind", Text),
    ("name", Text),
    ("uid", Text),
    ("controller", Bool),
    ("blockOwnerDeletion", Bool),
]);

const MANAGED_FIELDS: Shape = Object(&[
    ("manager", Text),
    ("operation", Text),
    ("apiVersion", Text),
    ("time", Time),
    ("fieldsType", Text),
    ("fieldsV1", Any),
    ("subresource", Text),
]);

const SPEC: Shape = Object(&[
    ("type", Text),
    ("selector", TextMap),
    ("ports", List(&PORT)),
    ("clusterIP", Text),
    ("clusterIPs", List(&Text)),
    ("ipFamilies", List(&Text)),
    ("ipFamilyPolicy", Text),
    ("externalName", Text),
    ("externalIPs", List(&Text)),
    ("externalTrafficPolicy", Text),
    ("internalTrafficPolicy", Text),
    ("trafficDistribution", Text),
    ("healthCheckNodePort", Int32),
    ("loadBalancerClass", Text),
    ("loadBalancerIP", Text),
    ("loadBalancerSourceRanges", List(&Text)),
    ("allocateLoadBalancerNodePorts", Bool),
    ("publishNotReadyAddresses", Bool),
    ("sessionAffinity", Text),
    ("sessionAffinityConfig", Object(&[("clientIP", Object(&[("timeoutSeconds", Int32)]))])),
]);

const PORT: Shape = Object(&[
    ("name", Text),
    ("port", Int32),
    ("targetPort", IntOrText),
    ("nodePort", Int32),
    ("protocol", Text),
    ("appProtocol", Text),
]);

const STATUS: Shape =
    Object(&[("loadBalancer", Object(&[("ingress", List(&INGRESS))])), ("conditions", List(&CONDITION))]);

const INGRESS: Shape = Object(&[
    ("ip", Text),
    ("hostname", Text),
    ("ipMode", Text),
    ("ports", List(&Object(&[("port", Int32), ("protocol", Text), ("error", Text)]))),
]);

const CONDITION: Shape = Object(&[
    ("type", Text),
    ("status", Text),
    ("observedGeneration", Int64),
    ("lastTransitionTime", Time),
    ("reason", Text),
    ("message", Text),
]);
