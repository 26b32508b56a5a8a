//! What differs between clusters: the version, and the ranges that ports and addresses come from.

use std::ops::RangeInclusive;

use ipnet::IpNet;

use super::address;
use crate::text::quoted;

/// The minor version of Kubernetes 1.x.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32);

impl Version {
    const OLDEST: Self = Self(30);

    /// Takes `1.34`, and also what `kubectl version` prints, such as `v1.34.3-eks-1`. A version that is newer
    /// than any rule gets the newest rules.
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut parts = text.strip_prefix(['v', 'V']).unwrap_or(text).split('.');
        match (parts.next(), parts.next().and_then(|minor| minor.parse().ok())) {
            (Some("1"), Some(minor)) if Self(minor) >= Self::OLDEST => Ok(Self(minor)),
            _ => Err(format!("{} is not a Kubernetes version from {} on", quoted(text), Self::OLDEST)),
        }
    }

    /// The old allocator tracks only the first 65,536 addresses of an IPv6 range. 1.33 has a new one, but still
    /// records each address in the old one too.
    pub fn limits_pinned_ipv6_offset(self) -> bool {
        self.0 <= 33
    }

    /// Whether the server warns of a `loadBalancerIP` that is no address, and of spaces around a source range.
    /// Later versions take both without a word.
    pub fn warns_about_unparsed_addresses(self) -> bool {
        self.0 <= 32
    }

    /// Whether a load balancer may not use port 10250.
    pub fn reserves_kubelet_port(self) -> bool {
        self.0 <= 32
    }

    /// Whether an EndpointSlice must spell an IPv6 address in the canonical way.
    pub fn wants_canonical_endpoints(self) -> bool {
        self.0 >= 33
    }

    /// Whether a named target port may be that of an init container which keeps running.
    pub fn finds_port_names_of_sidecars(self) -> bool {
        self.0 >= 32
    }

    pub fn warns_about_headless_fields(self) -> bool {
        self.0 >= 34
    }

    pub fn allows_digit_first_names(self) -> bool {
        self.0 >= 36
    }

    pub fn refuses_ambiguous_addresses(self) -> bool {
        self.0 >= 36
    }

    pub fn deprecates_external_ips(self) -> bool {
        self.0 >= 36
    }

    /// The values that `trafficDistribution` takes. Empty where the server drops the field.
    pub fn traffic_distributions(self) -> &'static [&'static str] {
        match self.0 {
            ..=30 => &[],
            31..=33 => &["PreferClose"],
            _ => &["PreferClose", "PreferSameZone", "PreferSameNode"],
        }
    }
}

impl std::fmt::Display for Version {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "1.{}", self.0)
    }
}

#[derive(Clone, Debug)]
pub struct ClusterSettings {
    pub version: Version,
    pub node_ports: RangeInclusive<i32>,
    /// The primary range first. Empty when unknown, and then nothing is checked against it.
    pub service_cidrs: Vec<IpNet>,
}

impl Default for ClusterSettings {
    fn default() -> Self {
        Self { version: Version(34), node_ports: 30000..=32767, service_cidrs: Vec::new() }
    }
}

impl ClusterSettings {
    pub fn range_of(&self, family: &str) -> Option<&IpNet> {
        self.service_cidrs.iter().find(|range| address::family(range.addr()) == family)
    }

    /// The IP families, primary first. An unknown cluster is taken for dual-stack, which refuses nothing.
    pub fn families(&self) -> Vec<&'static str> {
        match self.service_cidrs.as_slice() {
            [] => vec!["IPv4", "IPv6"],
            ranges => ranges.iter().map(|range| address::family(range.addr())).collect(),
        }
    }
}

/// What the command line says about the cluster. It beats what a spec says.
#[derive(Clone, Debug, Default)]
pub struct ClusterFlags {
    pub version: Option<Version>,
    pub node_ports: Option<RangeInclusive<i32>>,
    pub service_cidrs: Option<Vec<IpNet>>,
}

/// [`ClusterFlags`] as they are typed.
pub struct ClusterText {
    pub version: Option<String>,
    pub node_ports: Option<String>,
    pub service_cidrs: Option<String>,
}

impl ClusterFlags {
    pub fn as_text(&self) -> ClusterText {
        ClusterText {
            version: self.version.map(|version| version.to_string()),
            node_ports: self.node_ports.as_ref().map(|range| format!("{}-{}", range.start(), range.end())),
            service_cidrs: self
                .service_cidrs
                .as_ref()
                .map(|ranges| ranges.iter().map(IpNet::to_string).collect::<Vec<_>>().join(",")),
        }
    }

    /// These, and for what they leave open `lower`.
    pub fn or(&self, lower: &Self) -> Self {
        Self {
            version: self.version.or(lower.version),
            node_ports: self.node_ports.clone().or_else(|| lower.node_ports.clone()),
            service_cidrs: self.service_cidrs.clone().or_else(|| lower.service_cidrs.clone()),
        }
    }

    pub fn over(&self, cluster: ClusterSettings) -> ClusterSettings {
        ClusterSettings {
            version: self.version.unwrap_or(cluster.version),
            node_ports: self.node_ports.clone().unwrap_or(cluster.node_ports),
            service_cidrs: self.service_cidrs.clone().unwrap_or(cluster.service_cidrs),
        }
    }
}

pub fn parse_node_ports(text: &str) -> Result<RangeInclusive<i32>, String> {
    let port = |text: &str| text.trim().parse::<u16>().ok().filter(|&port| port > 0).map(i32::from);
    text.split_once('-')
        .and_then(|(first, last)| Some(port(first)?..=port(last)?))
        .filter(|range| !range.is_empty())
        .ok_or_else(|| format!("{} is not a port range such as 30000-32767", quoted(text)))
}

pub fn parse_service_cidrs(text: &str) -> Result<Vec<IpNet>, String> {
    let parse = |item: &str| {
        let parsed = address::range(item.trim());
        parsed
            .map(|range| range.value)
            .ok_or_else(|| format!("{} is not a CIDR such as 10.96.0.0/12", quoted(item)))
    };
    let ranges: Vec<IpNet> = text.split(',').map(parse).collect::<Result<_, _>>()?;
    match ranges.as_slice() {
        [_] => Ok(ranges),
        [first, second] if first.addr().is_ipv4() != second.addr().is_ipv4() => Ok(ranges),
        _ => Err("a cluster has at most one IPv4 and one IPv6 Service range".into()),
    }
}
