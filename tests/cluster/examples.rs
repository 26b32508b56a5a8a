//! The examples and awkward strings, through the real `kubectl apply`.

use serde_json::{Value, json};

use crate::server::Server;
use crate::support::{documents, pipe, project, shared};

/// Each example's spec with each of its environments.
pub fn all() -> Vec<(String, Option<String>)> {
    let mut all = Vec::new();
    for folder in std::fs::read_dir(project("examples")).unwrap() {
        let path = folder.unwrap().path().join("spec.yaml");
        let spec: serde_yaml::Value = serde_yaml::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        let names = spec["environments"]
            .as_mapping()
            .map_or(vec![None], |all| all.keys().map(|name| name.as_str().map(str::to_owned)).collect());
        all.extend(names.into_iter().map(|name| (path.display().to_string(), name)));
    }
    all
}

pub fn rendered(spec: &str, environment: &Option<String>) -> String {
    let chosen = environment.iter().flat_map(|name| ["-e", name]);
    pipe(&[spec].into_iter().chain(chosen).collect::<Vec<_>>(), "").ok()
}

#[test]
fn kubectl_creates_every_example_and_a_second_apply_changes_nothing() {
    let Some(server) = Server::start() else { return };
    for namespace in ["shop", "argocd", "karmada-system"] {
        server.kubectl(&["create", "namespace", namespace], "").ok();
    }
    for (spec, environment) in all() {
        let stream = rendered(&spec, &environment);
        let count = documents(&stream).len();
        for outcome in ["created", "unchanged"] {
            let applied = server.kubectl(&["apply", "--warnings-as-errors", "-f", "-"], &stream).ok();
            assert_eq!(
                applied.lines().filter(|line| line.ends_with(outcome)).count(),
                count,
                "{spec} {environment:?}:\n{applied}"
            );
        }
        server.kubectl(&["delete", "--wait=false", "-f", "-"], &stream).ok();
    }
}

#[test]
fn kubectl_reads_every_recorded_scalar_back_as_its_text() {
    let (Some(path), Some(server)) = (shared("conformance/yaml-scalars.json"), Server::start()) else {
        return;
    };
    let scalars: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    let texts = || scalars.iter().map(|scalar| scalar["text"].as_str().unwrap());
    let is_edge = |byte: Option<u8>| byte.is_some_and(|byte| byte.is_ascii_alphanumeric());
    let is_label = |text: &&str| {
        is_edge(text.bytes().next())
            && is_edge(text.bytes().last())
            && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    let annotations: Value = texts().enumerate().map(|(index, text)| (format!("a{index}"), text)).collect();
    let labels: Value = texts().filter(is_label).map(|text| (text, text)).collect();
    let spec = json!({"components": {"web": {"ports": 80, "annotations": annotations, "labels": labels, "selector": labels}}});
    // The JSON is read as YAML, which has no raw DEL or line separators.
    let spec = spec
        .to_string()
        .replace('\u{7f}', "\\u007f")
        .replace('\u{85}', "\\u0085")
        .replace('\u{2028}', "\\u2028");
    server.kubectl(&["create", "-f", "-"], &pipe(&["-"], spec).ok()).ok();
    let stored = &server.services()[0];
    assert_eq!(
        [&stored["metadata"]["annotations"], &stored["metadata"]["labels"], &stored["spec"]["selector"]],
        [&annotations, &labels, &labels]
    );
    assert!(labels.as_object().unwrap().len() > 50);
}
