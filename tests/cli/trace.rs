//! `render trace`: its output, and what stops a request behind the route.

mod clients;
mod conformance;
mod precedence;
mod property;

use serde_json::{Value, json};

use crate::support::*;

/// One line for each trace: its verdict, and then its backends, its location or its reason.
fn outcomes(run: &Run) -> Vec<String> {
    let outcome = |line: &Value| {
        let backends = items(&line["backends"]).iter().map(|backend| backend["service"].as_str().unwrap());
        let detail = line["reason"].as_str().or(line["location"].as_str());
        let detail = detail.map_or_else(|| Vec::from_iter(backends).join(" "), str::to_owned);
        format!("{} {detail}", line["verdict"].as_str().unwrap())
    };
    let outcomes = Vec::from_iter(run.lines().iter().map(outcome));
    let is_answered = outcomes.iter().any(|one| one.starts_with("arrives") || one.starts_with("redirected"));
    assert_eq!(run.code, i32::from(!is_answered), "{run:?}");
    outcomes
}

/// Each row is `ARGUMENTS => START`, with the start of the only outcome. A `…` in it stands for any text.
#[track_caller]
fn expect(manifests: &str, rows: &str) {
    let scratch = Scratch::with(&[("all.yaml", manifests)]);
    for row in rows.lines().map(str::trim).filter(|row| !row.is_empty()) {
        let (arguments, expected) = row.split_once(" => ").unwrap();
        let run =
            scratch.render(&[&["trace", "-o", "json"], &Vec::from_iter(arguments.split(' '))[..]].concat());
        let (found, (start, rest)) = (outcomes(&run), expected.split_once('…').unwrap_or((expected, "")));
        let fits = matches!(&found[..], [only] if only.starts_with(start) && only.contains(rest));
        assert!(fits, "{row}\n{found:#?}\n{}", run.stderr);
    }
}

/// Services with port 80 and no namespace.
fn backends(names: &str) -> String {
    let service = |name| {
        format!(
            "---\n{{apiVersion: v1, kind: Service, metadata: {{name: {name}}}, spec: {{selector: {{app: {name}}}, ports: [{{port: 80}}]}}}}\n"
        )
    };
    names.split(' ').map(service).collect()
}

