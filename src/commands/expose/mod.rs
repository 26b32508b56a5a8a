//! `render expose`: the Service that `kubectl expose` would make of an object, with a warning for each thing
//! that kubectl loses without a word.

pub mod command;
mod flags;
mod overrides;
mod ports;
pub(super) mod target;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

pub use flags::Flags;
pub use target::{is_exposable, is_named};

use crate::kube::{self, ClusterSettings, Field, Service, ServiceSpec, names};
use crate::platform::Platforms;
use crate::rules;
use crate::rules::service::{Definition, ServiceObject};
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Problem, declare_rules, quoted};
use target::{EXPOSE_REFUSED, Target};

declare_rules! {
    /// The Service from `render expose` drops or changes something of the object that it is made from.
    ///
    /// `render expose` prints what `kubectl expose` prints, and kubectl silently drops port names, target
    /// ports, annotations and more. Pass the flag that the help names to keep it.
    EXPOSE_LOSES = Advice("expose-loses");
}

/// One object being exposed.
struct Exposure<'a> {
    target: Target<'a>,
    flags: &'a Flags,
    diagnostics: Vec<Diagnostic>,
}

impl Exposure<'_> {
    /// Reports at the flag if it was given, else at the object.
    fn report(&mut self, flag: &str, problem: Problem) {
        self.diagnostics.push(problem.at(self.flags.span(flag).unwrap_or(self.target.span)));
    }

    fn loses(&mut self, flag: &str, message: impl Into<String>, help: impl Into<String>) {
        self.report(flag, EXPOSE_LOSES.says(message, help));
    }

    fn refuse<T>(&mut self, flag: &str, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.report(flag, EXPOSE_REFUSED.says(message, help));
        None
    }

    /// Corrects the letter case of a flag's value, with a warning. kubectl would send it as it is, and be refused.
    fn spelt(&mut self, flag: &str, written: &str, choices: &[&str]) -> String {
        let Some(right) =
            choices.iter().find(|choice| choice.eq_ignore_ascii_case(written) && **choice != written)
        else {
            return written.into();
        };
        self.loses(
            flag,
            format!("{} is taken for `{right}`; kubectl would send it as it is, and fail", quoted(written)),
            format!("write `--{flag}={right}`"),
        );
        (*right).into()
    }

    fn pairs(&mut self, flag: &str, text: &str) -> Option<kube::StringMap> {
        let pairs = text
            .split(',')
            .map(|pair| pair.split_once('=').filter(|(key, value)| !key.is_empty() && !value.contains('=')));
        let map = pairs
            .map(|pair| pair.map(|(key, value)| (key.to_owned(), value.to_owned())))
            .collect::<Option<_>>();
        map.or_else(|| {
            self.refuse(
                flag,
                format!("{} is not a list of labels", quoted(text)),
                "write `key=value` pairs with commas between them",
            )
        })
    }

    fn metadata(&mut self) -> Option<ObjectMeta> {
        let (flags, own) = (self.flags, self.target.metadata());
        let own_name = kube::text(&own.name);
        let name =
            flags.get("name").unwrap_or(&own_name[..own_name.floor_char_boundary(names::LABEL_LENGTH)]);
        if flags.get("name").is_none() && name != own_name {
            self.loses(
                "name",
                format!("the name is cut to {} characters: {}", names::LABEL_LENGTH, quoted(name)),
                "choose one with `--name`",
            );
        }
        if let Some((own, given)) =
            own.namespace.as_deref().zip(flags.get("namespace")).filter(|(own, given)| own != given)
        {
            return self.refuse(
                "namespace",
                format!("the object is in the namespace {}, not {}", quoted(own), quoted(given)),
                "remove `-n`",
            );
        }
        let labels = match flags.get("labels") {
            Some(text) => Some(self.pairs("labels", text)?),
            None => own.labels.clone(),
        };
        if let Some((lost, _)) = own
            .labels
            .iter()
            .flatten()
            .find(|(key, _)| !labels.as_ref().is_some_and(|labels| labels.contains_key(*key)))
        {
            self.loses(
                "labels",
                format!("`--labels` replaces the object's labels, so {} is left out", quoted(lost)),
                "list it in `--labels` too",
            );
        }
        let is_users = |key: &&String| {
            *key != kube::LAST_APPLIED_ANNOTATION && !key.starts_with("deployment.kubernetes.io/")
        };
        if let Some(lost) = own.annotations.iter().flatten().map(|(key, _)| key).find(is_users) {
            self.loses(
                "",
                format!("annotations are not copied, {} among them", quoted(lost)),
                "add those that the Service needs with `--overrides`",
            );
        }
        let namespace = own.namespace.or(flags.get("namespace").map(Into::into));
        Some(ObjectMeta {
            name: Some(name.into()),
            namespace,
            labels: labels.filter(|labels| !labels.is_empty()),
            ..Default::default()
        })
    }

    fn spec(&mut self) -> Option<ServiceSpec> {
        let flags = self.flags;
        let selector = match (flags.get("selector"), self.target.selector()) {
            (Some(text), _) => self.pairs("selector", text)?,
            (None, Ok(selector)) => selector,
            (None, Err(reason)) => {
                return self.refuse("selector", reason, "give the pods' labels with `--selector`");
            }
        };
        let service_type = flags.get("type").map(|written| self.spelt("type", written, &kube::TYPES));
        if let Some(own) =
            self.target.service_type().filter(|own| service_type.is_none() && *own != kube::CLUSTER_IP)
        {
            self.loses("", format!("the type {} is not copied", quoted(own)), format!("add `--type={own}`"));
        }
        let is_balancer = service_type.as_deref() == Some(kube::LOAD_BALANCER);
        if flags.get("load-balancer-ip").is_some() && !is_balancer {
            self.loses(
                "load-balancer-ip",
                "the address is dropped, since this is no load balancer",
                "add `--type=LoadBalancer`",
            );
        }
        if let Some(unknown) =
            flags.get("session-affinity").filter(|affinity| !["None", "ClientIP"].contains(affinity))
        {
            return self.refuse(
                "session-affinity",
                format!("{} is not a session affinity", quoted(unknown)),
                "write `None` or `ClientIP`",
            );
        }
        let owned = |flag: &str| flags.get(flag).map(str::to_owned);
        Some(ServiceSpec {
            selector: Some(selector),
            ports: Some(self.ports()?).filter(|ports| !ports.is_empty()),
            type_: service_type,
            load_balancer_ip: if is_balancer { owned("load-balancer-ip") } else { None },
            external_ips: owned("external-ip").map(|ip| vec![ip]),
            session_affinity: owned("session-affinity"),
            cluster_ip: owned("cluster-ip"),
            ..Default::default()
        })
    }

    fn service(&mut self, cluster: &ClusterSettings) -> Option<Service> {
        let (metadata, spec) = (self.metadata(), self.spec());
        let service = self.overridden(Service { metadata: metadata?, spec: Some(spec?), status: None })?;
        for found in rules::check(&service, cluster, Platforms::default()) {
            self.report(self.flag_behind(&found.field), found.problem);
        }
        Some(service)
    }

    fn flag_behind(&self, field: &Field) -> &'static str {
        let flag = match field.key_at(3).or(field.key_at(1)) {
            Some("name") if field.steps.len() == 2 => "name",
            Some("targetPort") => "target-port",
            Some("externalName") => "type",
            Some("externalIPs") => "external-ip",
            Some("clusterIP") => "cluster-ip",
            Some("loadBalancerIP") => "load-balancer-ip",
            key => ["namespace", "labels", "selector", "type", "port", "protocol"]
                .into_iter()
                .find(|flag| Some(*flag) == key)
                .unwrap_or_default(),
        };
        if self.flags.get(flag).is_some() { flag } else { "overrides" }
    }
}

pub fn expose(
    object: &Node,
    flags: &Flags,
    cluster: &ClusterSettings,
) -> (Option<ServiceObject>, Vec<Diagnostic>) {
    let target = match Target::new(object) {
        Ok(target) => target,
        Err(diagnostic) => return (None, vec![diagnostic]),
    };
    let definition = Definition::Manifest(Node::new(target.span, crate::text::yaml::Value::Absent), None);
    let mut exposure = Exposure { target, flags, diagnostics: Vec::new() };
    let object = exposure.service(cluster).map(|service| ServiceObject {
        service,
        definition,
        platforms: Platforms::default(),
        per_pod: None,
    });
    (object, exposure.diagnostics)
}
