//! Real Argo CD, syncing a repository to a real API server.

use serde_json::Value;

use super::{Scratch, items, shared, tool};

/// The Services that Argo CD applies, starting from `file` of the repository at `url`. `None` without the tools.
///
/// On a busy machine the cluster can look settled before every ApplicationSet has had its turn, so this waits for
/// `count` Services, for up to 200 seconds.
pub fn synced_services(repository: &Scratch, url: &str, file: &str, count: usize) -> Option<Vec<Value>> {
    let ((sync, _), server) =
        shared("tools/argocd-sync").zip(tool("bin/argocd")).zip(tool("kubernetes-1.34/bin"))?;
    let list = "kubectl get services -A --field-selector metadata.name!=kubernetes";
    let wait =
        format!("for _ in $(seq 100); do [ $({list} -o name | wc -l) -ge {count} ] && break; sleep 2; done");
    let command = format!(
        "PATH=$PATH:'{}' '{}' . {url} {file} sh -c '{wait}; {list} -o json'",
        server.display(),
        sync.display()
    );
    let synced: Value = serde_json::from_str(&repository.shell(&command).ok()).unwrap();
    let services = items(&synced["items"]).to_vec();
    assert_eq!(
        services.len(),
        count,
        "{:?}",
        Vec::from_iter(services.iter().map(|one| &one["metadata"]["name"]))
    );
    Some(services)
}
