//! Evaluates a template. Each statement and expression is a step, charged before it is taken.

use minijinja::machinery::ast::{BinOpKind, CompareOpKind};
use minijinja::value::{Tuple, ValueKind};
use minijinja::{AutoEscape, Value};

use super::library::{self, Library, defined, write_text};
use super::loops::Turn;
use super::meter::{Evaluated, Failure};
use super::tree::{
    Argument, Body, Call, Callee, Expression, LOOP, Loop, Path, Program, Slot, Statement, Target,
};
use super::{mixing, panics};
use crate::text::limits;

/// Statements and expressions inside one another. Only a recursive loop can pass it.
const CALL_DEPTH: usize = limits::TEMPLATE_TOKENS;

pub struct Outcome<'p> {
    pub result: Result<Value, Failure>,
    /// What to take from the budget of the spec, whether or not there is a result.
    pub work_bytes: usize,
    /// A literal `none` was reached, other than to compare with it.
    pub said_none: bool,
    /// The last name that was undefined where the template did not allow for that.
    pub missing: Option<Missing<'p>>,
}

#[derive(Clone)]
pub struct Missing<'p> {
    path: &'p Path,
    /// The key in `path[key]`.
    key: Option<Value>,
}

impl Missing<'_> {
    /// The name, and then each key.
    pub fn parts(&self) -> Vec<&str> {
        let keys = self.path.keys.iter().map(|key| key.as_str());
        [self.path.name.as_str()]
            .into_iter()
            .chain(keys)
            .chain(self.key.as_ref().and_then(Value::as_str))
            .collect()
    }
}

/// `names` gives the value of each name that the template does not set itself.
pub fn run<'p>(program: &'p Program, names: &dyn Fn(&str) -> Option<Value>) -> Outcome<'p> {
    let mut run = Run {
        names,
        needs_every_name: program.needs_every_name,
        library: Library::default(),
        printed: String::new(),
        variables: Vec::new(),
        shadowed: Vec::new(),
        loops: Vec::new(),
        depth: 0,
        said_none: false,
        missing: None,
    };
    let result = panics::catch(|| match &program.body {
        Body::Expression(expression) => run.value(expression),
        Body::Text(block) => run.block(block).map(|()| Value::from(run.printed.as_str())),
    });
    let result = result.unwrap_or_else(|| {
        // The steps of the call that panicked are lost, so charge for a long one.
        let _ = run.library.meter.steps(limits::TEMPLATE_STEPS / 50);
        Err(Failure::because("a filter or operator cannot handle its arguments"))
    });
    Outcome {
        result,
        work_bytes: run.library.meter.work_bytes(),
        said_none: run.said_none,
        missing: run.missing,
    }
}

struct Run<'p, 'n> {
    names: &'n dyn Fn(&str) -> Option<Value>,
    needs_every_name: bool,
    library: Library,
    printed: String,
    /// What the template has set, by slot.
    variables: Vec<Option<Value>>,
    /// What each assignment replaced, to put back at the end of its scope.
    shadowed: Vec<(Slot, Option<Value>)>,
    /// The loops that are running, outermost first.
    loops: Vec<RunningLoop<'p>>,
    depth: usize,
    said_none: bool,
    missing: Option<Missing<'p>>,
}

struct RunningLoop<'p> {
    source: &'p Loop,
    depth: usize,
    /// The last arguments of `loop.changed`.
    last_seen: Option<Vec<Value>>,
}

