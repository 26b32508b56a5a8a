//! The checkout as apps see it, and which of their sources mean it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use globset::{GlobBuilder, GlobMatcher};
use ignore::gitignore::Gitignore;

use super::app::Gap;
use crate::text::Span;
use crate::text::files::normalized;
use crate::text::placeholder::is_placeholder;
use crate::text::yaml::Node;

/// Its paths start at the root of the repository.
pub trait Checkout: Sync {
    fn is_file(&self, path: &Path) -> bool;

    fn is_folder(&self, path: &Path) -> bool;

    fn is_in_submodule(&self, path: &Path) -> bool;

    fn is_spec(&self, path: &Path) -> bool;

    /// The file that holds `span`.
    fn file_of(&self, span: Span) -> PathBuf;

    /// At any depth, in order.
    fn files_below(&self, folder: &Path) -> Arc<[PathBuf]>;

    /// `None` unless the file is there, and parses.
    fn documents(&self, path: &Path) -> Option<Vec<Node>>;

    /// The patterns of the `.sourceignore` in `folder`, if it has any.
    fn source_ignore(&self, folder: &Path) -> Option<Arc<Gitignore>>;

    /// An object with the large blocks that were left unread.
    fn in_full(&self, root: &Node) -> Node;
}

/// The URLs, and the names of unseen sources, that mean the checkout.
#[derive(Default)]
pub struct Repository {
    /// From git's remotes and the config.
    stated: HashSet<String>,
    /// A remote that is a folder says nothing of where the repository is served.
    is_named: bool,
    of_bootstrap: HashSet<String>,
}

/// `host/team/name`, whichever protocol, user and port reach it.
fn identity(url: &str) -> String {
    let url = url.trim().to_lowercase();
    let (host, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        // Argo CD takes `git@host/path` for an SSH address too.
        None => url
            .split_once(':')
            .or_else(|| url.split_once('/').filter(|(host, _)| host.contains('@')))
            .unwrap_or(("", &url)),
    };
    let host = host.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git"))
}

/// A path as an app writes it, from the root.
pub fn from_root(written: &str) -> PathBuf {
    normalized(Path::new(written.trim_start_matches('/')))
}

/// A pattern of Go's: braces are text, and `**` is no more than `*`.
pub fn glob(pattern: &str, crosses_folders: bool) -> Option<GlobMatcher> {
    let mut characters = Vec::from_iter(pattern.chars());
    characters.dedup_by(|one, other| (*one, *other) == ('*', '*'));
    let pattern = String::from_iter(characters).replace('{', "\\{").replace('}', "\\}");
    let glob = GlobBuilder::new(&pattern).literal_separator(!crosses_folders).backslash_escape(true).build();
    Some(glob.ok()?.compile_matcher())
}

/// What shows where a source is.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// It is the source that Flux was bootstrapped from.
    Bootstrap,
    Url(&'a str),
    /// The name of a source that is not among the inputs.
    NotSeen(&'a str),
}

impl Repository {
    pub fn new<'u>(urls: impl Iterator<Item = &'u str>) -> Self {
        let stated: HashSet<String> = urls.map(identity).collect();
        Self { is_named: stated.iter().any(|url| !url.starts_with('/')), stated, ..Self::default() }
    }

    pub fn add_bootstrap(&mut self, url: &str) {
        self.of_bootstrap.insert(identity(url));
    }

    pub fn is_surely(&self, origin: Origin) -> bool {
        match origin {
            Origin::Bootstrap => true,
            Origin::Url(url) => {
                [&self.stated, &self.of_bootstrap].iter().any(|own| own.contains(&identity(url)))
            }
            Origin::NotSeen(name) => self.stated.contains(&identity(name)),
        }
    }

    /// Whether a source is this repository. `is_here` says that what is wanted from it lies in the checkout.
    pub fn check(&self, origin: Origin, is_here: bool) -> Result<(), Gap> {
        match origin {
            _ if self.is_surely(origin) || (is_here && !self.is_named) => Ok(()),
            Origin::Url(url) if is_placeholder(url) => Err(Gap::Placeholder(url.into())),
            Origin::Url(url) => Err(Gap::Remote { url: url.into(), is_here }),
            Origin::NotSeen(name) if is_here => Err(Gap::SourceMayBeHere(name.into())),
            Origin::NotSeen(name) => Err(Gap::SourceNotSeen(name.into())),
            Origin::Bootstrap => Ok(()),
        }
    }

    /// The folder that an app takes from a source. With `is_pinned`, it takes another revision than the latest.
    pub fn folder(
        &self,
        checkout: &dyn Checkout,
        origin: Origin,
        written: &str,
        is_pinned: bool,
    ) -> Result<PathBuf, Gap> {
        if is_placeholder(written) {
            return Err(Gap::Placeholder(written.into()));
        }
        let path = from_root(written);
        let exists = !path.starts_with("..") && checkout.is_folder(&path);
        // Every repository has a root, so that shows nothing against a pinned release, or what else is known.
        let is_telling =
            !path.as_os_str().is_empty() || (!is_pinned && self.of_bootstrap.is_empty() && !self.is_named);
        self.check(origin, exists && is_telling)?;
        match () {
            _ if checkout.is_in_submodule(&path) && checkout.files_below(&path).is_empty() => {
                Err(Gap::OtherRevision)
            }
            _ if exists => Ok(path),
            _ if is_pinned => Err(Gap::OtherRevision),
            _ => Err(Gap::PathMissing),
        }
    }
}

/// Whether a branch or revision is another than the one that work is merged into.
pub fn is_pinned(revision: &str) -> bool {
    !matches!(revision.trim_start_matches("refs/heads/"), "" | "HEAD" | "main" | "master")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_is_the_same_over_every_protocol() {
        let repository = Repository::new(["git@Git.example.com:team/deploy.git"].into_iter());
        for url in [
            "https://git.example.com/team/deploy",
            "git@git.example.com/team/deploy",
            "ssh://git@git.example.com:22/Team/deploy.git/",
        ] {
            assert!(repository.is_surely(Origin::Url(url)), "{url}");
        }
        assert!(!repository.is_surely(Origin::Url("https://git.example.com/team/deploy-old")));
    }
}
