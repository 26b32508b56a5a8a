//! A change that may bear on traffic is judged or named, and any other changed file that no build reads is counted.

use crate::support::*;

const SERVICE: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: db}\nspec: {selector: {app: db}, ports: [{port: 5432}]}\n";
const FLUX: &str = "kustomize.toolkit.fluxcd.io/v1 Kustomization";
const RELEASE: &str = "helm.toolkit.fluxcd.io/v2 HelmRelease";
const ROUTE: &str = "gateway.networking.k8s.io/v1 HTTPRoute";

/// An object named `it`, whose type is given as `VERSION KIND`.
fn object(of: &str, body: &str) -> String {
    let (version, kind) = of.split_once(' ').unwrap();
    format!("apiVersion: {version}\nkind: {kind}\nmetadata: {{name: it}}\n{body}\n")
}

fn diff(scratch: &Scratch, flags: &[&str]) -> Run {
    scratch.render(&[&["diff", "--from", "HEAD", "."], flags].concat())
}

#[track_caller]
fn assert_named(scratch: &Scratch, file: &str, what: &str) {
    let said = diff(scratch, &[]).ok();
    let warning = format!("warning[change-not-judged]: {file} changed, and was not judged (");
    assert!(said.lines().any(|line| line.starts_with(&warning) && line.contains(what)), "{what}: {said}");
    assert!(!said.contains("No changes"), "{said}");
    assert_eq!(diff(scratch, &["--deny", "change-not-judged"]).code, 1, "{said}");
}

/// A repository with the Service, and with `text` in `it.yaml`, which a kustomization may list.
fn repository(text: &str, is_listed: bool) -> Scratch {
    let listing = if is_listed { "resources: [db.yaml, it.yaml]\n" } else { "resources: [db.yaml]\n" };
    let path = if is_listed { "app/it.yaml" } else { "it.yaml" };
    Scratch::committed(&[("app/db.yaml", SERVICE), ("app/kustomization.yaml", listing), (path, text)])
}

#[test]
fn an_edit_to_what_deploys_or_admits_is_named() {
    for (of, body, field) in [
        (
            FLUX,
            "spec: {path: ./app, patches: [{target: {kind: Service}, patch: 'type: OLD'}]}",
            "spec.patches",
        ),
        (FLUX, "spec: {path: ./app, postBuild: {substitute: {TYPE: OLD}}}", "substitute.TYPE"),
        (RELEASE, "spec: {values: {service: {type: OLD}}}", "spec.values.service.type"),
        ("argoproj.io/v1alpha1 Application", "spec: {source: {helm: {values: 'type: OLD'}}}", "helm.values"),
        (
            "networking.k8s.io/v1 NetworkPolicy",
            "spec: {podSelector: {matchLabels: {app: OLD}}}",
            "podSelector",
        ),
        ("gateway.networking.k8s.io/v1 Gateway", "spec: {gatewayClassName: OLD}", "gatewayClassName"),
        ("example.com/v1 Tunnel", "spec: {target: OLD}", "spec.target"),
    ] {
        for (is_listed, file) in [(false, "it.yaml"), (true, "app/it.yaml")] {
            let scratch = repository(&object(of, body), is_listed);
            scratch.write(file, format!("# A comment.\n{}", object(of, body)));
            assert!(!diff(&scratch, &["--deny", "warnings"]).ok().contains("not judged"), "{of}");
            scratch.write(file, object(of, &body.replace("OLD", "hunter2")));
            assert_named(&scratch, file, field);
            assert!(!diff(&scratch, &[]).ok().contains("hunter2"), "a value may be secret");
        }
    }
}

#[test]
fn a_release_needs_no_name_to_be_named() {
    let release = |kind: &str| {
        object(RELEASE, &format!("spec: {{values: {{type: {kind}}}}}")).replace("metadata: {name: it}\n", "")
    };
    let scratch = repository(&release("ClusterIP"), false);
    scratch.write("it.yaml", release("LoadBalancer"));
    assert_named(&scratch, "it.yaml", "HelmRelease changes in spec.values.type");
}

