//! A model of how the API server creates and updates a Service: what it allocates, keeps, drops and refuses.

use foldhash::{HashMap, HashSet};

use crate::kube::{ClusterSettings, NONE, PortView, Service, ServicePort, ServiceView, defaults, list, text};
use crate::rules;

pub struct Refusal {
    pub reason: String,
    /// The field cannot change on a live Service.
    pub is_immutable: bool,
}

fn immutable<T>(reason: &str) -> Result<T, Refusal> {
    Err(Refusal { reason: reason.into(), is_immutable: true })
}

fn invalid<T>(reason: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { reason: reason.into(), is_immutable: false })
}

pub struct Server<'c> {
    cluster: &'c ClusterSettings,
    /// Stand-ins count up from past the last real port, so that none equals what a manifest pins.
    last_allocated: i32,
}

fn node_ports(service: &Service) -> HashSet<i32> {
    service.ports().iter().filter_map(PortView::pinned_node_port).collect()
}

fn without_node_port(service: &mut Service) -> impl Iterator<Item = &mut ServicePort> {
    service.spec.get_or_insert_default().ports.iter_mut().flatten().filter(|port| port.node_port.is_none())
}

fn families(service: &Service) -> &[String] {
    list(&service.spec().ip_families)
}

fn same_cluster_ips(old: &Service, new: &Service) -> bool {
    text(&old.spec().cluster_ip) == text(&new.spec().cluster_ip)
        && list(&old.spec().cluster_ips) == list(&new.spec().cluster_ips)
}

impl<'c> Server<'c> {
    pub fn new(cluster: &'c ClusterSettings) -> Self {
        Self { cluster, last_allocated: i32::from(u16::MAX) }
    }

    fn allocate(&mut self) -> i32 {
        self.last_allocated += 1;
        self.last_allocated
    }

    /// Gives each family that lacks one a cluster IP, from ranges that no cluster uses.
    fn allocate_ips(&mut self, service: &mut Service) {
        let mut ips = service.cluster_ips().to_vec();
        if service.is_external_name() {
            return;
        }
        let needed = if service.is_headless() { &[] } else { families(service) };
        for family in needed.iter().skip(ips.len()) {
            let [.., high, low] = self.allocate().to_be_bytes();
            ips.push(if family == "IPv4" {
                format!("0.1.{high}.{low}")
            } else {
                format!("100::1{high:x}{}", low % 16)
            });
        }
        let spec = service.spec.get_or_insert_default();
        spec.cluster_ip = ips.first().cloned();
        spec.cluster_ips = Some(ips);
    }

    fn allocate_health_check(&mut self, service: &mut Service) {
        if service.needs_health_check_port() && service.health_check_port().is_none() {
            service.spec.get_or_insert_default().health_check_node_port = Some(self.allocate());
        }
    }

    /// What a valid Service is stored as. For a dump, it fills in only what the dump lacks.
    pub fn create(&mut self, manifest: &Service) -> Service {
        let mut service = manifest.clone();
        defaults::drop_server_fields(&mut service);
        defaults::apply(&mut service);
        defaults::apply_families(&mut service, &self.cluster.families());
        self.allocate_ips(&mut service);
        if service.allocates_node_ports() {
            let mut shared: HashMap<i32, i32> = service
                .ports()
                .iter()
                .rev()
                .filter_map(|port| Some((port.port, port.pinned_node_port()?)))
                .collect();
            for port in without_node_port(&mut service) {
                port.node_port = Some(*shared.entry(port.port).or_insert_with(|| self.allocate()));
            }
        }
        self.allocate_health_check(&mut service);
        service
    }

    pub fn update(&mut self, old: &Service, mut new: Service) -> Result<Service, Refusal> {
        defaults::apply(&mut new);
        keep_allocated(old, &mut new);
        align_cluster_ips(old, &mut new);
        if !new.is_external_name() {
            self.update_families(old, &mut new)?;
            if old.is_external_name() || (!old.is_headless() && families(old).len() < families(&new).len()) {
                self.allocate_ips(&mut new);
            }
        }
        self.update_node_ports(old, &mut new)?;
        drop_type_dependent_fields(old, &mut new);
        check_immutable(old, &new)?;
        self.validate(&new).map(|()| new)
    }

