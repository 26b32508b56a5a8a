//! Decides what one file is, and parses it if it holds something of interest.

use std::path::Path;

use super::File;
use crate::deploy::object::Object;
use crate::project::Run;
use crate::project::discover::Input;
use crate::project::generated::stamp;
use crate::project::includes::Includes;
use crate::project::manifest::{self, Judging, Reading, SkipReason, sniff};
use crate::project::refusals;
use crate::spec::Spec;
use crate::text::files::{FileText, STDIN, Unreadable};
use crate::text::{Diagnostic, Severity, Source, declare_rules};

declare_rules! {
    /// Standard input is empty.
    ///
    /// Most often the command before the pipe failed, so this is an error, as it is in kubectl. Mend that command.
    /// Where no input is right, as for a chart that may give nothing, pass `--ignore empty-input`.
    EMPTY_INPUT = Broken("empty-input");
}

impl Run<'_> {
    /// The error for a `source` that was read from `path`, if that is standard input and holds nothing.
    pub(in crate::project) fn empty_input(&self, path: &Path, source: &Source) -> Option<Diagnostic> {
        if path != Path::new(STDIN) || !sniff::is_blank(&source.text) {
            return None;
        }
        let problem = EMPTY_INPUT
            .says("standard input is empty", "check the command before the pipe, which may have failed");
        let is_shown = self.policy_at(path).shows(&problem);
        is_shown.then(|| problem.with_severity(Severity::Error).at(source.span(0..0)))
    }
}

pub enum Scanned {
    File(Box<File>),
    Skipped(SkipReason),
    Other,
}

pub struct Scanner<'a> {
    run: &'a Run<'a>,
    includes: Includes<'a>,
}

impl<'a> Scanner<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        Self { run, includes: Includes::new(run) }
    }

    pub fn scan(&self, input: &Input, file: FileText, is_draft: bool) -> Scanned {
        let text = &file.text;
        let is_final = input.is_stdin() || (input.is_named() && !is_draft && !input.is_kustomization());
        let looks_like_spec =
            || sniff::has_components(text) || sniff::has_include(text) || sniff::has_ports_and_no_kind(text);
        let reading =
            Reading { is_final, may_be_spec: input.may_be_spec(self.run.files, text) && looks_like_spec() };
        let is_too_large = file.unreadable == Some(Unreadable::TooLarge);
        match () {
            _ if is_too_large && !input.is_named() => Scanned::Skipped(SkipReason::TooLarge),
            _ if is_too_large || is_final || reading.may_be_spec => {
                self.parse(input, file, reading, is_draft)
            }
            _ if text.starts_with(stamp::MARK) => self.parse(input, file, reading, is_draft),
            _ if input.is_kustomization() => Scanned::Other,
            _ if sniff::mentions_service(text) || sniff::mentions_checked_kind(text) => {
                self.parse(input, file, reading, is_draft)
            }
            _ if sniff::mentions_settings(text) => {
                let is_for_flux = sniff::is_for_flux(text);
                match self.parse(input, file, reading, is_draft) {
                    Scanned::File(file)
                        if file.skip_reason.is_none() && (is_for_flux || file.diagnostics.is_empty()) =>
                    {
                        Scanned::File(file)
                    }
                    _ => Scanned::Other,
                }
            }
            _ => Scanned::Other,
        }
    }

    fn parse(&self, input: &Input, text: FileText, reading: Reading, is_draft: bool) -> Scanned {
        let is_too_large = text.unreadable == Some(Unreadable::TooLarge);
        let (source, unreadable) = text.register(&self.run.sources);
        let contents = manifest::read(&source, reading);
        let judged = manifest::judge(
            &contents.objects,
            Judging {
                sources: &self.run.sources,
                cluster: &self.run.cluster_at(&input.path),
                platform: self.run.platform_at(&input.path),
                is_final: reading.is_final,
            },
        );
        let mut file = File {
            specs: self.includes.complete(&input.path, contents.specs),
            objects: judged.objects,
            diagnostics: [contents.diagnostics, judged.diagnostics].concat(),
            skip_reason: judged.skip_reason.or(contents.skip_reason),
            is_final: reading.is_final,
            ..File::empty(input, source)
        };
        if is_draft {
            file.objects.extend(contents.template_starts.iter().filter_map(Object::read_start));
            let version = self.run.cluster_at(&input.path).version;
            file.diagnostics.extend(refusals::in_objects(&contents.objects, version, reading.is_final));
            if !contents.malformed.is_empty() {
                file.diagnostics.extend(contents.malformed);
                file.skip_reason.take_if(|reason| *reason == SkipReason::Malformed);
            }
        }
        let has_ours =
            !(file.specs.is_empty() && file.services().next().is_none() && file.diagnostics.is_empty());
        let matters = has_ours || reading.is_final || is_too_large;
        if matters && let Some(unreadable) = unreadable {
            file.set_aside();
            file.diagnostics.push(unreadable);
        } else {
            file.diagnostics.extend(self.run.empty_input(&input.path, &file.source));
        }
        if matters || file.is_generated || file.skip_reason.is_some() || !file.objects.is_empty() {
            Scanned::File(Box::new(file))
        } else {
            Scanned::Other
        }
    }

    pub fn specs_only(&self, input: &Input, text: FileText) -> Scanned {
        let may_be_spec = input.may_be_spec(self.run.files, &text.text);
        if !input.is_named() && !may_be_spec && !sniff::mentions_spec(&text.text) {
            let is_spec = manifest::is_plainly_a_spec(&text.text);
            return if is_spec { Scanned::Skipped(SkipReason::NotNamedAsSpec) } else { Scanned::Other };
        }
        let (source, unreadable) = text.register(&self.run.sources);
        let is_resource_list = input.is_stdin() && sniff::is_resource_list(&source.text);
        let (specs, diagnostics) = match unreadable {
            Some(unreadable) => (Vec::new(), vec![unreadable]),
            None if is_resource_list => manifest::generator_spec(&source),
            None if input.is_named() => Spec::all_in(&source),
            None => {
                let contents = manifest::read(&source, Reading { is_final: false, may_be_spec });
                (contents.specs, contents.diagnostics)
            }
        };
        let generator = if is_resource_list {
            specs.first().and_then(|spec| self.includes.generator_file(spec))
        } else {
            None
        };
        Scanned::File(Box::new(File {
            specs: self.includes.complete(generator.as_ref().unwrap_or(&input.path), specs),
            diagnostics,
            is_final: true,
            is_resource_list,
            ..File::empty(input, source)
        }))
    }
}
