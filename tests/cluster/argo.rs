//! Real Argo CD, syncing the repository of `tests/cases/argo.yaml` to a real API server.

use serde_json::{Value, json};

use crate::flux::assert_deploys;
use crate::support::argo::synced_services;
use crate::support::{Scratch, project};

#[test]
fn applications_and_sets_give_what_argo_cd_applies() {
    let case = std::fs::read_to_string(project("tests/cases/argo.yaml")).unwrap();
    let files = Vec::from_iter(case.split("# file: ").skip(1).map(|part| part.split_once('\n').unwrap()));
    let url = "https://git.example.com/deploy.git";
    let Some(synced) = synced_services(&Scratch::committed(&files), url, "root.yaml", 10) else { return };

    let applied = |object: &Value| {
        let text =
            object["metadata"]["annotations"]["kubectl.kubernetes.io/last-applied-configuration"].as_str();
        let mut service: Value = serde_json::from_str(text?).unwrap();
        let metadata = service["metadata"].as_object_mut()?;
        metadata["annotations"].as_object_mut()?.retain(|key, _| key != "argocd.argoproj.io/tracking-id");
        metadata.retain(|_, value| *value != json!({}));
        Some(service)
    };
    let services = Vec::from_iter(synced.iter().map(|one| applied(one).unwrap()));
    assert_deploys(&Scratch::with(&files), &[("in-cluster".into(), services)], &[]);
}
