//! What has to change on disk for it to hold the generated files.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use foldhash::HashSet;

use super::checksum::Unproven;
use super::owner::{Foreign, Owner};
use super::stamp::{self, Stamp};
use super::{Destination, Generated};
use crate::project::output::tree;
use crate::project::{Error, Run};
use crate::text::files::{FileKind, Files, Listing};
use crate::text::printable;
use crate::{kustomize, parallel};

pub struct Change {
    pub path: PathBuf,
    /// `None` if there is no such file.
    pub old: Option<String>,
    /// `None` if it is to be deleted.
    pub new: Option<String>,
    /// Why the change takes `--force`.
    pub foreign: Option<Foreign>,
}

#[derive(Default)]
pub struct Changes {
    pub list: Vec<Change>,
    /// Files that are current, and get a right checksum when the others are written.
    pub checksums: Vec<Change>,
    /// Likewise, but they are in the form without a checksum, and lose node ports or get their routes mended too.
    pub upgrades: Vec<Change>,
    /// Files with this spec's comment that it cannot be shown to have written where they lie.
    pub strays: Vec<Stray>,
}

pub struct Stray {
    pub path: PathBuf,
    pub text: String,
    /// It is the kustomization of an overlay, and stands for all files beside it.
    pub is_overlay: bool,
}

impl Stray {
    pub fn reason(&self) -> String {
        match Stamp::of(&self.text).and_then(Result::ok).and_then(|stamp| stamp.overlay) {
            Some(original) => Foreign::Copy(original).to_string(),
            None if self.is_overlay => "the spec has no such environment, and this may be a copy".into(),
            None => "the tree does not list it, so it may be a copy".into(),
        }
    }
}

/// A generated file's text, whose size no input limit bounds.
fn stored_text(files: &dyn Files, path: &Path) -> Result<Option<String>, Error> {
    match files.kind(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Ok(FileKind::Folder | FileKind::Stream) => Err(Error::io("write", path, "it is not a regular file")),
        _ => match files.read(path, usize::MAX) {
            Ok(bytes) => Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.into_owned())),
            Err(error) => Err(Error::io("read", path, error)),
        },
    }
}

/// Whether a file starts with the comment, told from its first bytes.
pub fn is_generated(files: &dyn Files, path: &Path) -> bool {
    // Enough for the mark in UTF-16.
    const BYTES: usize = 128;
    files
        .read_start(path, BYTES)
        .is_ok_and(|start| encoding_rs::UTF_8.decode(&start).0.starts_with(stamp::MARK))
}

impl Run<'_> {
    /// With `force`, what another spec left in the tree is deleted like this one's.
    pub fn changes(&self, generated: &Generated, force: bool) -> Result<Changes, Error> {
        let mut changes = self.compare_with_stored(generated, force)?;
        if self.are_from_first_release(&changes.list, generated) {
            changes.upgrades = std::mem::take(&mut changes.list);
        }
        Ok(changes)
    }

    /// Whether the stored output is just what these specs give in the form without a checksum.
    fn are_from_first_release(&self, changes: &[Change], generated: &Generated) -> bool {
        let may_be_upgrade = |change: &Change| match change.foreign {
            Some(Foreign::Unproven(Unproven::Missing)) => true,
            _ => change.old.is_none(),
        };
        // A pipe cannot be read again.
        let is_stream = |path: &PathBuf| matches!(self.files.kind(path), Ok(FileKind::Stream));
        if changes.iter().all(|change| change.old.is_none())
            || !changes.iter().all(may_be_upgrade)
            || generated.specs.iter().chain(&self.options.values).chain(&self.options.against).any(is_stream)
        {
            return false;
        }
        let mut run = self.clone();
        run.options.is_first_release = true;
        run.generate(&generated.specs, &generated.destination).is_ok_and(|earlier| {
            !earlier.files.is_empty()
                && run.compare_with_stored(&earlier, false).is_ok_and(|changes| changes.list.is_empty())
        })
    }

    fn compare_with_stored(&self, generated: &Generated, force: bool) -> Result<Changes, Error> {
        let differing = parallel::each(&generated.files, |(path, fresh)| {
            let old = stored_text(self.files, path)?;
            let is_same = old.as_ref() == Some(fresh);
            Ok((!is_same).then(|| Change {
                path: path.clone(),
                old,
                new: Some(fresh.clone()),
                foreign: None,
            }))
        });
        let differing: Vec<Change> =
            differing.into_iter().filter_map(Result::transpose).collect::<Result<_, Error>>()?;
        let (mut checksums, mut list): (Vec<_>, Vec<_>) = differing.into_iter().partition(Change::is_current);
        let mut owner = Owner::new(self, generated, list.iter().any(Change::keeps_a_service));
        checksums.retain(|change| change.lacks_its_checksum(&mut owner));
        for change in &mut list {
            change.foreign = change.whose(&mut owner).err();
        }
        let mut changes = Changes { list, checksums, ..Changes::default() };
        if let Destination::Tree(root) = &generated.destination {
            refuse_second_kustomization(self.files, generated)?;
            let wanted = generated.files.iter().map(|(path, _)| path.as_path()).collect();
            Leftovers { files: self.files, root, wanted, owner, force }.add_to(&mut changes);
        }
        changes.list.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(changes)
    }
}

