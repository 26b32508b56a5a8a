//! `render check --fix`: what it mends, and what it leaves to a person.

mod files;
mod opening;
mod property;
mod sharing;

use crate::support::*;

/// A Service manifest with these lines under `spec`.
fn service(spec: &str) -> String {
    let lines: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    format!("apiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  selector: {{app: web}}\n{lines}")
}

/// Fixes the whole folder, and asserts that a second run has nothing to do.
#[track_caller]
fn fix(scratch: &Scratch) -> Run {
    let run = scratch.render(&["check", "--fix", "."]);
    assert_ne!(run.code, 2, "{}", run.stderr);
    assert_eq!(scratch.render(&["check", "--diff", "."]).stdout, "", "a second run would change more");
    run
}

/// Asserts that the file becomes `right`, which passes.
#[track_caller]
fn assert_mended(name: &str, wrong: &str, right: &str) {
    let scratch = Scratch::with(&[(name, wrong)]);
    let run = fix(&scratch);
    assert_eq!(scratch.read(name), right, "{}", run.stderr);
    run.ok();
}

/// Asserts that the file is wrong and stays so. Gives what `--fix` says.
#[track_caller]
fn assert_left(name: &str, wrong: &str) -> String {
    let scratch = Scratch::with(&[(name, wrong)]);
    let run = scratch.render(&["check", "--fix", "--deny", "warnings", "."]);
    assert_eq!((scratch.read(name).as_str(), run.code), (wrong, 1), "{}", run.stderr);
    run.stderr
}

