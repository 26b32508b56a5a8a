//! `render check` on kustomizations: as overlays multiply and as a hook.

use crate::inputs::{self, write};
use crate::measure::{Job, side_by_side};

pub fn run() {
    println!("| Work | Takes | Beside | Which takes | Ratio |\n|---|---|---|---|---|");
    many_overlays();
    one_changed_file();
}

fn row(work: &str, ours: f64, beside: &str, theirs: f64, ratio: String) {
    println!("| {work} | {ours:.1} ms | {beside} | {theirs:.1} ms | {ratio} |");
}

fn many_overlays() {
    const SERVICES: usize = 200;
    let folders = [20, 200].map(|overlays| {
        let folder = tempfile::tempdir().unwrap();
        let files = Vec::from_iter((0..SERVICES).map(|index| format!("{index}.yaml")));
        for (index, file) in files.iter().enumerate() {
            write(folder.path(), &format!("base/{file}"), inputs::manifest(index, false));
        }
        write(folder.path(), "base/kustomization.yaml", format!("resources: [{}]", files.join(", ")));
        for index in 0..overlays {
            let patch = format!("{{apiVersion: v1, kind: Service, metadata: {{name: svc-{}}}, spec: {{publishNotReadyAddresses: true}}}}", index % SERVICES);
            write(folder.path(), &format!("overlays/{index}/patch.yaml"), patch);
            let overlay = format!("resources: [../../base]\nnamespace: team-{index}\nlabels: [{{pairs: {{team: t{index}}}}}]\npatches: [{{path: patch.yaml}}]");
            write(folder.path(), &format!("overlays/{index}/kustomization.yaml"), overlay);
        }
        folder
    });
    let jobs = folders.each_ref().map(|folder| Job::new(folder.path(), "render check . --deny warnings"));
    assert!(
        String::from_utf8_lossy(&jobs[1].output().stdout)
            .starts_with(&format!("Checked {} Services", 200 * SERVICES))
    );
    let [few, many] = side_by_side(jobs.each_ref(), 7).map(|cost| cost.milliseconds);
    row(
        "200 overlays of a 200-Service base",
        many,
        "20 overlays",
        few,
        format!("{:.1}× the time", many / few),
    );
}

/// 500 applications, each a base with a Service and a Deployment, and three overlays with a patch.
fn one_changed_file() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join(".git")).unwrap();
    for index in 0..500 {
        let put = |name: &str, text: String| write(folder.path(), &format!("apps/{index}/{name}"), text);
        put("base/service.yaml", inputs::manifest(index, false));
        put("base/deployment.yaml", inputs::deployment(index));
        put("base/kustomization.yaml", "resources:\n- service.yaml\n- deployment.yaml\n".into());
        for overlay in ["dev", "staging", "prod"] {
            let patch = format!(
                "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: svc-{index}\nspec:\n  replicas: 2\n"
            );
            put(&format!("{overlay}/patch.yaml"), patch);
            put(
                &format!("{overlay}/kustomization.yaml"),
                format!("namespace: {overlay}\nresources:\n- ../base\npatches:\n- path: patch.yaml\n"),
            );
        }
    }
    let jobs = ["render check --changed apps/7/base/service.yaml", "render check ."]
        .map(|line| Job::new(folder.path(), line));
    assert!(String::from_utf8_lossy(&jobs[0].output().stdout).contains("Checked 3 Services"));
    let [hook, full] = side_by_side(jobs.each_ref(), 7).map(|cost| cost.milliseconds);
    row(
        "`--changed`, one file among 2,000 kustomizations",
        hook,
        "`check .`",
        full,
        format!("{:.2} of the time", hook / full),
    );
}