/// Statements.
impl<'p> Run<'p, '_> {
    /// Takes a step, one level further in. A failure ends the evaluation, so only success needs to step out.
    fn step_in(&mut self) -> Evaluated<()> {
        self.depth += 1;
        if self.depth > CALL_DEPTH {
            return Err(Failure::TooDeep);
        }
        self.library.meter.steps(1)
    }

    fn block(&mut self, block: &'p [Statement]) -> Evaluated<()> {
        for statement in block {
            self.step_in()?;
            match statement {
                Statement::Raw(text) => self.print_raw(text),
                Statement::Print(expression) => self.print(expression),
                Statement::Do(call) => self.value(call).map(drop),
                Statement::Set(set) => self.value(&set.1).and_then(|value| self.assign(&set.0, value)),
                Statement::If(condition, if_true, if_false) => self
                    .is_true(condition)
                    .and_then(|holds| self.block(if holds { if_true } else { if_false })),
                Statement::For(source) => self.for_loop(source),
                Statement::With(block) => self.with(block),
                Statement::AutoEscape(mode, block) => self.auto_escape(mode, block),
            }?;
            self.depth -= 1;
        }
        Ok(())
    }

    fn print_raw(&mut self, text: &str) -> Evaluated<()> {
        self.library.meter.data(text.len())?;
        self.printed.push_str(text);
        Ok(())
    }

    fn print(&mut self, expression: &'p Expression) -> Evaluated<()> {
        let value = self.value(expression)?;
        if defined(&value)?.is_undefined() {
            return self.library.meter.items(4);
        }
        self.charge_printing(&value)?;
        Ok(write_text(&mut self.printed, &value)?)
    }

    fn charge_printing(&mut self, value: &Value) -> Evaluated<()> {
        // A float may print as hundreds of digits.
        let other = if value.is_number() && !value.is_integer() { 512 } else { 40 };
        self.library.meter.data(value.as_str().map_or(other, str::len))
    }

    fn capture(&mut self, print: impl FnOnce(&mut Self) -> Evaluated<()>) -> Evaluated {
        let outer = std::mem::take(&mut self.printed);
        print(self)?;
        let text = std::mem::replace(&mut self.printed, outer);
        let is_escaping = self.library.auto_escape() != AutoEscape::None;
        Ok(if is_escaping { Value::from_safe_string(text) } else { Value::from(text) })
    }

    fn auto_escape(&mut self, mode: &'p Expression, block: &'p [Statement]) -> Evaluated<()> {
        let mode = self.value(mode)?;
        let mode = match mode.as_str() {
            Some("html") => AutoEscape::Html,
            Some("json") => AutoEscape::Json,
            None if mode == Value::from(true) => AutoEscape::Html,
            Some("none") | None => AutoEscape::None,
            Some(_) => return Err(Failure::because("invalid value to autoescape tag")),
        };
        self.library.meter.items(8)?;
        let outer = self.library.auto_escape();
        self.library.set_auto_escape(mode);
        self.block(block)?;
        self.library.set_auto_escape(outer);
        Ok(())
    }

    fn set(&mut self, slot: Slot, value: Value) {
        if slot >= self.variables.len() {
            self.variables.resize(slot + 1, None);
        }
        self.shadowed.push((slot, self.variables[slot].replace(value)));
    }

    fn assign(&mut self, target: &Target, value: Value) -> Evaluated<()> {
        match target {
            Target::Variable(slot) => self.set(*slot, value),
            Target::Attribute => return Err(Failure::because("cannot assign to an attribute")),
            Target::Unpack(targets) => {
                let Some(items) = defined(&value)?.as_object().and_then(|object| object.try_iter()) else {
                    return Err(Failure::because("value is not iterable"));
                };
                self.library.meter.items(4 + 2 * targets.len())?;
                let items: Vec<Value> = items.take(targets.len() + 1).collect();
                if items.len() != targets.len() {
                    let (expected, got) = (targets.len(), value.len().unwrap_or(items.len()));
                    return Err(Failure::because(&format!(
                        "sequence of wrong length (expected {expected}, got {got})"
                    )));
                }
                for (target, item) in targets.iter().zip(items) {
                    self.assign(target, item)?;
                }
            }
        }
        Ok(())
    }

    /// Undoes all but the first `kept` assignments.
    fn end_scope(&mut self, kept: usize) {
        for (slot, value) in self.shadowed.drain(kept..).rev() {
            self.variables[slot] = value;
        }
    }

    fn with(&mut self, block: &'p [Statement]) -> Evaluated<()> {
        let kept = self.shadowed.len();
        self.block(block)?;
        self.end_scope(kept);
        Ok(())
    }

    fn for_loop(&mut self, source: &'p Loop) -> Evaluated<()> {
        let mut items = self.value(&source.items)?;
        if let Some(condition) = &source.condition {
            items = self.chosen_items(&items, &source.target, condition)?;
        }
        if self.repeat(source, &items)? == 0 { self.block(&source.otherwise) } else { Ok(()) }
    }

    fn chosen_items(&mut self, items: &Value, target: &Target, condition: &'p Expression) -> Evaluated {
        self.library.meter.text(items)?;
        let (kept, mut chosen) = (self.shadowed.len(), Vec::new());
        for item in defined(items)?.try_iter()? {
            self.library.meter.steps(3)?;
            self.assign(target, item.clone())?;
            if self.is_true(condition)? {
                chosen.push(item);
            }
            self.end_scope(kept);
        }
        Ok(chosen.into())
    }

    /// Runs the body for each item, and gives their number.
    fn repeat(&mut self, source: &'p Loop, items: &Value) -> Evaluated<usize> {
        if self.loops.len() == limits::NESTING {
            return Err(Failure::because("recursion limit exceeded"));
        }
        self.library.meter.text(items)?;
        self.library.meter.items(4)?;
        let items = defined(items)?.try_iter()?;
        let length = match items.size_hint() {
            (least, Some(most)) if least == most => Some(most),
            _ => None,
        };
        let depth = match self.loops.last() {
            Some(outer) if outer.source.is_recursive => outer.depth + 1,
            _ => 0,
        };
        let (kept, level) = (self.shadowed.len(), self.loops.len());
        self.loops.push(RunningLoop { source, depth, last_seen: None });
        let (mut items, mut index, mut previous) = (items.peekable(), 0, Value::UNDEFINED);
        while let Some(item) = items.next() {
            self.library.meter.steps(3)?;
            let next = items.peek().cloned().unwrap_or_default();
            self.set(LOOP, Value::from_object(Turn { index, length, depth, level, previous, next }));
            previous = item.clone();
            self.assign(&source.target, item)?;
            self.block(&source.body)?;
            self.end_scope(kept);
            index += 1;
        }
        self.loops.pop();
        Ok(index)
    }
}

