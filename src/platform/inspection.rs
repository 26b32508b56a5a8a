//! The rules behind each platform's exclusions and traps, and the checks that platforms share.

use std::ops::RangeInclusive;

use foldhash::HashMap;

use super::filter::{families_field, ranges_field, ranges_in_field};
use super::plan::PLATFORM_UNCONFIRMED;
use super::{PLATFORM_CANNOT, usual_ports};
use crate::kube::{
    Field, FieldProblem, PortView, Protocol, Service, ServicePort, ServiceView, address, comma_list, text,
};
use crate::text::{Problem, declare_rules, one_of, quoted};

declare_rules! {
    /// An annotation has a value that its controller does not take.
    ///
    /// The apply succeeds, and later the controller ignores the value or fails on it. Letter case often counts:
    /// Azure reads `True` as false, and leaves the load balancer public. Write the value as the help says.
    pub ANNOTATION_VALUE = Advice("annotation-value");

    /// An annotation does nothing on this Service.
    ///
    /// It needs another type of Service, a port, or a second annotation that is not there. Add what it needs,
    /// or remove it.
    pub ANNOTATION_NO_EFFECT = Advice("annotation-no-effect");

    /// An annotation conflicts with another annotation or field of the Service.
    ///
    /// The controller fails on the pair, or follows one and drops the other. Keep the one that you mean, and
    /// remove the other.
    ANNOTATION_CONFLICT = Advice("annotation-conflict");

    /// A load balancer looks private and may come up public.
    ///
    /// The Service does not select the controller that reads its settings, so another may take it and build a
    /// public load balancer. On AWS, only the Load Balancer Controller reads `aws-load-balancer-scheme`, and
    /// the legacy controller takes the Service unless a webhook steps in. Elsewhere, the cluster's default
    /// controller takes any Service with no class, even one with Tailscale's annotations. A Cilium pool with no
    /// selector also serves any Service. Set `spec.loadBalancerClass`, or do what the help says. Where a spec asks
    /// for a private load balancer and alone shows the doubt, this is an error unless it is ignored.
    pub MAY_BE_PUBLIC = Exposed("may-be-public");

    /// An annotation opens a Service that looks private.
    ///
    /// `tailscale.com/expose` puts even a cluster IP on the tailnet, past any source ranges.
    /// `kube-vip.io/forwardUPNP` has the router forward a private address from the internet. Remove the annotation,
    /// or ignore this warning where it is meant.
    pub(super) OPENED_BY_ANNOTATION = Exposed("opened-by-annotation");

    /// The source ranges are a block list.
    ///
    /// With `service.cilium.io/src-ranges-policy: deny`, Cilium keeps out the listed clients and lets in all others.
    /// Remove the annotation, or ignore this warning where it is meant. With `allow` in a spec this is an error.
    pub(super) SOURCE_RANGES_INVERTED = Exposed("source-ranges-inverted");

    /// A k3s load balancer asks for a port that the nodes usually have in use.
    ///
    /// ServiceLB holds each port on the nodes themselves. The Traefik that comes with k3s has 80 and 443, so another
    /// Service stays pending there. A port such as 22 or 6443 may be taken from the node. `render` cannot see what
    /// your nodes run, so ignore this warning if the port is free.
    pub(super) HOST_PORT_RESERVED = Advice("host-port-reserved");

    /// The source ranges are not enforced.
    ///
    /// The platform does not read them, or another setting takes their place, so clients outside them get in.
    /// Filter where the help says. In a spec this is an error unless it is ignored.
    pub(super) SOURCE_RANGES_IGNORED = Exposed("source-ranges-ignored");

    /// TLS is asked for on a port that the Service does not have.
    ///
    /// The controller fails, or the port that was meant stays unencrypted. Name a TCP port of the Service, not
    /// its target port. In a spec's `tls.ports` this is an error.
    pub TLS_PORT_MISSING = Broken("tls-port-missing");

    /// A certificate also covers port 80.
    ///
    /// Without a list of TLS ports, a controller expects TLS on all of them, so plain HTTP clients fail on port
    /// 80. List the ports that take TLS, or do what the help says.
    TLS_ON_PORT_80 = Broken("tls-covers-http-port");

    /// A certificate is put in front of a port that usually does not speak HTTP.
    ///
    /// This platform ends TLS only as an HTTPS proxy, which breaks any other protocol. End TLS in the pod. If
    /// the port does speak HTTP, say so with `appProtocol: http`.
    TLS_NEEDS_HTTP = Advice("tls-needs-http");

    /// A load balancer's health check fails, or does not check what was meant.
    ///
    /// A controller uses its own defaults for the port, path and protocol that a health check leaves out, and
    /// those may not fit the rest. A check that always fails takes every target out of service. Add or change
    /// the setting that the help names.
    pub(super) HEALTH_CHECK_MISSES = Broken("health-check-misses");
}

