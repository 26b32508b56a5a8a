//! Turns a component into a Service.

mod companions;
pub(super) mod demands;
mod origins;
pub(super) mod patch;
mod routes;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};

pub use demands::INTENT_CONTRADICTED;
pub use origins::Origins;

use crate::ir::{Component, Exposure, Families, Owner, Pairs, Port, Target};
use crate::kube::{
    self, FieldProblem, IntOrString, Service, ServicePort, ServiceSpec, Step, StringMap, defaults,
};
use crate::platform::{self, Demand, Plan, Platforms};
use crate::text::Diagnostic;

pub struct Lowered {
    pub service: Service,
    pub origins: Origins,
    /// What the platform refuses, and what undoes the intent.
    pub diagnostics: Vec<Diagnostic>,
    /// What is wrong with the patch.
    pub problems: Vec<FieldProblem>,
    /// Fields that the patch meant to set and could not.
    pub lost: Vec<Vec<Step>>,
}

/// `usual` is what the spec's `platform` says, which a component can depart from.
pub fn lower(mut component: Box<Component>, usual: Platforms) -> Lowered {
    let platforms = usual.of_component(&component);
    let mut plan = Plan::new(&component, platforms.balancer.map_or("", |platform| platform.name));
    plan_exposure(&component, platforms, &mut plan);
    platform::add_ons::lower(&component, platforms, &mut plan);
    let Plan { demands, mut diagnostics, .. } = plan;

    let mut service = plain_service(&component);
    for (_, demand) in &demands {
        demands::write(demand, &mut service);
    }
    routes::lower(&mut component, &mut service, &mut diagnostics);
    // It goes over the class that a platform demands, so that `verify` reports a clash.
    let class = component.exposure.class();
    if let Some(class) = class {
        service.spec.get_or_insert_default().load_balancer_class = Some(class.value.as_str().into());
    }
    let has_raw_fields =
        class.is_some() || component.patch.is_some() || !component.annotations.entries().is_empty();
    let (problems, lost) = match &component.patch {
        Some(written) => patch::apply(written, &mut service),
        None => Default::default(),
    };
    let origins = Origins { component, demands };
    // Where a pool or an address decides the scheme, even a label can undo it.
    if has_raw_fields || platforms.balancer.is_some_and(|platform| !platform.has_schemes) {
        demands::verify(&service, &origins, platforms, &mut diagnostics);
    }
    diagnostics.extend(demands::open_family(&service, &origins, platforms));
    diagnostics.extend(platform::rival_problem(&origins.component, &service, usual));
    if let Some(companions) = &origins.component.companions {
        companions::attach(companions, &mut service, &origins, &mut diagnostics);
    }
    Lowered { service, origins, diagnostics, problems, lost }
}

fn service_type(exposure: &Exposure) -> &'static str {
    match exposure {
        Exposure::Cluster | Exposure::Headless => kube::CLUSTER_IP,
        Exposure::ExternalName(_) => kube::EXTERNAL_NAME,
        Exposure::Node(_) => kube::NODE_PORT,
        Exposure::LoadBalancer(_) => kube::LOAD_BALANCER,
    }
}

fn plan_exposure(component: &Component, platforms: Platforms, plan: &mut Plan) {
    let Some(by) = component.exposed_by else { return };
    plan.demand(by, Demand::Type(service_type(&component.exposure)));
    match &component.exposure {
        Exposure::Cluster | Exposure::ExternalName(_) => {}
        Exposure::Headless => plan.demand(by, Demand::Headless),
        Exposure::Node(access) => {
            plan.demands.extend(access.preserve_client_ip.map(|by| (by, Demand::Local)))
        }
        Exposure::LoadBalancer(balancer) => {
            match platforms.balancer {
                Some(platform) => platform.plan(balancer, plan),
                None => platform::lower_without_platform(balancer, plan),
            }
            if let Some(tls) = &balancer.tls {
                plan.demand(tls.value.ports.by, Demand::Ports(tls.value.ports.value.clone()));
            }
        }
    }
}

