//! A spec that states `allow`, `tls.certificate` or a narrow `expose` gets it, or is told why not.

#[path = "language_protections/commands.rs"]
mod commands;
#[path = "language_protections/names.rs"]
mod names;
#[path = "language_protections/routes.rs"]
mod routes;

use crate::support::*;

const CODES: [&str; 11] = [
    "patch-skips-defaults",
    "protection-unset",
    "merge-key-drops-protection",
    "defaults-unused",
    "allow-empty",
    "allow-skips-node-port",
    "environment-default-overridden",
    "source-ranges-ignored",
    "source-ranges-miss-family",
    "may-be-public",
    "allow-skips-route",
];

/// Renders each spec on AWS, in the environment `b` if it has any, and compares which of `CODES` stop it.
#[track_caller]
fn assert_reports(cases: &[(impl AsRef<str>, &str)]) {
    for (spec, expected) in cases {
        let spec = format!("{{platform: aws, {}}}", spec.as_ref());
        let arguments: &[&str] = if spec.contains("environments") { &["-", "-e", "b"] } else { &["-"] };
        let run = pipe(arguments, &spec);
        let found: Vec<&str> =
            CODES.into_iter().filter(|code| run.stderr.contains(&format!("error[{code}]"))).collect();
        assert_eq!(found.join(" "), *expected, "{spec}\n{}", run.stderr);
        assert_eq!(run.code, i32::from(!expected.is_empty()), "{spec}\n{}", run.stderr);
        assert_eq!(run.stdout.is_empty(), !expected.is_empty() || !spec.contains("ports"), "{spec}");
    }
}

#[test]
fn a_patch_that_exposes_a_service_does_not_skip_defaults_silently() {
    let spec = |defaults: &str, own: &str, patch: &str| {
        format!(
            "defaults: {{ports: 443, {defaults}}}, components: {{web: {{{own} patch: {{spec: {{{patch}}}}}}}}}"
        )
    };
    let (allow, balancer) = ("allow: 10.0.0.0/8", "type: LoadBalancer");
    assert_reports(&[
        (spec(allow, "", balancer), "patch-skips-defaults"),
        (spec("tls: {certificate: 'arn:aws:acm:a'}", "", balancer), "patch-skips-defaults"),
        (spec(allow, "", "externalIPs: [192.0.2.1]"), "patch-skips-defaults"),
        (spec(allow, "expose: public,", "externalIPs: [192.0.2.1]"), "patch-skips-defaults"),
        (spec("", "expose: public, allow: 10.0.0.0/8,", "externalIPs: [192.0.2.1]"), "patch-skips-defaults"),
        (spec(allow, "expose: public, allow: null,", "externalIPs: [192.0.2.1]"), ""),
        (spec(allow, "", "type: NodePort"), "allow-skips-node-port"),
        (spec(allow, "allow: null,", balancer), ""),
        (spec(allow, "", "type: LoadBalancer, loadBalancerSourceRanges: [10.1.0.0/16]"), ""),
        (spec(allow, "expose: private,", balancer), ""),
        (spec("", "", balancer), ""),
    ]);
}

#[test]
fn a_null_from_values_does_not_remove_a_protection_silently() {
    let spec = |defaults: &str, web: &str| {
        format!(
            "values: {{x: null, open: {{allow: null}}}}, defaults: {{ports: 443, expose: public, {defaults}}}, \
             components: {{web: {web}}}"
        )
    };
    let environment = |defaults: &str| {
        spec("allow: 10.0.0.0/8", "{ports: 80, expose: public}")
            + &format!(", environments: {{b: {{defaults: {defaults}}}}}")
    };
    assert_reports(&[
        (spec("", "{allow: '{{ values.x }}'}"), "protection-unset"),
        (spec("allow: '{{ values.x }}'", "{}"), "protection-unset"),
        (spec("allow: 10.0.0.0/8", "{allow: '{{ values.x }}'}"), "protection-unset"),
        (spec("", "{tls: {certificate: '{{ values.x }}'}}"), "protection-unset"),
        (spec("", "{tls: '{{ values.x }}'}"), "protection-unset"),
        (spec("", "{tls: {certificate: }}"), "protection-unset"),
        (spec("", "\"{{ {'allow': values.x} }}\""), "protection-unset"),
        (environment("'{{ values.x }}'"), "protection-unset"),
        (environment("null"), ""),
        (spec("", "{allow: '{{ none }}'}"), ""),
        (spec("", "{allow: '{{ values.x or none }}'}"), ""),
        (spec("", "{allow: '{{ none if values.open is undefined else values.x }}'}"), "protection-unset"),
        (spec("", "'{{ values.open }}'"), ""),
        (spec("allow: '{{ values.x }}'", "{allow: null}"), ""),
        (spec("allow: '{{ values.x }}'", "{allow: 10.0.0.0/8}"), ""),
        (spec("allow: '{{ values.x }}'", "{expose: cluster}"), ""),
    ]);
}