pub struct Inspection<'a> {
    pub service: &'a Service,
    /// Whether the platform is named, not guessed.
    pub certain: bool,
    /// Whether the Service also has the keys of another platform, which may be what a field is meant for.
    pub has_other_platforms: bool,
    pub problems: &'a mut Vec<FieldProblem>,
}

/// A key for messages, without the long prefix that most share.
pub fn short(key: &str) -> String {
    quoted(key.strip_prefix("service.beta.kubernetes.io/").unwrap_or(key))
}

impl<'a> Inspection<'a> {
    pub fn value(&self, key: &str) -> Option<&'a str> {
        self.service.annotation(key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.value(key).is_some()
    }

    pub fn number(&self, key: &str) -> Option<i64> {
        self.value(key)?.parse().ok()
    }

    /// Reports at `key`, if the Service has it.
    pub fn report(&mut self, key: &str, problem: Problem) {
        if self.has(key) {
            self.problems.push(problem.on(Field::annotation(key)));
        }
    }

    pub fn no_effect(&mut self, key: &str, reason: &str, help: &str) {
        self.report(key, ANNOTATION_NO_EFFECT.says(format!("{} has no effect {reason}", short(key)), help));
    }

    pub fn bad_value(&mut self, key: &str, reason: &str, help: &str) {
        self.report(key, ANNOTATION_VALUE.says(format!("{} {reason}", short(key)), help));
    }

    pub fn conflict(&mut self, key: &str, reason: &str, help: &str) {
        self.report(key, ANNOTATION_CONFLICT.says(format!("{} {reason}", short(key)), help));
    }

    /// `help` says which to keep, since removing the wrong one can open the load balancer.
    pub fn excludes(&mut self, key: &str, other: &str, outcome: &str, help: &str) {
        if self.has(key) && self.has(other) {
            let problem = ANNOTATION_CONFLICT
                .says(format!("{} excludes {}: {outcome}", short(key), short(other)), help);
            self.problems
                .push(problem.on(Field::annotation(key)).beside(Field::annotation(other), "the other one"));
        }
    }

    pub fn within(&mut self, key: &str, range: RangeInclusive<i64>, unit: &str) {
        if let Some(number) = self.number(key).filter(|number| !range.contains(number)) {
            let (least, most) = range.into_inner();
            self.bad_value(
                key,
                &format!("takes {least} to {most}{unit}, not {number}"),
                &format!("write \"{}\"", number.clamp(least, most)),
            );
        }
    }

    /// What the controller fails on, or leaves out.
    pub fn cannot(&mut self, field: Field, message: &str, help: &str) {
        self.problems.push(PLATFORM_CANNOT.says(message, help).on(field));
    }

    /// The controller fails if the Service has `key`.
    pub fn fails_on(&mut self, key: &str, reason: &str, help: &str) {
        self.report(
            key,
            PLATFORM_CANNOT.says(format!("{} makes the controller fail {reason}", short(key)), help),
        );
    }

    /// What may fail, depending on facts that `render` does not have.
    pub fn unconfirmed(&mut self, field: Field, message: &str, help: &str) {
        self.problems.push(PLATFORM_UNCONFIRMED.says(message, help).on(field));
    }

    /// `carrier` starts a sentence.
    pub fn only_protocols(&mut self, carried: &[Protocol], carrier: &str) {
        for (index, port) in self.service.ports().iter().enumerate() {
            if !carried.contains(&port.protocol()) {
                let message =
                    format!("{carrier} cannot carry port {}/{}", port.port, port.written_protocol());
                self.cannot(
                    Field::port(index).child("protocol"),
                    &message,
                    "move the port to a Service that does not use this load balancer",
                );
            }
        }
    }

