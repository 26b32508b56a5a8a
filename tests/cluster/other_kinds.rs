//! Random routes, gateways, policies, monitors and slices go to `render check` and to a real server, and the verdicts
//! must agree. `RENDER_CRDS` names another folder of CRDs, such as those of the Gateway API's experimental channel.

use std::collections::BTreeMap;
use std::io::Write;

use serde_json::Value;

use crate::server::Server;
use crate::support::random_objects::{self, Mutator};
use crate::support::{Scratch, case_count, items, seeded, shared};

/// What the server says of things that another release or channel of a CRD takes, as the field and the complaint.
const TAKEN_ELSEWHERE: [(&str, &str); 14] = [
    ("spec.rules", "should have at least 1 items"),
    ("spec.listeners", "tls mode must be set for protocol TLS"),
    ("spec.parentRefs", "port must be specified"),
    ("spec.rules", "Rule name must be unique"),
    (".value", "should match '^[!-~]+"),
    ("spec.infrastructure.annotations", "must have at most 8"),
    ("validation.caCertificateRefs", "must have at most 8"),
    ("spec.hostnames", "must have at most 16"),
    ("spec", "Required value"),
    ("retry.attempts", "greater than or equal to 1"),
    ("retry.codes", "Duplicate value"),
    ("spec.parentRefs", "sectionName must be unique"),
    ("hints.forNodes", ""),
    ("<nil>", "were not checked"),
];

#[test]
fn on_1_31() {
    check_agrees_with_the_server("1.31");
}

#[test]
fn on_1_34() {
    check_agrees_with_the_server("1.34");
}

fn check_agrees_with_the_server(version: &str) {
    let Some(crds) = std::env::var_os("RENDER_CRDS").map(Into::into).or_else(|| shared("crds")) else {
        return;
    };
    let Some(server) = Server::start_version_with_crds(version, &crds) else { return };
    let kinds =
        Vec::from_iter(random_objects::valid().into_iter().filter_map(|valid| Kind::of(&server, valid)));
    assert!(kinds.len() >= 15, "the server has only {} of the kinds", kinds.len());
    let mut random = seeded();
    let cases = Vec::from_iter((0..case_count(1000)).map(|case| {
        let kind = &kinds[case % kinds.len()];
        let mut object = kind.valid.clone();
        let changes = if case < kinds.len() { 0 } else { [1, 1, 1, 2, 3][random.usize(..5)] };
        let mut mutator = Mutator { random: &mut random, schemas: &kind.schemas };
        (0..changes).for_each(|_| mutator.mutate(&mut object, &kind.schemas[&kind.name]));
        (kind, object)
    }));
    let (mut counts, mut disagreements) = (BTreeMap::<&str, usize>::new(), Vec::new());
    for ((kind, object), errors) in cases.iter().zip(errors_of_each(&cases, version)) {
        let answer = server.request_at("POST", &kind.path, "json", object);
        let outcome = match (answer.status == 201, errors.is_empty()) {
            (true, true) => "accepted",
            (false, false) => "refused",
            (false, true) if kind.may_be_taken_elsewhere(object, &answer.body) => "left to the CRD",
            _ => {
                disagreements
                    .push(format!("{object}\n  server: {}\n  render: {errors:?}", answer.body["message"]));
                "disagreements"
            }
        };
        *counts.entry(outcome).or_default() += 1;
    }
    println!("{version}: {} objects from {} valid ones: {counts:?}", cases.len(), kinds.len());
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    assert!(counts["accepted"].min(counts["refused"]) > cases.len() / 5, "the cases are lopsided");
}

struct Kind {
    valid: Value,
    /// Where to ask for a dry run.
    path: String,
    schemas: Value,
    /// Of its own schema.
    name: String,
}

