//! The direction of imports: between the modules of `docs/architecture.md`, and between files.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::support::*;

/// The names that lead from the crate's root to a module, or from a module to an item.
type Names = Vec<String>;

#[derive(Default)]
struct Module {
    /// What `use` brings into it, by the name that it has there.
    uses: BTreeMap<String, Names>,
    /// Every path in its code.
    paths: Vec<Names>,
}

struct Crate(BTreeMap<Names, Module>);

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn names(path: &str) -> Names {
    path.split("::").filter(|name| !matches!(*name, "" | "self")).map(Into::into).collect()
}

impl Module {
    /// Its comments and its own tests do not count.
    fn read(text: &str) -> Self {
        let lines = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines().map(str::trim);
        let (mut module, mut lines) = (Self::default(), lines.filter(|line| !line.starts_with("//")));
        while let Some(line) = lines.next() {
            match line.split_once("use ").filter(|(before, _)| before.is_empty() || is_visibility(before)) {
                Some((_, start)) => {
                    let mut tree = start.to_owned();
                    while !tree.ends_with(';') {
                        tree += lines.next().unwrap();
                    }
                    module.add_uses(&tree);
                }
                None => {
                    let words = line.split(|letter| !is_in_name(letter) && letter != ':');
                    module.paths.extend(words.filter(|word| word.contains("::")).map(names));
                }
            }
        }
        module
    }

    fn add_uses(&mut self, tree: &str) {
        let mut open = Vec::new();
        for part in tree.split_inclusive(['{', '}', ',', ';']) {
            let (text, end) = part.split_at(part.len() - 1);
            let (path, alias) = text.trim().split_once(" as ").unwrap_or((text.trim(), ""));
            if end == "{" {
                open.push(path);
            } else if !path.is_empty() {
                let path = names(&(open.concat() + path));
                let name = if alias.is_empty() { path.last().unwrap() } else { alias };
                self.uses.insert(name.into(), path.clone());
                self.paths.push(path);
            }
            if end == "}" {
                open.pop();
            }
        }
    }
}

fn is_visibility(text: &str) -> bool {
    text == "pub " || (text.starts_with("pub(") && text.ends_with(") "))
}

impl Crate {
    fn read(files: impl IntoIterator<Item = (String, String)>) -> Self {
        let module = |(path, text): (String, String)| {
            let path = path.trim_end_matches(".rs").split('/').filter(|name| !matches!(*name, "mod" | "lib"));
            (path.map(Into::into).collect(), Module::read(&text))
        };
        Self(files.into_iter().map(module).collect())
    }

    fn own() -> Self {
        let paths = ignore::Walk::new(project("src")).map(|entry| entry.unwrap().into_path());
        let is_code = |path: &Path| {
            path.extension().is_some_and(|extension| extension == "rs") && !path.ends_with("src/main.rs")
        };
        Self::read(paths.filter(|path| is_code(path)).map(|path| {
            let name = path.strip_prefix(project("src")).unwrap().to_str().unwrap().replace('\\', "/");
            (name, std::fs::read_to_string(path).unwrap())
        }))
    }

    /// The module that defines what `path` names in `from`, through any re-exports. `None` if it is in another crate.
    fn home(&self, from: &Names, path: &[String]) -> Option<Names> {
        let mut at = from.clone();
        for (position, name) in path.iter().enumerate() {
            let child = [&at[..], std::slice::from_ref(name)].concat();
            match (name.as_str(), self.0[&at].uses.get(name)) {
                ("crate", _) => at.clear(),
                ("super", _) => _ = at.pop(),
                _ if self.0.contains_key(&child) => at = child,
                (_, Some(used)) if used[0] != *name => {
                    return self.home(&at, &[&used[..], &path[position + 1..]].concat());
                }
                _ => return (position > 0).then_some(at),
            }
        }
        Some(at)
    }

    /// What each file imports. It is part of the modules above it, so it does not import those.
    fn imports(&self) -> BTreeMap<&Names, BTreeSet<Names>> {
        let of = |(from, module): (_, &Module)| {
            let homes = module.paths.iter().filter_map(|path| self.home(from, path));
            (from, homes.filter(|home| !from.starts_with(home)).collect())
        };
        self.0.iter().map(of).collect()
    }

    /// The shortest cycle through each file that is in one, as `a::b → a::c → a::b`.
    fn cycles(&self) -> BTreeSet<String> {
        let imports = self.imports();
        let through = |start: &Names| {
            let (mut trails, mut seen) = (std::collections::VecDeque::from([vec![start]]), BTreeSet::new());
            while let Some(mut trail) = trails.pop_front() {
                let next = &imports[trail[trail.len() - 1]];
                if next.contains(start) {
                    let least = (0..trail.len()).min_by_key(|&position| trail[position]).unwrap();
                    trail.rotate_left(least);
                    let files = trail.iter().chain(&trail[..1]).map(|file| file.join("::"));
                    return Some(Vec::from_iter(files).join(" → "));
                }
                let unseen = next.iter().filter(|file| seen.insert(*file));
                trails.extend(unseen.map(|file| [&trail[..], &[file]].concat()));
            }
            None
        };
        self.0.keys().filter_map(through).collect()
    }
}

#[test]
fn a_module_imports_only_those_above_it_in_the_architecture_page() {
    let page = std::fs::read_to_string(project("docs/architecture.md")).unwrap();
    let table = page.split("| Module |").nth(1).unwrap().split("\n\n").next().unwrap();
    let order =
        Vec::from_iter(table.lines().filter_map(|row| row.strip_prefix("| `")?.split(['/', '.']).next()));
    let rank = |module: &Names| {
        let rank = order.iter().position(|listed| *listed == module[0]);
        rank.unwrap_or_else(|| panic!("docs/architecture.md does not list {}", module[0]))
    };
    let (own, mut count) = (Crate::own(), 0);
    for (file, imported) in own.imports().into_iter().filter(|(file, _)| !file.is_empty()) {
        for used in &imported {
            assert!(rank(used) <= rank(file), "{} imports {}", file.join("::"), used.join("::"));
        }
        count += imported.len();
    }
    assert!(count > 1000, "only {count} imports were read");
}

#[test]
fn files_form_no_cycle() {
    let cycles = Crate::own().cycles();
    assert!(cycles.is_empty(), "{cycles:#?}");
}

#[test]
fn a_cycle_is_found_however_it_is_written() {
    let cycles = |in_b: &str| {
        let files = [
            ("lib.rs", "mod top;"),
            ("top/mod.rs", "mod a;\nmod b;\npub use a::A;\npub struct Top(b::B);"),
            ("top/a.rs", "use super::b::B;"),
            ("top/b.rs", in_b),
        ];
        Vec::from_iter(Crate::read(files.map(|(path, text)| (path.into(), text.into()))).cycles())
    };
    for in_b in [
        "use super::a::A;",
        "use super::A;",
        "pub(super) use crate::top::{\n    Top,\n    a::{self as first},\n};",
        "fn make() { crate::top::A::new() }",
        "use crate::top;\nstatic ALL: &[top::A] = &[];",
    ] {
        assert_eq!(cycles(in_b), ["top::a → top::b → top::a"], "{in_b}");
    }
    for in_b in ["use super::Top;", "/// As [`super::a::A`].", "use other::a::A;"] {
        assert_eq!(cycles(in_b), [""; 0], "{in_b}");
    }
}
