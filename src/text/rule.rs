//! Rules. Each is declared once, beside its check; `explain`, SARIF and the rule reference read that.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    Warning,
    /// A spec states a protection that its output lacks. The rest is read and checked as after a warning. The run's
    /// policy then makes it an error, unless it is ignored.
    Unprotected,
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Severity::Warning => "warning",
            Severity::Unprotected | Severity::Error => "error",
        }
    }
}

/// What a warning means for the cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// Traffic will not arrive.
    Broken,
    /// More is open than was meant.
    Exposed,
    Advice,
}

impl Group {
    pub const ALL: [Group; 3] = [Group::Broken, Group::Exposed, Group::Advice];

    pub fn name(self) -> &'static str {
        match self {
            Group::Broken => "broken",
            Group::Exposed => "exposed",
            Group::Advice => "advice",
        }
    }
}

#[derive(Debug)]
pub struct Rule {
    /// Stable across releases.
    pub code: &'static str,
    /// `None` for a rule that is always an error. Some warnings on manifests are errors in a spec.
    pub group: Option<Group>,
    /// It is always raised as [`Severity::Unprotected`].
    pub is_unprotected: bool,
    /// The lines of the doc comment: a summary, a blank line, the reason and the fix.
    pub doc: &'static [&'static str],
}

impl PartialEq for Rule {
    fn eq(&self, other: &Self) -> bool {
        self.code == other.code
    }
}

/// The rules of one folder: a list for each file that declares some.
pub type RuleLists = &'static [&'static [&'static Rule]];

/// The rules of all folders.
#[derive(Clone, Copy, Debug, Default)]
pub struct Catalog(pub &'static [RuleLists]);

impl Catalog {
    fn unsorted(self) -> impl Iterator<Item = &'static Rule> {
        self.0.iter().copied().flatten().copied().flatten().copied()
    }

    /// Every rule, by code.
    pub fn rules(self) -> Vec<&'static Rule> {
        let mut rules = Vec::from_iter(self.unsorted());
        rules.sort_by_key(|rule| rule.code);
        rules
    }

    /// The rule with this code, or a sentence that says why there is none.
    pub fn find(self, code: &str) -> Result<&'static Rule, String> {
        self.unsorted().find(|rule| rule.code.eq_ignore_ascii_case(code)).ok_or_else(|| {
            let guess = super::nearest(code, self.rules().into_iter().map(|rule| rule.code));
            let hint =
                guess.map_or("`render explain` lists them".into(), |code| format!("did you mean `{code}`?"));
            format!("no rule has the code {}; {hint}", super::quoted(code))
        })
    }

    /// Like [`Catalog::find`], for a code that is to be silenced.
    pub fn find_warning(self, code: &str) -> Result<&'static Rule, String> {
        match self.find(code)? {
            rule if rule.group.is_some() => Ok(rule),
            rule => Err(format!("`{}` is an error, and only warnings can be ignored", rule.code)),
        }
    }
}

impl Rule {
    /// The mildest severity that it is raised with.
    pub fn severity(&self) -> Severity {
        match self.group {
            None => Severity::Error,
            Some(_) if self.is_unprotected => Severity::Unprotected,
            Some(_) => Severity::Warning,
        }
    }

    pub fn summary(&self) -> &'static str {
        self.doc[0].trim()
    }

    /// The reason and the fix, in lines as wide as the source.
    pub fn explanation(&self) -> String {
        self.doc[2..].iter().map(|line| line.trim()).collect::<Vec<_>>().join("\n")
    }
}

/// Declares a file's rules, each as `Error`, as `Unprotected` or as its group of warnings. The doc comment is the text
/// that users read.
///
/// It also lists them as `RULES`, which is dead code until the folder's own `RULES` names it.
macro_rules! declare_rules {
    (@group Error) => { None };
    (@group Unprotected) => { Some($crate::text::Group::Exposed) };
    (@group $group:ident) => { Some($crate::text::Group::$group) };
    (@unprotected Unprotected) => { true };
    (@unprotected $group:ident) => { false };
    ($($(#[doc = $doc:literal])+ $visibility:vis $name:ident = $group:ident($code:literal);)+) => {
        $(
            $(#[doc = $doc])+
            $visibility static $name: $crate::text::Rule = $crate::text::Rule {
                code: $code,
                group: $crate::text::declare_rules!(@group $group),
                is_unprotected: $crate::text::declare_rules!(@unprotected $group),
                doc: &[$($doc),+],
            };
        )+
        pub(crate) static RULES: &[&$crate::text::Rule] = &[$(&$name),+];
    };
}
pub(crate) use declare_rules;
