//! Compiles proposed keys, to see what they give.

use serde_json::{Value, json};

use super::{Component, as_literal, insert_map};
use crate::commands::CATALOG;
use crate::kube::{self, ClusterFlags, Service, ServiceView};
use crate::project::Keep;
use crate::project::compile::{self, Compiled, Settings};
use crate::project::policy::is_ignored_by_component;
use crate::spec::keys::Key;
use crate::spec::{Spec, escape_literal};
use crate::text::yaml::Node;
use crate::text::{Diagnostic, Severity, Span};

/// The form in which two Services are equal if the server would make the same of them.
pub fn canonical(mut service: Service) -> Service {
    kube::defaults::drop_server_fields(&mut service);
    kube::defaults::drop_defaults(&mut service);
    service
}

/// What a spec gives.
pub struct Rendered {
    /// In canonical form.
    pub services: Vec<Service>,
    pub companions: Vec<Value>,
    pub errors: Vec<Diagnostic>,
    /// The lost protections that no component ignores.
    pub unprotected: Vec<Diagnostic>,
}

pub fn render(spec: &Spec, environment: Option<&str>) -> Rendered {
    let entry = spec.covered(environment).ok().and_then(|entries| entries[0]);
    let settings = Settings { catalog: CATALOG, ..Settings::default() };
    let Compiled { objects, diagnostics, .. } =
        compile::environment(spec, entry, Keep::Objects, &settings, &ClusterFlags::default());
    let (errors, mut unprotected): (_, Vec<_>) =
        spec.diagnostics.iter().cloned().chain(diagnostics).partition(Diagnostic::is_error);
    unprotected.retain(|one| one.problem.severity == Severity::Unprotected && !is_ignored_by_component(one));
    Rendered {
        services: objects
            .iter()
            .filter_map(|object| Some(canonical(object.service()?.service.clone())))
            .collect(),
        companions: objects.iter().filter_map(|object| Some(object.manifest()?.root.to_json())).collect(),
        errors,
        unprotected,
    }
}

/// Compiles one component at a time under the spec's top-level keys.
pub struct Trial<'h> {
    pub head: &'h Component,
}

impl Trial<'_> {
    pub fn render(&self, component: &Component) -> Rendered {
        self.render_all(json!({"trial": component}))
    }

    pub fn render_all(&self, components: Value) -> Rendered {
        let mut spec = self.head.clone();
        spec.insert("components".into(), components);
        render(&Spec::new(Node::from_json(&spec.into(), Span::default()), Vec::new()), None)
    }

    /// Also gives whether it is free of errors.
    fn service(&self, component: &Component) -> Option<(Service, bool)> {
        let Rendered { mut services, errors, .. } = self.render(component);
        Some((services.pop()?, errors.is_empty()))
    }

    /// The keys that are `sure`, as many of the `proposals` as give `service`, and what it takes beside them.
    pub fn component(
        &self,
        service: &Service,
        sure: Component,
        proposals: &[Component],
    ) -> Option<Component> {
        let with = |base: &Component, proposals: &[Component]| -> Component {
            let entries = base.iter().chain(proposals.iter().flatten());
            entries.map(|(key, value)| (key.clone(), value.clone())).collect()
        };
        if let Some(complete) = self.completed(with(&sure, proposals), service) {
            return Some(complete);
        }
        let mut kept = sure;
        for proposal in proposals.chunks(1) {
            let larger = with(&kept, proposal);
            if self.completed(larger.clone(), service).is_some() {
                kept = larger;
            }
        }
        self.completed(kept, service)
    }

    /// Adds the annotations and the patch that `component` needs to give `service`. `None` if it gives
    /// something that would have to be taken away again.
    fn completed(&self, mut component: Component, service: &Service) -> Option<Component> {
        let (rendered, is_valid) = self.service(&component)?;
        if rendered == *service && is_valid {
            return Some(component);
        }
        let raw =
            service.annotations().iter().filter(|&(key, value)| rendered.annotation(key) != Some(value));
        let raw: Component = raw.map(|(key, value)| (key.clone(), escape_literal(value).into())).collect();
        let mut wanted = service.clone();
        wanted.metadata.annotations = rendered.metadata.annotations.clone();
        // The input has node ports by default, and a spec has to ask for those that nothing needs.
        if rendered.spec().allocate_load_balancer_node_ports.is_some() {
            wanted.spec.get_or_insert_default().allocate_load_balancer_node_ports.get_or_insert(true);
        }
        let patch = additions(&kube::to_json(&rendered), &kube::to_json(&wanted));
        insert_map(&mut component, Key::Annotations.name(), raw);
        insert_map(&mut component, Key::Patch.name(), patch);
        let (rendered, is_valid) = self.service(&component)?;
        if is_valid && rendered == *service { Some(component) } else { None }
    }
}

/// The merge patch that adds or changes what `to` has, and removes nothing.
fn additions(from: &Value, to: &Value) -> Component {
    let changed = to.as_object().into_iter().flatten().filter(|&(key, value)| from[key] != *value);
    let addition = |(key, value): (&String, &Value)| {
        let are_maps = value.is_object() && from[key].is_object();
        (key.clone(), if are_maps { additions(&from[key], value).into() } else { as_literal(value) })
    };
    changed.map(addition).collect()
}
