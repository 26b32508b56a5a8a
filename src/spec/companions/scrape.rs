//! Reads `scrape`, which gives annotations or a ServiceMonitor.

use compact_str::format_compact;

use super::settings::Monitoring;
use crate::ir::{
    Component, Exposure, Monitor, MonitoredPort, Pairs, Port, ProbePort, Scrape, Setting, Spanned, Stated,
    Target,
};
use crate::kube::Protocol;
use crate::spec::choices::SCHEMES;
use crate::spec::draft::{Depth, Draft};
use crate::spec::keys::{self, Key};
use crate::spec::read::{Reader, SETTING_DOES_NOT_APPLY, parse_flag};
use crate::text::yaml::{Node, Text};
use crate::text::{Diagnostic, Span, declare_rules, quoted};

declare_rules! {
    /// `scrape` has an `interval`, which has no effect without a ServiceMonitor.
    ///
    /// By default `scrape` writes `prometheus.io` annotations, and those cannot set an interval. Add
    /// `monitoring: {serviceMonitors: true}`, or remove `interval`. To keep the annotations and silence this
    /// warning, write `serviceMonitors: false`.
    SCRAPE_INTERVAL_UNUSED = Advice("scrape-interval-unused");

    /// A ServiceMonitor may not find the addresses in `endpoints`.
    ///
    /// They are written to an EndpointSlice, and by default the Prometheus Operator reads only the older Endpoints.
    /// Set `serviceDiscoveryRole: EndpointSlice` on your Prometheus, then add this code to the component's `ignore`.
    MONITOR_MISSES_ENDPOINTS = Advice("monitor-misses-endpoints");
}

struct WrittenScrape {
    port: ProbePort,
    /// Where the port is given, and whether by number.
    port_span: Span,
    is_by_number: bool,
    path: Option<Text>,
    scheme: Option<&'static str>,
    interval: Option<Spanned<Text>>,
    name: Option<Spanned<Text>>,
    selector: Pairs,
    patch: Option<Node>,
    /// The first key that only a ServiceMonitor can follow.
    needs_monitor: Option<Setting>,
}

pub(super) fn monitor_misses_endpoints(monitor: &Monitor, endpoints: Setting) -> Diagnostic {
    let help = format!(
        "set `serviceDiscoveryRole: EndpointSlice` on your Prometheus, then add `ignore: [{}]`",
        MONITOR_MISSES_ENDPOINTS.code
    );
    let problem =
        MONITOR_MISSES_ENDPOINTS.says("by default, a ServiceMonitor does not see an EndpointSlice", help);
    problem.at(monitor.span).beside(endpoints.span, "this gives one")
}

impl Draft<'_> {
    /// Gives the monitor, or else puts what the annotations need in the component.
    pub(super) fn scrape(
        &mut self,
        component: &mut Component,
        from: Depth,
        monitoring: &Monitoring,
    ) -> Option<Monitor> {
        let Stated { value: written, by } =
            self.read(Key::Scrape, from, |reader, node| reader.scrape(node, &component.ports))?;
        let index = match written.port {
            ProbePort::Service(index) => Some(index),
            ProbePort::Other(number) => component.ports.iter().position(|port| {
                port.protocol == Protocol::Tcp
                    && port
                        .target
                        .as_ref()
                        .is_some_and(|to| matches!(to.value, Target::Number(to) if to == number))
            }),
        };
        if let Some(port) =
            index.map(|index| &component.ports[index]).filter(|port| port.protocol == Protocol::Tcp)
        {
            component.scraped_port = Some(Spanned::new(port.number.value, written.port_span));
        }
        let Monitoring::Monitors(labels) = monitoring else {
            if let (Monitoring::Unstated, Some(interval)) = (monitoring, &written.interval) {
                let message = "`interval` has no effect without a ServiceMonitor";
                let help = "add `monitoring: {serviceMonitors: true}` at the top level, or remove it";
                self.reader.report(SCRAPE_INTERVAL_UNUSED.says(message, help).at(interval.span));
            }
            if let (Monitoring::Unstated, Some(by)) = (monitoring, written.needs_monitor) {
                let message = format!("`{}` applies only to a ServiceMonitor", by.name);
                let help = "add `monitoring: {serviceMonitors: true}` at the top level, or remove it";
                self.reader.report(SETTING_DOES_NOT_APPLY.says(message, help).at(by.span));
            }
            let port = self.reader.pod_port(&written, &component.ports)?;
            component.scrape =
                Some(Stated { value: Scrape { port, path: written.path, scheme: written.scheme }, by });
            return None;
        };
        if matches!(component.exposure, Exposure::ExternalName(_)) {
            let message = "a ServiceMonitor finds nothing to scrape behind an `externalName`";
            return self.reader.fail(SETTING_DOES_NOT_APPLY.says(message, "remove `scrape`"), by.span);
        }
        let port = match (index, written.port) {
            (None, ProbePort::Other(number)) => MonitoredPort::Pod(number),
            (Some(index), _) | (None, ProbePort::Service(index)) => MonitoredPort::Service(
                self.reader.monitored_name(&mut component.ports[index], written.port_span)?,
            ),
        };
        let WrittenScrape { path, scheme, interval, name, selector, mut patch, .. } = written;
        let interval = interval.map(|interval| interval.value);
        let labels = match &mut patch {
            Some(patch) => self.reader.with_patched(labels.clone(), patch, "labels"),
            None => labels.clone(),
        };
        Some(Monitor { span: by.span, name, selector, labels, port, path, scheme, interval, patch })
    }
}

