//! Gets one remote thing with the user's own `helm`, `git` or `curl`, so that their logins and proxies work.

use std::fs;
use std::path::Path;
use std::process::Command;

use super::process::{self, End, Limits};
use crate::text::limits::{FETCH_SECONDS, FILE_BYTES};
use crate::text::remote::{FILE_NAME, Remote, without_login};

/// Puts it into `work/files`, and gives the version or commit that came. The error says why nothing did.
pub fn get(remote: &Remote, work: &Path) -> Result<String, String> {
    let files = work.join("files");
    match remote {
        Remote::Chart { repository, name, version } => chart(repository, name, version, work),
        Remote::Git { url, revision } => checkout(url, revision, work),
        Remote::File { url } => {
            fs::create_dir(&files).map_err(|error| error.to_string())?;
            let (most, target) = (FILE_BYTES.to_string(), format!("files/{FILE_NAME}"));
            let flags = ["--silent", "--show-error", "--fail", "--location", "--globoff", "--netrc-optional"];
            let bounds = ["--proto", "=http,https", "--proto-redir", "=http,https", "--max-filesize", &most];
            run(command("curl", work)?.args(flags).args(bounds).args(["--output", &target, "--url", url]))?;
            Ok(String::new())
        }
    }
}

fn command(name: &str, work: &Path) -> Result<Command, String> {
    let mut command = Command::new(process::find(name).ok_or_else(|| format!("no `{name}` is on PATH"))?);
    command.current_dir(work);
    Ok(command)
}

fn run(command: &mut Command) -> Result<String, String> {
    let limits = Limits { seconds: FETCH_SECONDS, output_bytes: FILE_BYTES, memory_bytes: None };
    match process::run(command, "", &limits).map_err(|error| error.to_string())? {
        End::Printed(output) => Ok(output),
        End::Failed(said) => {
            let is_error =
                |line: &&str| ["Error: ", "fatal: ", "curl: "].iter().any(|start| line.starts_with(start));
            let line = said.lines().find(is_error).or(said.lines().last()).unwrap_or("it gave no reason");
            Err(Vec::from_iter(line.trim_start_matches("Error: ").split(' ').map(without_login)).join(" "))
        }
        End::TooSlow | End::TooLong => Err(format!("it did not end within {FETCH_SECONDS} seconds")),
    }
}

fn chart(repository: &str, name: &str, version: &str, work: &Path) -> Result<String, String> {
    // Helm would take a name with a colon for a URL of its own.
    let is_word =
        |part: &str| part.starts_with(char::is_alphanumeric) && !part.contains([':', '\\', '@', ' ']);
    if !name.split('/').all(is_word) {
        return Err("that is no name of a chart".into());
    }
    let mut pull = command("helm", work)?;
    pull.args(["pull", "--untar", "--untardir=pulled"]);
    let digest = if version.starts_with("sha256:") { format!("@{version}") } else { String::new() };
    if !version.is_empty() && digest.is_empty() {
        pull.arg(format!("--version={version}"));
    }
    let alias = repository.strip_prefix('@').or(repository.strip_prefix("alias:"));
    let reference = match (alias, repository.strip_prefix("oci://")) {
        (Some(alias), _) if is_word(alias) => format!("{alias}/{name}"),
        (_, Some(registry)) => {
            // As to Docker, a registry on this machine needs no TLS.
            let host = registry.split([':', '/']).next();
            pull.args(matches!(host, Some("localhost" | "127.0.0.1")).then_some("--plain-http"));
            format!("{repository}/{name}{digest}")
        }
        _ if !repository.starts_with("http://") && !repository.starts_with("https://") => {
            return Err("a chart repository's URL starts with https://, http:// or oci://".into());
        }
        _ => match added_as(repository, work) {
            // Only under its name does Helm use a repository's login.
            Some(alias) => {
                run(command("helm", work)?.args(["repo", "update", "--", &alias]))?;
                format!("{alias}/{name}")
            }
            None => {
                pull.arg(format!("--repo={repository}"));
                name.into()
            }
        },
    };
    run(pull.args(["--", &reference]))?;
    let mut folders =
        fs::read_dir(work.join("pulled")).into_iter().flatten().flatten().map(|entry| entry.path());
    let folder = folders.find(|folder| folder.join("Chart.yaml").is_file()).ok_or("what came is no chart")?;
    let about = fs::read_to_string(folder.join("Chart.yaml")).unwrap_or_default();
    fs::rename(folder, work.join("files")).map_err(|error| error.to_string())?;
    Ok(about.lines().find_map(|line| line.strip_prefix("version:")).unwrap_or_default().trim().into())
}

/// The name that `helm repo add` has given the repository.
fn added_as(repository: &str, work: &Path) -> Option<String> {
    let listed = run(command("helm", work).ok()?.args(["repo", "list", "--output=json"])).ok()?;
    let all: Vec<serde_json::Value> = serde_json::from_str(&listed).ok()?;
    let own = all
        .iter()
        .find(|one| one["url"].as_str().is_some_and(|url| url.trim_end_matches('/') == repository))?;
    own["name"].as_str().map(str::to_owned)
}

fn checkout(url: &str, revision: &str, work: &Path) -> Result<String, String> {
    if revision.starts_with(['-', '+']) || revision.contains([':', '*']) {
        return Err("that is no name of a revision".into());
    }
    fs::create_dir(work.join("files")).map_err(|error| error.to_string())?;
    let git = |arguments: &[&str]| {
        let mut git = command("git", work)?;
        // A hook is run with the first set. The second keeps a URL from reading this machine, or running a program.
        git.env_remove("GIT_INDEX_FILE")
            .env("GIT_ALLOW_PROTOCOL", "https:http:ssh:git")
            .env("GIT_TERMINAL_PROMPT", "0");
        run(git
            .args(["--git-dir=git", "--work-tree=files", "-c", "core.hooksPath=none", "-c", "gc.auto=0"])
            .args(arguments))
    };
    git(&["init", "--quiet", "--template="])?;
    git(&[
        "fetch",
        "--quiet",
        "--depth=1",
        "--no-tags",
        "--",
        url,
        if revision.is_empty() { "HEAD" } else { revision },
    ])?;
    git(&["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
    Ok(git(&["rev-parse", "HEAD"])?.trim().into())
}
