//! Reads scalars and small maps. A reader records what is wrong and goes on, so one run shows every mistake.

use super::unknown::unknown_key;
use crate::ir::{Pairs, Spanned};
use crate::kube::decode::WRONG_TYPE;
use crate::platform::annotations::go_duration;
use crate::text::yaml::{Entry, Node, Text, Value};
use crate::text::{Diagnostic, Help, Problem, Span, declare_rules, quoted};

declare_rules! {
    /// A key of the spec does not take this value.
    ///
    /// The value is misspelt, or is not in the form that the key takes. Write the value or the form that the
    /// help gives.
    pub(super) INVALID_VALUE = Error("invalid-value");

    /// A key that is needed here is missing.
    ///
    /// A key with nothing after it counts as not given. Add the key that the message names.
    pub MISSING_KEY = Error("missing-key");

    /// An environment or `--only` names a component that the spec does not have.
    ///
    /// A misspelt name would leave the real component as it is, still public or still enabled. Correct the
    /// name. To add a component in one environment, give it its own `ports`, `externalName` or
    /// `expose: headless`.
    pub UNKNOWN_COMPONENT = Error("unknown-component");

    /// A setting does not fit how the component is exposed.
    ///
    /// For example, `allow` needs a load balancer, and `nodePort` needs `expose: node` or a load balancer.
    /// Change `expose`, or remove the setting. To remove it in one environment only, write `null` for it there.
    pub(super) SETTING_DOES_NOT_APPLY = Error("setting-does-not-apply");
}

/// What diagnostic and wording an error counts towards the budget.
const ERROR_BYTES: usize = 1024;

#[derive(Default)]
pub struct Reader {
    pub diagnostics: Vec<Diagnostic>,
    /// Errors met so far, those that were reported earlier included.
    pub failures: usize,
    /// Work not yet charged to the budget, in bytes. Defaults are read again for each component, and components
    /// for each environment, so even what gives no output has to count.
    pub work: usize,
    /// It reads a component that another one names. Its routes are left out, since they may name that one in turn.
    pub is_peeking: bool,
}

impl Reader {
    pub fn report(&mut self, diagnostic: Diagnostic) {
        if diagnostic.is_error() {
            self.failures += 1;
            self.work += ERROR_BYTES;
        }
        self.diagnostics.push(diagnostic);
    }

    #[cold]
    pub fn fail<T>(&mut self, problem: Problem, span: Span) -> Option<T> {
        self.report(problem.at(span));
        None
    }

    #[cold]
    pub fn invalid<T>(&mut self, span: Span, message: impl Into<String>, help: impl Into<Help>) -> Option<T> {
        self.fail(INVALID_VALUE.says(message, help), span)
    }

    #[cold]
    pub fn missing<T>(&mut self, span: Span, holder: &str, key: &str, example: &str) -> Option<T> {
        self.fail(
            MISSING_KEY.says(format!("{holder} needs `{key}`"), format!("add `{key}: {example}`")),
            span,
        )
    }

    #[cold]
    pub fn expected<T>(&mut self, node: &Node, wanted: &str) -> Option<T> {
        if node.value == Value::Broken {
            self.failures += 1;
            return None;
        }
        self.fail(
            WRONG_TYPE
                .says(format!("expected {wanted}, found {}", node.describe()), format!("write {wanted}")),
            node.span,
        )
    }

