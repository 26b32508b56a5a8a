//! Reads `configMapGenerator` and `secretGenerator`. Their objects hold addresses, and patches and replacements name them.

use std::sync::Arc;

use foldhash::HashMap;

use super::reader::Reader;
use super::store::{File, Found, Location};
use crate::kustomize::apply::{Behavior, Step};
use crate::kustomize::log::{KUSTOMIZE_REFUSES, Outcome, Role};
use crate::kustomize::object::Object;
use crate::kustomize::tree::{self, items_at};
use crate::text::files::FileKind;
use crate::text::quoted;
use crate::text::yaml::{Entry, Node, Value};

/// A larger file is a dashboard or a script, and neither settings nor a value for a replacement.
const SMALL_FILE_BYTES: u64 = crate::text::limits::SETTINGS_BYTES as u64;

/// The two parts of an entry under `files`: `KEY=PATH`, or a path whose file name is the key.
pub fn key_and_path(entry: &str) -> (&str, &str) {
    entry.split_once('=').unwrap_or((entry.rsplit('/').next().unwrap_or(entry), entry))
}

pub fn env_files(generator: &Node) -> impl Iterator<Item = &Node> {
    items_at(generator, "envs").iter().chain(tree::setting(generator, "env"))
}

fn literal(entry: &Node) -> Option<Entry> {
    let (key, value) = entry.text()?.split_once('=').filter(|(key, _)| !key.is_empty())?;
    let unquoted = ['"', '\''].into_iter().find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    Some(Entry::new(key, tree::string(entry.span, unquoted.unwrap_or(value))))
}

fn env_entries(file: &File) -> impl Iterator<Item = Entry> {
    let mut end = 0;
    file.source.text.split_inclusive('\n').filter_map(move |line| {
        let content = line.trim_end_matches(['\n', '\r']);
        let content_end = end + content.len();
        end += line.len();
        let content = content.trim_start();
        let key_start = content_end - content.len();
        if content.is_empty() || content.starts_with(['#', '=']) {
            return None;
        }
        let (key, value) = content.split_once('=').unwrap_or((content, ""));
        let value = tree::string(file.source.span(content_end - value.len()..content_end), value);
        Some(Entry { key_span: file.source.span(key_start..key_start + key.len()), ..Entry::new(key, value) })
    })
}

impl Reader<'_> {
    pub fn generators(&mut self, root: &Node) -> Outcome<()> {
        for (key, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
            for settings in items_at(root, key) {
                self.generator(kind, settings, root.get("generatorOptions"));
            }
        }
        for entry in items_at(root, "generators") {
            let added = self.generator_plugins(entry);
            self.go_on(added, false)?;
        }
        Ok(())
    }

    pub fn generator(&mut self, kind: &str, settings: &Node, shared_options: Option<&Node>) {
        let Some(name) = tree::setting(settings, "name") else {
            return self.refuse(settings.span, "this generator has no `name`", "add one");
        };
        let text = |key: &str, text: &str| Entry::new(key, tree::string(name.span, text));
        let mut root = tree::map(settings.span, [text("apiVersion", "v1"), text("kind", kind)]);
        for key in ["name", "namespace"] {
            if let Some(value) = tree::setting(settings, key) {
                tree::put_at(&mut root, &["metadata"], Entry::new(key, value.clone()));
            }
        }
        let options = || shared_options.into_iter().chain(settings.get("options"));
        for map in ["labels", "annotations"] {
            for entry in options().flat_map(|options| tree::entries_at(options, &[map])) {
                tree::put_at(&mut root, &["metadata", map], entry.clone());
            }
        }
        let (data, is_known) = self.data(settings, kind == "Secret");
        tree::put(&mut root, Entry::new("data", tree::map(settings.span, data)));
        let mut object = Object::new(root, Arc::clone(&self.path));
        object.marks.gets_hash = !options().any(|options| tree::is_true(options, "disableNameSuffixHash"));
        if !is_known {
            object.doubt = Some(name.span);
        }
        let behavior = match tree::text_at(settings, &["behavior"]) {
            "merge" => Behavior::Merge,
            "replace" => Behavior::Replace,
            _ => Behavior::Create,
        };
        self.steps.push(Step::Generate(Arc::new(object), behavior));
    }

    /// A generator's entries, and whether they are all known. Git often ignores its files, so a missing one is no
    /// mistake. The files of a Secret are never read, so that no diagnostic can show them.
    fn data(&mut self, settings: &Node, is_secret: bool) -> (Vec<Entry>, bool) {
        let (mut data, mut is_known) = (Vec::new(), !is_secret);
        for entry in env_files(settings).filter(|_| !is_secret) {
            let entries = self.env_file(entry);
            is_known &= entries.is_some();
            data.extend(entries.unwrap_or_default());
        }
        for entry in items_at(settings, "literals") {
            match literal(entry) {
                Some(literal) => data.push(literal),
                None => self.refuse(entry.span, "this literal has no key", "write it as `KEY=value`"),
            }
        }
        for entry in items_at(settings, "files") {
            let (key, path) = key_and_path(entry.text().unwrap_or_default());
            let found = self.planner.store.find(self.folder, path, entry.span);
            if key.is_empty() || path.contains('=') || matches!(found, Ok(Found::Folder(_))) {
                self.refuse(
                    entry.span,
                    format!("{} names no file", entry.describe()),
                    "write `PATH` or `KEY=PATH`",
                );
            }
            let value = match found {
                Ok(Found::File(location)) if !is_secret => self.small_file(&location, entry),
                _ => None,
            };
            data.push(Entry::new(key, value.unwrap_or(Node::new(entry.span, Value::Broken))));
        }
        let mut first_with = HashMap::default();
        data.retain(|entry| {
            let Some(&first) = first_with.get(&entry.key) else {
                first_with.insert(entry.key.clone(), entry.key_span);
                return true;
            };
            let message = format!("the generator has the key {} twice", quoted(&entry.key));
            let refusal = KUSTOMIZE_REFUSES.says(message, "remove one of them").at(entry.key_span);
            self.log.refuse(refusal.beside(first, "first given here"));
            false
        });
        (if is_secret { Vec::new() } else { data }, is_known)
    }

    fn env_file(&mut self, entry: &Node) -> Option<Vec<Entry>> {
        let file = self
            .file(entry.text()?, entry.span, Role::Other)
            .ok()
            .filter(|file| file.unreadable.is_none())?;
        self.log.diagnostics.extend(file.malformed.clone());
        if file.is_utf16 {
            self.refuse(entry.span, "kustomize cannot read an env file in UTF-16", "save the file as UTF-8");
        }
        Some(env_entries(&file).collect())
    }

    fn small_file(&mut self, location: &Location, entry: &Node) -> Option<Node> {
        let store = &self.planner.store;
        if !matches!(store.files.kind(&location.real), Ok(FileKind::File { bytes: ..=SMALL_FILE_BYTES })) {
            return None;
        }
        let file = self.load(location, entry.span, Role::Other).ok()?;
        Some(tree::string(file.source.whole(), file.source.text.as_str()))
    }
}