#[test]
fn a_blank_inside_a_map_of_values_is_as_blank_as_in_a_component() {
    let spec = |rest: &str| {
        format!(
            "values: {{apps: {{web: {{ports: 443, expose: public, allow: }}}}, tls: {{certificate: }}}}, {rest}"
        )
    };
    assert_reports(&[
        (spec("components: {web: '{{ values.apps.web }}'}"), "allow-empty"),
        (spec("components: {web: '{{ values.apps[component] }}'}"), "allow-empty"),
        (spec("components: {web: '{{ dict(values.apps.web, ports=80) }}'}"), "allow-empty"),
        (spec("components: '{{ values.apps }}'"), "allow-empty"),
        (spec("defaults: '{{ values.apps.web }}', components: {web: {}}"), "allow-empty"),
        (
            spec("components: {web: {ports: 443, expose: public, tls: '{{ values.tls }}'}}"),
            "protection-unset",
        ),
        (spec("defaults: '{{ values.apps.web }}', components: {web: {allow: 10.0.0.0/8}}"), ""),
        (
            spec(
                "components: {web: \"{{ {'ports': 80, 'expose': 'public', 'allow': values.apps.web.allow | default('10.0.0.0/8')} }}\"}",
            ),
            "",
        ),
    ]);
}

#[test]
fn any_other_blank_inside_a_map_of_values_is_left_out() {
    let spec = "{values: {apps: {web: {ports: 80, note: }, later: }}, components: '{{ values.apps }}'}";
    assert_eq!(services(spec, &[]).len(), 1);
}

#[test]
fn a_key_beside_a_merge_key_does_not_drop_a_protection_silently() {
    const DROPS: &str = "merge-key-drops-protection";
    let spec = |web: &str, a: &str, b: &str| {
        format!(
            "values: {{office: 0.0.0.0/1}}, components: {{web: {{ports: 443, {web}}}, api: {{ports: 80}}}}, \
             environments: {{c: &c {{components: {{api: {{}}}}}}, a: &a {{{a}}}, b: {{{b}}}}}"
        )
    };
    let (public, other) = ("expose: public", "<<: *a, components: {api: {}}");
    let allow = "components: &inner {web: {allow: 10.0.0.0/8}}";
    let by_value = "expose: public, allow: '{{ values.office }}'";
    let tls = "components: {web: &web {tls: {certificate: 'arn:aws:acm:a'}}}";
    assert_reports(&[
        (spec(public, allow, other), DROPS),
        (spec(public, allow, "components: {api: {}}, <<: *a"), DROPS),
        (spec(public, allow, "<<: [*c, *a]"), DROPS),
        (spec(public, allow, "components: {<<: *inner, web: {ports: 80}}"), DROPS),
        (spec("expose: public, allow: 0.0.0.0/1", allow, other), DROPS),
        (spec(public, "defaults: {allow: 10.0.0.0/8}", "<<: *a, defaults: {labels: {a: b}}"), DROPS),
        (spec(public, "components: {web: {expose: private}}", other), DROPS),
        (spec(public, tls, other), DROPS),
        (spec(public, tls, "components: {web: {<<: *web, tls: {}}}"), DROPS),
        (spec(by_value, "values: {office: 10.0.0.0/8}", "<<: *a, values: {region: us}"), DROPS),
        (spec(by_value, "values: {office: 10.0.0.0/8}", "<<: *a, values: {office: 10.1.0.0/16}"), ""),
        (spec(public, allow, "<<: *a, namespace: us"), ""),
        (spec(public, allow, "<<: [*a, *c]"), ""),
        (spec(public, allow, "<<: *a, components: {<<: *inner, api: {}}"), ""),
        (spec(public, allow, "<<: *a, components: {web: {allow: null}}"), ""),
        (spec(public, allow, "<<: *a, components: {web: {allow: 10.1.0.0/16}}"), ""),
        (spec(public, allow, "<<: *a, components: {web: null}"), ""),
        (spec("expose: public, allow: 10.0.0.0/8", allow, other), ""),
        (spec("", "components: {web: {expose: public, allow: 10.0.0.0/8}}", other), ""),
    ]);
}

