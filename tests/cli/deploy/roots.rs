//! Where clusters start, and which sources are this repository.

use super::*;

const RELEASE: &str = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: one, namespace: flux-system}\n";

/// The source that [`flux`] names.
fn source() -> String {
    format!(
        "apiVersion: source.toolkit.fluxcd.io/v1\nkind: GitRepository\n\
         metadata: {{name: flux-system, namespace: flux-system}}\nspec: {{url: '{URL}'}}\n"
    )
}

#[test]
fn a_source_is_this_repository_by_its_remote_or_by_the_config() {
    let scratch =
        Scratch::committed(&[("app.yaml", &argo("db", "path: db", "name: prod")), ("db/db.yaml", DB)]);
    assert_eq!(rows(&scratch), ["prod db ClusterIP"]);
    scratch.shell("git remote add origin git@git.example.com:fork/deploy.git").ok();
    assert_eq!(rows(&scratch), ["null db ClusterIP"]);
    assert!(
        scratch
            .render(&["check", "."])
            .ok()
            .contains(&format!("add `repository: {URL}` to .render-config.yaml"))
    );
    scratch.write(".render-config.yaml", format!("repository: {URL}"));
    assert_eq!(rows(&scratch), ["prod db ClusterIP"]);
    scratch.shell("rm .render-config.yaml; git remote add upstream git@git.example.com:team/deploy").ok();
    assert_eq!(rows(&scratch), ["prod db ClusterIP"]);
}

#[test]
fn a_flux_instance_in_helm_values_is_a_root_and_an_artifact_leads_back_to_the_repository() {
    let release = format!(
        "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: flux-instance, namespace: flux-system}}\n\
         spec: {{values: {{instance: {{sync: {{url: '{URL}', path: setup/home}}}}}}}}\n"
    );
    let artifact = "apiVersion: source.extensions.fluxcd.io/v1beta1\nkind: ArtifactGenerator\nmetadata: {name: all, namespace: flux-system}\n\
        spec:\n  sources: [{alias: repo, kind: GitRepository, name: flux-system}]\n  \
        artifacts: [{name: apps, copy: [{from: '@repo/apps/**', to: '@artifact/'}]}]\n";
    let app =
        flux("db", "./db", "").replace("GitRepository, name: flux-system", "ExternalArtifact, name: apps");
    let files = [
        ("flux.yaml", release.as_str()),
        ("setup/home/a.yaml", &app),
        ("setup/home/b.yaml", artifact),
        ("apps/db/db.yaml", DB),
    ];
    assert_eq!(rows(&Scratch::with(&files)), ["home db ClusterIP"]);
}

#[test]
fn the_root_of_a_pinned_release_is_not_taken_for_a_checkout_without_a_remote() {
    let services_deployed = |revision: &str| {
        let app = argo("tool", &format!("path: ./, targetRevision: {revision}"), "name: prod");
        let scratch = Scratch::committed(&[("apps/tool.yaml", &app), ("db.yaml", DB)]);
        let rows = scratch.render(&["report", ".", "-o", "json"]).lines();
        rows.iter().filter(|row| row["cluster"] == "prod").count()
    };
    assert_eq!([services_deployed("main"), services_deployed("v1.2.0")], [1, 0]);
}

#[test]
fn the_apps_of_a_dropped_layer_go_with_it_and_become_no_roots() {
    let release = "apiVersion: example.com/v1\nkind: Tunnel\nmetadata: {name: db}\n";
    let with_flux = bootstrapped(&flux("layer", "layer", ", prune: true"));
    with_flux.write("layer/db.yaml", flux("db", "db", ", prune: true"));
    let with_argo = Scratch::committed(&[
        ("root.yaml", &argo("root", "path: clusters/prod", "")),
        ("clusters/prod/apps.yaml", &argo("layer", "path: layer", "")),
        ("layer/db.yaml", &argo("db", "path: db", "")),
        ("db/db.yaml", DB),
    ]);
    for scratch in [with_flux, with_argo] {
        scratch.write("db/tunnel.yaml", release);
        scratch.commit();
        scratch.write("clusters/prod/apps.yaml", "");
        let said = diff(&scratch);
        assert!(said.starts_with("delete db in db in cluster") && !said.contains("create"), "{said}");
        assert!(
            said.contains("clusters/prod/apps.yaml changed, and was not judged (Tunnel db is removed)"),
            "{said}"
        );
    }
}

