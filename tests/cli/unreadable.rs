//! Input that cannot be read in full: it never passes for checked, and what can be read still counts.

use crate::support::*;

const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec: {selector: {app: wbe}, ports: [{port: 80}]}\n";

fn findings(text: &str, arguments: &[&str]) -> Vec<String> {
    Scratch::with(&[("it.yaml", text)]).render(&[&["check", "-o", "json"], arguments].concat()).findings()
}

#[test]
fn an_object_of_a_known_kind_must_be_yaml_even_with_no_service_in_view() {
    let broken = |head: &str| format!("{head}\nspec:\n  list:\n    - a: b\n    c: d\n");
    for head in [
        "apiVersion: monitoring.coreos.com/v1\nkind: ServiceMonitor",
        "apiVersion: networking.k8s.io/v1\nkind: Ingress",
        "apiVersion: apps/v1\nkind: Deployment",
    ] {
        for arguments in [&["--changed", "it.yaml"][..], &["it.yaml"], &["."]] {
            assert_eq!(findings(&broken(head), arguments), ["yaml-syntax it.yaml:6"], "{head} {arguments:?}");
        }
    }
    for other in [
        "apiVersion: v1\nkind: ConfigMap\ntarget: {kind: Deployment}",
        "controller:\n  kind: Deployment",
        "apiVersion: serving.knative.dev/v1\nkind: Service",
        "{{- if .Values.web }}\napiVersion: apps/v1\nkind: Deployment",
    ] {
        assert_eq!(findings(&broken(other), &["--changed", "it.yaml"]), [""; 0], "{other}");
    }
}

#[test]
fn a_template_shows_its_pods_if_their_labels_come_before_its_logic() {
    let head = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n  template:\n";
    let labels = "    metadata:\n      labels:\n        app: web\n";
    let pod = "    spec:\n      containers:\n      - ports:\n        - containerPort: 8080\n";
    let logic = "{{ include \"more\" . }}\n";
    let check = |service: &str, parts: [&str; 4]| {
        let scratch = Scratch::with(&[("web.yaml", service), ("pods.yaml", &parts.concat())]);
        scratch.render(&["check", ".", "-o", "json"]).findings()
    };
    assert_eq!(check(SERVICE, [head, labels, pod, logic]), ["selector-misses web.yaml:4"]);
    // The logic may add a port, or a label.
    assert_eq!(check(&SERVICE.replace("wbe", "web"), [head, labels, pod, logic]), [""; 0]);
    assert_eq!(check(SERVICE, [head, labels, logic, pod]), [""; 0]);
    assert_eq!(check(SERVICE, [head, pod, labels, logic]), [""; 0]);
}

#[test]
fn empty_stdin_fails_every_command_that_reads_it() {
    let scratch = Scratch::with(&[("spec.yaml", "components: {web: {ports: 80}}\n")]);
    for text in ["", "\u{feff}\r\n---\r\n# Source: chart\r\n...\r\n", "--- # none\n"] {
        for command in [
            "-",
            "check -",
            "check --changed -",
            "check spec.yaml -",
            "check spec.yaml --against -",
            "report -",
            "diff - spec.yaml",
            "diff spec.yaml -",
            "import -",
            "expose -f - --port 80",
        ] {
            let run = scratch.pipe(&Vec::from_iter(command.split(' ')), text);
            assert!(
                run.code != 0 && (command.starts_with("check") || run.stdout.is_empty()),
                "{command}: {run:?}"
            );
        }
        assert_eq!(pipe(&["check", "-", "-o", "json", "--ignore", "empty-input"], text).ok(), "");
    }
}

#[test]
fn a_refusal_hides_a_missing_service_only_if_it_could_have_given_it() {
    let route = "apiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: site}\n\
        spec: {defaultBackend: {service: {name: web-svc, port: {number: 80}}}}\n";
    let codes = |more: &str| {
        let scratch = Scratch::with(&[
            ("kustomization.yaml", &format!("resources:\n- web.yaml\n- site.yaml\n{more}")),
            ("web.yaml", SERVICE),
            ("site.yaml", route),
            ("settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\n"),
        ]);
        let found = scratch.render(&["check", ".", "-o", "json"]).lines();
        Vec::from_iter(found.iter().map(|one| one["code"].as_str().unwrap().to_owned()))
    };
    let patch =
        "- settings.yaml\npatches: [{target: {kind: ConfigMap}, patch: '- {op: remove, path: /data/a}'}]";
    assert_eq!(codes(patch), ["kustomize-refuses", "service-missing"]);
    assert_eq!(codes("- absent.yaml"), ["kustomize-refuses"]);
}
