//! The JSON Schema takes every spec that `render` takes, and still catches slips.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::docs::schema;
use crate::platforms::SETTINGS;
use crate::support::*;

/// Valid specs that have every key between them. Each value is read: none is overridden or switched off.
const FULL_SPECS: [&str; 12] = [
    "{version: 1, apiVersion: render.dev/v1, kind: ServiceSet, namespace: shop, values: {a: 1},
      metadata: {name: a}, components: {web: {ports: 80}},
      cluster: {version: 1.34, nodePorts: 30000-32767, serviceCIDRs: [10.96.0.0/12]}}",
    "{defaults: {labels: {a: b}}, components: {web: {ports: 80}}, environments: {dev: {platform: [gke]}}}",
    "components: {web: {enabled: true, name: a, namespace: b, ports: {http: 80:8080/tcp}, selector: web, sticky: 90,
      notReady: true, ipFamilies: ipv4, dns: [a.example.com], scrape: http, annotations: {a: b},
      ignore: [field-ignored], patch: {spec: {}}}}",
    "components: {web: {expose: node, preserveClientIP: true, scrape: {port: 90, path: /a, scheme: http}, selector: {a: b},
      ports: [{name: a, port: 80, targetPort: 81, nodePort: 30080, protocol: tcp, appProtocol: http}]}}",
    "components: {db: {ports: [80], perPod: {statefulSet: db, count: 2}, owner: {apiVersion: v1, kind: A, name: a, uid: b}},
      alias: {externalName: a.example.com}}",
    "{network: {default: deny, scrapers: a/b}, gateways: {a: {ingress: a, pods: [a/b]}},
      components: {web: {ports: [80, {port: 81, from: web}], from: [web, 10.0.0.0/8]}}}",
    "{components: {game: {ports: [80-82, {port: 90-91, nodePort: 30090-30091}], expose: loadBalancer,
      class: example.com/a, clusterIP: 10.96.0.9}}, environments: {dev: {extends: base}, base: {abstract: true}}}",
    "{platform: aws, components: {web: {ports: 443, expose: public, allow: [192.0.2.0/24], address: [eipalloc-1],
      targets: ip, proxyProtocol: true, tls: {certificate: 'arn:aws:acm:a', ports: [443]}},
      api: {ports: 80, expose: private, idleTimeout: 90,
      healthCheck: {protocol: http, port: 80, path: /a, interval: 30, timeout: 5}}}}",
    "components: {dns: {ports: 53, expose: private, platform: cilium, address: 192.168.1.53, share: dns}}",
    "{platform: openshift, components: {web: {ports: 80, tls: {secret: a}}}}",
    "{gateways: {a: {ingress: a, issuer: a, reach: public, labels: {a: b}, annotations: {a: b}}},
      components: {web: {ports: 80, endpoints: [192.0.2.1], route: [a.example.com/a,
      {host: [b.example.com], path: /a, exact: true, port: 80, via: a, name: a, labels: {a: b}, annotations: {a: b}}]}}}",
    "{namespace: a, gateways: {a: {gateway: a/b, listener: a}, b: {ingress: a, secret: a}}, certificates: {issuer: a},
      monitoring: {serviceMonitors: true, labels: {a: b}}, components: {web: {ports: 80, scrape: {interval: 30}}}}",
];

/// Each value within `value`, with its JSON pointer.
fn places<'v>(value: &'v Value, pointer: &str) -> Vec<(String, &'v Value)> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => {
            fields.iter().map(|(key, child)| (format!("{pointer}/{key}"), child)).collect()
        }
        _ => items(value)
            .iter()
            .enumerate()
            .map(|(index, child)| (format!("{pointer}/{index}"), child))
            .collect(),
    };
    let deeper: Vec<_> = children.iter().flat_map(|(pointer, child)| places(child, pointer)).collect();
    [children, deeper].concat()
}

/// Other ways to write `value`, and values of every other type.
fn replacements(value: &Value) -> Vec<Value> {
    let mut all = vec![json!([value]), json!(format!("{{{{ {value} }}}}")), json!([value, null])];
    all.extend(items(value).first().cloned());
    if !value.is_object() && !value.is_array() {
        let text = value.as_str().map_or(value.to_string(), str::to_owned);
        let spaced = format!(" {} ", text.replace(':', " : "));
        all.extend(
            [text.to_uppercase(), format!("+{text}"), format!("0{text}"), spaced, text].map(Value::from),
        );
    }
    let others = json!([null, true, false, "False", "yes", "OFF", 0, "0", 7, 1.5, "", "udp+tcp", [], {}]);
    all.extend_from_slice(items(&others));
    all
}