/// Expressions.
impl<'p> Run<'p, '_> {
    // Each kind has a function of its own, to keep the frames of this recursion small.
    fn value(&mut self, expression: &'p Expression) -> Evaluated {
        self.step_in()?;
        let value = match expression {
            Expression::Literal(value) => {
                self.said_none |= value.is_none();
                Ok(value.clone())
            }
            Expression::Path(path) => self.path(path),
            Expression::Attribute(subject, key) => {
                self.value(subject).and_then(|value| self.attribute(&value, key))
            }
            Expression::Item(operands) => self.item(operands),
            Expression::Slice(operands) => self.slice(operands),
            Expression::Not(operand) => self.is_true(operand).map(|holds| Value::from(!holds)),
            Expression::Negate(operand) => self.value(operand).and_then(|value| self.library.negate(value)),
            Expression::And(operands) => self.first_if(false, operands),
            Expression::Or(operands) => self.first_if(true, operands),
            Expression::Concatenate(operands) => self.concatenate(operands),
            Expression::Arithmetic(operator, operands) => self.arithmetic(*operator, operands),
            Expression::Compare(first, chain) => self.compare(first, chain),
            Expression::If(parts) => self.choose(parts),
            Expression::List(items) => self.sequence(items, Value::from),
            Expression::Tuple(items) => self.sequence(items, |items| Tuple::new(items).into()),
            Expression::Map(pairs) => self.map(pairs),
            Expression::Call(call) => self.call(call),
            Expression::Capture(block) => self.capture(|run| run.block(block)),
        };
        self.depth -= 1;
        value
    }

    /// The value of something that only steers the result, so that a `none` in it is not the template's answer.
    fn operand(&mut self, expression: &'p Expression) -> Evaluated {
        let said_none = self.said_none;
        let value = self.value(expression);
        self.said_none = said_none;
        value
    }

    fn is_true(&mut self, condition: &'p Expression) -> Evaluated<bool> {
        let value = self.operand(condition)?;
        Ok(defined(&value)?.is_true())
    }

    fn variable(&self, slot: Slot) -> Option<&Value> {
        self.variables.get(slot)?.as_ref()
    }

    fn path(&mut self, path: &'p Path) -> Evaluated {
        if let Some(variable) = self.variable(path.slot) {
            return self.follow(variable.clone(), path);
        }
        let root = (self.names)(&path.name).or_else(|| library::function(&path.name)).unwrap_or_default();
        // Such a text was just copied.
        self.library.meter.text(&root)?;
        match self.follow(root, path) {
            Ok(value) if !value.is_undefined() => Ok(value),
            result => {
                self.missing = Some(Missing { path, key: None });
                if self.needs_every_name { result.and(Err(Failure::Undefined)) } else { result }
            }
        }
    }

    fn follow(&mut self, root: Value, path: &Path) -> Evaluated {
        path.keys.iter().try_fold(root, |value, key| {
            self.library.meter.steps(1)?;
            self.attribute(&value, key)
        })
    }

    fn attribute(&mut self, subject: &Value, key: &str) -> Evaluated {
        self.library.meter.data(key.len())?;
        Ok(subject.get_attr(key)?)
    }

    fn item(&mut self, [subject, key]: &'p [Expression; 2]) -> Evaluated {
        let (container, key) = (self.value(subject)?, self.operand(key)?);
        let item = self.library.item(&container, &key)?;
        if let Expression::Path(path) = subject
            && item.is_undefined()
            && key.as_str().is_some()
            && self.variable(path.slot).is_none()
        {
            self.missing = Some(Missing { path, key: Some(key) });
        }
        Ok(item)
    }

    fn slice(&mut self, [subject, bounds @ ..]: &'p [Expression; 4]) -> Evaluated {
        // A slice may leave out the item that is undefined.
        let needs_every_name = std::mem::replace(&mut self.needs_every_name, false);
        let subject = self.value(subject)?;
        self.needs_every_name = needs_every_name;
        self.slice_of(subject, bounds)
    }

    fn slice_of(&mut self, subject: Value, [start, stop, step]: &'p [Expression; 3]) -> Evaluated {
        let operands = [subject, self.operand(start)?, self.operand(stop)?, self.operand(step)?];
        self.library.slice(operands)
    }

    /// The first operand if its truth is `wanted`, and otherwise the second.
    fn first_if(&mut self, wanted: bool, [first, second]: &'p [Expression; 2]) -> Evaluated {
        let first = self.value(first)?;
        if defined(&first)?.is_true() == wanted { Ok(first) } else { self.value(second) }
    }

    fn choose(&mut self, [condition, if_true, if_false]: &'p [Expression; 3]) -> Evaluated {
        let chosen = if self.is_true(condition)? { if_true } else { if_false };
        self.value(chosen)
    }

    fn concatenate(&mut self, operands: &'p [Expression; 2]) -> Evaluated {
        let mut text = String::new();
        for operand in operands {
            let value = self.value(operand)?;
            self.charge_printing(&value)?;
            write_text(&mut text, &value)?;
        }
        Ok(text.into())
    }

    fn arithmetic(&mut self, operator: BinOpKind, operands: &'p [Expression; 2]) -> Evaluated {
        let (left, right) = (self.value(&operands[0])?, self.value(&operands[1])?);
        if matches!(operator, BinOpKind::Mul) {
            let is_text = |operand: &Expression| matches!(operand, Expression::Literal(value) if value.as_str().is_some());
            mixing::check_product(&left, &right, operands.iter().any(is_text))?;
        }
        self.library.arithmetic(operator, left, right)
    }

    fn compare(&mut self, first: &'p Expression, chain: &'p [(CompareOpKind, Expression)]) -> Evaluated {
        let mut left = self.operand(first)?;
        for (operator, right) in chain {
            let right = self.operand(right)?;
            if !self.library.compare(*operator, &left, &right)? {
                return Ok(false.into());
            }
            left = right;
        }
        Ok(true.into())
    }

    fn sequence(&mut self, items: &'p [Expression], build: fn(Vec<Value>) -> Value) -> Evaluated {
        let items = items.iter().map(|item| self.value(item)).collect::<Evaluated<_>>()?;
        self.library.meter.built(build(items))
    }

    fn map(&mut self, pairs: &'p [[Expression; 2]]) -> Evaluated {
        let mut entries = Vec::with_capacity(pairs.len());
        for [key, value] in pairs {
            let key = self.value(key)?;
            entries.push((self.library.meter.built(key)?, self.value(value)?));
        }
        self.library.meter.built(Value::from_pairs(entries))
    }

    fn call(&mut self, call: &'p Call) -> Evaluated {
        let allows_undefined = match &call.callee {
            Callee::Filter(name) => matches!(name.as_str(), "default" | "d"),
            Callee::Test(name) => matches!(name.as_str(), "defined" | "undefined"),
            _ => false,
        };
        let missing = self.missing.clone();
        let subject = self.value(&call.subject)?;
        if allows_undefined {
            self.missing = missing;
        }
        self.call_on(subject, call)
    }

    fn call_on(&mut self, subject: Value, call: &'p Call) -> Evaluated {
        let values = self.arguments(subject, &call.arguments)?;
        let (subject, arguments) = (&values[0], &values[1..]);
        let turn = subject.downcast_object_ref::<Turn>();
        match (&call.callee, turn, &call.subject) {
            (Callee::Filter(name), ..) => self.library.filter(name, &values),
            (Callee::Test(name), ..) => self.library.test(name, &values),
            (Callee::Method(name), Some(turn), _) if name == "cycle" => match arguments.len() {
                0 => Err(Failure::because("`loop.cycle` needs at least one argument")),
                count => Ok(arguments[turn.index % count].clone()),
            },
            (Callee::Method(name), Some(turn), _) if name == "changed" => self.changed(turn, arguments),
            (Callee::Method(_), ..) if subject.is_undefined() => Err(Failure::Undefined),
            (Callee::Method(name), ..) => self.library.call(subject, Some(name), arguments),
            (Callee::Function, Some(turn), _) => self.recurse(turn, arguments),
            (Callee::Function, _, Expression::Path(path)) if subject.is_undefined() => {
                Err(Failure::because(&format!("{} is unknown", path.name)))
            }
            (Callee::Function, ..) => self.library.call(subject, None, arguments),
        }
    }

    /// The subject, the positional arguments, and then the keyword arguments as one value.
    fn arguments(&mut self, subject: Value, arguments: &'p [Argument]) -> Evaluated<Vec<Value>> {
        let mut values = Vec::with_capacity(1 + arguments.len());
        values.push(subject);
        let mut keywords: Option<Vec<(Value, Value)>> = None;
        for argument in arguments {
            match argument {
                Argument::Positional(value) => values.push(self.value(value)?),
                Argument::Positionals(list) => {
                    let list = self.value(list)?;
                    values.extend(self.library.meter.collect(&list)?);
                }
                Argument::Keyword(name, value) => {
                    self.library.meter.data(name.len())?;
                    keywords.get_or_insert_default().push((name.as_str().into(), self.value(value)?));
                }
                Argument::Keywords(map) => {
                    let map = self.value(map)?;
                    if defined(&map)?.kind() != ValueKind::Map {
                        let reason =
                            format!("attempted to apply keyword arguments from non map (got {})", map.kind());
                        return Err(Failure::because(&reason));
                    }
                    let map = self.library.meter.built(map)?;
                    let pairs = map.as_object().and_then(|map| map.try_iter_pairs());
                    keywords.get_or_insert_default().extend(pairs.into_iter().flatten());
                }
            }
        }
        if let Some(pairs) = keywords {
            self.library.meter.items(8 * pairs.len())?;
            values.push(self.library.keywords(pairs)?);
        }
        Ok(values)
    }

    /// `loop.changed(…)`
    fn changed(&mut self, turn: &Turn, arguments: &[Value]) -> Evaluated {
        self.library.meter.measure(arguments)?;
        let last_seen = self.loops[turn.level].last_seen.replace(arguments.to_vec());
        Ok(Value::from(last_seen.as_deref() != Some(arguments)))
    }

    /// `loop(items)`, which skips the loop's condition and its `else`, as minijinja does.
    fn recurse(&mut self, turn: &Turn, arguments: &[Value]) -> Evaluated {
        let source = self.loops[turn.level].source;
        let [items] = arguments else { return Err(Failure::because("loop() takes one argument")) };
        if !source.is_recursive {
            return Err(Failure::because("cannot recurse outside of recursive loop"));
        }
        self.capture(|run| run.repeat(source, items).map(drop))
    }
}
