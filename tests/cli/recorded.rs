//! Agreement with what a real API server and kubectl were recorded doing.

use serde_json::{Value, json};

use crate::support::*;

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

#[test]
fn check_agrees_with_every_create() {
    let cases = recorded_lines("conformance/create.jsonl");
    for case in &cases {
        let run = pipe(&["check", "-", "-o", "json", SERVICE_CIDR], case["service"].to_string());
        let (errors, warnings): (Vec<Value>, Vec<Value>) =
            run.lines().into_iter().partition(|found| found["severity"] == "error");
        assert_eq!(
            (run.code, errors.is_empty()),
            if case["valid"] == true { (0, true) } else { (1, false) },
            "{}: {errors:?}",
            case["id"]
        );
        let fields = items(&case["fields"]);
        assert!(
            fields.is_empty() || errors.iter().any(|error| fields.contains(&error["field"])),
            "{}: {errors:?}",
            case["id"]
        );
        let warned: Vec<&str> = items(&case["warned"]).iter().map(text).collect();
        for warning in &warned {
            let is_mirrored = warnings.iter().any(|own| verdicts::mirrors(own, warning));
            assert!(is_mirrored, "{}: nothing stands for {warning:?} in {warnings:?}", case["id"]);
        }
        // The server warns of nothing in a Service that it refuses.
        if case["valid"] == true {
            for own in warnings.iter().filter(|own| verdicts::SERVER_WARNINGS.contains(&text(&own["code"]))) {
                let is_recorded = warned.iter().any(|warning| verdicts::mirrors(own, warning));
                assert!(is_recorded, "{}: the server did not warn of {own}", case["id"]);
            }
        }
    }
    assert_eq!(cases.len(), 547);
}

#[test]
fn every_valid_named_create_survives_import() {
    let cases = recorded_lines("conformance/create.jsonl");
    for case in
        cases.iter().filter(|case| case["valid"] == true && case["service"]["metadata"]["name"].is_string())
    {
        let spec = pipe(&["import", "-"], case["service"].to_string()).ok();
        assert_eq!(
            normalized(&services(&spec, &[])[0]),
            normalized(&case["service"]),
            "{}:\n{spec}",
            case["id"]
        );
    }
}

#[test]
fn diff_agrees_with_every_update() {
    let cases = recorded_lines("conformance/update.jsonl");
    for case in &cases {
        let scratch =
            Scratch::with(&[("old.json", &case["old"].to_string()), ("new.json", &case["new"].to_string())]);
        let diff = |flags: &[&str]| {
            scratch.render(&[&["diff", "old.json", "new.json", "-o", "json"], flags].concat())
        };
        if text(&case["id"]).ends_with("-invalid-alone") {
            assert!(diff(&[]).fails(1).contains("new.json"));
            continue;
        }
        let change = |run: &Run| run.lines().pop().unwrap_or(json!({"refused": false, "converges": true}));
        let (client, server) = (diff(&[]), diff(&["--server-side"]));
        let predicted = (
            change(&client)["refused"] == false,
            change(&client)["converges"] == true,
            change(&server)["refused"] == false,
        );
        assert_eq!(
            predicted,
            (case["valid"] == true, case["converges"] == true, case["server_side_valid"] == true),
            "{}: {client:?}",
            case["id"]
        );
        assert_eq!(client.code, i32::from(case["converges"] != true), "{}", case["id"]);
    }
}

#[test]
fn expose_prints_what_kubectl_prints_and_warns_of_its_losses() {
    let cases = recorded_lines("conformance/expose.jsonl");
    let notes = std::fs::read_to_string(recorded("conformance/expose.md")).unwrap();
    let losses = notes.split("## Silently lost").nth(1).unwrap();
    for case in &cases {
        let id = text(&case["id"]);
        let arguments: Vec<&str> = ["expose", "-f", "-", "--dry-run=client", "-o", "yaml"]
            .into_iter()
            .chain(items(&case["args"]).iter().map(text))
            .collect();
        let run = pipe(&arguments, text(&case["input"]));
        match (case["ok"] == true, case["server_accepts"] == true) {
            _ if ["statefulset", "daemonset"].contains(&id) => assert_eq!(documents(&run.ok()).len(), 1),
            (false, _) => assert!(run.code != 0 && run.stdout.is_empty(), "{id}: {run:?}"),
            (true, false) if run.code != 0 => assert!(run.fails(1).contains("error["), "{id}"),
            (true, false) => assert!(
                run.stderr.contains("warning[") && pipe(&["check", "-"], &run.stdout).code == 0,
                "{id}: {run:?}"
            ),
            (true, true) => {
                let mut expected = case["service"].clone();
                expected.as_object_mut().unwrap().remove("status");
                if id == "namespace-in-file" {
                    expected["metadata"]["namespace"] = json!("shop");
                } else if losses.contains(&format!("`{id}`")) {
                    assert!(run.stderr.contains("warning[expose-loses]"), "{id}");
                }
                assert!(
                    !id.ends_with("-defaults") || id == "service-defaults" || run.stderr.is_empty(),
                    "{id}: {}",
                    run.stderr
                );
                let printed = documents(&run.ok());
                assert_eq!(
                    (&printed[0], printed.len()),
                    (&expected, 1 + items(&case["more_services"]).len()),
                    "{id}"
                );
                // kubectl gives a second object the first one's selector and ports. We do not.
                assert!(
                    printed
                        .iter()
                        .skip(1)
                        .all(|more| more["spec"]["selector"]["app"] == more["metadata"]["name"])
                );
            }
        }
    }
}

