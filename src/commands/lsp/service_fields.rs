//! A Service's fields as a schema, with what each means and the words that it takes.

use serde_json::{Map, Value, json};

use crate::kube::shape::{SERVICE, Shape};
use crate::kube::{self, ClusterSettings, Protocol};

/// The fields that people write, by path. The others are the server's.
const MEANINGS: [(&str, &str); 38] = [
    ("apiVersion", "`v1` for a Service."),
    ("kind", "`Service`."),
    ("metadata", "The Service's name, namespace, labels and annotations."),
    ("metadata.name", "The name, which is also its name in the cluster's DNS. At most 63 characters."),
    ("metadata.namespace", "Default: the namespace that it is applied in."),
    ("metadata.labels", "Labels of the Service itself. A ServiceMonitor finds it by these."),
    ("metadata.annotations", "Settings for controllers, such as the one that makes the load balancer."),
    ("metadata.finalizers", "The Service is not deleted until each of these is removed."),
    ("metadata.ownerReferences", "The objects that it is deleted with."),
    ("spec", "Which pods get the traffic, on which ports, and who can send it."),
    (
        "spec.type",
        "`ClusterIP` (default): inside the cluster. `NodePort`: also on every node. `LoadBalancer`: also through a load balancer. `ExternalName`: a DNS alias.",
    ),
    ("spec.selector", "The labels of the pods that get the traffic. A pod must have them all."),
    ("spec.ports", "The ports that clients connect to."),
    ("spec.ports.name", "Needed where there are several ports. Routes and monitors can refer to it."),
    ("spec.ports.port", "The port that clients connect to."),
    ("spec.ports.targetPort", "The container's port, by number or name. Default: `port`."),
    (
        "spec.ports.nodePort",
        "A fixed port on every node, for `NodePort` and `LoadBalancer`. Default: the server picks one.",
    ),
    ("spec.ports.protocol", "Default: `TCP`."),
    ("spec.ports.appProtocol", "A hint for gateways and meshes, such as `http` or `kubernetes.io/h2c`."),
    (
        "spec.clusterIP",
        "A fixed address in the cluster, or `None` for a headless Service. It cannot be changed later.",
    ),
    ("spec.clusterIPs", "One `clusterIP` for each IP family."),
    ("spec.ipFamilies", "The IP families of its addresses, the primary one first."),
    ("spec.ipFamilyPolicy", "Whether it has addresses of both IP families. Default: `SingleStack`."),
    ("spec.externalName", "The host name that an `ExternalName` Service is an alias for."),
    (
        "spec.externalIPs",
        "Further addresses on which nodes take its traffic. Anyone who can reach one reaches the Service.",
    ),
    (
        "spec.externalTrafficPolicy",
        "`Local`: traffic from outside stays on the node that took it, and pods see the client's address. Default: `Cluster`.",
    ),
    (
        "spec.internalTrafficPolicy",
        "`Local`: a pod reaches only the pods on its own node. Default: `Cluster`.",
    ),
    ("spec.trafficDistribution", "Sends traffic to pods near the client, where there are some."),
    (
        "spec.healthCheckNodePort",
        "The node port that a load balancer probes, with `externalTrafficPolicy: Local`.",
    ),
    ("spec.loadBalancerClass", "The controller that makes the load balancer. It cannot be changed later."),
    ("spec.loadBalancerIP", "The address to ask for. Deprecated: most platforms have an annotation for it."),
    (
        "spec.loadBalancerSourceRanges",
        "The CIDRs that the load balancer lets in. Without any, it lets everyone in.",
    ),
    (
        "spec.allocateLoadBalancerNodePorts",
        "`false`: no node ports, for a load balancer that sends straight to pods.",
    ),
    ("spec.publishNotReadyAddresses", "`true`: pods that are not ready get traffic and DNS names too."),
    ("spec.sessionAffinity", "`ClientIP`: a client keeps reaching the same pod. Default: `None`."),
    ("spec.sessionAffinityConfig", "Settings for `sessionAffinity: ClientIP`."),
    ("spec.sessionAffinityConfig.clientIP", "Settings for `sessionAffinity: ClientIP`."),
    (
        "spec.sessionAffinityConfig.clientIP.timeoutSeconds",
        "How long a client keeps its pod: 1 to 86400. Default: 10800.",
    ),
];

fn words(path: &str) -> Vec<&'static str> {
    match path {
        "apiVersion" => vec!["v1"],
        "kind" => vec!["Service"],
        "spec.type" => kube::TYPES.into(),
        "spec.ports.protocol" => Protocol::ALL.map(Protocol::name).into(),
        "spec.clusterIP" => vec!["None"],
        "spec.ipFamilies" => kube::IP_FAMILIES.into(),
        "spec.ipFamilyPolicy" => kube::IP_FAMILY_POLICIES.into(),
        "spec.externalTrafficPolicy" | "spec.internalTrafficPolicy" => kube::TRAFFIC_POLICIES.into(),
        "spec.trafficDistribution" => ClusterSettings::default().version.traffic_distributions().into(),
        "spec.sessionAffinity" => kube::AFFINITIES.into(),
        _ => Vec::new(),
    }
}

pub fn schema() -> Value {
    of_shape(SERVICE, "")
}

fn of_shape(shape: Shape, path: &str) -> Value {
    match shape {
        Shape::Object(fields) => {
            let described = fields.iter().filter_map(|&(name, shape)| {
                let path = if path.is_empty() { name.to_owned() } else { format!("{path}.{name}") };
                let (_, meaning) = MEANINGS.iter().find(|(own, _)| *own == path)?;
                let mut schema = of_shape(shape, &path);
                schema["description"] = json!(meaning);
                Some((name.to_owned(), schema))
            });
            json!({"properties": Map::from_iter(described)})
        }
        Shape::List(item) => json!({"items": of_shape(*item, path)}),
        Shape::Bool => json!({"type": "boolean"}),
        _ => json!({"enum": words(path)}),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_field_of_the_spec_has_a_meaning_and_every_meaning_a_field() {
        assert_eq!(schema().to_string().matches("\"description\"").count(), MEANINGS.len());
        let Shape::Object(top) = SERVICE else { panic!() };
        let Some((_, Shape::Object(fields))) = top.iter().find(|(name, _)| *name == "spec") else { panic!() };
        assert_eq!(schema()["properties"]["spec"]["properties"].as_object().unwrap().len(), fields.len());
    }
}
