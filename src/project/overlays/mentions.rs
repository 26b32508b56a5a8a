//! Which kustomizations of a repository may list a path, told from the words in their text.
//!
//! A hook has to ask all of them, and reading words takes a fraction of the time that parsing them would.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::parallel;
use crate::text::files::{Files, normalized};

pub struct Mentions {
    /// By absolute path.
    kustomizations: Vec<PathBuf>,
    /// For each word, taken for a path from its kustomization's folder: who has it.
    by_path: HashMap<PathBuf, Vec<usize>>,
}

fn ends_a_word(character: char) -> bool {
    character.is_whitespace() || "\"'[]{},=#".contains(character)
}

impl Mentions {
    pub fn read(files: &dyn Files, kustomizations: Vec<PathBuf>) -> Self {
        let folders: HashSet<&Path> = kustomizations.iter().filter_map(|path| path.parent()).collect();
        let paths_in = |file: &PathBuf| -> Option<Vec<PathBuf>> {
            let (text, folder) = (files.text(file).ok()?.text, file.parent()?);
            let words = text.split(ends_a_word).filter(|word| {
                !matches!(*word, "" | "-")
                    && !word.ends_with(':')
                    && !word.starts_with("kustomize.config.k8s.io/")
            });
            let as_paths = |word: &str| {
                let path = normalized(&folder.join(word));
                let target =
                    if folders.contains(path.as_path()) { path.clone() } else { files.resolve(&path) };
                // What lies in its own folder is found from there.
                [path, target].into_iter().filter(|path| !path.starts_with(folder))
            };
            Some(words.flat_map(as_paths).collect())
        };
        let mut by_path: HashMap<PathBuf, Vec<usize>> = HashMap::default();
        for (position, paths) in parallel::each(&kustomizations, paths_in).into_iter().enumerate() {
            paths.into_iter().flatten().for_each(|path| by_path.entry(path).or_default().push(position));
        }
        Self { kustomizations, by_path }
    }

    /// The kustomizations outside the folders above `paths` that may list one of them. `root` is the repository's.
    pub fn of(&self, paths: &[&PathBuf], root: &Path) -> BTreeSet<&PathBuf> {
        let is_several_words =
            |path: &&PathBuf| path.strip_prefix(root).unwrap_or(path).to_string_lossy().contains(ends_a_word);
        if paths.iter().any(is_several_words) {
            return self.kustomizations.iter().collect();
        }
        let positions = paths.iter().filter_map(|path| self.by_path.get(*path)).flatten();
        positions.map(|&position| &self.kustomizations[position]).collect()
    }
}
