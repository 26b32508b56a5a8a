//! Declared clusters under each command: what Flux, Argo CD and the config's `deploy` say that a cluster gets.

mod roots;

use crate::support::*;

const DB: &str = "apiVersion: v1\nkind: Service\nmetadata: {name: db}\nspec:\n  selector: {app: db}\n  ports: [{port: 5432}]\n";
const OPEN: &str = ", patches: [{target: {kind: Service}, patch: '[{\"op\": \"add\", \"path\": \"/spec/type\", \"value\": \"LoadBalancer\"}]'}]";
const URL: &str = "https://git.example.com/team/deploy.git";

/// `more` goes on with its `spec`.
fn flux(name: &str, path: &str, more: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: '{name}', namespace: flux-system}}\n\
         spec: {{path: '{path}', sourceRef: {{kind: GitRepository, name: flux-system}}{more}}}\n"
    )
}

fn argo(name: &str, source: &str, destination: &str) -> String {
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}}}\n\
         spec:\n  source: {{repoURL: '{URL}', {source}}}\n  destination: {{{destination}}}\n"
    )
}

fn set(generator: &str, template: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: all}}\nspec:\n  generators: [{generator}]\n  template:\n    \
         metadata: {{name: 'db-{{{{name}}}}'}}\n    spec: {{source: {{repoURL: '{URL}', path: db}}, destination: {{{template}}}}}\n"
    )
}

/// A bootstrapped cluster `prod` with these apps, and a Service in `db/`.
fn bootstrapped(apps: &str) -> Scratch {
    let root = flux("flux-system", "./clusters/prod", ", prune: true");
    Scratch::committed(&[
        ("clusters/prod/sync.yaml", &root),
        ("clusters/prod/apps.yaml", apps),
        ("db/db.yaml", DB),
    ])
}

/// The values under `keys` in each line of JSON.
fn lines(run: Run, keys: &[&str]) -> Vec<String> {
    let word = |value: &serde_json::Value| value.as_str().map_or(value.to_string(), str::to_owned);
    run.lines().iter().map(|line| Vec::from_iter(keys.iter().map(|key| word(&line[key]))).join(" ")).collect()
}

fn rows(scratch: &Scratch) -> Vec<String> {
    lines(scratch.render(&["report", ".", "-o", "json"]), &["cluster", "service", "type"])
}

fn diff(scratch: &Scratch) -> String {
    scratch.render(&["diff", "--from", "HEAD", "."]).stdout
}

#[test]
fn a_patch_of_an_app_is_a_change_of_its_service_under_any_path() {
    let scratch = bootstrapped(&flux("db", "db", ""));
    scratch.write("clusters/prod/apps.yaml", flux("db", "db", OPEN));
    for path in [".", "db", "clusters"] {
        let run = scratch.render(&["diff", "--from", "HEAD", path, "-o", "json"]);
        assert!(run.stdout.contains("becomes-public") && !run.stderr.contains("not-judged"), "{run:?}");
        assert_eq!(lines(run, &["action", "service", "cluster"]), ["update db prod"]);
    }
}

#[test]
fn a_service_that_moves_within_a_cluster_is_no_change() {
    let scratch = bootstrapped(&flux("db", "db", ""));
    scratch.shell("git mv db data").ok();
    scratch.write("clusters/prod/apps.yaml", flux("data", "data", ""));
    assert_eq!(diff(&scratch), "No changes.\n");
}

#[test]
fn a_dropped_app_deletes_its_services_and_says_so_where_nothing_prunes_them() {
    for (prune, stays) in [(", prune: true", false), ("", true)] {
        let scratch = bootstrapped(&flux("db", "db", prune));
        scratch.write("clusters/prod/apps.yaml", "");
        let said = diff(&scratch);
        assert!(
            said.starts_with("delete db in db in cluster prod\n") && said.ends_with("\n1 to delete.\n"),
            "{said}"
        );
        assert_eq!(said.contains("stays in the cluster"), stays, "{said}");
        assert_eq!(
            lines(scratch.render(&["report", ".", "-o", "json"]), &["cluster", "deployed"]),
            ["null false"]
        );
    }
}

