//! The examples and awkward strings, through the real `kubectl apply`.

use serde_json::{Value, json};

use crate::server::Server;
use crate::support::{documents, pipe, project};

/// Each example's spec, or its folder of specs, with each of its environments.
pub fn all() -> Vec<(String, Option<String>)> {
    let mut all = Vec::new();
    for folder in std::fs::read_dir(project("examples")).unwrap().map(|entry| entry.unwrap().path()) {
        // This one has no spec: it is there to be imported.
        if folder.ends_with("bookshop") {
            continue;
        }
        let spec = folder.join("spec.yaml");
        let (path, file) =
            if spec.exists() { (spec.clone(), spec) } else { (folder.clone(), folder.join("common.yaml")) };
        let spec: serde_yaml::Value = serde_yaml::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        let names = spec["environments"].as_mapping().map_or(vec![None], |all| {
            let rendered = all.iter().filter(|(_, environment)| environment["abstract"] != true);
            rendered.map(|(name, _)| name.as_str().map(str::to_owned)).collect()
        });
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
    let Some(server) = Server::start_for_specs() else { return };
    for namespace in ["shop", "argocd", "karmada-system", "storefront", "payments", "search"] {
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

/// Texts that YAML 1.1 or 1.2 may read as something else, or not at all, unless they are quoted.
fn awkward_texts() -> Vec<String> {
    let mut texts = Vec::new();
    let words = "y n yes no on off true false null ~ .inf -.inf +.inf .nan inf nan = << --- ... 0x1f 0o17 0b11 0755 1_000 \
                 1e999 1.5e+3 1.10 1.2.3 12:30 1:2:3.5 fd00:: ::1 2001-01-01 2001-01-01t10:00:00z 99999999999999999999";
    for word in words.split(' ') {
        let capitalised = word[..1].to_uppercase() + &word[1..];
        texts.extend([word.to_owned(), word.to_uppercase(), capitalised]);
    }
    let number_parts = || "018ebox_.:-+".chars();
    for first in number_parts() {
        for second in number_parts() {
            texts.push(format!("{first}{second}"));
            texts.extend(number_parts().map(|third| format!("{first}{second}{third}")));
        }
    }
    let marks = (' '..='~').filter(|mark| !mark.is_ascii_alphanumeric());
    for mark in marks.chain("\t\n\r\u{1b}\u{7f}\u{85}\u{a0}\u{2028}é😀".chars()) {
        texts.extend(
            ["#", "#a", "# a", "a#", "a#b", "a# b", "a #b"].map(|form| form.replace('#', &mark.to_string())),
        );
    }
    texts.extend(["", "0", "7"].map(String::from));
    texts
}

#[test]
fn kubectl_reads_every_awkward_text_back_unchanged() {
    let Some(server) = Server::start() else { return };
    let awkward = awkward_texts();
    let texts = || awkward.iter().map(String::as_str);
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
    for (field, written) in
        [("/metadata/annotations", &annotations), ("/metadata/labels", &labels), ("/spec/selector", &labels)]
    {
        let (read, written) =
            (stored.pointer(field).unwrap().as_object().unwrap(), written.as_object().unwrap());
        for (key, text) in written {
            assert_eq!(read.get(key), Some(text), "{field}: {key}");
        }
        assert_eq!(read.len(), written.len(), "{field}");
    }
    assert!(labels.as_object().unwrap().len() > 50);
}
