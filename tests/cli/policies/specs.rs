//! The policies that `from` and `network` give.

use super::*;

/// `NAME: PEERS on PORTS; …` for each policy in the output.
fn policies(spec: &str, arguments: &[&str]) -> Vec<String> {
    let labels = |selector: &Value| {
        let values = selector["matchLabels"].as_object().into_iter().flat_map(|all| all.values());
        Some(Vec::from_iter(values.filter_map(Value::as_str)).join(","))
            .filter(|text| !text.is_empty())
            .unwrap_or("*".into())
    };
    let peer = |peer: &Value| match (peer["ipBlock"]["cidr"].as_str(), peer.get("namespaceSelector")) {
        (Some(range), _) => range.to_owned(),
        (_, Some(namespaces)) => format!("{}/{}", labels(namespaces), labels(&peer["podSelector"])),
        _ => labels(&peer["podSelector"]),
    };
    let rule = |rule: &Value| {
        let peers = Vec::from_iter(items(&rule["from"]).iter().map(peer)).join(" ");
        let ports =
            Vec::from_iter(items(&rule["ports"]).iter().map(|port| port["port"].to_string())).join(" ");
        format!(
            "{} on {}",
            if peers.is_empty() { "anyone" } else { &peers },
            if ports.is_empty() { "any" } else { &ports }
        )
    };
    let describe = |policy: &Value| {
        let rules = Vec::from_iter(items(&policy["spec"]["ingress"]).iter().map(rule));
        format!("{}: {}", policy["metadata"]["name"].as_str().unwrap(), rules.join("; "))
    };
    services(spec, arguments).iter().filter(|one| one["kind"] == "NetworkPolicy").map(describe).collect()
}

#[test]
fn derived_callers_get_their_own_ports_alone() {
    let nginx = "gateways: {edge: {ingress: nginx, issuer: ca, pods: edge/nginx}}";
    let google = "gateways: {edge: {ingress: gce, pods: 10.0.0.0/23}}";
    let alb = "gateways: {edge: {ingress: alb, reach: public, pods: 10.0.0.0/16}}";
    let routed = "a: {ports: {http: 80:8080, admin: 81}, from: [], route: a.example.com}";
    let checked = "a: {ports: 80, from: [], route: {host: a.example.com, annotations: {alb.ingress.kubernetes.io/healthcheck-port: 81}}}";
    for (top, components, expected) in [
        (nginx, routed, "a: edge/nginx on 8080"),
        (
            &format!("{nginx}\nnetwork: {{default: deny}}"),
            routed,
            "a: edge/nginx on 8080 | a-acme-solver: edge/nginx on 8089 | a-default-deny: ",
        ),
        (google, routed, "a: 10.0.0.0/23 35.191.0.0/16 130.211.0.0/22 on 8080"),
        (alb, checked, "a: 10.0.0.0/16 on 80 81"),
        (
            "gateways: {edge: {gateway: edge, pods: shop/proxy}}\nnetwork: {default: deny}",
            routed,
            "a: proxy on 8080 | a-edge-gateway: anyone on any | a-default-deny: ",
        ),
        (
            "network: {scrapers: watch/*}",
            "a: {ports: 80, from: [], scrape: {port: 9090}}",
            "a: watch/* on 9090",
        ),
        ("", "a: {expose: headless, from: ['*/a=b,c=d']}", "a: */b,d on any; a on any"),
        ("", "a: {ports: 80, perPod: {count: 2}, from: []}", "a-0: a on 80 | a-1: a on 80"),
        ("platform: aws", "a: {ports: 80, expose: public, allow: 8.8.8.0/24, from: []}", "a: anyone on 80"),
        (
            "platform: gke",
            "a: {ports: 80, expose: public, allow: 8.8.8.0/24, preserveClientIP: true, from: []}",
            "a: 8.8.8.0/24 on 80",
        ),
        (
            "",
            "a: {ports: 80, from: [b, off]}, b: {ports: 80, patch: {spec: {selector: {tier: x}}}}, off: {ports: 80, enabled: false}",
            "a: b,x on 80",
        ),
        (
            "",
            "a: {ports: 80, selector: 'app=a,role=main', from: []}, all: {ports: [80, 81], selector: app=a}",
            "a: anyone on 81",
        ),
        ("defaults: {from: []}", "a: {externalName: example.com}, b: {ports: {from: 80}}", "b: "),
    ] {
        let spec = format!("namespace: shop\n{top}\ncomponents: {{{components}}}");
        assert_eq!(policies(&spec, &[]).join(" | "), expected, "{spec}");
    }
    assert_eq!(
        policies("network: {default: deny}\ncomponents: {a: {ports: 80}, b: {ports: 80}}", &["--only", "b"]),
        ["b: "]
    );
}