#[test]
fn an_app_that_can_no_longer_be_followed_deletes_nothing_and_is_named() {
    let scratch = bootstrapped(&flux("db", "db", ", prune: true"));
    scratch.write(
        "clusters/prod/apps.yaml",
        flux("db", "db", "").replace("name: flux-system}}", "name: other}}").replace("'db', s", "'far', s"),
    );
    let said = diff(&scratch);
    assert!(!said.contains("delete") && said.contains("apps.yaml changed, and was not judged"), "{said}");
}

#[test]
fn another_revision_is_not_judged() {
    let app = |revision: &str| argo("db", &format!("path: db, targetRevision: {revision}"), "name: prod");
    let scratch = Scratch::committed(&[("app.yaml", &app("v1")), ("db/db.yaml", DB)]);
    scratch.write("app.yaml", app("v2"));
    assert!(diff(&scratch).contains("changes in spec.source.targetRevision"));
}

#[test]
fn naming_a_cluster_in_the_config_changes_nothing() {
    let scratch =
        Scratch::committed(&[("db/db.yaml", DB), ("db/kustomization.yaml", "resources: [db.yaml]")]);
    scratch.write(".render-config.yaml", "deploy: {prod: [db]}");
    assert_eq!(rows(&scratch), ["prod db ClusterIP"]);
    assert_eq!(diff(&scratch), "No changes.\n");
}

#[test]
fn the_hook_wakes_for_an_app_and_for_a_variable() {
    let settings = |kind: &str| {
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: settings}}\ndata: {{TYPE: {kind}}}\n")
    };
    let variables = ", postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}";
    let scratch = bootstrapped(&flux("db", "db", variables));
    scratch.write("clusters/prod/settings.yaml", settings("ClusterIP"));
    scratch.write("db/db.yaml", format!("{DB}  type: ${{TYPE}}\n"));
    scratch.commit();
    for (file, text) in [("settings.yaml", settings("LoadBalancer")), ("apps.yaml", flux("db", "db", OPEN))] {
        let file = format!("clusters/prod/{file}");
        scratch.write(&file, text);
        let run = scratch.render(&["check", "--hook", &file, "-o", "json"]);
        assert_eq!(run.code, 1, "{run:?}");
        assert_eq!(lines(run, &["code", "file", "clusters"]), ["public-datastore db/db.yaml [\"prod\"]"]);
        scratch.shell("git checkout -q .").ok();
    }
}

#[test]
fn a_variable_that_cannot_be_read_is_unknown_until_the_config_gives_it() {
    let scratch =
        bootstrapped(&flux("db", "db", ", postBuild: {substituteFrom: [{kind: Secret, name: secrets}]}"));
    scratch.write("db/db.yaml", format!("{DB}  type: ${{TYPE:=ClusterIP}}\n"));
    let encrypted = "apiVersion: v1\nkind: Secret\nmetadata: {name: secrets}\nstringData: {TYPE: 'ENC[x]'}\nsops: {version: '3'}\n";
    for secret in ["", encrypted] {
        scratch.write("clusters/prod/secrets.yaml", secret);
        scratch.write(".render-config.yaml", "");
        let said = scratch.render(&["check", "."]).ok();
        assert!(said.contains("0 warnings. 1 build is incomplete") && rows(&scratch).is_empty(), "{said}");
        scratch.write(".render-config.yaml", "variables: {TYPE: NodePort}");
        assert_eq!(rows(&scratch), ["prod db NodePort"]);
    }
}

