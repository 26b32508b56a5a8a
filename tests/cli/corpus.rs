//! Manifests from public repositories.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::Value;

use crate::support::*;

fn key(file: &Value, service: &str) -> String {
    format!("{} {service}", file.as_str().unwrap())
}

fn id(verdict: &Value) -> String {
    [&verdict["namespace"], &verdict["name"]]
        .iter()
        .filter_map(|part| part.as_str())
        .collect::<Vec<_>>()
        .join("/")
}

#[test]
fn errors_are_exactly_the_invalid_services_walked_or_one_file_at_a_time() {
    let (Some(corpus), Some(verdicts)) = (shared("corpus"), shared_lines("corpus/verdicts.jsonl")) else {
        return;
    };
    let invalid = verdicts.iter().filter(|verdict| verdict["valid"] == false && verdict["name"] != "ui-nlb");
    let expected: BTreeSet<String> = invalid.map(|verdict| key(&verdict["file"], &id(verdict))).collect();
    let errors = |path: &str| {
        let found = run(
            std::process::Command::new(&*RENDER).args(["check", path, "-o", "json"]).current_dir(&corpus),
            b"",
        )
        .lines();
        found
            .into_iter()
            // The verdicts speak of Services alone.
            .filter(|one| one["severity"] == "error" && one["object"].is_null())
            .map(|one| key(&one["file"], one["service"].as_str().unwrap_or("?")))
    };
    assert_eq!(BTreeSet::from_iter(errors(".")), expected);
    let files: BTreeSet<&str> = verdicts.iter().map(|verdict| verdict["file"].as_str().unwrap()).collect();
    assert_eq!(BTreeSet::from_iter(files.into_iter().flat_map(errors)), expected);
}

#[test]
fn every_valid_service_survives_import_in_under_half_the_lines() {
    let (Some(corpus), Some(verdicts)) = (shared("corpus"), shared_lines("corpus/verdicts.jsonl")) else {
        return;
    };
    let (mut spec_lines, mut service_lines, mut count) = (0, 0, 0);
    for file in verdicts.chunk_by(|a, b| a["file"] == b["file"]) {
        let valid: BTreeSet<String> =
            file.iter().filter(|verdict| verdict["valid"] == true).map(id).collect();
        if valid.is_empty() {
            continue;
        }
        let text = std::fs::read_to_string(corpus.join(file[0]["file"].as_str().unwrap())).unwrap();
        let all = serde_yaml::Deserializer::from_str(&text)
            .filter_map(|document| Value::deserialize(document).ok());
        let objects =
            all.flat_map(|document| document["items"].as_array().cloned().unwrap_or(vec![document]));
        let mut originals: Vec<Value> = objects
            .filter(|object| object["kind"] == "Service" && valid.contains(&id(&object["metadata"])))
            .collect();
        let spec = pipe(&["import", "-"], list(originals.clone())).ok();
        for dump in originals.iter_mut().filter(|_| file[0]["dump"] == true) {
            dump["spec"]
                .as_object_mut()
                .unwrap()
                .retain(|key, _| !["clusterIP", "clusterIPs", "ipFamilies"].contains(&key.as_str()));
            dump["metadata"]["annotations"]
                .as_object_mut()
                .map(|all| all.remove("kubectl.kubernetes.io/last-applied-configuration"));
        }
        assert_eq!(
            Vec::from_iter(services(&spec, &[]).iter().map(normalized)),
            Vec::from_iter(originals.iter().map(normalized)),
            "{}",
            file[0]["file"]
        );
        spec_lines += spec.lines().count();
        service_lines += originals
            .iter()
            .map(|service| serde_yaml::to_string(service).unwrap().lines().count())
            .sum::<usize>();
        count += originals.len();
    }
    println!("{count} Services: {spec_lines} lines of spec for {service_lines} of manifests");
    assert_eq!(count, 218);
    assert!(2 * spec_lines < service_lines, "{spec_lines} lines for {service_lines}");
}
