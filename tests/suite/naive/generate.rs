//! Random well-typed formulas, printed with no more brackets than C's precedence needs.

use std::fmt;

use super::dice::Dice;

pub(super) const METRICS: [&str; 2] = ["$ActiveTasks", "$MemoryBytes"];

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Double,
    Vector,
    Interval,
    Time,
}

pub(super) enum Term {
    Number(f64),
    Name(String),
    Prefix(&'static str, Box<Term>),
    Infix(Box<Term>, &'static str, Box<Term>),
    /// The flag says that the result is a vector, whatever the branch is.
    Choice(Box<[Term; 3]>, bool),
    Call(&'static str, Vec<Term>),
    Method(usize, &'static str, Vec<Term>),
    Member(Box<Term>, &'static str),
}

impl Term {
    fn tightness(&self) -> usize {
        let levels: [&[&str]; 6] = [&["||"], &["&&"], &["==", "!="], &["<", "<=", ">", ">="], &["+", "-"], &["*", "/"]];
        match self {
            Term::Choice(..) => 0,
            Term::Infix(_, operator, _) => 1 + levels.iter().position(|level| level.contains(operator)).unwrap(),
            Term::Prefix(..) => 7,
            _ => 8,
        }
    }

    fn within(&self, tightness: usize) -> String {
        if self.tightness() < tightness { format!("({self})") } else { self.to_string() }
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |terms: &[Term]| terms.iter().map(Term::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Term::Number(value) => write!(f, "{value}"),
            Term::Name(name) => f.write_str(name),
            Term::Prefix(operator, operand) => write!(f, "{operator}{}", operand.within(7)),
            Term::Infix(left, operator, right) => {
                write!(f, "{} {operator} {}", left.within(self.tightness()), right.within(self.tightness() + 1))
            }
            Term::Choice(parts, _) => write!(f, "{} ? {} : {}", parts[0].within(1), parts[1], parts[2]),
            Term::Call(name, arguments) => write!(f, "{name}({})", list(arguments)),
            Term::Method(metric, name, arguments) => write!(f, "{}.{name}({})", METRICS[*metric], list(arguments)),
            Term::Member(receiver, name) => write!(f, "{}.{name}", receiver.within(8)),
        }
    }
}

pub(super) fn text(statements: &[(String, Term)]) -> String {
    statements.iter().map(|(name, term)| format!("{name} = {term};\n")).collect()
}

pub(super) struct Generator<'a> {
    dice: &'a mut Dice,
    variables: Vec<(String, Type)>,
    makes_mistakes: bool,
}

impl<'a> Generator<'a> {
    pub(super) fn new(dice: &'a mut Dice, makes_mistakes: bool) -> Self {
        Self { dice, variables: Vec::new(), makes_mistakes }
    }

    pub(super) fn statements(mut self) -> Vec<(String, Term)> {
        let statement = |_| {
            let name = self.dice.pick(&["a", "b", "$c", "$TargetDedicatedNodes"]).to_owned();
            let ty = if name.len() > 2 {
                Type::Double
            } else {
                self.dice.pick(&[Type::Double, Type::Double, Type::Vector, Type::Interval, Type::Time])
            };
            let term = self.term(ty, 3);
            self.variables.retain(|(other, _)| *other != name);
            self.variables.push((name.clone(), ty));
            (name, term)
        };
        (0..4).map(statement).collect()
    }

    fn infix(&mut self, left: Type, operators: &[&'static str], right: Type, depth: u32) -> Term {
        Term::Infix(self.term(left, depth).into(), self.dice.pick(operators), self.term(right, depth).into())
    }

    pub(super) fn condition(&mut self, depth: u32) -> Term {
        if depth > 0 && self.dice.one_in(3) {
            return Term::Infix(
                self.condition(depth - 1).into(),
                self.dice.pick(&["&&", "||"]),
                self.condition(depth - 1).into(),
            );
        }
        let ty = self.dice.pick(&[Type::Double, Type::Double, Type::Double, Type::Double, Type::Interval, Type::Time]);
        let depth = self.dice.below(depth + 1);
        self.infix(ty, &["<", "<=", "==", "!=", ">", ">="], ty, depth)
    }

    fn list(&mut self, depth: u32) -> Vec<Term> {
        let types: Vec<Type> =
            (0..=self.dice.below(3)).map(|_| self.dice.pick(&[Type::Double, Type::Vector])).collect();
        types.into_iter().map(|ty| self.term(ty, depth)).collect()
    }

    fn bounds(&mut self, depth: u32) -> Vec<Term> {
        let types: Vec<Type> =
            (0..=self.dice.below(2)).map(|_| self.dice.pick(&[Type::Interval, Type::Interval, Type::Time])).collect();
        types.into_iter().map(|ty| self.term(ty, depth)).collect()
    }

    fn leaf(&mut self, ty: Type) -> Term {
        let known: Vec<String> =
            self.variables.iter().filter(|(_, other)| *other == ty).map(|(name, _)| name.clone()).collect();
        let metric = self.dice.below(2) as usize;
        match ty {
            _ if !known.is_empty() && self.dice.one_in(2) => Term::Name(self.dice.pick(&known)),
            Type::Double if self.dice.one_in(2) => {
                Term::Name(self.dice.pick(&[METRICS[0], METRICS[1], "$TargetDedicatedNodes"]).to_owned())
            }
            Type::Double => Term::Number(self.dice.pick(&[0.0, 1.0, 2.0, 3.0, 0.5, 2.5, 10.0, 70.0])),
            Type::Vector => {
                Term::Method(metric, "GetSample", vec![Term::Number(self.dice.pick(&[1.0, 3.0, 3.0, 20.0]))])
            }
            Type::Interval => {
                Term::Name(format!("TimeInterval_{}", self.dice.pick(&["Second", "Minute", "Minute", "Hour"])))
            }
            Type::Time if self.dice.one_in(3) => Term::Method(metric, "HistoryBeginTime", Vec::new()),
            Type::Time => Term::Call("time", Vec::new()),
        }
    }

    fn choice(&mut self, ty: Type, depth: u32) -> Term {
        let condition = if self.dice.one_in(3) { self.term(Type::Double, depth) } else { self.condition(depth) };
        let other = match self.dice.below(12) {
            0 if self.makes_mistakes => Term::Name("missing".to_owned()),
            1 if self.makes_mistakes => Term::Call("stop", Vec::new()),
            2 if self.makes_mistakes => self.infix(Type::Double, &["*", "<"], Type::Vector, depth),
            3..6 if ty == Type::Vector => self.term(Type::Double, depth),
            _ => self.term(ty, depth),
        };
        let mut parts = [condition, self.term(ty, depth), other];
        parts[1..].rotate_left(self.dice.below(2) as usize);
        Term::Choice(parts.into(), ty == Type::Vector)
    }

    fn term(&mut self, ty: Type, depth: u32) -> Term {
        use Type::{Double, Interval, Time, Vector};
        let Some(depth) = depth.checked_sub(1) else { return self.leaf(ty) };
        let metric = self.dice.below(2) as usize;
        match (ty, self.dice.below(14)) {
            (_, 0) => self.leaf(ty),
            (_, 1) => self.choice(ty, depth),
            (Double, 2..5) => self.infix(Double, &["+", "-", "*", "/", "+", "-", "&&", "||"], Double, depth),
            (Double, 5) => self.condition(depth),
            (Double, 6) => Term::Prefix(self.dice.pick(&["-", "!"]), self.term(Double, depth).into()),
            (Double, 7..10) => Term::Call(
                self.dice.pick(&["avg", "min", "max", "min", "max", "sum", "len", "norm", "range", "std"]),
                self.list(depth),
            ),
            (Double, 10) => Term::Call(
                self.dice.pick(&["ceil", "floor", "round", "lg", "ln", "log"]),
                vec![self.term(Double, depth)],
            ),
            (Double, 11) => {
                Term::Call(self.dice.pick(&["val", "percentile"]), vec![self.term(Vector, depth), self.leaf(Double)])
            }
            (Double, 12) if self.dice.one_in(3) => Term::Method(metric, "Count", Vec::new()),
            (Double, 12) => Term::Method(metric, "GetSamplePercent", self.bounds(depth)),
            (Double, _) => Term::Member(self.term(Time, depth).into(), self.dice.pick(&["hour", "minute", "weekday"])),
            (Vector, 2..5) => self.infix(Vector, &["+", "-", "*", "/"], Double, depth),
            (Vector, 5) => self.infix(Vector, &["+", "-", "*", "/"], Vector, depth),
            (Vector, 6) => Term::Call("vec", self.list(depth)),
            (Vector, 7) => Term::Call("lg", vec![self.term(Vector, depth)]),
            (Vector, 8) => Term::Method(metric, "GetSample", vec![self.term(Double, depth)]),
            (Vector, roll) => {
                let demand = (roll > 9).then(|| Term::Number(self.dice.pick(&[0.0, 0.0, 0.0, 50.0])));
                Term::Method(metric, "GetSample", self.bounds(depth).into_iter().chain(demand).collect())
            }
            (Interval, 2..8) => self.infix(Interval, &["*", "*", "/"], Double, depth.min(1)),
            (Interval, 8) => self.infix(Double, &["*"], Interval, depth.min(1)),
            (Interval, 9) => self.infix(Time, &["-"], Time, depth),
            (Interval, 10) => Term::Prefix("-", self.term(Interval, depth).into()),
            (Interval, _) => self.infix(Interval, &["+", "-"], Interval, depth),
            (Time, 2..5) => self.infix(Interval, &["+"], Time, depth),
            (Time, _) => self.infix(Time, &["+"], Interval, depth),
        }
    }
}