#[test]
fn each_spec_of_a_namespace_shuts_it_with_a_policy_of_its_own() {
    let spec =
        |name| format!("namespace: shop\nnetwork: {{default: deny}}\ncomponents: {{{name}: {{ports: 80}}}}");
    let scratch = Scratch::with(&[("a.yaml", &spec("a")), ("b.yaml", &spec("b"))]);
    scratch.render(&["a.yaml", "b.yaml", "-k", "out"]).ok();
    let listed = scratch.read("out/kustomization.yaml");
    assert!(listed.contains("a-default-deny") && listed.contains("b-default-deny"), "{listed}");
    assert_eq!(scratch.render(&["check", ".", "-o", "json"]).ok(), "");
}

#[test]
fn a_caller_that_is_not_known_is_an_error_that_names_the_key() {
    let routed = "a: {ports: 80, from: [], route: a.example.com}";
    for (top, components, expected) in [
        ("gateways: {edge: {ingress: nginx}}", routed, "needs `pods`"),
        (
            "gateways: {edge: {gateway: edge, controller: cilium, pods: kube-system/*}}",
            routed,
            "Cilium's gateway",
        ),
        (
            "gateways: {edge: {ingress: nginx, pods: edge/*}}\nenvironments: {prod: {gateways: {edge: {ingress: alb}}}}",
            routed,
            "needs `pods`",
        ),
        ("", "a: {ports: 80, from: [], scrape: true}", "`network.scrapers`"),
        ("", "a: {ports: 80, selector: false, from: []}", "selects no pods"),
        ("", "a: {ports: 80, endpoints: 10.0.0.1, from: []}", "selects no pods"),
        ("", "a: {ports: 80, from: b}, b: {externalName: example.com}", "selects no pods"),
        ("", "a: {ports: 80, from: [wbe]}, web: {ports: 80}", "did you mean `web`"),
        ("", "a: {ports: 80, from: 10.0.0.0/33}", "not a CIDR"),
        ("", "a: {ports: 80, from: 'shop/'}", "selector"),
        ("", "a: {ports: 80, from: 'shop/a b'}", "selector"),
        ("", "a: {ports: 80, from: }", "protection-unset"),
        ("values: {peers: null}", "a: {ports: 80, from: '{{ values.peers }}'}", "protection-unset"),
        ("values: {peers: null}", "a: {ports: {port: 80, from: '{{ values.peers }}'}}", "protection-unset"),
        (
            "values: {mode: null}\nnetwork: {default: '{{ values.mode }}'}",
            "a: {ports: 80}",
            "protection-unset",
        ),
        ("defaults: {ports: [{port: 80, from: []}]}", "a: {ports: [81]}", "protection-unset"),
        ("network: {default: deny}", "a: {ports: 80}, a-default-deny: {ports: 80}", "another NetworkPolicy"),
    ] {
        let errors = pipe(&["check", "-"], format!("{top}\ncomponents: {{{components}}}"));
        let text = errors.stdout.clone() + &errors.stderr;
        assert!(errors.code == 1 && text.contains(expected) && !text.contains("policy-blocks"), "{errors:?}");
    }
}