    /// For a load balancer that sends its traffic to node ports.
    pub fn needs_node_ports(&mut self, help: &str) {
        let service = self.service;
        let lacks_one = !service.allocates_node_ports()
            && service.ports().iter().any(|port| port.pinned_node_port().is_none());
        if lacks_one && !self.has_other_platforms {
            let message = "the load balancer sends traffic to node ports, and a port has none";
            self.cannot(Field::spec("allocateLoadBalancerNodePorts"), message, help);
        }
    }

    pub fn load_balancer_ip_not_read(&mut self, help: &str) {
        if !self.has_other_platforms && !text(&self.service.spec().load_balancer_ip).is_empty() {
            let message =
                "this controller has no documented use for `loadBalancerIP`, so expect another address";
            self.unconfirmed(Field::spec("loadBalancerIP"), message, help);
        }
    }

    pub fn ranges_field(&self) -> Field {
        ranges_field(self.service)
    }

    pub fn families_field(&self) -> Field {
        families_field(self.service)
    }

    /// Reports the source ranges, if they were meant to keep anyone out.
    pub fn ranges_ignored(&mut self, reason: &str, help: &str) {
        self.ranges_ignored_at(self.ranges_field(), &self.service.source_ranges(), reason, help);
    }

    /// The same for ranges in a platform's own annotation.
    pub fn ranges_ignored_at(&mut self, field: Field, ranges: &[&str], reason: &str, help: &str) {
        if address::networks(ranges).iter().any(|network| network.prefix_len() > 0) {
            self.problems.push(SOURCE_RANGES_IGNORED.says(reason, help).on(field));
        }
    }

    /// For a platform that takes source ranges from the field alone.
    pub fn ranges_annotation_not_read(&mut self, platform: &str) {
        if ranges_in_field(self.service).is_empty() {
            self.ranges_ignored(
                &format!("{platform} never reads the source-ranges annotation, so it keeps nobody out"),
                "move the ranges to `spec.loadBalancerSourceRanges`",
            );
        }
    }

    /// Checks a list of TLS ports, by name or number, against the Service's TCP ports.
    pub fn tls_ports(&mut self, key: &str) {
        let Some(list) = self.value(key) else { return };
        let mut numbers: HashMap<String, i32> = HashMap::default();
        for port in self.service.ports().iter().filter(|port| port.protocol() == Protocol::Tcp) {
            numbers.insert(port.port.to_string(), port.port);
            numbers.extend(port.name.clone().map(|name| (name, port.port)));
        }
        for item in comma_list(list).filter(|item| !item.is_empty()) {
            match numbers.get(item) {
                Some(80) => self.tls_on_port_80(key, "take port 80 off the list"),
                Some(_) => {}
                None => self.tls_port_missing(key, item),
            }
        }
    }

    /// For a platform that ends TLS as an HTTPS proxy, on the ports that `has_tls` picks.
    pub fn tls_needs_http(&mut self, key: &str, has_tls: impl Fn(&ServicePort) -> bool) {
        for port in self.service.ports().iter().filter(|port| has_tls(port)) {
            if let Some(usual) = usual_ports::other_than_http(port) {
                let message = format!(
                    "port {} usually carries {usual}, and this platform ends TLS for HTTP only",
                    port.port
                );
                self.report(
                    key,
                    TLS_NEEDS_HTTP.says(
                        message,
                        "end TLS in the pod, or give the port `appProtocol: http` if it speaks that",
                    ),
                );
            }
        }
    }

    pub fn tls_port_missing(&mut self, key: &str, port: &str) {
        const LISTED: usize = 31;
        let numbers: Vec<String> =
            self.service.ports().iter().take(LISTED).map(|port| port.port.to_string()).collect();
        let message = format!("TLS is asked for on {}, which is not a TCP port of the Service", quoted(port));
        self.report(
            key,
            TLS_PORT_MISSING.says(message, format!("name {}", one_of(numbers.iter().map(String::as_str)))),
        );
    }

    pub fn tls_on_port_80(&mut self, key: &str, help: &str) {
        if self.service.ports().iter().any(|port| port.port == 80) {
            self.report(
                key,
                TLS_ON_PORT_80
                    .says("the certificate also covers port 80, where clients send plain HTTP", help),
            );
        }
    }
}