#[test]
fn an_object_that_comes_or_goes_is_named() {
    let redirect = "spec: {rules: [{filters: [{type: RequestRedirect, requestRedirect: {scheme: https}}]}]}";
    for (of, body) in [
        (RELEASE, "spec: {}"),
        (FLUX, "spec: {path: ./app}"),
        ("cilium.io/v2 CiliumNetworkPolicy", "spec: {endpointSelector: {}}"),
        ("gateway.networking.k8s.io/v1 Gateway", "spec: {gatewayClassName: edge}"),
        (ROUTE, redirect),
    ] {
        let scratch = repository(&object(of, body), false);
        scratch.shell("mv it.yaml moved.yaml").ok();
        assert!(!diff(&scratch, &["--deny", "warnings"]).ok().contains("not judged"), "{of}");
        scratch.shell("rm moved.yaml").ok();
        assert_named(&scratch, "it.yaml", "it is removed");
        scratch.commit();
        scratch.write("it.yaml", object(of, body));
        assert_named(&scratch, "it.yaml", "it is added");

        let scratch = repository(&object(of, body), true);
        scratch.write("app/kustomization.yaml", "resources: [db.yaml]\n");
        assert_named(&scratch, "app/kustomization.yaml", "it is removed");
    }
}

#[test]
fn settings_are_named_if_something_deploys_with_them() {
    let settings = |value: &str| object("v1 ConfigMap", &format!("data: {{TYPE: {value}}}"));
    let scratch = repository(&settings("ClusterIP"), true);
    scratch.write("app/it.yaml", settings("LoadBalancer"));
    assert_eq!(diff(&scratch, &[]).ok(), "No changes.\n");

    let reader = "spec: {path: ./app, postBuild: {substituteFrom: [{kind: ConfigMap, name: it}]}}";
    scratch.write("flux.yaml", object(FLUX, reader));
    scratch.commit();
    scratch.write("app/it.yaml", settings("NodePort"));
    assert_named(&scratch, "app/it.yaml", "ConfigMap it changes in data.TYPE");
}

#[test]
fn a_file_for_another_tool_is_named_and_any_other_is_counted() {
    let files = [
        ("tools/helmfile.yaml", "helmfile"),
        ("tools/db.yaml", "values beside a helmfile"),
        ("chart/values.yaml", "part of a Helm chart"),
        ("chart/templates/_helpers.tpl", "part of a Helm chart"),
        ("argo/values-prod.yaml", "Helm values"),
        ("lib/main.jsonnet", "Jsonnet"),
    ];
    let others = [
        ("chart/Chart.yaml", "name: db\n"),
        ("ci.yaml", "a: 1\n"),
        ("db.yaml", SERVICE),
        (".render-config.yaml", "helm: false"),
    ];
    let scratch = Scratch::committed(&[&files.map(|(file, _)| (file, "a: 1\n"))[..], &others].concat());
    for (file, what) in files {
        scratch.write(file, "a: 2\n");
        assert_named(&scratch, file, what);
        scratch.commit();
    }
    scratch.write("ci.yaml", "a: 2\n");
    let counted = "No build reads 1 other changed file. 1 build is incomplete; --verbose says why.";
    assert_eq!(
        diff(&scratch, &["--deny", "warnings"]).ok(),
        format!("Nothing differs in what was read. {counted}\n")
    );
    assert!(diff(&scratch, &["-o", "markdown"]).ok().contains(counted));
    assert!(diff(&scratch, &["-o", "json"]).stderr.contains("No build reads 1 other changed file."));
}

#[test]
fn a_component_that_only_flux_adds_is_named() {
    let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n\
        patches: [{path: type.yaml, target: {kind: Service}}]\n";
    let scratch = repository(&object(FLUX, "spec: {path: ./app, components: [../extra]}"), false);
    scratch.write("extra/kustomization.yaml", component);
    for kind in ["ClusterIP", "LoadBalancer"] {
        scratch.write("extra/type.yaml", format!("- {{op: add, path: /spec/type, value: {kind}}}\n"));
        assert_named(&scratch, "extra/type.yaml", "part of a Component");
        scratch.commit();
    }
    scratch.write("extra/kustomization.yaml", format!("{component}namePrefix: x-\n"));
    assert_named(&scratch, "extra/kustomization.yaml", "part of a Component");
}

