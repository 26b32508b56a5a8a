//! Calls minijinja's filters, tests and functions. A call is charged for its arguments before it is made, and
//! for its result afterwards. minijinja counts the steps inside it, and checks the sizes that numbers ask for.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::LazyLock;

use minijinja::machinery::{self, Instructions};
use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, Error, ErrorKind, State, UndefinedBehavior, Value};

use super::blanks::inherit_blanks;
use super::meter::{Evaluated, Failure, Meter};
use super::{costs, mixing};
use crate::text::limits;

static ENGINE: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut engine = Environment::new();
    engine.set_undefined_behavior(UndefinedBehavior::Strict);
    engine.set_fuel(Some(limits::TEMPLATE_STEPS as u64));
    engine.set_auto_escape_callback(|_| AutoEscape::None);
    engine.add_filter("string", as_text);
    engine.add_filter("join", join);
    engine.add_test("none", |value: &Value| {
        if value.is_undefined() { Err(Error::from(ErrorKind::UndefinedError)) } else { Ok(value.is_none()) }
    });
    mixing::add_checked_tests(&mut engine);
    // Under `{% autoescape %}`, `+` and `replace` print their operands with this. Nothing is escaped unasked.
    engine.set_formatter(
        |out, _, value| if value.is_undefined() { Ok(()) } else { Ok(out.write_str(&as_text(value)?)?) },
    );
    engine
});

/// What `a if b` gives when `b` is false. It is undefined, but it may be printed, as nothing, and tested.
pub static MISSING_ELSE: LazyLock<Value> = LazyLock::new(|| {
    ENGINE.compile_expression("1 if false").and_then(|expression| expression.eval(())).unwrap_or_default()
});

/// The bytes of text that count as one step, as in minijinja.
const STEP_BYTES: usize = 64;

/// How many times `map` may call `map`.
const NESTED_MAPS: usize = 16;

/// The builtin function of that name.
pub fn function(name: &str) -> Option<Value> {
    if !matches!(name, "range" | "dict") {
        return None;
    }
    ENGINE.globals().find(|(known, _)| *known == name).map(|(_, function)| function)
}

/// Refuses an undefined value, except [`MISSING_ELSE`].
#[inline]
pub fn defined(value: &Value) -> Evaluated<&Value> {
    if value.is_undefined() {
        minijinja::filters::bool(&ENGINE.empty_state(), value)?;
    }
    Ok(value)
}

/// Appends a value as it stands in text. minijinja would print `True`, `None` and Python-style lists.
pub fn write_text(text: &mut String, value: &Value) -> Result<(), Error> {
    let refuse = |reason: &'static str| Err(Error::new(ErrorKind::InvalidOperation, reason));
    match value.kind() {
        ValueKind::String => text.push_str(value.as_str().unwrap_or_default()),
        ValueKind::Bool => write!(text, "{}", value.is_true())?,
        ValueKind::Number => write!(text, "{value}")?,
        ValueKind::Undefined => return Err(Error::from(ErrorKind::UndefinedError)),
        ValueKind::None => return refuse("`none` cannot stand inside text"),
        _ => return refuse("a list or map cannot stand inside text; use `| join(',')` or `| tojson`"),
    }
    Ok(())
}

fn as_text(value: &Value) -> Result<String, Error> {
    let mut text = String::new();
    write_text(&mut text, value)?;
    Ok(text)
}

fn join(state: &State, items: &Value, separator: Option<&str>) -> Result<String, Error> {
    if items.is_undefined() {
        return Err(Error::from(ErrorKind::UndefinedError));
    }
    let mut joined = String::new();
    for (index, item) in items.try_iter()?.enumerate() {
        let before = joined.len();
        if index > 0 {
            joined.push_str(separator.unwrap_or_default());
        }
        write_text(&mut joined, &item)?;
        state.consume_fuel(1 + ((joined.len() - before) / STEP_BYTES) as u64)?;
    }
    Ok(joined)
}

/// Runs instructions of minijinja's that print nothing.
pub fn execute(
    program: &'static Instructions<'static>,
    names: Value,
    auto_escape: AutoEscape,
) -> Result<(Option<Value>, State<'static, 'static>), Error> {
    static NO_BLOCKS: BTreeMap<&str, Instructions> = BTreeMap::new();
    let mut printed = String::new();
    machinery::eval(
        &ENGINE,
        program,
        names,
        &NO_BLOCKS,
        &mut machinery::make_string_output(&mut printed),
        auto_escape,
    )
}

/// When an operand is undefined, that is the cause to report, whatever minijinja says of it.
pub fn blame(error: Error, operands: &[Value]) -> Failure {
    let is_about_operands = error.kind() == ErrorKind::InvalidOperation;
    if is_about_operands && operands.iter().any(Value::is_undefined) {
        Failure::Undefined
    } else {
        error.into()
    }
}

/// minijinja, as one evaluation uses it.
#[derive(Default)]
pub struct Library {
    pub meter: Meter,
    /// Set inside `{% autoescape %}`.
    auto_escape: Option<AutoEscape>,
    /// Made at the first call.
    state: Option<State<'static, 'static>>,
}

impl Library {
    pub fn auto_escape(&self) -> AutoEscape {
        self.auto_escape.clone().unwrap_or(AutoEscape::None)
    }

    pub fn set_auto_escape(&mut self, mode: AutoEscape) {
        self.auto_escape = Some(mode);
        self.state = None;
    }

