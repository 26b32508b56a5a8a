//! A misspelt name does not leave the one that was meant without its protection.

use crate::support::*;

const ALLOW: &str = "{components: {admin: {allow: 203.0.113.0/24}}}";

/// Whether `check` refuses the keys `own` over an included file with the keys `common`.
fn is_refused(common: &str, own: &str) -> bool {
    let base = "platform: aws, components: {admin: {ports: 443, expose: public}}";
    let scratch = Scratch::with(&[
        ("base.yaml", &format!("{{{base}}}")),
        ("common.yaml", &format!("{{{common}}}")),
        ("spec.yaml", &format!("{{include: [base.yaml, common.yaml], {own}}}")),
    ]);
    let run = scratch.render(&["check", "spec.yaml"]);
    let is_refused = run.stdout.contains("error[override-misspelt]");
    assert_eq!(run.code, i32::from(is_refused), "{own}\n{}", run.stdout);
    is_refused
}

fn refuses_environment(included: &str, own: &str, body: &str) -> bool {
    is_refused(&format!("environments: {{{included}: {{}}}}"), &format!("environments: {{{own}: {body}}}"))
}

#[test]
fn a_slip_in_an_included_environments_name_is_refused() {
    for (included, own) in [
        ("prod-eu", "prod-ue"),
        ("prod-eu", "prodeu"),
        ("prod-eu", "Prod_EU"),
        ("prod-eu", "eu-prod"),
        ("prod", "prd"),
        ("prod", "prad"),
        ("staging", "stagign"),
        ("production", "prodcutoin"),
    ] {
        for body in [ALLOW, "{namespace: a}", "null"] {
            assert!(refuses_environment(included, own, body), "{own}: {body}");
        }
    }
}

#[test]
fn a_name_that_may_be_another_is_refused_only_with_a_protection() {
    for (included, own) in
        [("prod", "production"), ("staging", "stage"), ("staging", "stg"), ("prod-eu", "prod-ew")]
    {
        assert!(refuses_environment(included, own, ALLOW), "{own}");
        assert!(!refuses_environment(included, own, "{namespace: a}"), "{own}");
    }
}

#[test]
fn a_spec_may_add_environments_of_its_own() {
    for (included, own) in [
        ("prod-eu", "prod-us"),
        ("prod", "prod-eu"),
        ("prod", "preprod"),
        ("prod-a", "prod-b"),
        ("prod1", "prod2"),
        ("eu-west", "eu-east"),
        ("prod", "dev"),
    ] {
        assert!(!refuses_environment(included, own, ALLOW), "{own}");
    }
    assert!(!refuses_environment("prod-eu", "prod-eu: {}, prod-ue", ALLOW));
    assert!(!refuses_environment("prod-eu", "prod-ue", "{extends: prod-eu}"));
}

#[test]
fn a_slip_in_a_component_a_gateway_or_a_value_is_refused_where_it_costs_a_protection() {
    let private = "{ports: 443, expose: private}";
    assert!(is_refused("", &format!("components: {{admni: {private}}}")));
    assert!(is_refused("", &format!("environments: {{a: {{components: {{admn: {private}}}}}}}")));
    assert!(is_refused("defaults: {ports: 443}", "components: {admim: {expose: private}}"));
    assert!(!is_refused("", &format!("components: {{admins: {private}}}")));
    assert!(!is_refused("", "components: {admn: {ports: 443}}"));
    assert!(!is_refused("", &format!("components: {{admin: {{}}, admn: {private}}}")));

    let gateways = "gateways: {office: {ingress: nginx}}";
    assert!(is_refused(gateways, "gateways: {ofice: {ingress: nginx, issuer: a}}"));
    assert!(!is_refused(gateways, "gateways: {offices: {ingress: nginx, issuer: a}}"));

    let values = "values: {net: {office: 0.0.0.0/1}, team: a}, \
                  defaults: {allow: '{{ values.net.office }}', labels: {team: '{{ values.team }}'}}";
    assert!(is_refused(values, "environments: {a: {values: {net: {ofice: 10.0.0.0/8}}}}"));
    assert!(is_refused(values, "values: {nte: {office: 10.0.0.0/8}}"));
    assert!(!is_refused(values, "environments: {a: {values: {net: {office: 10.0.0.0/8}, taem: b}}}"));
}
