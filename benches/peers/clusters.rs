//! `render check` as Flux deploys the same apps to more clusters.

use crate::inputs::{self, write};
use crate::measure::{Job, side_by_side};

const APPS: usize = 50;

fn kustomization(name: &str, path: &str, rest: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  path: {path}\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n{rest}"
    )
}

pub fn run() {
    let folders = [10, 100].map(|clusters| {
        let folder = tempfile::tempdir().unwrap();
        let put = |path: String, text: String| write(folder.path(), &path, text);
        let settings =
            "  targetNamespace: ${CLUSTER}\n  commonMetadata: {labels: {cluster: \"${CLUSTER}\"}}\n";
        for app in 0..APPS {
            put(format!("apps/{app}/service.yaml"), inputs::manifest(app, false));
            put(format!("apps/{app}/deployment.yaml"), inputs::deployment(app));
            put(
                format!("apps/{app}/kustomization.yaml"),
                "resources: [service.yaml, deployment.yaml]\n".into(),
            );
            put(
                format!("fleet/{app}.yaml"),
                kustomization(&format!("app-{app}"), &format!("apps/{app}"), settings),
            );
        }
        for cluster in 0..clusters {
            let variables = format!("  postBuild: {{substitute: {{CLUSTER: c{cluster}}}}}\n");
            let root = kustomization("flux-system", &format!("clusters/c{cluster}"), "");
            put(
                format!("clusters/c{cluster}/sync.yaml"),
                root + &kustomization("fleet", "fleet", &variables),
            );
        }
        folder
    });
    let jobs = folders.each_ref().map(|folder| {
        Job::new(folder.path(), "render check . --deny warnings --ignore target-port-undeclared")
    });
    let summary = String::from_utf8(jobs[1].output().stdout).unwrap();
    assert!(summary.starts_with(&format!("Checked {} Services", 100 * APPS)), "{summary}");
    let [few, many] = side_by_side(jobs.each_ref(), 7).map(|cost| cost.milliseconds);
    println!("| Work | Takes | Beside | Which takes | Ratio |\n|---|---|---|---|---|");
    println!(
        "| {APPS} Flux apps in 100 clusters | {many:.1} ms | 10 clusters | {few:.1} ms | {:.1}× the time |",
        many / few
    );
}