#[test]
fn a_slip_in_a_manifest_is_mended() {
    let right = "\
apiVersion: v1 # core
kind: Service
metadata:
  name: web
  labels: {version: \"1.10\", beta: \"yes\"}
  annotations:
    prometheus.io/scrape: \"true\"
spec:
  type: ClusterIP
  clusterIP: None
  internalTrafficPolicy: 'Cluster'
  selector: {app: web}
  ports:
  - name: http
    port: 80
    targetPort: 8080
    protocol: TCP
";
    for (meant, written) in [
        ("v1 #", "V1 #"),
        ("kind: Service", "kind: service"),
        ("kind: Service", "kind: Servcie"),
        ("apiVersion", "apiversion"),
        ("\"1.10\"", "1.10"),
        ("\"yes\"", "yes"),
        ("\"true\"", "true"),
        ("\"true\"", "\"ture\""),
        ("scrape", "scrap"),
        ("ClusterIP", "ClusterIp"),
        ("None", "none"),
        ("'Cluster'", "'cluster'"),
        ("selector", "selectr"),
        ("name: http", "name: HTTP"),
        ("port: 80\n", "port: \"80\"\n"),
        ("8080", "'8080'"),
        ("targetPort", "target_port"),
        ("TCP", "tcp"),
    ] {
        assert_mended("web.yaml", &right.replace(meant, written), right);
    }
}

#[test]
fn a_slip_in_a_spec_is_mended() {
    let right = "\
namespace: shop
values: {team: a}
defaults:
  labels:
    team: \"{{ values.team }}\"
    owner: \"{{ values.team }}-ops\" # for paging
components:
  backend:
    ports: {metrics: 9090, dns: 53/udp, ui: {port: 80, targetPort: 8080}}
    expose: headless
    scrape: {port: metrics}
environments:
  staging: {}
  prod:
    extends: staging
    components: {backend: {notReady: true}}
";
    for (meant, written) in [
        ("namespace", "Namespace"),
        ("labels", "lables"),
        ("\"{{ values.team }}\"", "{{ values.team }}"),
        ("\"{{ values.team }}-ops\"", "{{ values.team }}-ops"),
        ("\ncomponents", "\ncomponets"),
        ("ports", "port"),
        ("udp", "upd"),
        ("targetPort", "targetport"),
        ("headless", "headles"),
        ("port: metrics", "port: metrcis"),
        ("extends: staging", "extends: stagnig"),
        ("{backend", "{bakend"),
    ] {
        assert_mended("spec.yaml", &right.replace(meant, written), right);
    }
}

#[test]
fn a_mistake_that_another_hides_is_mended_in_the_same_run() {
    let wrong = service("prots:\n- {port: \"80\", protcol: tcp}");
    assert_mended("web.yaml", &wrong, &service("ports:\n- {port: 80, protocol: TCP}"));
}

#[test]
fn a_port_is_named_in_the_style_of_its_file() {
    assert_mended(
        "web.yaml",
        &service("ports:\n  -   port: 80 # web\n      targetPort: 8080\n  - {port: 53, protocol: UDP}"),
        &service(
            "ports:\n  -   name: port-80\n      port: 80 # web\n      targetPort: 8080\n  \
             - {name: port-53-udp, port: 53, protocol: UDP}",
        ),
    );
    assert_mended(
        "web.yaml",
        &service("ports: [{port: 80, protocol: tcp}, {port: 53, protocol: upd}]"),
        &service(
            "ports: [{name: port-80, port: 80, protocol: TCP}, {name: port-53-udp, port: 53, protocol: UDP}]",
        ),
    );
    let json = |first: &str, second: &str| {
        format!(
            "{{\"apiVersion\": \"v1\", \"kind\": \"Service\", \"metadata\": {{\"name\": \"web\"}},\n \
             \"spec\": {{\"selector\": {{\"app\": \"web\"}}, \"ports\": [{{{first}\"port\": 80}}, {{\n    \
             {second}\"port\": 81\n}}]}}}}\n"
        )
    };
    assert_mended(
        "web.json",
        &json("", ""),
        &json("\"name\": \"port-80\", ", "\"name\": \"port-81\",\n    "),
    );
}

#[test]
fn what_has_several_answers_is_left() {
    for spec in [
        "ports: [{port: 80, protocol: STCP}]",
        "ports: [{port: 3389, protocol: RDP}]",
        "ports: [{port: \"010\"}]",
        "ports: [{port: 80, name: my_port}]",
        "ports: [{port: 80}]\ninternalIPs: [10.0.0.1]",
    ] {
        assert_left("web.yaml", &service(spec));
    }
    assert_left("web.yaml", &service("ports: [{port: 80}]").replace("name: web", "name: Web"));
    // Its endpoints decide the names.
    assert_left(
        "web.yaml",
        &service("ports: [{port: 80}, {port: 81}]").replace("  selector: {app: web}\n", ""),
    );
    assert_left("spec.yaml", "values: {debug: no}\ncomponents: {web: {ports: 80}}\n");
    assert_left("spec.yaml", "components: {web: {ports: {http: 80}, scrape: {port: https}}}\n");
}

#[test]
fn a_fix_that_would_bring_a_finding_is_held_back() {
    let said = assert_left("web.yaml", &service("ports: [{port: 80, targetport: 99999}]"));
    assert!(said.contains("held back: web.yaml:7: Replace `targetport` with `targetPort`, since"), "{said}");
    assert!(said.contains("it would bring `port-out-of-range`"), "{said}");
}

#[test]
fn no_service_is_opened() {
    const SCHEME: &str = "service.beta.kubernetes.io/aws-load-balancer-scheme";
    let annotated = |annotation: &str| {
        let manifest = service("type: LoadBalancer\nports: [{port: 443}]");
        manifest.replace("spec:", &format!("  annotations: {{{annotation}}}\nspec:"))
    };
    let manifests = [
        service("type: loadbalancer\nports: [{port: 80}]"),
        service("tpye: NodePort\nports: [{port: 80}]"),
        service("externalIps: [203.0.113.7]\nports: [{port: 80}]"),
        annotated(&format!("{SCHEME}: internet-facng")),
        annotated(&format!("{SCHEME}e: internet-facing")),
        annotated("service.beta.kubernetes.io/azure-load-balancer-internal: flase"),
    ];
    let specs = [
        "components: {web: {ports: 80, expose: pubic}}",
        "components: {web: {ports: 80, expose: nodee}}",
        "platform: aws\ncomponents: {web: {ports: 80, expose: privat}}",
        "components: {web: {ports: 80, exopse: node}}",
        "values: {how: node}\ncomponents: {web: {ports: 80, expose: {{ values.how }}}}",
        "defaults: {expose: node}\ncomponets: {web: {ports: 80}}",
        "gateways: {edge: {ingress: nginx}}\ncomponents: {web: {ports: 80, ruote: example.com}}",
        "platform: aws\ndefaults: {allow: 10.0.0.0/16}\ncomponents: {web: {ports: 80, expose: public, alow: 10.0.0.0/8}}",
        "components: {web: {ports: {a: 80}, expose: node}}\nenvironments: {dev: {components: {web: {prots: {b: 22}}}}}",
    ];
    let manifests = manifests.iter().map(|text| ("web.yaml", text.as_str()));
    for (name, text) in manifests.chain(specs.map(|text| ("spec.yaml", text))) {
        let said = assert_left(name, text);
        assert!(said.contains("since it may open the Service web"), "{text}\n{said}");
    }
}

#[test]
fn a_service_that_is_plainly_exposed_is_mended_and_can_be_narrowed() {
    assert_mended(
        "web.yaml",
        &service(
            "type: LoadBalancer\nloadBalancerSourceRange: [10.0.0.0/8]\nports: [{port: '80', protocol: tcp}]",
        ),
        &service(
            "type: LoadBalancer\nloadBalancerSourceRanges: [10.0.0.0/8]\nports: [{port: 80, protocol: TCP}]",
        ),
    );
    let right = "platform: aws\ncomponents: {web: {ports: 443, expose: public, allow: 10.0.0.0/8}}\n";
    assert_mended("spec.yaml", &right.replace("allow", "alow").replace("ports", "prots"), right);
}

#[test]
fn a_fix_that_is_held_back_does_not_stop_its_neighbours() {
    let wrong = "\
defaults: {lables: {team: a}, exopse: node}
components:
  web: {prots: 80, expose: cluster}
  admin: {ports: 81, stiky: true, expose: pubic, notready: true}
  api: {ports: 82}
";
    let scratch = Scratch::with(&[("spec.yaml", wrong)]);
    assert_eq!(fix(&scratch).code, 1);
    let mended = [("lables", "labels"), ("prots", "ports"), ("stiky", "sticky"), ("notready", "notReady")];
    let expected =
        mended.iter().fold(wrong.to_owned(), |text, (written, meant)| text.replace(written, meant));
    assert_eq!(scratch.read("spec.yaml"), expected);
}

/// With a check for each fix, or a trial for each that is held back, this would end at the limit on trials.
#[test]
fn thousands_of_fixes_take_a_few_trials() {
    let spec = |ports: &str| {
        let component = |number| {
            let expose = if number % 4 == 0 { "pubic" } else { "cluster" };
            format!("  web-{number}: {{{ports}: 80, expose: {expose}}}\n")
        };
        format!("components:\n{}", (0..2000).map(component).collect::<String>())
    };
    let scratch = Scratch::with(&[("spec.yaml", &spec("prots"))]);
    let said = scratch.render(&["check", "--fix", "."]).stderr;
    assert!(said.ends_with("held back: 400 more\nMade 2000 fixes in 1 file.\n"), "{said}");
    assert!(scratch.read("spec.yaml") == spec("ports"));
}

#[test]
fn what_is_left_is_reported_as_check_reports_it() {
    let scratch = Scratch::with(&[("web.yaml", &service("ports: [{port: 0, protocol: tcp}]"))]);
    let fixed = scratch.render(&["check", "--fix", "-o", "json", "."]);
    let checked = scratch.render(&["check", "-o", "json", "."]);
    assert_eq!(fixed.findings(), ["port-out-of-range web.yaml:7"]);
    assert_eq!((fixed.code, &fixed.stdout), (checked.code, &checked.stdout));
    let said = "fixed: web.yaml:7: Replace `tcp` with `TCP`\nMade 1 fix in 1 file.\n";
    assert_eq!(fixed.stderr, checked.stderr + said);
}

#[test]
fn a_finding_that_is_not_reported_is_not_fixed() {
    let annotated = service("ports: [{port: 80}]")
        .replace("spec:", "  annotations: {prometheus.io/scrap: 'true'}\nspec:");
    let scratch = Scratch::with(&[("old.yaml", &annotated)]);
    scratch.render(&["check", "--fix", "--ignore", "annotation-misspelt", "."]).ok();
    scratch.git_init();
    scratch.shell("git add . && git commit -qm one").ok();
    scratch.write("spec.yaml", "components: {api: {prots: 80}}\n");
    scratch.render(&["check", "--fix", "--from", "HEAD", "."]).ok();
    assert_eq!(scratch.read("old.yaml"), annotated);
    assert_eq!(scratch.read("spec.yaml"), "components: {api: {ports: 80}}\n");
}

#[test]
fn diff_shows_the_change_and_writes_nothing() {
    let wrong = "components:\n  web: {prots: 80}\n";
    let scratch = Scratch::with(&[("spec.yaml", wrong)]);
    for flags in [&["--diff"][..], &["--fix", "--diff"]] {
        let run = scratch.render(&[&["check", "."], flags].concat());
        let diff = "--- spec.yaml\n+++ spec.yaml\n@@ -1,2 +1,2 @@\n components:\n-  web: {prots: 80}\n+  web: {ports: 80}\n";
        assert_eq!((run.code, run.stdout.as_str()), (1, diff));
        assert_eq!(scratch.read("spec.yaml"), wrong);
    }
    fix(&scratch).ok();
    assert_eq!(scratch.render(&["check", "--diff", "."]).ok(), "");
}

#[test]
fn standard_input_cannot_be_fixed() {
    let said = pipe(&["check", "--fix", "-"], "components: {web: {prots: 80}}").fails(2);
    assert!(said.contains("cannot fix standard input"), "{said}");
}
