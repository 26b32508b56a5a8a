//! `trace` agrees with `report`.

use crate::support::*;

#[test]
fn no_way_in_that_report_lists_stops_before_its_service() {
    let (mut random, mut traced) = (seeded(), 0);
    for case in 0..case_count(18) {
        let (spec, environment) = (random_routes::spec(&mut random), random_routes::ENVIRONMENTS[case % 3]);
        let rendered = pipe(&["-", "-e", environment], &spec);
        if rendered.code != 0 {
            continue;
        }
        let gateways = ["infra", "other", "shop", "team"].map(|namespace| {
            // With these, a route may be on a listener, be refused, or have no gateway in view.
            let from = ["All", "All", "Same"][random.usize(..3)];
            format!(
                "---\n{{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {{name: edge, namespace: {namespace}}}, spec: {{gatewayClassName: a, listeners: [{{name: https, port: 443, protocol: HTTPS, tls: {{certificateRefs: [{{name: a}}]}}, allowedRoutes: {{namespaces: {{from: {from}}}}}}}]}}}}\n"
            )
        });
        let manifests = rendered.stdout + &gateways.concat();
        let input = if case % 2 == 0 { &spec } else { &manifests };
        let flags = if case % 2 == 0 { vec!["-", "-ojson", "-e", environment] } else { vec!["-", "-ojson"] };
        for row in json_lines(&pipe(&[&["report"], &flags[..]].concat(), input).ok()) {
            let mut ways = items(&row["routes"]).to_vec();
            random.shuffle(&mut ways);
            for way in ways.iter().take(3) {
                let text = |key: &str| way[key].as_str().unwrap();
                let url = format!("https://{}{}", text("host").replace('*', "any"), text("path"));
                let run = pipe(&[&["trace", &url, "--via", text("via")], &flags[..]].concat(), input);
                let service =
                    format!("Service/{}", row["service"].as_str().unwrap().rsplit('/').next().unwrap());
                let passes = |line: &serde_json::Value| {
                    items(&line["hops"]).iter().any(|hop| hop["object"] == service)
                };
                assert!(run.lines().iter().any(passes), "{url} {way}\n{run:?}\n{input}");
                traced += 1;
            }
        }
    }
    assert!(traced > 20, "only {traced} ways in were traced");
}