const SHOP: &str = "\
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: edge, namespace: shop}
spec:
  gatewayClassName: envoy
  listeners:
    - {name: https, protocol: HTTPS, port: 443, tls: {certificateRefs: [{name: shop}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: api, namespace: shop}
spec:
  parentRefs: [{name: edge}]
  hostnames: [shop.example.com]
  rules:
    - matches: [{path: {value: /api}}]
      backendRefs: [{name: api, port: 80}]
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec:
  selector: {app: api}
  ports: [{port: 80, targetPort: web}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec: {containers: [{name: api, image: api, ports: [{name: web, containerPort: 8080}]}]}
";

const CART: &str = "https://shop.example.com/api/cart";

#[test]
fn the_json_has_each_hop_with_its_line() {
    let run = Scratch::with(&[("shop.yaml", SHOP)]).render(&["trace", CART, "-o", "json"]);
    let hop = |object, line| json!({"object": object, "file": "shop.yaml", "line": line});
    let expected = json!({
        "cluster": null,
        "via": "shop/edge",
        "verdict": "arrives",
        "backends": [{"service": "shop/api", "port": 80, "targetPort": "web", "weight": 1}],
        "location": null,
        "hops": [hop("Gateway/edge", 7), hop("HTTPRoute/api", 16), hop("Service/api", 24), hop("Deployment/api", 33)],
        "reason": null,
    });
    assert_eq!((run.code, run.lines()), (0, vec![expected]));
}

#[test]
fn it_stops_with_the_finding_that_check_gives() {
    for (right, wrong) in [
        ("{name: api, port: 80}", "{name: api, port: 81}"),
        ("{name: api, port: 80}", "{name: apii, port: 80}"),
        ("selector: {app: api}", "selector: {app: apii}"),
        ("targetPort: web", "targetPort: http"),
        ("[{name: edge}]", "[{name: edge, sectionName: http}]"),
        ("[{name: edge}]", "[{name: edgee}]"),
        (
            "Deployment\nmetadata: {name: api, namespace: shop}",
            "Deployment\nmetadata: {name: api, namespace: dev}",
        ),
    ] {
        let scratch = Scratch::with(&[("shop.yaml", &SHOP.replace(right, wrong))]);
        let finding = scratch.render(&["check", ".", "-o", "json"]).lines().remove(0);
        let found = outcomes(&scratch.render(&["trace", CART, "-o", "json"]));
        assert_eq!(found, [format!("stops {}", finding["message"].as_str().unwrap())], "{wrong}");
        let heading = format!("warning[{}]", finding["code"].as_str().unwrap());
        assert!(scratch.render(&["trace", CART]).stdout.contains(&heading), "{wrong}");
    }
}

#[test]
fn it_names_what_nearly_takes_a_request() {
    expect(
        SHOP,
        "https://shpo.example.com/api => stops no route takes…did you mean `shop.example.com`?
         http://shop.example.com/api => stops the gateway shop/edge has no listener…http on port 80
         https://shop.example.com:8443/api => stops the gateway shop/edge has no listener
         https://SHOP.example.com./api?a=b#c => arrives shop/api
         https://192.0.2.1/api -H Host:shop.example.com => arrives shop/api
         https://shop.example.com/api/../admin => unknown the rule that takes it depends
         https://shop.example.com/apiary => stops no rule takes GET https://shop.example.com/apiary",
    );
    let shown = pipe(&["trace", "https://shop.example.com/apiary", "-"], SHOP).stdout;
    assert!(shown.ends_with("near misses:\n  HTTPRoute/api  <stdin>:16  shop.example.com/api\n"), "{shown}");
}

#[test]
fn what_is_unseen_makes_it_unknown() {
    let chart = "---\n{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: blog, namespace: shop}}";
    expect(
        &format!("{SHOP}{chart}"),
        "https://blog.example.com/ => unknown the chart of HelmRelease blog
         https://shop.example.com/other => unknown a chart
         https://shop.example.com/api => arrives shop/api",
    );
    let for_many = SHOP
        .replace("[shop.example.com]", "['*.example.com']")
        .replace("{name: api, port: 80}", "{name: errors, port: 80}");
    expect(
        &format!("{for_many}{chart}"),
        "https://blog.example.com/api => unknown the chart of HelmRelease blog",
    );
    let policy = |app: &str| {
        format!(
            "{SHOP}---\n{{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {{name: p, namespace: shop}}, spec: {{podSelector: {{matchLabels: {{app: {app}}}}}}}}}"
        )
    };
    let filter = "      filters: [{type: ExtensionRef, extensionRef: {group: a.example, kind: Auth, name: login}}]\n      backendRefs";
    for (manifests, expected) in [
        (SHOP.split_once("---\n").unwrap().1.to_owned(), "unknown Gateway shop/edge is not among the inputs"),
        (
            SHOP.replace("{name: api, port: 80}", "{name: billing, port: 80}"),
            "unknown Service shop/billing is not",
        ),
        (SHOP.replace("[shop.example.com]", "['shop.${DOMAIN}']"), "unknown shop.${DOMAIN} is filled in"),
        (SHOP.replace("[shop.example.com]", "['blog.${DOMAIN}']"), "stops no route"),
        (SHOP.replace("      backendRefs", filter), "unknown the filter `Auth login`"),
        (SHOP.replace("  template:", "  replicas: 0\n  template:"), "unknown Deployment api has no pods"),
        (
            SHOP.replace("port: 80}]\n---", "port: 80}, {name: api, port: 81}]\n---"),
            "unknown a share of the requests stops",
        ),
        (
            SHOP.replace("port: 80}]\n---", "port: 80, weight: 0}]\n---"),
            "stops the rule of HTTPRoute api has no backend",
        ),
        (policy("api"), "stops no ingress rule of NetworkPolicy p"),
        (policy("db"), "arrives"),
    ] {
        expect(&manifests, &format!("{CART} => {expected}"));
    }
}

#[test]
fn a_load_balancer_takes_the_connections_to_its_name() {
    let service = |name: &str, more: &str| {
        format!(
            "---\n{{apiVersion: v1, kind: Service, metadata: {{name: {name}, annotations: {{external-dns.alpha.kubernetes.io/hostname: {name}.example.com}}}}, spec: {{type: LoadBalancer, selector: {{app: {name}}}, ports: [{{port: 53, protocol: UDP}}], {more}}}}}\n"
        )
    };
    expect(
        &(service("dns", "") + &service("office", "loadBalancerSourceRanges: [10.0.0.0/8]")),
        "dns.example.com:53/udp => arrives dns
         dns.example.com:53 => stops Service dns has no port 53/TCP
         office.example.com:53/udp => unknown Service office admits only some clients
         192.0.2.1:53/udp => unknown Service dns has that port
         192.0.2.1:54/udp => stops no route",
    );
}

#[test]
fn each_environment_and_each_overlay_is_a_cluster() {
    let spec = "gateways: {edge: {ingress: nginx}}\ncomponents: {web: {ports: 80, route: example.com}}\n\
                environments: {prod: {namespace: prod}, dev: {namespace: dev}}";
    let overlay = |stage: &str| format!("namespace: {stage}\nresources: [../../base]");
    let overlays = Scratch::with(&[
        ("base/kustomization.yaml", "resources: [all.yaml]"),
        ("base/all.yaml", &pipe(&["-", "-e", "dev"], spec).ok()),
        ("overlays/prod/kustomization.yaml", &overlay("prod")),
        ("overlays/dev/kustomization.yaml", &overlay("dev")),
    ]);
    for scratch in [Scratch::with(&[("spec.yaml", spec)]), overlays] {
        let trace = |more: &[&str]| scratch.render(&[&["trace", "http://example.com"], more].concat());
        let mut all = outcomes(&trace(&["-o", "json"]));
        all.sort();
        assert_eq!(all, ["arrives dev/web", "arrives prod/web"]);
        assert!(trace(&[]).ok().contains("Through nginx, in prod:"));
        for flag in ["-e", "--cluster"] {
            assert_eq!(outcomes(&trace(&["-o", "json", flag, "dev"])), ["arrives dev/web"]);
        }
        assert!(trace(&["--cluster", "prd"]).fails(2).contains("did you mean `prod`?"));
    }
}

#[test]
fn what_only_another_stage_has_is_no_proof() {
    let objects = Vec::from_iter(SHOP.split("---\n"));
    for (position, title) in [(0, "Gateway edge"), (2, "Service api")] {
        let mut others = objects.clone();
        let scratch =
            Scratch::with(&[("prod/own.yaml", others.remove(position)), ("dev/own.yaml", &backends("a"))]);
        scratch.write("common/all.yaml", others.join("---\n"));
        let trace = |cluster| outcomes(&scratch.render(&["trace", CART, "-ojson", "--cluster", cluster]));
        assert_eq!(trace("prod"), ["arrives shop/api"]);
        assert_eq!(trace("dev"), [format!("unknown the inputs have {title} only for another cluster")]);
    }
}

#[test]
fn a_wrong_question_or_input_is_refused() {
    let scratch = Scratch::with(&[("shop.yaml", SHOP)]);
    for (arguments, expected) in [
        (&["shop.example.com"][..], "write a URL"),
        (&["ftp://shop.example.com"], "neither http nor https"),
        (&["https://"], "write a URL"),
        (&["shop:0"], "no port"),
        (&["shop:80/x"], "write a URL"),
        (&[CART, "--header", "x"], "NAME: VALUE"),
        (&[CART, "--method", "A B"], "one word"),
        (&[CART, "--via", "shop/edgy"], "did you mean `shop/edge`?"),
        (&[CART, "--client", "shop/apy"], "did you mean `shop/api`?"),
        (&[CART, "nowhere"], "nowhere"),
    ] {
        let said = scratch.render(&[&["trace"], arguments].concat()).fails(2);
        assert!(said.contains(expected), "{arguments:?}: {said}");
    }
    let invalid = SHOP.replace("[{port: 80,", "[{port: 0,");
    assert!(pipe(&["trace", CART, "-"], invalid).fails(1).starts_with("error["));
}