#[test]
fn services_collide_within_a_cluster_and_not_across() {
    let pinned = DB.replace("5432}]", "80, nodePort: 30080}]\n  type: NodePort");
    let apps = |cluster: &str| {
        argo("a", "path: db", "name: eu, namespace: a")
            + &argo("b", "path: db", &format!("name: {cluster}, namespace: b"))
    };
    for (cluster, found) in [("eu", &["node-port-taken [\"eu\"]"][..]), ("us", &[])] {
        let scratch = Scratch::with(&[("apps.yaml", &apps(cluster)), ("db/db.yaml", &pinned)]);
        assert_eq!(lines(scratch.render(&["check", ".", "-o", "json"]), &["code", "clusters"]), found);
    }
}

#[test]
fn a_route_meets_the_gateway_of_its_own_cluster_only() {
    let gateway = "apiVersion: gateway.networking.k8s.io/v1\nkind: Gateway\nmetadata: {name: edge, namespace: edge}\n\
        spec: {gatewayClassName: any, listeners: [{name: http, port: 80, protocol: HTTP}]}\n";
    let route = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: web}\n\
        spec: {parentRefs: [{name: edge, namespace: edge}], rules: [{backendRefs: [{name: web, port: 80}]}]}\n";
    let web = flux("web", "web", ", targetNamespace: shop");
    let scratch = Scratch::with(&[
        ("clusters/eu/apps.yaml", &(flux("edge", "edge", "") + &web)),
        ("clusters/us/apps.yaml", &web),
        ("edge/gateway.yaml", gateway),
        ("web/route.yaml", route),
    ]);
    assert_eq!(
        lines(scratch.render(&["check", ".", "-o", "json"]), &["object", "clusters"]),
        ["HTTPRoute/web [\"eu\"]"]
    );
}

#[test]
fn a_spec_is_deployed_by_the_plugin_or_the_config_in_one_environment() {
    let spec = "components: {web: {ports: 80}}\nenvironments: {dev: {}, prod: {components: {web: {expose: node}}}}\n";
    let plugin = "path: web, plugin: {name: render, env: [{name: ENVIRONMENT, value: prod}]}";
    let scratch = Scratch::with(&[
        ("app.yaml", &argo("web", plugin, "name: eu, namespace: shop")),
        ("web/spec.yaml", spec),
        (".render-config.yaml", "deploy: {lab: ['web/spec.yaml:dev']}"),
    ]);
    assert_eq!(rows(&scratch), ["eu shop/web NodePort", "lab web ClusterIP"]);
}

#[test]
fn clusters_of_a_set_come_from_the_config_and_are_never_guessed() {
    let scratch =
        Scratch::with(&[("set.yaml", &set("{clusters: {}}", "server: '{{server}}'")), ("db/db.yaml", DB)]);
    assert_eq!(rows(&scratch), ["null db ClusterIP"]);
    assert!(scratch.render(&["check", "."]).ok().contains("Name the clusters with `deploy: {NAME: []}`"));
    scratch.write(".render-config.yaml", "deploy: {eu: [], hub: [set.yaml]}");
    assert_eq!(rows(&scratch), ["eu db ClusterIP", "hub db ClusterIP"]);

    let with_function = set("{list: {elements: [{name: eu}]}}", "name: '{{ name | upper }}'");
    for text in [set("{pullRequest: {}}", "name: eu"), with_function] {
        scratch.write("set.yaml", text);
        let said = scratch.render(&["check", ".", "--verbose"]);
        assert!(said.stderr.contains("is not evaluated (set.yaml:"), "{said:?}");
        assert_eq!(rows(&scratch), ["null db ClusterIP"]);
    }
}

