//! Breaks text into lines.

use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

/// The lines of `text`, the first after `first` and the others after `rest`. A word that is too long is left whole,
/// so that a path or a name can be copied.
pub fn lines(text: &str, width: usize, first: &str, rest: &str) -> Vec<String> {
    let options = Options::new(width)
        .initial_indent(first)
        .subsequent_indent(rest)
        .break_words(false)
        .word_separator(WordSeparator::AsciiSpace)
        .word_splitter(WordSplitter::NoHyphenation)
        .wrap_algorithm(WrapAlgorithm::FirstFit);
    let lines = textwrap::wrap(text, options).into_iter().filter(|line| !line.trim().is_empty());
    lines.map(Into::into).collect()
}