impl Reader {
    fn scrape(&mut self, node: &Node, ports: &[Port]) -> Option<WrittenScrape> {
        let [port, path, scheme, interval, name, selector, patch] = match node.text().map(parse_flag) {
            Some(Some(false)) => return None,
            Some(Some(true)) => [None; 7],
            Some(None) => [Some(node), None, None, None, None, None, None],
            None => self.fields(node, "`scrape`", keys::SCRAPE)?,
        };
        let path = path.and_then(|path| self.url_path(path));
        let scheme =
            scheme.and_then(|scheme| self.choice(scheme, "scheme", &SCHEMES.map(|scheme| (scheme, scheme))));
        let interval = interval.and_then(|interval| self.interval(interval));
        let patch = patch.filter(|patch| !patch.is_nothing());
        let mut of_monitor = ["name", "selector", "patch"].into_iter().zip([name, selector, patch]);
        let needs_monitor = of_monitor.find_map(|(name, node)| Some(Setting { name, span: node?.span }));
        let name = name.and_then(|name| self.object_name(name, "ServiceMonitor"));
        let selector = selector.map(|selector| self.pairs(selector)).unwrap_or_default();
        let patch = patch.and_then(|patch| self.companion_patch(patch));
        let scraped = match port {
            Some(port) => self.probe_port(port, ports)?,
            None if ports.len() == 1 => ProbePort::Service(0),
            None => {
                return self.missing(node.span, "unless there is just one port, `scrape`", "port", "metrics");
            }
        };
        let is_by_number = port.and_then(Node::text).is_some_and(|text| text.parse::<u16>().is_ok());
        Some(WrittenScrape {
            port: scraped,
            port_span: port.unwrap_or(node).span,
            is_by_number,
            path,
            scheme,
            interval,
            name,
            selector,
            patch,
            needs_monitor,
        })
    }

    /// As it is written if Prometheus takes that, or else in seconds.
    fn interval(&mut self, node: &Node) -> Option<Spanned<Text>> {
        let seconds = self.seconds(node)?;
        let written = node.text()?;
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
        let rest = ['h', 'm', 's'].into_iter().fold(written, |rest, unit| match rest.split_once(unit) {
            Some((number, after)) if is_number(number) => after,
            _ => rest,
        });
        Some(Spanned::new(
            if rest.is_empty() { written.into() } else { format_compact!("{seconds}s") },
            node.span,
        ))
    }

    /// With annotations, Prometheus dials the pod by number.
    fn pod_port(&mut self, written: &WrittenScrape, ports: &[Port]) -> Option<i32> {
        let port = match written.port {
            ProbePort::Other(number) => return Some(number),
            ProbePort::Service(index) => &ports[index],
        };
        match port.target.as_ref().map(|target| &target.value) {
            None => Some(port.number.value),
            Some(Target::Number(number)) => Some(*number),
            // The Service cannot say which number the name stands for, so the one that was given is taken.
            Some(Target::Name(_)) if written.is_by_number => Some(port.number.value),
            Some(Target::Name(name)) => self.invalid(
                written.port_span,
                format!(
                    "Prometheus needs the pod's port as a number, and this port targets {}",
                    quoted(name)
                ),
                "write the container's port number: `scrape: {port: 9090}`",
            ),
        }
    }

    /// A ServiceMonitor finds a port by name, so a port that has none gets one.
    fn monitored_name(&mut self, port: &mut Port, span: Span) -> Option<Text> {
        let Spanned { value: number, span: written_at } = port.number;
        if port.protocol != Protocol::Tcp {
            let message = format!("the port {number} is {}, and Prometheus needs TCP", port.protocol.name());
            return self.invalid(span, message, "name a TCP port");
        }
        Some(
            port.name
                .get_or_insert_with(|| Spanned::new(format_compact!("port-{number}"), written_at))
                .value
                .clone(),
        )
    }
}