struct Component {
    /// The component whose selector and namespace it has.
    pods: usize,
    /// The pods' ports behind `http` and `metrics`.
    targets: [usize; 2],
    /// That of the component, and that of `metrics`.
    from: [Option<Vec<usize>>; 2],
    expose: &'static str,
    /// The components that share the requests of its route.
    route: Vec<usize>,
    is_scraped: bool,
}

const COMPONENTS: usize = 4;
/// The other callers, by their positions after the components.
const OTHERS: [(&str, &str); 4] =
    [("billing", "worker"), ("edge", "proxy"), ("watch", "prometheus"), ("n0", "stranger")];
const GATEWAY: usize = COMPONENTS + 1;
const SCRAPER: usize = COMPONENTS + 2;

fn random_components(random: &mut fastrand::Rng) -> Vec<Component> {
    let mut all: Vec<Component> = Vec::new();
    for own in 0..COMPONENTS {
        let mut from = |odds| {
            (random.u8(..odds) == 0).then(|| Vec::from_iter((0..=COMPONENTS).filter(|_| random.u8(..3) == 0)))
        };
        let from = [from(2), from(5)];
        let pods = if own > 0 && random.u8(..3) == 0 { all[own - 1].pods } else { own };
        let partner = (0..own).find(|&other| all[other].pods % 2 == pods % 2 && random.bool());
        let route = if random.bool() { [own].into_iter().chain(partner).collect() } else { Vec::new() };
        let expose = *random.choice(&["cluster", "cluster", "cluster", "headless", "node"]).unwrap();
        all.push(Component {
            pods,
            targets: [random.usize(8080..8082), random.usize(9090..9092)],
            from,
            expose,
            route,
            is_scraped: random.bool(),
        });
    }
    all
}

fn spec_of(all: &[Component], denies: bool) -> Value {
    let peers = |from: &Option<Vec<usize>>| {
        let name =
            |&peer: &usize| if peer < COMPONENTS { format!("c{peer}") } else { "billing/worker".into() };
        json!(from.as_ref().map(|peers| Vec::from_iter(peers.iter().map(name))))
    };
    let component = |(index, one): (usize, &Component)| {
        let split = Value::from_iter(one.route.iter().map(|share| (format!("c{share}"), 1)));
        let route =
            json!({"host": format!("c{index}.example.com"), "split": (one.route.len() > 1).then_some(split)});
        let metrics = json!({"port": 90, "targetPort": one.targets[1], "from": peers(&one.from[1])});
        let component = json!({
            "namespace": format!("n{}", one.pods % 2),
            "selector": format!("p{}", one.pods),
            "ports": {"http": format!("80:{}", one.targets[0]), "metrics": metrics},
            "from": peers(&one.from[0]),
            "expose": one.expose,
            "route": (!one.route.is_empty()).then_some(route),
            "scrape": one.is_scraped.then_some("metrics"),
        });
        (format!("c{index}"), component)
    };
    json!({
        "gateways": {"edge": {"gateway": "edge/edge", "pods": "edge/*"}},
        "monitoring": {"serviceMonitors": true},
        "network": {"default": if denies { "deny" } else { "allow" }, "scrapers": "watch/prometheus"},
        "components": Value::from_iter(all.iter().enumerate().map(component)),
    })
}

/// What the manual says of a call to `port` of the pods numbered `pods`.
fn is_meant(all: &[Component], denies: bool, caller: usize, pods: usize, port: usize) -> bool {
    let on_pods = || all.iter().enumerate().filter(|(_, one)| one.pods == pods);
    if !denies && on_pods().all(|(_, one)| one.from == [None, None]) {
        return true;
    }
    let is_caller =
        |peer: usize| peer == caller || (peer.max(caller) < COMPONENTS && all[peer].pods == all[caller].pods);
    let slot = usize::from(port >= 9090);
    let on_port = || on_pods().filter(|(_, one)| one.targets[slot] == port);
    let from = |one: &Component| one.from[slot].clone().or(one.from[0].clone());
    let is_shut = denies || on_port().any(|(_, one)| from(one).is_some());
    on_port().any(|(index, one)| {
        !is_shut
            || from(one).is_some_and(|peers| peers.into_iter().any(is_caller))
            || (caller == GATEWAY && slot == 0 && all.iter().any(|other| other.route.contains(&index)))
            || (caller == SCRAPER && slot == 1 && one.is_scraped)
            || (one.expose == "headless" && is_caller(index))
            || one.expose == "node"
    })
}