    fn validate(&self, service: &Service) -> Result<(), Refusal> {
        let error = rules::validate(service, self.cluster).into_iter().find(|found| found.problem.is_error());
        error.map_or(Ok(()), |found| {
            invalid(format!("after the merge, {} (`{}`)", found.problem.message, found.field.spelling))
        })
    }

    fn update_families(&self, old: &Service, new: &mut Service) -> Result<(), Refusal> {
        let (same_ips, same_families) = (same_cluster_ips(old, new), families(old) == families(new));
        let is_reduced = |new: &[String], old: &[String]| !new.is_empty() && new.len() < old.len();
        let drops_family = is_reduced(list(&new.spec().cluster_ips), old.cluster_ips())
            || is_reduced(families(new), families(old));
        let default_policy =
            old.spec().ip_family_policy.clone().unwrap_or_else(|| defaults::family_policy(new).into());
        let spec = new.spec.get_or_insert_default();
        if spec.ip_family_policy.get_or_insert(default_policy) == "SingleStack" {
            if same_ips && let Some(ips) = &mut spec.cluster_ips {
                ips.truncate(1);
            }
            if same_families && let Some(families) = &mut spec.ip_families {
                families.truncate(1);
            }
            if list(&spec.cluster_ips).len() == 2 || list(&spec.ip_families).len() == 2 {
                return invalid(
                    "two IP families need a dual-stack `ipFamilyPolicy`, and the live one is `SingleStack`",
                );
            }
        } else if drops_family {
            return invalid("releasing the second IP family needs `ipFamilyPolicy: SingleStack`");
        }
        let stays_preferred = same_ips
            && same_families
            && old.spec().ip_family_policy.as_deref() == Some("PreferDualStack")
            && old.spec().ip_family_policy == spec.ip_family_policy
            && old.spec().type_ == spec.type_;
        if !stays_preferred {
            defaults::apply_families(new, &self.cluster.families());
        }
        Ok(())
    }

    fn update_node_ports(&mut self, old: &Service, new: &mut Service) -> Result<(), Refusal> {
        let old_ports = if old.has_node_ports() { node_ports(old) } else { HashSet::default() };
        if new.has_node_ports() && old.health_check_port().is_some_and(|port| node_ports(new).contains(&port))
        {
            return invalid("a port asks for the node port that the live health check still holds");
        }
        if new.allocates_node_ports() {
            for port in without_node_port(new) {
                port.node_port = Some(self.allocate());
            }
        }
        match (old.needs_health_check_port(), new.needs_health_check_port()) {
            (false, true)
                if new
                    .health_check_port()
                    .is_some_and(|port| old_ports.contains(&port) || node_ports(new).contains(&port)) =>
            {
                return invalid("the health check asks for a node port that a live port still holds");
            }
            (false, true) => self.allocate_health_check(new),
            (true, false) => new.spec.get_or_insert_default().health_check_node_port = None,
            _ => {}
        }
        Ok(())
    }
}

/// A manifest that leaves out what the server allocated keeps it.
fn keep_allocated(old: &Service, new: &mut Service) {
    let keeps_ips = !old.is_external_name() && !new.is_external_name();
    let keeps_node_ports = old.allocates_node_ports() && new.allocates_node_ports();
    let keeps_health_check = old.needs_health_check_port() && new.needs_health_check_port();
    let in_use = node_ports(new);
    let spec = new.spec.get_or_insert_default();
    if keeps_ips {
        spec.cluster_ip = spec.cluster_ip.take().or(old.spec().cluster_ip.clone());
        spec.cluster_ips = spec.cluster_ips.take().or(old.spec().cluster_ips.clone());
    }
    let by_name: HashMap<&str, Option<i32>> =
        old.ports().iter().map(|port| (text(&port.name), port.node_port)).collect();
    for port in spec.ports.iter_mut().flatten().filter(|port| keeps_node_ports && port.node_port.is_none()) {
        port.node_port =
            by_name.get(text(&port.name)).copied().flatten().filter(|number| !in_use.contains(number));
    }
    if keeps_health_check {
        spec.health_check_node_port = spec.health_check_node_port.or(old.health_check_port());
    }
}