#[test]
fn apps_that_deploy_each_other_end_and_an_endless_or_doubling_chain_is_refused() {
    let circle = [
        ("a/b.yaml", &*argo("b", "path: b", "")),
        ("b/a.yaml", &argo("a", "path: a", "")),
        ("b/db.yaml", DB),
    ];
    assert_eq!(rows(&Scratch::with(&circle)), ["in-cluster db ClusterIP"]);

    let named = |end: &str, path: &str| {
        flux(
            &format!("${{NAME}}{end}"),
            path,
            &format!(", postBuild: {{substitute: {{NAME: '${{NAME}}{end}'}}}}"),
        )
    };
    for again in [named("a", "loop"), named("a", "loop") + &named("b", "loop")] {
        let scratch = bootstrapped(&flux("first", "loop", ", postBuild: {substitute: {NAME: x}}"));
        scratch.write("loop/apps.yaml", again);
        let run = scratch.render(&["check", ".", "-o", "json"]);
        assert_eq!(
            (run.code, lines(run, &["code", "file"])),
            (1, vec!["limit-exceeded loop/apps.yaml".to_owned()])
        );
    }
}

#[test]
fn mistakes_in_the_config_are_shown_at_their_lines() {
    let config =
        "repository: [[]]\nvariables: {A: [1]}\ndeploy:\n  prod:\n    - gone\n    - {chart: db, value: x}\n";
    let run = Scratch::with(&[(".render-config.yaml", config), ("db/db.yaml", DB)])
        .render(&["check", ".", "-o", "json"]);
    assert_eq!(
        lines(run, &["code", "line"]),
        ["invalid-config 1", "invalid-config 2", "path-missing 5", "invalid-config 6"]
    );
}

const ROUTE: &str = "apiVersion: gateway.networking.k8s.io/v1\nkind: HTTPRoute\nmetadata: {name: web, namespace: shop}\n\
    spec: {parentRefs: [{name: edge}], rules: [{backendRefs: [{name: db, namespace: data, port: 5432}]}]}\n";
const GRANT: &str = "apiVersion: gateway.networking.k8s.io/v1beta1\nkind: ReferenceGrant\nmetadata: {name: shop, namespace: data}\n\
    spec: {from: [{group: gateway.networking.k8s.io, kind: HTTPRoute, namespace: shop}], to: [{group: '', kind: Service}]}\n";

#[test]
fn a_grant_counts_in_its_own_cluster_only() {
    let apps = flux("db", "db", ", targetNamespace: data") + &flux("web", "web", "");
    let scratch = Scratch::with(&[
        ("clusters/eu/apps.yaml", &(flux("grant", "grant", "") + &apps)),
        ("clusters/us/apps.yaml", &apps),
        ("db/db.yaml", DB),
        ("web/route.yaml", ROUTE),
        ("grant/grant.yaml", GRANT),
    ]);
    let found = lines(scratch.render(&["check", ".", "-o", "json"]), &["code", "clusters"]);
    assert_eq!(
        Vec::from_iter(found.iter().filter(|one| one.contains("grant"))),
        ["reference-grant-missing [\"us\"]"]
    );
}

#[test]
fn a_route_that_is_not_deployed_is_no_way_in_to_a_service_that_is() {
    let scratch = bootstrapped(&flux("db", "db", ", targetNamespace: data"));
    scratch.write("old/route.yaml", format!("{ROUTE}---\n{GRANT}"));
    let rows = scratch.render(&["report", ".", "-o", "json"]).lines();
    assert_eq!((rows[0]["service"].as_str(), items(&rows[0]["routes"])), (Some("data/db"), &[][..]));
}

#[test]
fn the_hook_fails_on_what_a_change_breaks_in_another_build_and_on_no_old_warning() {
    let apps = flux("db", "db", ", targetNamespace: data") + &flux("web", "web", "");
    let scratch = bootstrapped(&(flux("grant", "grant", "") + &apps));
    scratch.write("web/route.yaml", ROUTE);
    scratch.write("grant/grant.yaml", GRANT);
    scratch.write("db/db.yaml", format!("{DB}  type: LoadBalancer\n"));
    scratch.commit();
    scratch.write("db/cache.yaml", DB.replace("db", "cache"));
    assert!(scratch.render(&["check", "--hook", "db/cache.yaml"]).ok().contains("public-datastore"));

    scratch.write("grant/grant.yaml", GRANT.replace("namespace: shop", "namespace: blog"));
    let run = scratch.render(&["check", "--hook", "grant/grant.yaml", "-o", "json"]);
    assert_eq!((run.code, run.findings()), (1, vec!["reference-grant-missing web/route.yaml:4".to_owned()]));
}