impl Change {
    fn keeps_a_service(&self) -> bool {
        fn names(text: &Option<String>) -> impl Iterator<Item = &str> {
            text.iter().flat_map(|text| text.lines()).filter(|line| line.starts_with("  name: "))
        }
        let old: HashSet<&str> = names(&self.old).collect();
        names(&self.new).any(|name| old.contains(name))
    }

    fn is_current(&self) -> bool {
        self.old.as_ref().zip(self.new.as_ref()).is_some_and(|(old, new)| stamp::is_current(old, new))
    }

    fn lacks_its_checksum(&self, owner: &mut Owner) -> bool {
        let old = self.old.as_deref().unwrap_or_default();
        matches!(Stamp::of(old), Some(Ok(stamp)) if owner.verify(&self.path, &stamp, old).is_err())
    }

    fn whose(&self, owner: &mut Owner) -> Result<(), Foreign> {
        let (Some(old), Some(new)) = (&self.old, &self.new) else { return Ok(()) };
        let stamp = owner.stamp_of(&self.path, old)?;
        if matches!(Stamp::of(new), Some(Ok(fresh)) if fresh.tree_depth != stamp.tree_depth) {
            return Err(Foreign::OtherOutput);
        }
        match (owner.verify(&self.path, &stamp, old), stamp.overlay) {
            (Ok(()), _) => Ok(()),
            // It holds nothing to lose.
            _ if stamp::has_same_body(old, new) => Ok(()),
            (_, Some(original)) if Some(&*original) != folder_name(&self.path) => {
                Err(Foreign::Copy(original))
            }
            (Err(unproven), _) => Err(Foreign::Unproven(unproven)),
        }
    }

    /// As a unified diff.
    pub fn difference(&self) -> String {
        let [old, new] =
            [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default().replace("\r\n", "\n"));
        let [from, to] = [&self.old, &self.new].map(|text| match text {
            Some(_) => printable(&self.path.to_string_lossy()).into_owned(),
            None => "/dev/null".into(),
        });
        let diff = similar::TextDiff::configure().timeout(Duration::from_millis(500)).diff_lines(&old, &new);
        let unified = diff.unified_diff().header(&from, &to).to_string();
        unified.lines().map(|line| printable(line).into_owned() + "\n").collect()
    }
}

fn folder_name(file: &Path) -> Option<&str> {
    file.parent()?.file_name()?.to_str()
}