fn align_cluster_ips(old: &Service, new: &mut Service) {
    let (old, spec) = (old.spec(), new.spec.get_or_insert_default());
    if spec.cluster_ips.is_none() && spec.cluster_ip == old.cluster_ip {
        spec.cluster_ips = old.cluster_ips.clone();
    } else if spec.cluster_ip != old.cluster_ip && spec.cluster_ips == old.cluster_ips {
        spec.cluster_ips = spec.cluster_ip.clone().map(|ip| vec![ip]);
    }
}

/// On a change of type, what no longer applies goes, unless the same update also changes it.
fn drop_type_dependent_fields(old: &Service, new: &mut Service) {
    fn drop_if_same<T: PartialEq>(new: &mut Option<T>, old: &Option<T>) {
        new.take_if(|new| Some(&*new) == old.as_ref());
    }
    let loses_ips = !old.is_external_name() && new.is_external_name();
    let loses_node_ports =
        old.has_node_ports() && !new.has_node_ports() && node_ports(new).is_subset(&node_ports(old));
    let loses_balancer = old.is_load_balancer() && !new.is_load_balancer();
    let loses_access = old.is_externally_accessible() && !new.is_externally_accessible();
    let same_ips = same_cluster_ips(old, new);
    let (old, spec) = (old.spec(), new.spec.get_or_insert_default());
    if loses_ips {
        if same_ips {
            (spec.cluster_ip, spec.cluster_ips) = (None, None);
        }
        drop_if_same(&mut spec.ip_families, &old.ip_families);
        drop_if_same(&mut spec.ip_family_policy, &old.ip_family_policy);
    }
    if loses_node_ports {
        spec.ports.iter_mut().flatten().for_each(|port| port.node_port = None);
    }
    if loses_balancer {
        drop_if_same(&mut spec.allocate_load_balancer_node_ports, &old.allocate_load_balancer_node_ports);
        drop_if_same(&mut spec.load_balancer_class, &old.load_balancer_class);
    }
    if loses_access {
        drop_if_same(&mut spec.external_traffic_policy, &old.external_traffic_policy);
    }
}

fn check_immutable(old: &Service, new: &Service) -> Result<(), Refusal> {
    let differs = |old: &[String], new: &[String]| old.iter().zip(new).any(|(old, new)| old != new);
    if !old.is_external_name() && !new.is_external_name() {
        let is_headless = |service: &Service| text(&service.spec().cluster_ip) == NONE;
        match (is_headless(old), is_headless(new)) {
            (true, true) if new.has_node_ports() => {
                return immutable("a headless Service cannot get the cluster IP that this type needs");
            }
            (true, true) => {}
            (true, false) => return immutable("a headless Service cannot get a cluster IP"),
            (false, true) => return immutable("a Service with a cluster IP cannot become headless"),
            _ if differs(families(old), families(new)) => {
                return immutable("the primary IP family cannot change");
            }
            _ if differs(old.cluster_ips(), new.cluster_ips()) => {
                return immutable("the cluster IP cannot change");
            }
            _ => {}
        }
    }
    if old.is_load_balancer() && new.is_load_balancer() && old.class() != new.class() {
        return immutable("the load balancer class cannot change");
    }
    if old.needs_health_check_port()
        && new.needs_health_check_port()
        && old.health_check_port() != new.health_check_port()
    {
        return immutable("the health check node port cannot change");
    }
    Ok(())
}