#[test]
fn a_root_of_flux_that_does_not_parse_is_an_error() {
    for (version, kind) in [
        ("kustomize.toolkit.fluxcd.io/v1", "Kustomization"),
        ("source.toolkit.fluxcd.io/v1", "GitRepository"),
        ("fluxcd.controlplane.io/v1", "FluxInstance"),
    ] {
        let root = format!(
            "apiVersion: {version}\nkind: {kind}\nmetadata:\n  name: apps\n namespace: flux-system\n"
        );
        let scratch = Scratch::committed(&[("clusters/prod/apps.yaml", &root)]);
        for arguments in [&["."][..], &["--hook", "clusters/prod/apps.yaml"]] {
            let run = scratch.render(&[&["check", "-o", "json"], arguments].concat());
            assert_eq!((run.code, &run.lines()[0]["code"]), (1, &"yaml-syntax".into()), "{run:?}");
        }
    }
}

#[test]
fn an_artifact_is_packed_from_the_folder_above_its_app_that_has_the_path() {
    for kind in ["OCIRepository", "Bucket"] {
        let packed = |path: &str| {
            let app = flux("db", path, OPEN).replace("GitRepository", kind);
            Scratch::with(&[("k8s/clusters/prod/apps.yaml", &app), ("k8s/apps/db/db.yaml", DB)])
        };
        for path in ["./apps/db", "./k8s/apps/db"] {
            assert_eq!(rows(&packed(path)), ["prod db LoadBalancer"], "{path}");
        }
        let unknown = packed("./made/by/ci").render(&["check", ".", "--verbose"]);
        assert!(
            unknown.stdout.contains("0 warnings") && unknown.stderr.contains("is packed from"),
            "{}",
            unknown.stderr
        );
    }
}

#[test]
fn an_app_that_two_roots_lead_to_owns_its_service_once() {
    for (second, expected) in [("db", &[][..]), ("other", &["service-owned-twice"])] {
        let scratch = Scratch::with(&[
            ("argocd/dev/apps.yaml", &argo("db", "path: db", "name: edge, namespace: shop")),
            ("argocd/prod/apps.yaml", &argo(second, "path: db", "name: edge, namespace: shop")),
            ("db/db.yaml", DB),
        ]);
        assert_eq!(lines(scratch.render(&["check", ".", "-o", "json"]), &["code"]), expected, "{second}");
    }
}

#[test]
fn an_app_that_only_has_the_name_of_bootstrap_is_no_root() {
    let scratch = Scratch::with(&[
        ("start/all.yaml", &flux("all", "./apps", "")),
        ("apps/apps.yaml", &(flux("flux-system", "./controllers", "") + &flux("db", "./db", OPEN))),
        ("controllers/kustomization.yaml", "resources: []\n"),
        ("db/db.yaml", DB),
    ]);
    assert_eq!(rows(&scratch), ["in-cluster db LoadBalancer"]);
}

#[test]
fn a_loose_app_that_deploys_itself_starts_a_cluster_beside_a_bootstrapped_one() {
    let scratch = bootstrapped("");
    scratch.write(
        "k8s/edge/flux/sync.yaml",
        source() + &flux("start", "./k8s/edge/flux", "") + &flux("db", "./db", OPEN),
    );
    assert_eq!(rows(&scratch), ["edge db LoadBalancer"]);
}

