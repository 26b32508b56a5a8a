//! Real Argo CD, syncing the repository of `tests/cases/argo.yaml` to a real API server.

use serde_json::{Value, json};

use crate::flux::assert_deploys;
use crate::support::{Scratch, items, project, shared, tool};

#[test]
fn applications_and_sets_give_what_argo_cd_applies() {
    let (Some(sync), Some(_), Some(server)) =
        (shared("tools/argocd-sync"), tool("bin/argocd"), tool("kubernetes-1.34/bin"))
    else {
        return;
    };
    let case = std::fs::read_to_string(project("tests/cases/argo.yaml")).unwrap();
    let files = Vec::from_iter(case.split("# file: ").skip(1).map(|part| part.split_once('\n').unwrap()));
    let command = format!(
        "PATH=$PATH:'{}' '{}' . https://git.example.com/deploy.git root.yaml",
        server.display(),
        sync.display()
    );
    let synced: Value = serde_json::from_str(&Scratch::committed(&files).shell(&command).ok()).unwrap();

    let applied = |object: &Value| {
        let text =
            object["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"].as_str();
        let mut service: Value = serde_json::from_str(text.filter(|_| object["kind"] == "Service")?).unwrap();
        let metadata = service["metadata"].as_object_mut()?;
        metadata["annotations"].as_object_mut()?.retain(|key, _| key != "argocd.argoproj.io/tracking-id");
        metadata.retain(|_, value| *value != json!({}));
        Some(service)
    };
    let services = Vec::from_iter(items(&synced["items"]).iter().filter_map(applied));
    assert_eq!(services.len(), 10);
    assert_deploys(&Scratch::with(&files), &[("in-cluster".into(), services)], &[]);
}