/// kustomize refuses a folder that has a kustomization under two names.
fn refuse_second_kustomization(files: &dyn Files, generated: &Generated) -> Result<(), Error> {
    let own = generated.files.iter().filter(|(path, _)| path.ends_with(tree::KUSTOMIZATION));
    let others = kustomize::FILE_NAMES.iter().filter(|name| **name != tree::KUSTOMIZATION);
    let mut beside = own.flat_map(|(path, _)| others.clone().map(|name| path.with_file_name(name)));
    match beside.find(|path| files.is_file(path)) {
        Some(path) => Err(Error(format!(
            "kustomize would refuse the tree, which would have a second kustomization beside {}; move that away",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// Finds the files that a tree has and should no longer have.
///
/// A file is part of the tree if the generated kustomization beside it lists it, and an overlay's kustomization names
/// its own folder. Even then, deleting it takes `--force` unless its checksum is right.
struct Leftovers<'a> {
    files: &'a dyn Files,
    root: &'a Path,
    wanted: HashSet<&'a Path>,
    owner: Owner<'a>,
    force: bool,
}

impl Leftovers<'_> {
    fn add_to(mut self, changes: &mut Changes) {
        let listing =
            Listing { depth: 2, with_links: false, with_ignored: true, best_effort: Some(usize::MAX) };
        let mut folders: BTreeMap<PathBuf, Vec<(PathBuf, String)>> = BTreeMap::new();
        for path in self.files.list(self.root, listing).unwrap_or_default() {
            let has_tree_name =
                path.file_name().and_then(|name| name.to_str()).is_some_and(tree::is_file_name);
            if has_tree_name
                && !self.wanted.contains(path.as_path())
                && let Some((_, text)) = self.read_ours(&path)
            {
                folders.entry(path.with_file_name(tree::KUSTOMIZATION)).or_default().push((path, text));
            }
        }
        for (kustomization, mut files) in folders {
            files.sort();
            let listing = self.kustomization_at(&kustomization);
            let listed: HashSet<&str> = listing.iter().flat_map(|text| tree::listed_files(text)).collect();
            let is_overlay = listing.is_none() && files.iter().any(|(path, _)| *path == kustomization);
            for (path, text) in files {
                let is_listed =
                    path.file_name().and_then(|name| name.to_str()).is_some_and(|name| listed.contains(name));
                if is_listed || (path == kustomization && listing.is_some()) {
                    let foreign = self.whose(&path, &text).err();
                    changes.list.push(Change { path, old: Some(text), new: None, foreign });
                } else if !is_overlay || path == kustomization {
                    changes.strays.push(Stray { path, text, is_overlay });
                }
            }
        }
    }

    fn whose(&mut self, path: &Path, text: &str) -> Result<(), Foreign> {
        let stamp = self.owner.stamp_of(path, text)?;
        self.owner.verify(path, &stamp, text).map_err(Foreign::Unproven)
    }

    /// A file that this spec generated for this tree, in any environment. Another tree inside it has other depths.
    fn read_ours(&mut self, path: &Path) -> Option<(Stamp, String)> {
        if !is_generated(self.files, path) {
            return None;
        }
        let text = stored_text(self.files, path).ok()??;
        let stamp = Stamp::of(&text)?.ok()?;
        if !self.force
            && !matches!(self.owner.stamp_of(path, &text), Ok(_) | Err(Foreign::OtherEnvironment(_)))
        {
            return None;
        }
        let depth = path.strip_prefix(self.root).ok()?.components().count() - 1;
        (stamp.tree_depth.map(usize::from) == Some(depth)).then_some((stamp, text))
    }

    /// The text of a kustomization, if this spec wrote it at `path`.
    fn kustomization_at(&mut self, path: &Path) -> Option<String> {
        let (stamp, text) = self.read_ours(path)?;
        let folder = path.parent()?.strip_prefix(self.root).ok()?;
        let is_in_place = match &stamp.overlay {
            Some(name) => folder == Path::new(tree::OVERLAYS).join(name),
            None => self.wanted.contains(path) || folder == Path::new("") || folder == Path::new(tree::BASE),
        };
        is_in_place.then_some(text)
    }
}