/// Whether `render` takes each of the specs.
fn verdicts(specs: &[Value]) -> Vec<bool> {
    let scratch = Scratch::new();
    let files: Vec<String> = (0..specs.len()).map(|index| format!("{index}.yaml")).collect();
    for (file, spec) in files.iter().zip(specs) {
        scratch.write(file, spec.to_string());
    }
    let arguments: Vec<&str> =
        ["check", "-o", "json"].into_iter().chain(files.iter().map(String::as_str)).collect();
    let found = scratch.render(&arguments).lines();
    let errors = found.iter().filter(|one| one["severity"] == "error");
    let refused: HashSet<&str> = errors.map(|error| error["file"].as_str().unwrap()).collect();
    files.iter().map(|file| !refused.contains(file.as_str())).collect()
}

#[test]
fn the_schema_takes_every_way_of_writing_a_value_that_render_takes() {
    let validator = jsonschema::draft7::new(&schema()).unwrap();
    let full_specs = FULL_SPECS.map(|text| documents(text).remove(0));
    assert_eq!(verdicts(&full_specs), [true; FULL_SPECS.len()]);

    let (mut changes, mut refused_by_schema) = (Vec::new(), Vec::new());
    for spec in &full_specs {
        for (pointer, value) in places(spec, "") {
            for replacement in replacements(value) {
                let mut changed = spec.clone();
                *changed.pointer_mut(&pointer).unwrap() = replacement.clone();
                if !validator.is_valid(&changed) {
                    changes.push(format!("{pointer}: {replacement}"));
                    refused_by_schema.push(changed);
                }
            }
        }
    }
    assert!(changes.len() > 500, "the schema refuses only {}", changes.len());
    // `check` skips a file that is no spec, so only rendering it shows that it is taken.
    let mut taken = Vec::new();
    for ((change, spec), passes_check) in
        changes.iter().zip(&refused_by_schema).zip(verdicts(&refused_by_schema))
    {
        let environment: &[&str] = if spec["environments"]["dev"].is_object() { &["-e", "dev"] } else { &[] };
        if passes_check && pipe(&[&["-"], environment].concat(), spec.to_string()).code == 0 {
            taken.push(change.as_str());
        }
    }
    assert!(taken.is_empty(), "only the schema refuses:\n{}", taken.join("\n"));
}

#[test]
fn the_full_specs_have_every_component_key() {
    for key in schema()["definitions"]["component"]["properties"].as_object().unwrap().keys() {
        assert!(FULL_SPECS.concat().contains(&format!("{key}: ")), "{key}");
    }
}

#[test]
fn the_schema_takes_the_examples_and_random_specs() {
    let validator = jsonschema::draft7::new(&schema()).unwrap();
    let mut random = seeded();
    let examples = ["argocd", "karmada", "multi-cloud", "shop"]
        .map(|name| std::fs::read_to_string(project(&format!("examples/{name}/spec.yaml"))).unwrap());
    let settings = SETTINGS.map(|(_, keys)| format!("components: {{web: {{{keys}}}}}"));
    for text in examples.into_iter().chain(settings).chain((0..50).map(|_| random::spec(&mut random))) {
        let mut spec: serde_yaml::Value = serde_yaml::from_str(&text).unwrap();
        spec.apply_merge().unwrap();
        assert!(validator.is_valid(&serde_json::to_value(spec).unwrap()), "{text}");
    }
}

#[test]
fn the_schema_catches_slips() {
    let validator = jsonschema::draft7::new(&schema()).unwrap();
    for slip in [
        json!({"selecter": "a"}),
        json!({"expose": "pubic"}),
        json!({"ports": 70000}),
        json!({"ports": "http"}),
        json!({"ports": {"port": 80, "nodeport": 1}}),
        json!({"ports": {"port": "80:8080"}}),
        json!({"tls": {"cert": "a"}}),
        json!({"notReady": "maybe"}),
        json!({"perPod": true}),
        json!({"perPod": {"count": "two"}}),
        json!({"labels": {"a": ["b"]}}),
    ] {
        assert!(!validator.is_valid(&json!({"components": {"web": slip}})), "{slip}");
    }
    assert!(!validator.is_valid(&json!({"version": "2", "components": {}})));
}
