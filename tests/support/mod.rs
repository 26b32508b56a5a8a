//! Runs the binary as a user would, and reads its output with a second YAML reader.

// Each test crate uses its own part of this, and tests may touch files and processes.
#![allow(dead_code, clippy::disallowed_methods, clippy::disallowed_types, clippy::disallowed_macros)]

pub mod argo;
pub mod editor;
mod normalize;
pub mod random;
pub mod random_objects;
pub mod random_route_keys;
pub mod random_routes;
pub mod verdicts;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::{Value, json};

pub use normalize::normalized;

/// The binary under test: the one that `RENDER_BINARY` names, or else the one that cargo has built.
pub static RENDER: LazyLock<PathBuf> = LazyLock::new(|| {
    let binary = project(&std::env::var("RENDER_BINARY").unwrap_or(env!("CARGO_BIN_EXE_render").into()));
    // Scripts find it on `PATH`, where they would otherwise take another one.
    let is_named_render = binary.file_stem().is_some_and(|name| name == "render");
    assert!(binary.is_file() && is_named_render, "RENDER_BINARY must be a file named render: {binary:?}");
    binary
});
/// The ranges of the API server that the verdicts come from.
pub const SERVICE_CIDR: &str = "--service-cidr=10.96.0.0/12,fd00:10:96::/108";

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Prints that the test is skipped, straight to stderr so that the test runner does not hide it. `.ci/run` reads this.
fn skip<T>(reason: &str) -> Option<T> {
    let test = std::thread::current().name().unwrap_or_default().to_owned();
    std::io::stderr().write_all(format!("SKIPPED {test}: {reason}\n").as_bytes()).unwrap();
    None
}

/// A file or folder of our own recorded verdicts.
pub fn recorded(path: &str) -> PathBuf {
    project("tests/recorded").join(path)
}

pub fn recorded_lines(path: &str) -> Vec<Value> {
    json_lines(&fs::read_to_string(recorded(path)).unwrap())
}

/// Third-party files, which lie beside the repository or in `$RENDER_SHARED`.
pub fn shared(path: &str) -> Option<PathBuf> {
    let folder = std::env::var("RENDER_SHARED").unwrap_or_else(|_| "../shared".into());
    let found = project(&folder).join(path);
    if found.exists() { Some(found) } else { skip(&format!("{folder}/{path} is missing")) }
}

/// A file of what `.ci/install-tools` installs.
pub fn tool(path: &str) -> Option<PathBuf> {
    let found = std::env::var_os("RENDER_TOOLS").map(|tools| Path::new(&tools).join(path));
    found
        .filter(|path| path.exists())
        .or_else(|| skip(&format!("$RENDER_TOOLS has no {path} (see .ci/install-tools)")))
}

/// `PATH` with the binary under test and the tools first.
pub fn search_path() -> std::ffi::OsString {
    let own = [RENDER.parent().unwrap().to_owned()].into_iter();
    let tools = std::env::var_os("RENDER_TOOLS").map(|tools| Path::new(&tools).join("bin"));
    std::env::join_paths(own.chain(tools).chain(std::env::split_paths(&std::env::var_os("PATH").unwrap())))
        .unwrap()
}

/// In place of the user's own.
pub fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error}: {line}")))
        .collect()
}

pub fn shared_lines(path: &str) -> Option<Vec<Value>> {
    Some(json_lines(&fs::read_to_string(shared(path)?).unwrap()))
}

pub fn documents(yaml: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(yaml)
        .map(|document| Value::deserialize(document).unwrap_or_else(|error| panic!("{error}:\n{yaml}")));
    all.filter(|document| !document.is_null()).collect()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn list(services: impl IntoIterator<Item = Value>) -> String {
    json!({"apiVersion": "v1", "kind": "List", "items": Value::from_iter(services)}).to_string()
}

pub fn by_name(mut services: Vec<Value>) -> Vec<Value> {
    services.sort_by_key(|service| {
        format!("{}{}{}", service["metadata"]["name"], service["metadata"]["namespace"], service["kind"])
    });
    services
}

#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Asserts the exit status and an empty stdout, and gives stderr.
    #[track_caller]
    pub fn fails(self, code: i32) -> String {
        assert_eq!((self.code, self.stdout.as_str()), (code, ""), "{}", self.stderr);
        self.stderr
    }

    pub fn lines(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }

    /// `code file:line` of each diagnostic of `check -o json`.
    pub fn findings(&self) -> Vec<String> {
        self.lines()
            .iter()
            .map(|found| {
                format!(
                    "{} {}:{}",
                    found["code"].as_str().unwrap(),
                    found["file"].as_str().unwrap(),
                    found["line"]
                )
            })
            .collect()
    }
}

pub fn run(command: &mut Command, input: &[u8]) -> Run {
    let mut child = command
        .env("PATH", search_path())
        .env("RENDER_CACHE", cache())
        .env_remove("COLUMNS")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    Run {
        code: output.status.code().unwrap_or(-1),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// A folder to work in, removed at the end.
pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self::new();
        files.iter().for_each(|(path, text)| scratch.write(path, text));
        scratch
    }

    /// A copy of `folder`, which is thereby no part of this checkout.
    pub fn copy_of(folder: &Path) -> Self {
        let scratch = Self::new();
        run(Command::new("cp").arg("-R").arg(folder.join(".")).arg(scratch.0.path()), b"").ok();
        scratch
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap()
    }

    /// Every file below `folder`, sorted.
    pub fn files(&self, folder: &str) -> Vec<String> {
        self.shell(&format!("cd {folder} && find . ! -type d | cut -c3- | LC_ALL=C sort"))
            .ok()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn pipe(&self, arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
        run(Command::new(&*RENDER).args(arguments).current_dir(self.0.path()), input.as_ref())
    }

    pub fn render(&self, arguments: &[&str]) -> Run {
        self.pipe(arguments, "")
    }

    pub fn shell(&self, script: &str) -> Run {
        run(Command::new("bash").args(["-euo", "pipefail", "-c", script]).current_dir(self.0.path()), b"")
    }

    pub fn git_init(&self) {
        self.shell("git init -q . && git config user.name Test && git config user.email test@example.com")
            .ok();
    }

    /// A git repository whose one commit has these files.
    pub fn committed(files: &[(&str, &str)]) -> Self {
        let scratch = Self::with(files);
        scratch.git_init();
        scratch.commit();
        scratch
    }

    pub fn commit(&self) {
        self.shell("git add -A; git commit -qm change").ok();
    }
}

pub fn pipe(arguments: &[&str], input: impl AsRef<[u8]>) -> Run {
    Scratch::new().pipe(arguments, input)
}

/// The Services that a spec gives.
#[track_caller]
pub fn services(spec: &str, arguments: &[&str]) -> Vec<Value> {
    documents(&pipe(&[&["-"], arguments].concat(), spec).ok())
}

/// `cases`, unless `RENDER_CASES` asks for a longer run.
pub fn case_count(cases: usize) -> usize {
    std::env::var("RENDER_CASES").map_or(cases, |text| text.parse().unwrap())
}

pub fn seeded() -> fastrand::Rng {
    fastrand::Rng::with_seed(std::env::var("RENDER_SEED").map_or(1, |text| text.parse().unwrap()))
}