#[test]
fn what_does_not_bear_on_traffic_is_not_named() {
    let pod = |labels: &str, image: &str| {
        let template =
            format!("{{metadata: {{labels: {{{labels}}}}}, spec: {{containers: [{{image: {image}}}]}}}}");
        object("apps/v1 Deployment", &format!("spec: {{template: {template}}}"))
    };
    let role =
        |verb: &str| object("rbac.authorization.k8s.io/v1 Role", &format!("rules: [{{verbs: [{verb}]}}]"));
    for (old, new) in [
        (pod("app: db", "v1"), pod("app: db, team: a", "v2")),
        (object(RELEASE, "spec: {interval: 1m}"), object(RELEASE, "spec: {interval: 1h}")),
        (role("get"), role("list")),
    ] {
        let scratch = repository(&old, true);
        scratch.write("app/it.yaml", new);
        assert!(diff(&scratch, &["--deny", "warnings"]).ok().starts_with("No changes."));
    }
    let scratch = repository(&pod("app: db", "v1"), true);
    scratch.write("app/it.yaml", pod("app: other", "v1"));
    assert_named(&scratch, "app/it.yaml", "the Services or policies that select its pods");
}

#[test]
fn a_route_that_loses_a_filter_is_named() {
    let ingress = |annotations: &str| {
        object(
            "networking.k8s.io/v1 Ingress",
            "spec: {defaultBackend: {service: {name: db, port: {number: 5432}}}}",
        )
        .replace("{name: it}", &format!("{{name: it, annotations: {{{annotations}}}}}"))
    };
    let scratch = repository(&ingress("example.com/auth-url: 'https://a.example'"), true);
    scratch.write("app/it.yaml", ingress(""));
    assert_named(&scratch, "app/it.yaml", "loses the filter example.com/auth-url");
}

#[test]
fn a_tree_is_judged_with_the_values_that_it_was_written_with() {
    let spec = "platform: gke\nvalues: {reach: private}\ncomponents: {db: {ports: 5432, expose: '{{ values.reach }}'}}\n";
    for write in
        ["echo 'reach: R' > prod.yaml; render spec.yaml --values prod.yaml", "render spec.yaml --set reach=R"]
    {
        let scratch = Scratch::committed(&[("spec.yaml", spec)]);
        let write = |reach| scratch.shell(&format!("{} -k deploy", write.replace('R', reach))).ok();
        write("private");
        scratch.commit();
        assert_eq!(diff(&scratch, &[]).ok(), "No changes.\n");
        write("public");
        let said = diff(&scratch, &[]).stdout;
        assert!(said.contains(" db in deploy") && said.contains("becomes-public"), "{said}");
        assert!(!said.contains("No build reads"), "{said}");
        let rows = scratch.render(&["report", ".", "-o", "json"]).lines();
        assert!(rows.iter().any(|row| row["reach"] == "public"), "{rows:?}");
        assert_eq!(scratch.render(&["check", ".", "--deny", "exposed"]).code, 1);
    }
}

#[test]
fn a_spec_does_not_hide_an_edit_to_its_output() {
    let spec = "components: {db: {ports: 5432}, web: {ports: 80}}\nenvironments: {dev: {}, prod: {}}\n";
    for (write, file) in [("-k deploy", "deploy/base/service-db.yaml"), ("-e prod -w prod.yaml", "prod.yaml")]
    {
        let scratch = Scratch::committed(&[("spec.yaml", spec)]);
        let write = format!("render spec.yaml {write} --force");
        let open = format!("sed -i 's/^spec:/&\\n  type: LoadBalancer/' {file}");
        scratch.shell(&write).ok();
        assert_eq!(diff(&scratch, &[]).ok(), "No changes.\n");
        scratch.commit();
        scratch.shell(&format!("sed -i s/80/81/ spec.yaml; {write}")).ok();
        assert!(diff(&scratch, &[]).ok().ends_with("\n2 to update.\n"));
        scratch.shell(&open).ok();
        assert_named(&scratch, file, "a generated file that was edited");
        scratch.commit();
        scratch.shell(&write).ok();
        assert_named(&scratch, file, "a generated file whose spec did not change");
    }
}