#[test]
fn the_editor_shows_a_file_as_it_is_deployed() {
    let scratch = bootstrapped(&flux("db", "db", OPEN));
    let findings = editor::Editor::start(RENDER.as_ref(), &scratch.path("")).open("db/db.yaml", DB);
    assert_eq!(Vec::from_iter(findings.iter().map(|one| &one["code"])), ["public-datastore"]);
    assert!(findings[0]["message"].as_str().unwrap().contains("in cluster prod"));
}

#[test]
fn a_folder_that_a_plugin_deploys_need_not_build_as_it_is() {
    for (source, expected) in
        [("path: app, plugin: {name: own}", &[][..]), ("path: app", &["kustomize-refuses"])]
    {
        let scratch = Scratch::with(&[
            ("apps.yaml", &argo("app", source, "namespace: shop")),
            ("app/kustomization.yaml", "resources: [written-by-the-plugin.yaml]\n"),
        ]);
        assert_eq!(lines(scratch.render(&["check", ".", "-o", "json"]), &["code"]), expected, "{source}");
    }
}

#[test]
fn a_trap_of_client_side_apply_is_none_under_flux() {
    let dns = DB.replace("{port: 5432}", "{name: tcp, port: 53}, {name: udp, port: 53, protocol: UDP}");
    for (app, expected) in [
        (flux("db", "./db", ""), &[][..]),
        (argo("db", "path: db", "namespace: shop"), &["port-shared-by-protocols"]),
    ] {
        let scratch = Scratch::with(&[("apps.yaml", &app), ("db/db.yaml", &dns)]);
        assert_eq!(lines(scratch.render(&["check", ".", "-o", "json"]), &["code"]), expected, "{app}");
    }
}

#[test]
fn a_port_that_a_variable_hides_is_shown_as_unknown() {
    let table = Scratch::with(&[("db.yaml", &DB.replace(" [{port: 5432}]", "\n  - port: ${PORT}"))])
        .render(&["report", "."])
        .stdout;
    assert!(table.contains(" ?/TCP"), "{table}");
}

#[test]
fn a_variable_that_the_app_above_fills_in_from_a_secret_is_not_undefined() {
    let patch = OPEN.replace("LoadBalancer", "${TYPE}");
    let secret = ", postBuild: {substituteFrom: [{kind: Secret, name: unseen}]}";
    for own in ["", ", postBuild: {substitute: {OTHER: a}}"] {
        for (above, expected) in [(secret, &[][..]), ("", &["variable-undefined"])] {
            let scratch = bootstrapped(&flux("all", "./apps", above));
            scratch.write("apps/db.yaml", flux("db", "./db", &format!("{patch}{own}")));
            assert_eq!(
                lines(scratch.render(&["check", ".", "-o", "json"]), &["code"]),
                expected,
                "{own}{above}"
            );
        }
    }
}

#[test]
fn a_value_that_the_app_above_leaves_open_breaks_no_yaml() {
    let secret = ", postBuild: {substituteFrom: [{kind: Secret, name: unseen}]}";
    for (above, expected) in [(secret, &[][..]), ("", &["substitution-fails"])] {
        let scratch = bootstrapped(&flux("all", "./apps", above));
        scratch.write("apps/db.yaml", flux("db", "./db", ", postBuild: {substitute: {APP: '${q}a: b${q}'}}"));
        scratch.write("db/db.yaml", DB.replace("{app: db}", "{app: '${APP}'}"));
        assert_eq!(lines(scratch.render(&["check", ".", "-o", "json"]), &["code"]), expected, "{above}");
    }
}
