//! What the inputs name on other machines, and only `render fetch` may get.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Remote {
    /// `repository` is an HTTP or OCI URL, or a name from `helm repo add`. `version` may be a range, a digest or empty.
    Chart {
        repository: String,
        name: String,
        version: String,
    },
    /// An empty `revision` is the default branch.
    Git {
        url: String,
        revision: String,
    },
    File {
        url: String,
    },
}

/// What a gap says of something that is not in the cache.
pub const NOT_FETCHED: &str = "is not fetched";
/// The name of a [`Remote::File`] in its folder.
pub const FILE_NAME: &str = "resources.yaml";

impl Remote {
    pub fn chart(repository: &str, name: &str, version: &str) -> Self {
        let version = if matches!(version.trim(), "*" | "latest") { "" } else { version.trim() };
        Self::Chart {
            repository: repository.trim_end_matches('/').into(),
            name: name.into(),
            version: version.into(),
        }
    }

    /// What kustomize fetches for an entry of `resources`, and the path within that.
    pub fn of_base(entry: &str) -> Option<(Self, &str)> {
        let entry = entry.strip_prefix("git::").unwrap_or(entry);
        let (address, query) = entry.split_once('?').unwrap_or((entry, ""));
        let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name));
        let revision = parameter("ref=").or(parameter("version="));
        let host_start = address.find("://").map_or(0, |at| at + 3);
        let path_start = host_start
            + 1
            + address[host_start..].find(if host_start == 0 { &['/', ':'][..] } else { &['/'] })?;
        let path = &address[path_start..];
        let after = |mark: &str| path.find(mark).map(|at| at + mark.len());
        let next_slash = |from: usize| path[from..].find('/').map_or(path.len(), |at| from + at);
        let marked = after("_git/").map(next_slash).or(path.find("//")).or(after(".git/").map(|end| end - 1));
        let is_file = [".yaml", ".yml", ".json"].iter().any(|end| path.ends_with(end));
        if address.starts_with("http") && is_file && marked.is_none() && revision.is_none() {
            return Some((Self::File { url: entry.into() }, FILE_NAME));
        }
        // With no mark, a repository is an owner and a name.
        let end = marked.or(path.ends_with(".git").then_some(path.len()));
        let end = end.unwrap_or_else(|| after("/").map_or(path.len(), next_slash));
        let url = &address[..path_start + end];
        let url = match url.strip_prefix("github.com") {
            Some(rest) => format!("https://github.com/{}", rest.get(1..)?),
            None => url.into(),
        };
        let revision = percent_encoding::percent_decode_str(revision.unwrap_or_default()).decode_utf8_lossy();
        Some((Self::Git { url, revision: revision.into() }, path[end..].trim_matches('/')))
    }
}

/// A URL without the login that it may hold.
pub fn without_login(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.into() };
    let host_end = rest.find('/').unwrap_or(rest.len());
    format!("{scheme}://{}", &rest[rest[..host_end].rfind('@').map_or(0, |at| at + 1)..])
}

impl fmt::Display for Remote {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (address, version) = match self {
            Remote::Chart { repository, name, version } => (format!("{repository}/{name}"), version.as_str()),
            Remote::Git { url, revision } => (url.clone(), revision.as_str()),
            Remote::File { url } => (url.split('?').next().unwrap_or(url).to_owned(), ""),
        };
        out.write_str(format!("{} {version}", without_login(&address)).trim_end())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_base_is_split_where_kustomize_splits_it() {
        for (entry, url, revision, path) in [
            ("github.com/o/r/a/b?ref=v1", "https://github.com/o/r", "v1", "a/b"),
            ("https://h.example/g/s/r//a?timeout=9&ref=x%2Fy", "https://h.example/g/s/r", "x/y", "a"),
            ("git::https://h.example/g/s/r.git/a/", "https://h.example/g/s/r.git", "", "a"),
            ("https://h.example/g/s/r.git", "https://h.example/g/s/r.git", "", ""),
            ("git@h.example:o/r/a?version=2", "git@h.example:o/r", "2", "a"),
            ("ssh://git@h.example:22/o/r", "ssh://git@h.example:22/o/r", "", ""),
            ("https://h.example/o/p/_git/r/a", "https://h.example/o/p/_git/r", "", "a"),
        ] {
            let git = Remote::Git { url: url.into(), revision: revision.into() };
            assert_eq!(Remote::of_base(entry), Some((git, path)), "{entry}");
        }
        let url = "https://me:word@h.example/o/r/releases/download/v1/all.yaml";
        let (file, _) = Remote::of_base(url).unwrap();
        assert_eq!(file, Remote::File { url: url.into() });
        assert_eq!(file.to_string(), "https://h.example/o/r/releases/download/v1/all.yaml");
    }
}
