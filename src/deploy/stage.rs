//! What a path says about the cluster that its files are for.

use std::path::Path;

const STAGES: [&str; 14] = [
    "dev",
    "development",
    "test",
    "testing",
    "qa",
    "uat",
    "sandbox",
    "stage",
    "staging",
    "stg",
    "preprod",
    "prod",
    "production",
    "prd",
];

/// Each folder in one of these is for other clusters than the next.
const PARENTS: [&str; 4] = ["clusters", "environments", "envs", "regions"];

/// `prod` for `apps/web/overlays/prod`, and `eu` for `clusters/eu/web`. Empty if the path names none.
pub fn of(path: &Path) -> String {
    let parts = Vec::from_iter(path.iter().map(|part| part.to_string_lossy().to_lowercase()));
    let mut words = Vec::new();
    for (position, part) in parts.iter().enumerate() {
        let is_cluster = position > 0 && PARENTS.contains(&parts[position - 1].as_str());
        if is_cluster && part != "base" {
            words.push(part.as_str());
        } else {
            words.extend(part.split(['-', '_', '.']).filter(|word| STAGES.contains(word)));
        }
    }
    words.dedup();
    words.join("-")
}
