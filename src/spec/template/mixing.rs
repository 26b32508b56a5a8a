//! Refuses to compare or multiply text with a number.
//!
//! A decimal in `values` is text, so that `1.10` keeps its zero. minijinja orders any text above any number, finds
//! it equal to none, and multiplies it by repeating it. Each of those would give a wrong result without a word.

use minijinja::value::ValueKind;
use minijinja::{Environment, Error, ErrorKind, State, Value, tests};

use super::costs::keyword;
use crate::text::quoted;

type Checked = Result<(), Error>;

/// Checks the two sides of an order such as `<`.
pub fn check_order(left: &Value, right: &Value) -> Checked {
    check_pair(left, right, |_| true)
}

/// Checks the two sides of `==`. A text such as `auto` is rightly unequal to every number.
pub fn check_equality(left: &Value, right: &Value) -> Checked {
    check_pair(left, right, reads_as_number)
}

/// Checks `wanted in map`, where the key was not found. The keys of `values` are always text.
pub fn check_missing_key(map: &Value, wanted: &Value) -> Checked {
    if !wanted.is_number() {
        return Ok(());
    }
    let key = Value::from(wanted.to_string());
    if map.get_item(&key)?.is_undefined() { Ok(()) } else { check_equality(&key, wanted) }
}

/// Checks the two sides of `*`. `is_literal` says that the template itself spells the text, as in `'-' * 3`.
pub fn check_product(left: &Value, right: &Value, is_literal: bool) -> Checked {
    match text_and_number(left, right) {
        Some((text, number)) if !is_literal || reads_as_number(text) => Err(refusal(format!(
            "it multiplies the text {} by {number}; convert the text with `| int` or `| float`, \
             or repeat it with `([text] * {number}) | join`",
            quoted(text)
        ))),
        _ => Ok(()),
    }
}

/// What the filter `name` puts in order, if it is one that does.
pub fn sort_keys(name: &str, subject: &Value, rest: &[Value]) -> Option<Vec<Value>> {
    let attribute = match name {
        "sort" | "min" | "max" => keyword(rest, "attribute"),
        "groupby" => {
            rest.first().filter(|first| !first.is_kwargs()).cloned().unwrap_or(keyword(rest, "attribute"))
        }
        "dictsort" => {
            let is_by_value = keyword(rest, "by").as_str() == Some("value");
            let pairs = subject.as_object()?.try_iter_pairs()?;
            return Some(pairs.map(|(key, value)| if is_by_value { value } else { key }).collect());
        }
        _ => return None,
    };
    let key = |item: Value| match attribute.as_str() {
        None => item,
        Some(paths) if paths.contains(',') => {
            paths.split(',').map(|path| follow(&item, path.trim())).collect()
        }
        Some(path) => follow(&item, path),
    };
    Some(subject.try_iter().ok()?.map(key).collect())
}

/// Checks what a filter has put in order. Sorting brings a number beside a text, if they were compared at all.
pub fn check_sort_keys(mut keys: Vec<Value>) -> Checked {
    let is_list = |key: &Value| matches!(key.kind(), ValueKind::Seq | ValueKind::Iterable);
    keys.retain(|key| key.is_number() || key.as_str().is_some() || is_list(key));
    if keys.iter().any(is_list) {
        keys.sort();
    }
    keys.windows(2).try_for_each(|pair| check_order(&pair[0], &pair[1]))
}

/// Replaces the tests that compare. `select` and its like call these too.
pub fn add_checked_tests(engine: &mut Environment<'static>) {
    let mut add =
        |names: &[&'static str], check: fn(&Value, &Value) -> Checked, test: fn(&Value, &Value) -> bool| {
            for &name in names {
                engine.add_test(name, move |left: &Value, right: &Value| {
                    check(left, right).map(|()| test(left, right))
                });
            }
        };
    add(&["eq", "equalto", "=="], check_equality, tests::is_eq);
    add(&["ne", "!="], check_equality, tests::is_ne);
    add(&["lt", "lessthan", "<"], check_order, tests::is_lt);
    add(&["le", "<="], check_order, tests::is_le);
    add(&["gt", "greaterthan", ">"], check_order, tests::is_gt);
    add(&["ge", ">="], check_order, tests::is_ge);
    engine.add_test("in", is_in);
}

fn is_in(state: &State, wanted: &Value, container: &Value) -> Result<bool, Error> {
    let is_found = tests::is_in(state, wanted, container)?;
    match container.kind() {
        _ if is_found => {}
        ValueKind::Map => check_missing_key(container, wanted)?,
        ValueKind::Seq | ValueKind::Iterable => {
            container.try_iter()?.try_for_each(|item| check_equality(&item, wanted))?
        }
        _ => {}
    }
    Ok(is_found)
}

fn check_pair(left: &Value, right: &Value, is_refused: fn(&str) -> bool) -> Checked {
    let (left, right) = deciding_items(left.clone(), right.clone());
    match text_and_number(&left, &right) {
        Some((text, number)) if is_refused(text) => Err(refusal(format!(
            "it compares the text {} with the number {number}; convert the text with `| int` or `| float`, \
             or write a version as `v | split('.') | map('int') | list >= [1, 30]`",
            quoted(text)
        ))),
        _ => Ok(()),
    }
}

/// Two lists compare as the first items in which they differ.
fn deciding_items(left: Value, right: Value) -> (Value, Value) {
    let items = |value: &Value| {
        matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable).then(|| value.try_iter().ok()).flatten()
    };
    let Some((lefts, rights)) = items(&left).zip(items(&right)) else { return (left, right) };
    let mut pairs = lefts.zip(rights).map(|(left, right)| deciding_items(left, right));
    pairs.find(|(left, right)| left != right).unwrap_or_else(|| (().into(), ().into()))
}

fn text_and_number<'v>(left: &'v Value, right: &'v Value) -> Option<(&'v str, &'v Value)> {
    let either =
        |text: &'v Value, number: &'v Value| Some((text.as_str()?, number)).filter(|_| number.is_number());
    either(left, right).or_else(|| either(right, left))
}

fn reads_as_number(text: &str) -> bool {
    /// Longer text is not read, so that a check takes no more time than its comparison is charged for.
    const LONGEST: usize = 64;
    text.len() <= LONGEST && text.parse::<f64>().is_ok_and(f64::is_finite)
}

/// The value at a path such as `ports.0.name`.
fn follow(item: &Value, path: &str) -> Value {
    let step = |value: Value, key: &str| match key.parse() {
        Ok(index) => value.get_item_by_index(index),
        Err(_) => value.get_attr(key),
    };
    path.split('.').try_fold(item.clone(), step).unwrap_or_default()
}

fn refusal(reason: String) -> Error {
    Error::new(ErrorKind::InvalidOperation, reason)
}