#[test]
fn a_source_that_is_in_no_file_is_this_repository_by_its_name_in_the_config() {
    let app = flux("db", "./db", OPEN).replace("name: flux-system}", "name: ours}");
    let scratch = Scratch::committed(&[("app.yaml", &app), ("db/db.yaml", DB)]);
    scratch.shell(&format!("git remote add origin {URL}")).ok();
    assert!(scratch.render(&["check", "."]).ok().contains("add `repository: ours` to .render-config.yaml"));
    assert_eq!(rows(&scratch), ["null db ClusterIP"]);
    scratch.write(".render-config.yaml", "repository: ours");
    assert_eq!(rows(&scratch), ["in-cluster db LoadBalancer"]);
}

#[test]
fn an_app_that_is_commented_out_is_no_root_though_it_deploys_a_release() {
    let scratch = Scratch::with(&[
        ("start.yaml", &flux("all", "./apps", "")),
        ("apps/kustomization.yaml", "resources: []\n# - db/app.yaml\n"),
        ("apps/db/app.yaml", &flux("db", "./db", OPEN)),
        ("db/db.yaml", DB),
        ("db/release.yaml", RELEASE),
    ]);
    assert_eq!(rows(&scratch), ["null db ClusterIP"]);
}

#[test]
fn a_root_may_lie_below_its_own_path_unless_its_source_is_another_repository() {
    for (remote, expected) in
        [(URL, "lab db LoadBalancer"), ("https://git.example.com/other", "null db ClusterIP")]
    {
        let scratch = Scratch::committed(&[
            ("k8s/lab/flux/config/kustomization.yaml", "resources: [start.yaml]\n"),
            ("k8s/lab/flux/config/start.yaml", &(source() + &flux("start", "./k8s/lab/flux", ""))),
            ("k8s/lab/flux/apps.yaml", &flux("db", "./db", OPEN)),
            ("db/db.yaml", DB),
        ]);
        scratch.shell(&format!("git remote add origin {remote}")).ok();
        assert_eq!(rows(&scratch), [expected]);
    }
}

#[test]
fn a_flux_instance_in_a_file_of_values_is_a_root() {
    let scratch = Scratch::committed(&[
        ("flux/release.yaml", RELEASE),
        (
            "flux/values.yaml",
            &format!("instance:\n  sync: {{name: ours, url: '{URL}', path: clusters/prod}}\n"),
        ),
        (
            "flux/kustomization.yaml",
            "resources: [release.yaml]\nconfigMapGenerator: [{name: values, files: [values.yaml]}]\n",
        ),
        ("clusters/prod/apps.yaml", &flux("db", "./db", OPEN).replace("name: flux-system}", "name: ours}")),
        ("db/db.yaml", DB),
    ]);
    scratch.shell(&format!("git remote add origin {URL}")).ok();
    assert_eq!(rows(&scratch), ["prod db LoadBalancer"]);
}

#[test]
fn the_loose_apps_of_a_folder_go_together_where_one_is_an_alternative() {
    let app = |name: &str, path: &str| argo(name, &format!("path: {path}"), "namespace: shop");
    let scratch = Scratch::with(&[
        ("kind/edge.yaml", &app("edge", "empty")),
        ("metal/db.yaml", &app("db", "db")),
        ("metal/edge.yaml", &app("edge", "empty")),
        ("empty/kustomization.yaml", "resources: []\n"),
        ("db/db.yaml", DB),
    ]);
    assert_eq!(rows(&scratch), ["metal shop/db ClusterIP"]);
}

#[test]
fn two_kustomizations_with_an_app_of_one_name_are_two_clusters() {
    let scratch = Scratch::with(&[
        ("kind/kustomization.yaml", "resources: [apps.yaml]\n"),
        ("kind/apps.yaml", &argo("db", "path: db", "namespace: small")),
        ("metal/kustomization.yaml", "resources: [apps.yaml]\n"),
        ("metal/apps.yaml", &argo("db", "path: db", "namespace: large")),
        ("db/db.yaml", DB),
    ]);
    assert_eq!(rows(&scratch), ["in-cluster small/db ClusterIP", "metal large/db ClusterIP"]);
}