/// All that does not depend on the platform.
fn plain_service(component: &Component) -> Service {
    let mut ports: Vec<ServicePort> = component.ports.iter().map(service_port).collect();
    for (index, node_port) in component.exposure.node_access().iter().flat_map(|access| &access.node_ports) {
        ports[*index].node_port = Some(node_port.value);
    }
    let (policy, family) = match component.families.as_ref().map(|stated| stated.value) {
        None => (None, None),
        Some(Families::Ipv4) => (Some("SingleStack"), Some("IPv4")),
        Some(Families::Ipv6) => (Some("SingleStack"), Some("IPv6")),
        Some(Families::Dual) => (Some("RequireDualStack"), None),
        Some(Families::PreferDual) => (Some("PreferDualStack"), None),
    };
    let cluster_ips = component.cluster_ips.as_ref().map_or(&[][..], |pinned| &pinned.value);
    Service {
        metadata: ObjectMeta {
            name: Some(component.name.value.as_str().into()),
            namespace: component.namespace.as_ref().map(|namespace| namespace.value.as_str().into()),
            labels: string_map(&component.labels),
            annotations: string_map(&component.annotations),
            owner_references: component.owner.as_deref().map(|owner| vec![owner_reference(owner)]),
            ..Default::default()
        },
        spec: Some(ServiceSpec {
            type_: Some(service_type(&component.exposure).into()),
            cluster_ip: cluster_ips.first().map(|address| address.as_str().into()),
            cluster_ips: match cluster_ips {
                [] | [_] => None,
                both => Some(both.iter().map(|address| address.as_str().into()).collect()),
            },
            selector: string_map(&component.selector),
            ports: if ports.is_empty() { None } else { Some(ports) },
            external_name: match &component.exposure {
                Exposure::ExternalName(host) => Some(host.value.as_str().into()),
                _ => None,
            },
            publish_not_ready_addresses: component.not_ready.map(|_| true),
            session_affinity: component.sticky.as_ref().map(|_| "ClientIP".into()),
            session_affinity_config: component
                .sticky
                .as_ref()
                .and_then(|sticky| sticky.value)
                .map(defaults::affinity_config),
            ip_family_policy: policy.map(Into::into),
            ip_families: family.map(|family| vec![family.into()]),
            ..Default::default()
        }),
        status: None,
    }
}

fn string_map(pairs: &Pairs) -> Option<StringMap> {
    // Collecting would sort into a vector first, which costs more than it saves on a handful of labels.
    let mut map = StringMap::new();
    for entry in pairs.entries() {
        map.insert(entry.key.as_str().into(), entry.value.text().unwrap_or_default().into());
    }
    if map.is_empty() { None } else { Some(map) }
}

fn service_port(port: &Port) -> ServicePort {
    ServicePort {
        name: port.name.as_ref().map(|name| name.value.as_str().into()),
        port: port.number.value,
        target_port: Some(match port.target.as_ref().map(|target| &target.value) {
            None => IntOrString::Int(port.number.value),
            Some(Target::Number(number)) => IntOrString::Int(*number),
            Some(Target::Name(name)) => IntOrString::String(name.as_str().into()),
        }),
        protocol: Some(port.protocol.name().into()),
        app_protocol: port.app_protocol.as_ref().map(|protocol| protocol.value.as_str().into()),
        node_port: None,
    }
}

/// The reference that a controller would set on what it owns.
fn owner_reference(owner: &Owner) -> OwnerReference {
    OwnerReference {
        api_version: owner.api_version.value.to_string(),
        kind: owner.kind.value.to_string(),
        name: owner.name.value.to_string(),
        uid: owner.uid.value.to_string(),
        controller: Some(true),
        block_owner_deletion: Some(true),
    }
}