#[test]
fn check_also_sees_what_a_merge_key_drops() {
    let spec = "components: {web: {ports: 80, expose: loadBalancer}}
environments: {a: &a {components: {web: {allow: 10.0.0.0/8}}}, b: {<<: *a, components: {}}}";
    let found = pipe(&["check", "-", "-o", "json"], spec).lines();
    assert!(found.iter().any(|finding| finding["code"] == "merge-key-drops-protection"), "{found:?}");
}

#[test]
fn defaults_with_no_component_are_reported() {
    assert_reports(&[
        ("defaults: {allow: 10.0.0.0/8}, components: {}", "defaults-unused"),
        ("components: {}, environments: {b: {defaults: {expose: private}}}", "defaults-unused"),
        (
            "defaults: {expose: private}, components: {}, environments: {b: {components: {web: {ports: 80}}}}",
            "",
        ),
        ("components: {}", ""),
        ("defaults: {tls: {certificate: a}}, components: {}", "defaults-unused"),
        (
            "defaults: {annotations: {networking.gke.io/load-balancer-type: Internal}}, components: {}",
            "defaults-unused",
        ),
        ("defaults: {labels: {a: b}, annotations: {a: b}, allow: null, expose: public}, components: {}", ""),
        ("defaults: {allow: 10.0.0.0/8, ignore: defaults-unused}, components: {}", ""),
    ]);
}

#[test]
fn a_component_that_is_wider_than_its_environment_says_stops_the_run() {
    const STOPS: &str = "environment-default-overridden";
    let spec = |own: &str, default: &str| {
        format!(
            "components: {{web: {{ports: 443, {own}}}}}, environments: {{b: {{defaults: {{{default}}}}}}}"
        )
    };
    assert_reports(&[
        (spec("expose: public", "expose: private"), STOPS),
        (spec("expose: private", "expose: cluster"), STOPS),
        (spec("expose: node", "expose: private"), STOPS),
        (spec("expose: public, allow: 10.0.0.0/8", "allow: 10.1.0.0/16"), STOPS),
        (spec("expose: public, allow: [10.1.0.0/16, 192.0.2.1]", "allow: 10.0.0.0/8"), STOPS),
        (spec("expose: private", "expose: public"), ""),
        (spec("expose: public, allow: [10.1.0.0/16, 10.2.0.1]", "allow: 10.0.0.0/8"), ""),
        (spec("expose: public, allow: null", "allow: 10.0.0.0/8"), ""),
    ]);
}

#[test]
fn an_annotation_that_asks_for_a_protection_in_vain_stops_the_run() {
    let spec = |own: &str, key: &str| {
        format!("components: {{web: {{ports: 443, expose: loadBalancer, {own} annotations: {{{key}}}}}}}")
    };
    let ranges = "service.beta.kubernetes.io/load-balancer-source-ranges: 10.0.0.0/8";
    assert_reports(&[
        (spec("platform: eks-auto, class: eks.amazonaws.com/nlb,", ranges), "source-ranges-ignored"),
        (spec("", "service.beta.kubernetes.io/aws-load-balancer-scheme: internal"), "may-be-public"),
        (spec("", ranges), ""),
        (spec("", "tailscale.com/expose: true"), ""),
    ]);
}

#[test]
fn a_null_for_defaults_stops_only_where_a_load_balancer_goes_without() {
    let spec = |web: &str| {
        format!(
            "values: {{x: null}}, defaults: {{allow: 10.0.0.0/8}}, components: {{web: {{ports: 80, {web}}}}}, \
             environments: {{b: {{defaults: '{{{{ values.x }}}}'}}}}"
        )
    };
    assert_reports(&[
        (spec("expose: public"), "protection-unset"),
        (spec("expose: cluster"), ""),
        (spec("expose: public, allow: 192.0.2.0/24"), ""),
        (spec("expose: public, ignore: protection-unset"), ""),
    ]);
}

#[test]
fn help_for_a_kubernetes_field_opens_no_more_than_the_field_did() {
    for (written, help) in [
        ("type: LoadBalancer", "write `expose: loadBalancer`"),
        ("expose: internal", "write `expose: cluster`, or"),
        ("ipFamilyPolicy: SingleStack", "write `ipFamilies: ipv4 | ipv6`"),
        ("publishNotReadyAddresses: false", "write `notReady: false`"),
        ("loadBalancerSourceRanges: 10.0.0.0/8", "write `allow: 10.0.0.0/8`"),
        ("allow: 10.0.0.0/8", "remove `allow`"),
    ] {
        let said = pipe(&["-"], format!("components: {{web: {{ports: 80, {written}}}}}")).fails(1);
        assert!(said.contains(&format!("help: {help}")) && !said.contains("public"), "{said}");
    }
}