    /// Makes a call, and takes over the steps that minijinja counts in it.
    fn enter(
        &mut self,
        arguments: &[Value],
        call: impl FnOnce(&mut State<'static, 'static>) -> Result<Value, Error>,
    ) -> Evaluated {
        static NOTHING: LazyLock<Instructions> = LazyLock::new(|| Instructions::new("", ""));
        let auto_escape = self.auto_escape();
        let state = match &mut self.state {
            Some(state) => state,
            absent => {
                self.meter.items(16)?;
                absent.insert(execute(&NOTHING, Value::UNDEFINED, auto_escape)?.1)
            }
        };
        let used = |state: &State| state.fuel_levels().map_or(0, |(used, _)| used as usize);
        let before = used(state);
        let result = call(state);
        self.meter.steps(used(state) - before)?;
        self.meter.items(4)?;
        result.map_err(|error| blame(error, arguments))
    }

    /// The first argument is the subject.
    pub fn filter(&mut self, name: &str, arguments: &[Value]) -> Evaluated {
        self.nested_filter(name, arguments, 0)
    }

    fn nested_filter(&mut self, name: &str, arguments: &[Value], nesting: usize) -> Evaluated {
        let [subject, rest @ ..] = arguments else { return Err(Failure::Undefined) };
        let call = |state: &mut State| {
            state.apply_filter(name, arguments).map_err(|error| named(error, "filter", name))
        };
        match name {
            // These look at no item, and give a scalar or a part of an argument.
            "default" | "d" | "bool" => return self.enter(arguments, call),
            "length" | "count" | "first" | "last" => {
                self.meter.text(subject)?;
                return self.enter(arguments, call);
            }
            "attr" if rest.len() == 1 && !rest[0].is_kwargs() => return self.item(subject, &rest[0]),
            "map" => {
                if let Some(mapped) = self.map_with_filter(subject, rest, nesting)? {
                    return Ok(mapped);
                }
            }
            _ => {}
        }
        self.meter.steps(subject.as_str().map_or(0, str::len) / STEP_BYTES)?;
        self.charge_arguments(name, subject, rest)?;
        let result = self.enter(arguments, call)?;
        if let Some(keys) = mixing::sort_keys(name, subject, rest) {
            mixing::check_sort_keys(keys)?;
        }
        // `chain` gives lists and maps that search all of its arguments at each read.
        let result = match (name, result.kind(), result.as_object()) {
            ("chain", ValueKind::Seq, _) => Value::from(self.meter.collect(&result)?),
            ("chain", ValueKind::Map, Some(map)) => {
                inherit_blanks(Value::from_pairs(map.try_iter_pairs().into_iter().flatten()), arguments)
            }
            _ => result,
        };
        self.meter.settle(result)
    }

    /// `map('filter', …)`, which is done here so that each call is charged. `None` if minijinja would call no filter.
    fn map_with_filter(
        &mut self,
        subject: &Value,
        rest: &[Value],
        nesting: usize,
    ) -> Evaluated<Option<Value>> {
        let Some(name) = rest.first().and_then(Value::as_str) else { return Ok(None) };
        let attribute = costs::keyword(rest, "attribute");
        if !(attribute.is_undefined() || attribute.is_none()) {
            return Ok(None);
        }
        if nesting == NESTED_MAPS {
            return Err(Failure::TooDeep);
        }
        let mut items = self.meter.collect(subject)?;
        if items.is_empty() {
            return Ok(None);
        }
        self.meter.items(rest.len())?;
        let mut arguments: Vec<Value> =
            rest.iter().filter(|argument| !argument.is_kwargs()).cloned().collect();
        for item in &mut items {
            self.meter.steps(1)?;
            arguments[0] = std::mem::take(item);
            *item = self.nested_filter(name, &arguments, nesting + 1)?;
        }
        self.meter.built(items.into()).map(Some)
    }

    /// The first argument is the subject.
    pub fn test(&mut self, name: &str, arguments: &[Value]) -> Evaluated {
        let [subject, rest @ ..] = arguments else { return Err(Failure::Undefined) };
        match name {
            "defined" | "undefined" | "none" | "string" | "number" | "boolean" | "sequence" | "mapping" => {}
            "iterable" => self.meter.text(subject)?,
            _ => self.charge_arguments(name, subject, rest)?,
        }
        self.enter(arguments, |state| {
            state.perform_test(name, arguments).map(Value::from).map_err(|error| named(error, "test", name))
        })
    }

    /// `subject(…)`, or `subject.method(…)`. Only `range` and `dict` can be called.
    pub fn call(&mut self, subject: &Value, method: Option<&str>, arguments: &[Value]) -> Evaluated {
        self.meter.data(method.map_or(0, str::len))?;
        self.meter.measure(arguments)?;
        let result = self.enter(arguments, |state| match method {
            Some(method) => subject.call_method(state, method, arguments),
            None => subject.call(state, arguments),
        })?;
        let is_range = result.kind() == ValueKind::Iterable;
        if is_range { Ok(result) } else { self.meter.built(inherit_blanks(result, arguments)) }
    }

    /// Charges for a value that minijinja will read as text, whatever its kind.
    pub fn charge_as_text(&mut self, value: &Value) -> Evaluated<()> {
        let size = self.meter.measure(std::slice::from_ref(value))?;
        self.meter.data(costs::as_text(value, &size))
    }

    fn charge_arguments(&mut self, name: &str, subject: &Value, rest: &[Value]) -> Evaluated<()> {
        let sizes = (self.meter.measure(std::slice::from_ref(subject))?, self.meter.measure(rest)?);
        self.meter.data(costs::beyond_reading(name, subject, rest, sizes))
    }
}

/// minijinja does not say which filter or test it does not know.
fn named(error: Error, kind: &str, name: &str) -> Error {
    match (error.kind(), kind) {
        (ErrorKind::UnknownFilter, "filter") if name != "map" => {}
        (ErrorKind::UnknownTest, "test") => {}
        _ => return error,
    }
    Error::new(error.kind(), format!("{kind} {name} is unknown"))
}