impl Kind {
    /// `None` if the server lacks this kind or version.
    fn of(server: &Server, valid: Value) -> Option<Self> {
        let (version, kind) = (valid["apiVersion"].as_str()?, valid["kind"].as_str()?);
        let listed = server.kubectl(&["get", "--raw", &format!("/apis/{version}")], "");
        let resources: Value = serde_json::from_str(&listed.stdout).unwrap_or_default();
        let Some(resource) = items(&resources["resources"]).iter().find(|one| one["kind"] == kind) else {
            // Straight to stderr, so that the test runner does not hide it.
            let note = format!("left out, for want of its CRD: {kind} in {version}\n");
            std::io::stderr().write_all(note.as_bytes()).unwrap();
            return None;
        };
        let scope = if resource["namespaced"] == true { "/namespaces/default" } else { "" };
        let path = format!(
            "/apis/{version}{scope}/{}?dryRun=All&fieldValidation=Strict",
            resource["name"].as_str()?
        );
        // The server publishes a CRD's schema a moment after it serves the kind.
        let published = (0..100).find_map(|_| {
            let document =
                server.kubectl(&["get", "--raw", &format!("/openapi/v3/apis/{version}")], "").stdout;
            let schemas = serde_json::from_str::<Value>(&document).ok()?["components"]["schemas"].take();
            let name = schemas.as_object()?.keys().find(|name| name.ends_with(&format!(".{kind}")))?.clone();
            Some((schemas, name))
        });
        let (schemas, name) = published.expect("the server publishes no schema");
        Some(Self { valid, path, schemas, name })
    }

    /// Whether the server's only complaints are of what a newer CRD may take.
    fn may_be_taken_elsewhere(&self, object: &Value, refusal: &Value) -> bool {
        let message = refusal["message"].as_str().unwrap();
        let is_custom = !self.name.starts_with("io.k8s.api.");
        if let Some((_, fields)) = message.split_once("strict decoding error: ") {
            let own = self.schemas[&self.name].to_string();
            let is_known = |name: &str| own.contains(&format!("\"{name}\":{{"));
            let names =
                fields.split("\", ").map(|field| field.trim_end_matches('"').rsplit('.').next().unwrap());
            let shortened =
                |name: &str| name[..name.floor_char_boundary(name.len().saturating_sub(1))].to_owned();
            return is_custom && names.into_iter().all(|name| !is_known(name) && !is_known(&shortened(name)));
        }
        let is_taken = |cause: &Value| {
            let (field, said) =
                (cause["field"].as_str().unwrap_or_default(), cause["message"].as_str().unwrap());
            let is_new_word = said.split_once(": supported values: ").is_some_and(|(written, words)| {
                let written = written.trim_start_matches("Unsupported value: ").to_lowercase();
                is_custom && written.len() > 2 && !words.to_lowercase().contains(&written)
            });
            let is_listed = TAKEN_ELSEWHERE.iter().any(|(place, complaint)| {
                said.contains(complaint)
                    && match *place {
                        "spec" => field == "spec" && object["kind"] == "ReferenceGrant",
                        "spec.rules" if complaint.contains("at least") => {
                            field == *place && object["kind"] == "HTTPRoute"
                        }
                        "spec.hostnames" => field == *place && object["kind"] == "TLSRoute",
                        _ => field.contains(place),
                    }
            });
            is_new_word || is_listed
        };
        let causes = items(&refusal["details"]["causes"]);
        !causes.is_empty() && causes.iter().all(is_taken)
    }
}

fn errors_of_each(cases: &[(&Kind, Value)], version: &str) -> Vec<Vec<String>> {
    let scratch = Scratch::new();
    for (index, (_, object)) in cases.iter().enumerate() {
        scratch.write(&format!("{index}/object.json"), object.to_string());
    }
    let mut errors = vec![Vec::new(); cases.len()];
    let run = scratch.render(&["check", ".", "-o", "json", "--kube-version", version]);
    assert_eq!(run.code, 1, "{}", run.stderr);
    for found in run.lines().iter().filter(|found| found["severity"] == "error") {
        let index: usize = found["file"].as_str().unwrap().split('/').next().unwrap().parse().unwrap();
        errors[index].push(format!("{}: {}", found["code"], found["message"]));
    }
    errors
}
