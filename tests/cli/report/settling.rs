//! The lines of config that `render report` prints for the gateways of unknown reach.

use serde_json::Value;

use super::routes::{SERVICE, http_route, ingress, routes};
use crate::support::*;

const CONFIG: &str = ".render-config.yaml";

/// What a user would copy from the table.
pub fn snippet(scratch: &Scratch) -> String {
    let table = scratch.render(&["report", "."]).ok();
    let lines = table.split_once("To settle").and_then(|(_, rest)| rest.split_once("\n\n"));
    lines.map_or(String::new(), |(_, lines)| lines.into())
}

fn reaches(scratch: &Scratch) -> Vec<Value> {
    let mut all = Vec::from_iter(routes(scratch).iter().map(|route| route["reach"].clone()));
    all.dedup();
    all
}

fn with_routes(routes: &[String]) -> Scratch {
    let numbered =
        routes.iter().enumerate().map(|(n, route)| route.replace("name: site", &format!("name: site{n}")));
    Scratch::with(&[("service.yaml", SERVICE), ("routes.yaml", &Vec::from_iter(numbered).join("---\n"))])
}

#[test]
fn pasting_the_lines_settles_every_kind_of_gateway() {
    let other = |kind: &str, spec: &str| {
        let (version, kind) = kind.split_once(' ').unwrap();
        format!(
            "apiVersion: {version}\nkind: {kind}\nmetadata: {{name: site, namespace: shop}}\nspec: {{{spec}}}\n"
        )
    };
    let scratch = with_routes(&[
        ingress("", ""),
        ingress("", "ingressClassName: default,"),
        ingress("", "ingressClassName: edge,"),
        ingress("", "ingressClassName: 'no',"),
        ingress("", &format!("ingressClassName: {}.example.com,", "a".repeat(63))),
        ingress("kubernetes.io/ingress.class: example.com/inner", ""),
        http_route("name: edge"),
        http_route("name: edge, sectionName: https"),
        http_route("name: edge").replace("namespace: infra, ", ""),
        other(
            "networking.istio.io/v1 VirtualService",
            "hosts: ['*'], gateways: [mesh-system/door], http: [{route: [{destination: {host: web}}]}]",
        ),
        other(
            "traefik.io/v1alpha1 IngressRoute",
            "entryPoints: [web], routes: [{match: 'Host(`a.example.com`)', services: [{name: web, port: 80}]}]",
        ),
        other(
            "projectcontour.io/v1 HTTPProxy",
            "virtualhost: {fqdn: a.example.com}, routes: [{services: [{name: web, port: 80}]}]",
        ),
        other("route.openshift.io/v1 Route", "host: a.example.com, to: {kind: Service, name: web}"),
    ]);
    assert_eq!((routes(&scratch).len(), reaches(&scratch)), (13, vec!["unknown".into()]));
    let lines = snippet(&scratch);
    assert!(scratch.render(&["report", ".", "-o", "json"]).stderr.contains(&lines));
    assert!(
        scratch.render(&["report", ".", "-o", "markdown"]).ok().contains(&format!("```yaml\n{lines}```"))
    );
    assert!(scratch.render(&["report", ".", "-o", "html"]).ok().contains(lines.lines().last().unwrap()));
    for reach in ["public", "private"] {
        scratch.write(CONFIG, lines.replace("public", reach));
        assert_eq!(reaches(&scratch), [reach], "{lines}");
        assert_eq!(snippet(&scratch), "");
    }
}

#[test]
fn the_lines_leave_the_entries_that_the_config_has() {
    let scratch = with_routes(&[http_route("name: edge"), ingress("", "ingressClassName: edge,")]);
    let config = "gateways:\n  edge: {gateway: infra/edge, reach: private}\n";
    scratch.write(CONFIG, config);
    scratch.write(CONFIG, format!("{config}{}", snippet(&scratch)));
    assert_eq!(reaches(&scratch), ["private", "public"]);
}

#[test]
fn an_entry_for_no_class_covers_no_named_one_and_is_refused_in_a_spec() {
    let scratch = with_routes(&[ingress("", ""), ingress("", "ingressClassName: nginx,")]);
    let gateways = "gateways: {a: {ingress: '', reach: private}}\n";
    scratch.write(CONFIG, gateways);
    assert_eq!(reaches(&scratch), ["private", "unknown"]);
    let spec = format!("{gateways}components: {{web: {{ports: 80, route: a.example.com}}}}");
    assert!(pipe(&["-"], spec).fails(1).contains("IngressClass name"));
}

#[test]
fn a_gateway_that_no_line_would_settle_gets_the_reason() {
    let both = "gateways: {a: {ingress: nginx, reach: private}, b: {ingress: nginx, reach: public}}";
    for (route, config, reason) in [
        (ingress("", "ingressClassName: '${CLASS}',"), "{}", "do not show its name"),
        (ingress("", "ingressClassName: nginx,"), both, "disagree"),
        (http_route("name: set, kind: ListenerSet"), "{}", "not among the inputs"),
    ] {
        let scratch = with_routes(&[route]);
        scratch.write(CONFIG, config);
        let table = scratch.render(&["report", "."]).ok();
        assert!(
            table.contains("cannot settle") && table.contains(reason) && !table.contains("To settle"),
            "{table}"
        );
    }
}