#[test]
fn check_reads_bare_scalars_as_kubectl_does() {
    let path = recorded("conformance/yaml-scalars.json");
    let scalars: Vec<Value> = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    // The others are YAML syntax, on which parsers may fail in different ways.
    let is_word = |scalar: &&Value| {
        text(&scalar["text"]).bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._+-".contains(&byte))
            && text(&scalar["text"]).len() > 1
    };
    for scalar in
        scalars.iter().filter(is_word).filter(|scalar| !text(&scalar["text"]).eq_ignore_ascii_case("null"))
    {
        let manifest = format!(
            "apiVersion: v1\nkind: Service\nspec: {{clusterIP: None}}\nmetadata:\n  name: a\n  annotations:\n    a: {}\n",
            text(&scalar["text"])
        );
        assert_eq!(pipe(&["check", "-"], manifest).code == 0, scalar["plain_survives"] == true, "{scalar}");
    }
}

#[test]
fn each_mistake_is_reported_at_its_marked_line_and_nowhere_else() {
    let folder = recorded("mistakes");
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let marked = std::fs::read_to_string(&path).unwrap();
        let marked: Vec<_> = marked
            .lines()
            .zip(1..)
            .filter_map(|(line, number)| Some((json!(line.split_once("# ")?.1), json!(number))))
            .collect();
        let found = pipe(&["check", "-", "-o", "json"], std::fs::read(&path).unwrap()).lines();
        assert_eq!(
            found.iter().map(|one| (one["severity"].clone(), one["line"].clone())).collect::<Vec<_>>(),
            marked,
            "{path:?}"
        );
    }
}

#[test]
fn the_examples_render_their_references() {
    let folder = recorded("reference");
    for (spec, flags, reference) in [
        ("karmada", &[][..], "karmada"),
        ("argocd", &["-e", "default"], "argocd-default"),
        ("argocd", &["-e", "ha-openshift"], "argocd-ha-openshift"),
    ] {
        let rendered = services(
            &std::fs::read_to_string(project(&format!("examples/{spec}/spec.yaml"))).unwrap(),
            flags,
        );
        let mut expected =
            documents(&std::fs::read_to_string(folder.join(format!("{reference}.yaml"))).unwrap());
        for service in &mut expected {
            service["spec"].as_object_mut().unwrap().entry("type").or_insert(json!("ClusterIP"));
        }
        assert_eq!(by_name(rendered), by_name(expected), "{reference}");
    }
}

#[test]
fn every_known_annotation_is_in_the_table() {
    for name in ["annotations.tsv", "annotations-bare-metal.tsv"] {
        assert_annotations_are_known(name);
    }
}

fn assert_annotations_are_known(name: &str) {
    let path = recorded(name);
    let table = std::fs::read_to_string(path).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().skip(1).map(|line| line.split('\t').collect()).collect();
    let key = |row: &[&str]| row[0].replace("{port}", "80").replace("{name}", "x");
    let service = |row: &Vec<&str>| {
        json!({"apiVersion": "v1", "kind": "Service", "metadata": {"generateName": "a", "annotations": {key(row): ""}}, "spec": {"ports": [{"port": 80}]}}).to_string() + "\n"
    };
    let found = pipe(&["check", "-", "-o", "json"], rows.iter().map(service).collect::<String>()).lines();
    // A key that the table lacks is left alone too, but only a known one is found behind another letter case.
    let in_upper_case = |row: &Vec<&str>| {
        let (prefix, name) = row[0].split_once('/').unwrap();
        service(&vec![&format!("{prefix}/{}", name.to_uppercase())])
    };
    let slips =
        pipe(&["check", "-", "-o", "json"], rows.iter().map(in_upper_case).collect::<String>()).lines();
    for (row, line) in rows.iter().zip(1..) {
        let has = |test: &dyn Fn(&Value) -> bool| found.iter().any(|one| one["line"] == line && test(one));
        assert!(!has(&|one| one["code"] == "annotation-misspelt"), "{row:?}");
        let is_suggested = |one: &Value| one["line"] == line && one["code"] == "annotation-misspelt";
        assert!(row[0].contains('{') || slips.iter().any(is_suggested), "{row:?}");
        assert_eq!(
            has(&|one| text(&one["message"]).ends_with("of type ClusterIP")),
            row[3] == "LoadBalancer",
            "{row:?}"
        );
    }
}