    pub fn text<'n>(&mut self, node: &'n Node, wanted: &str) -> Option<&'n str> {
        node.text().or_else(|| self.expected(node, wanted))
    }

    /// Text that is not empty.
    pub fn word(&mut self, node: &Node, wanted: &str) -> Option<Spanned<Text>> {
        match node.text() {
            Some(text) if !text.trim().is_empty() => Some(Spanned::new(text.into(), node.span)),
            _ => self.expected(node, wanted),
        }
    }

    /// One word, or a list that has at least one.
    pub fn words(&mut self, node: &Node, wanted: &str) -> Option<Vec<Spanned<Text>>> {
        if node.one_or_many().is_empty() {
            return self.invalid(
                node.span,
                "the list is empty",
                format!("write {wanted}, or `null` for none"),
            );
        }
        self.all(node.one_or_many(), |reader, item| reader.word(item, wanted))
    }

    /// Reads every item, also after one that fails.
    pub fn all<'i, T, R>(
        &mut self,
        items: &'i [T],
        mut read: impl FnMut(&mut Self, &'i T) -> Option<R>,
    ) -> Option<Vec<R>> {
        // Some results outlive their Service, so they get no room to spare.
        let mut results = Vec::with_capacity(items.len());
        results.extend(items.iter().filter_map(|item| read(self, item)));
        if results.len() == items.len() { Some(results) } else { None }
    }

    pub fn flag(&mut self, node: &Node) -> Option<bool> {
        node.text().and_then(parse_flag).or_else(|| self.expected(node, "`true` or `false`"))
    }

    pub fn number(&mut self, node: &Node, wanted: &str) -> Option<Spanned<i32>> {
        let number =
            node.text().and_then(|text| text.parse().ok()).or_else(|| self.expected(node, wanted))?;
        Some(Spanned::new(number, node.span))
    }

    /// A duration in whole seconds. A bare number counts seconds.
    pub fn seconds(&mut self, node: &Node) -> Option<i32> {
        const WANTED: &str = "a duration such as `90s`, `5m` or `1h30m`";
        let text = self.text(node, WANTED)?.to_ascii_lowercase().replace(' ', "");
        match text.parse::<u32>().ok().map(f64::from).or_else(|| go_duration(&text)) {
            Some(seconds)
                if (seconds - seconds.round()).abs() < 1e-6
                    && (1.0..=f64::from(i32::MAX)).contains(&seconds) =>
            {
                Some(seconds.round() as i32)
            }
            Some(_) => self.invalid(
                node.span,
                format!("{} is not a usable number of whole seconds", node.describe()),
                format!("write {WANTED}"),
            ),
            None => self.expected(node, WANTED),
        }
    }

    /// One of `choices`, in any letter case.
    pub fn choice<T: Copy>(&mut self, node: &Node, key: &str, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text(node, "one word")?;
        let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, value)| value);
        found.or_else(|| {
            let help = Help::word(text, choices.iter().map(|(name, _)| *name));
            self.invalid(node.span, format!("`{key}` does not take {}", quoted(text)), help)
        })
    }

    /// The entries of a map for each of `keys`. `None` if it is no map or has another key.
    pub fn fields<'n, const N: usize>(
        &mut self,
        node: &'n Node,
        holder: &str,
        keys: [&str; N],
    ) -> Option<[Option<&'n Node>; N]> {
        if !node.is_map() {
            return self.expected(node, &format!("a map with {}", keys.map(quoted).join(", ")));
        }
        let mut found = [None; N];
        self.all(node.entries(), |reader, entry| match keys.iter().position(|key| entry.key == key) {
            Some(index) => Some(*found[index].insert(&entry.value)),
            None => {
                reader.fail(unknown_key(&entry.key, holder, Help::word(&entry.key, keys)), entry.key_span)
            }
        })?;
        Some(found)
    }

    /// A map of scalars. Other entries are reported and left out.
    pub fn pairs(&mut self, node: &Node) -> Pairs {
        let is_scalar = |entry: &Entry| entry.value.text().is_some();
        match &node.value {
            Value::Map(entries) if entries.iter().all(is_scalar) => Pairs(Some(entries.clone())),
            Value::Map(entries) => {
                let scalars = entries.iter().filter(|entry| {
                    self.text(&entry.value, "text, in quotes if it starts with a bracket").is_some()
                });
                Pairs(Some(scalars.cloned().collect()))
            }
            _ => Pairs(self.expected(node, "a map such as `{app: web}`")),
        }
    }
}

/// A boolean where nothing else would make sense, so `yes` and `off` will do.
pub fn parse_flag(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 3]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_any(["true", "yes", "on"]) {
        Some(true)
    } else if is_any(["false", "no", "off"]) {
        Some(false)
    } else {
        None
    }
}