/// Evaluates the output by itself. Each end is a namespace and a name.
fn is_let_in(objects: &[Value], from: (&str, &str), to: (&str, &str), port: usize) -> bool {
    let takes = |selector: &Value, name: &str| {
        selector["matchLabels"].as_object().is_none_or(|all| all.values().all(|one| one == name))
    };
    let is_on = |one: &&Value| {
        one["kind"] == "NetworkPolicy"
            && one["metadata"]["namespace"] == to.0
            && takes(&one["spec"]["podSelector"], to.1)
    };
    let is_peer = |peer: &Value| {
        peer.get("namespaceSelector").map_or(from.0 == to.0, |selector| takes(selector, from.0))
            && takes(&peer["podSelector"], from.1)
    };
    let allows = |rule: &Value| {
        rule.get("from").is_none_or(|peers| items(peers).iter().any(is_peer))
            && rule.get("ports").is_none_or(|ports| items(ports).iter().any(|one| one["port"] == port))
    };
    let mut policies = objects.iter().filter(is_on).peekable();
    policies.peek().is_none() || policies.any(|policy| items(&policy["spec"]["ingress"]).iter().any(allows))
}

#[test]
fn policies_let_in_exactly_the_stated_and_the_derived_callers() {
    let mut random = seeded();
    for _ in 0..case_count(60) {
        let (all, denies) = (random_components(&mut random), random.u8(..3) == 0);
        let spec = spec_of(&all, denies).to_string();
        let objects = services(&spec, &[]);
        let of_components = all.iter().map(|one| (format!("n{}", one.pods % 2), format!("p{}", one.pods)));
        let ends = Vec::from_iter(
            of_components.chain(OTHERS.map(|(namespace, name)| (namespace.into(), name.into()))),
        );
        let mut workloads = String::new();
        for (caller, from) in ends.iter().enumerate() {
            let mut addresses = Vec::new();
            for (index, (one, to)) in all.iter().zip(&ends).enumerate() {
                for port in [8080, 8081, 9090, 9091, 22] {
                    let expected = is_meant(&all, denies, caller, one.pods, port);
                    assert_eq!(
                        is_let_in(&objects, (&from.0, &from.1), (&to.0, &to.1), port),
                        expected,
                        "{from:?} to {to:?} on {port}\n{spec}"
                    );
                    let dialled = if one.expose == "headless" { port } else { 80 };
                    let address = json!({"name": format!("URL_{index}"), "value": format!("http://c{index}.{}.svc:{dialled}", to.0)});
                    addresses.extend((expected && port == one.targets[0]).then_some(address));
                }
            }
            if all.get(caller).is_none_or(|one| one.pods == caller) {
                let own =
                    workload(&format!("{}/{}", from.0, from.1), "", &format!("env: {}", json!(addresses)));
                workloads += &own.replace("{app:", "{app.kubernetes.io/name:");
            }
        }
        let found = codes(&[("spec.yaml", &spec), ("workloads.yaml", &workloads)]);
        assert!(!found.contains("policy-"), "{found}\n{spec}");
    }
}

#[test]
fn the_teams_example_runs_under_default_deny() {
    let teams = project("examples/teams").display().to_string();
    for environment in ["dev", "prod-eu"] {
        let verdict = |call: &[&str]| {
            let run = pipe(
                &[&["trace", call[0], &teams, "-e", environment, "-o", "json"], &call[1..]].concat(),
                "",
            );
            run.lines()[0]["verdict"].clone()
        };
        assert_eq!(verdict(&["ledger.payments:8443", "--client", "payments/checkout"]), "arrives");
        assert_eq!(verdict(&["ledger.payments:8443", "--client", "storefront/site"]), "stops");
    }
}
