//! The files that a release generated still open.

use std::collections::BTreeMap;

use super::Release;

impl Release {
    /// Runs the commands that wrote `generated`, and gives its files.
    fn regenerate(&self) -> BTreeMap<String, String> {
        for step in self.steps("generated.txt") {
            self.repeat(&step);
        }
        self.generated()
    }

    fn generated(&self) -> BTreeMap<String, String> {
        let with_text = |file: String| (file.clone(), self.read(&format!("generated/{file}")));
        self.scratch.files(&format!("{}/generated", self.version)).into_iter().map(with_text).collect()
    }
}

/// The first line is left out, since a new file may record more of its origin.
fn contents(files: BTreeMap<String, String>) -> Vec<(String, String)> {
    files.into_iter().map(|(name, text)| (name, text.split_once('\n').unwrap().1.to_owned())).collect()
}

#[test]
fn generated_files_stay_current_and_gain_their_checksums() {
    for release in Release::all() {
        let stored = release.generated();
        for step in release.steps("generated.txt") {
            release.run(&format!("{} --check", step.command)).ok();
        }
        release.run("render check --fix generated").ok();
        assert_eq!(release.generated(), stored);

        let migrated = release.regenerate();
        assert!(migrated.values().all(|text| text.lines().next().unwrap().contains("\"sum\":")));
        assert_eq!(contents(migrated.clone()), contents(stored));
        release.run("rm -r generated/*").ok();
        assert_eq!(release.regenerate(), migrated);
    }
}

#[test]
fn generated_files_follow_a_changed_spec_in_place() {
    for release in Release::all() {
        release.regenerate();
        release
            .run("sed -i 's/80:8080/80:8081/; s/^  dns:/  resolver:/; s/^  time:/  clock:/' ../inputs/*")
            .ok();
        let stale = release.run("render check generated");
        assert!(stale.code == 1 && stale.stdout.contains("error[stale-output]"), "{stale:?}");

        let updated = release.regenerate();
        assert!(
            !updated.contains_key("flat/service-time.yaml")
                && updated.contains_key("flat/service-clock.yaml")
        );
        release.run("render check generated && rm -r generated/*").ok();
        assert_eq!(contents(updated), contents(release.regenerate()));
    }
}
