//! Runs as a kustomize generator: a `ResourceList` in, and one with the Services out.

use std::sync::Arc;

use serde_json::{Value, json};

use super::render::Job;
use crate::compile::Choice;
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::kube::{self, Service};
use crate::manifest;
use crate::spec::{KIND, MISSING_KEY, Spec};
use crate::yaml::{self, Dialect, Node, emit};

/// On the spec: the environment to render, since not every kustomize passes arguments.
const ENVIRONMENT: &str = "render.dev/env";

pub fn spec_in(request: &Arc<Source>) -> (Vec<Spec>, Vec<Diagnostic>) {
    let (root, mut faults) = yaml::parse(&request.text, Dialect::Spec)
        .pop()
        .map(|document| (document.root, document.faults))
        .unwrap_or_default();
    let items = root
        .iter()
        .filter_map(|root| root.get("items"))
        .flat_map(Node::items)
        .filter(|item| manifest::is_spec(item, false));
    match root.iter().filter_map(|root| root.get("functionConfig")).chain(items).next() {
        Some(spec) => {
            faults.retain(|fault| spec.span.range().contains(&(fault.span.start as usize)));
            (vec![Spec::new(request, spec.clone(), faults)], Vec::new())
        }
        None => {
            let missing = MISSING_KEY.says(
                "the ResourceList has no `functionConfig`",
                format!("list a `kind: {KIND}` file under `generators`"),
            );
            faults.extend(root.is_some().then(|| missing.at(Span::default())));
            (Vec::new(), faults.into_iter().map(|fault| fault.within(request)).collect())
        }
    }
}

/// kustomize puts the spec among the items too. All others pass through.
pub fn answer(job: &mut Job, request: &Source, environment: Option<&str>) -> Vec<String> {
    let environment = environment.or(job.specs[0].annotation(ENVIRONMENT)).map(str::to_owned);
    let services = job.compile::<Vec<Service>>(Choice::One(environment.as_deref())).into_batches().flatten();
    let root = yaml::parse(&request.text, Dialect::Kubectl).pop().and_then(|document| document.root);
    let others = root
        .iter()
        .filter_map(|root| root.get("items"))
        .flat_map(Node::items)
        .filter(|item| !manifest::is_spec(item, false));
    let items: Value =
        others.map(Node::to_json).chain(services.map(|service| kube::to_json(&service))).collect();
    vec![emit::document(
        &json!({"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": items}),
    )]
}
