//! The files from which another tool makes manifests, told by their names and places.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::project::discover::is_walked;
use crate::text::files::Files;

pub const CHART_PART: &str = "part of a Helm chart";
const HELMFILES: [&str; 5] =
    ["helmfile.yaml", "helmfile.yml", "helmfile.yaml.gotmpl", "helmfile.yml.gotmpl", "helmfile.d"];

/// Remembers which folders are a chart or have a helmfile.
pub struct Tools<'a> {
    files: &'a dyn Files,
    /// Nothing above this is looked at.
    top: PathBuf,
    folders: HashMap<PathBuf, Option<Home>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Chart,
    Helmfile,
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase()
}

impl<'a> Tools<'a> {
    /// For the files at or below `path`.
    pub fn new(files: &'a dyn Files, path: &Path) -> Self {
        let absolute = files.absolute(path);
        let own =
            || absolute.ancestors().find(|folder| files.is_folder(folder)).unwrap_or(&absolute).to_owned();
        Self { files, top: files.git_root(path).unwrap_or_else(own), folders: HashMap::default() }
    }

    /// The nearest folder above the file that is such a home, and the path from there.
    fn above(&mut self, path: &Path, wanted: Home) -> Option<(PathBuf, PathBuf)> {
        let (files, path) = (self.files, self.files.absolute(path));
        let home_at = |folder: &Path| match () {
            _ if files.is_file(&folder.join("Chart.yaml")) => Some(Home::Chart),
            _ if HELMFILES.iter().any(|name| files.kind(&folder.join(name)).is_ok()) => Some(Home::Helmfile),
            _ => None,
        };
        let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.top));
        let home = folders.find(|folder| {
            *self.folders.entry(folder.to_path_buf()).or_insert_with(|| home_at(folder)) == Some(wanted)
        })?;
        let rest = path.strip_prefix(home).ok()?;
        let is_hidden = rest.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        if is_hidden { None } else { Some((files.shown(home), rest.to_owned())) }
    }

    /// The folder of the chart that the file is part of.
    pub fn chart_of(&mut self, path: &Path) -> Option<PathBuf> {
        let (chart, rest) = self.above(path, Home::Chart)?;
        let name = file_name(path);
        let is_text = name.ends_with(".md") || name == "notes.txt";
        let is_part = ["templates", "charts", "crds"].iter().any(|folder| rest.starts_with(folder))
            || ["values", "chart.", "requirements."].iter().any(|start| name.starts_with(start));
        if is_part && !is_text { Some(chart) } else { None }
    }

    /// What the file is, if a tool makes manifests from it whatever it holds.
    pub fn source(&mut self, path: &Path) -> Option<&'static str> {
        let name = file_name(path);
        let (stem, extension) = name.rsplit_once('.')?;
        let is_of_yaml = stem.ends_with(".yaml") || stem.ends_with(".yml");
        let deploys = |text: &str| {
            ["\"kubernetes_", "\"helm_release", "\"kubectl_"].iter().any(|kind| text.contains(kind))
        };
        Some(match extension {
            _ if self.chart_of(path).is_some() => CHART_PART,
            "yaml" | "yml" | "gotmpl" if stem.starts_with("helmfile") => "helmfile",
            "yaml" | "yml" if stem == "fleet" => "Fleet bundle",
            "yaml" | "yml" if stem.starts_with(".argocd-source") => "Argo CD parameters",
            "jsonnet" | "libsonnet" => "Jsonnet",
            "cue" => "CUE",
            "gotmpl" => "template",
            "j2" | "tpl" | "tmpl" | "template" if is_of_yaml => "template",
            "tf" if self.files.text(path).is_ok_and(|file| deploys(&file.text)) => "Terraform",
            _ => return None,
        })
    }

    /// What a file with no Kubernetes object is, if it may hold values for such a tool.
    pub fn values(&mut self, path: &Path) -> Option<&'static str> {
        let name = file_name(path);
        match () {
            _ if !is_walked(path) => None,
            _ if name.split(['.', '-', '_']).any(|word| word == "values") => Some("Helm values"),
            _ if self.above(path, Home::Chart).is_some() => Some(CHART_PART),
            _ if self.above(path, Home::Helmfile).is_some() => Some("values beside a helmfile"),
            _ => None,
        }
    }
}