#[test]
fn an_old_warning_does_not_hide_the_diff() {
    let public = SERVICE.replace("spec: {", "spec: {type: LoadBalancer, ");
    let web = SERVICE.replace("db", "web").replace("5432", "80");
    let config = (".render-config.yaml", "platform: gke\n");
    let scratch = Scratch::committed(&[("db.yaml", &public), ("web.yaml", &web), config]);
    assert_eq!(scratch.render(&["check", ".", "--deny", "exposed"]).code, 1);
    scratch.write("web.yaml", web.replace("spec: {", "spec: {sessionAffinity: ClientIP, "));
    assert!(diff(&scratch, &["--deny", "warnings"]).ok().starts_with("update web"));

    scratch.write("web.yaml", public.replace("db", "web"));
    let run = diff(&scratch, &["--deny", "warnings"]);
    assert!(run.code == 1 && run.stdout.starts_with("update web"), "{run:?}");
}

#[test]
fn each_side_reads_its_own_config() {
    let route = object(
        "networking.k8s.io/v1 Ingress",
        "spec: {ingressClassName: edge, defaultBackend: {service: {name: db, port: {number: 5432}}}}",
    );
    let config = |reach| format!("gateways: {{edge: {{ingress: edge, reach: {reach}}}}}\n");
    let scratch = Scratch::committed(&[
        ("db.yaml", SERVICE),
        ("it.yaml", &route),
        (".render-config.yaml", &config("private")),
    ]);
    scratch.write(".render-config.yaml", config("public"));
    let said = diff(&scratch, &[]).ok();
    assert!(said.contains("route-widened"), "{said}");
}

#[test]
fn a_base_that_loses_its_last_overlay_is_not_created() {
    let scratch = Scratch::committed(&[
        ("base/db.yaml", SERVICE),
        ("base/kustomization.yaml", "resources: [db.yaml]\n"),
        ("prod/kustomization.yaml", "resources: [../base, ns.yaml]\n"),
        ("prod/ns.yaml", &object("v1 Namespace", "")),
    ]);
    scratch.write("prod/kustomization.yaml", "resources: [ns.yaml]\n");
    let changes = diff(&scratch, &["-o", "json"]).lines();
    assert_eq!(
        Vec::from_iter(changes.iter().map(|one| [&one["action"], &one["build"]])),
        [["delete", "prod"]]
    );
}

#[test]
fn the_report_names_the_same_things() {
    let scratch = Scratch::with(&[
        ("db.yaml", SERVICE),
        ("flux.yaml", &object(FLUX, "spec: {path: ./app}")),
        ("release.yaml", &object(RELEASE, "spec: {}")),
        ("argo.yaml", &object("argoproj.io/v1alpha1 Application", "spec: {}")),
        ("policy.yaml", &object("cilium.io/v2 CiliumNetworkPolicy", "spec: {endpointSelector: {}}")),
        ("tunnel.yaml", &object("example.com/v1 Tunnel", "spec: {}")),
        ("helmfile.yaml", "releases: []\n"),
        ("chart/Chart.yaml", "name: db\n"),
    ]);
    let report = scratch.render(&["report", "."]).ok();
    let unseen = report.split_once("Not seen:").unwrap().1;
    for name in
        ["flux.yaml", "release.yaml", "argo.yaml", "policy.yaml", "tunnel.yaml", "helmfile.yaml", "chart ("]
    {
        assert!(unseen.contains(name), "{name}: {unseen}");
    }
}
