//! The types of functions, methods and timestamp members.

use super::checker::{Checked, Checker, Typed};
use super::names::undefined;
use super::operators::as_a_number;
use super::{Constant, Kind, Type};
use crate::base::words::{excerpt, nearest};
use crate::formula::builtins::{self, Builtin, FIELDS, FUNCTIONS, Function, METHODS, Method, dates};
use crate::formula::diagnostic::{Problem, ProblemKind, Span};
use crate::formula::syntax::ExprId;
use crate::metrics::PERIOD;

pub(crate) fn bad_count(count: f64, span: Span) -> Problem {
    Problem::new(ProblemKind::BadValue, span, format!("`GetSample` cannot take {count} samples"))
        .help("ask for 0 or more")
}

pub(crate) fn bad_percentile(percent: f64, span: Span) -> Problem {
    Problem::new(ProblemKind::BadValue, span, format!("there is no percentile {percent}"))
        .help("percentiles run from 0 to 100")
}

impl Checker<'_> {
    fn builtin<T>(
        &self,
        table: &'static [Builtin<T>],
        span: &Span,
        what: &str,
    ) -> Result<&'static Builtin<T>, Problem> {
        let name = &self.text[span.clone()];
        builtins::find(table, name).ok_or_else(|| {
            let with_brackets = builtins::find(METHODS, name).map(|method| method.usage);
            let without_brackets = builtins::find(FIELDS, name).map(|field| field.usage);
            let help = match (with_brackets.or(without_brackets), nearest(name, builtins::names(table))) {
                (Some(usage), _) => format!("it is used as `{usage}`"),
                (None, Some(known)) => format!("did you mean `{known}`?"),
                (None, None) if name == "if" => "write `condition ? a : b`".to_owned(),
                (None, None) => format!("the {what}s are {}", builtins::names(table).collect::<Vec<_>>().join(", ")),
            };
            undefined(name, span.clone(), what).help(help)
        })
    }

    fn wrong_arguments(&self, name: &str, arguments: &[ExprId], span: Span) -> Problem {
        let types: Vec<&str> = arguments.iter().map(|&id| self.ty(id).name()).collect();
        Problem::new(ProblemKind::Type, span, format!("`{name}` cannot take ({})", excerpt(&types.join(", "))))
    }

    pub(super) fn call(&mut self, span: Span, arguments: &[ExprId]) -> Checked {
        let &Builtin { name, meaning: function, usage } = self.builtin(FUNCTIONS, &span, "function")?;
        if self.any_is_never(arguments) {
            return Ok(Typed::UNREACHED);
        }
        let types: Vec<Type> = arguments.iter().map(|&id| self.ty(id)).collect();
        let Some(ty) = function.result_type(&types) else {
            let help = if matches!(function, Function::Rounding(_)) && types == [Type::Vector] {
                as_a_number(&self.tree, arguments[0])
            } else {
                format!("call it as `{usage}`")
            };
            return Err(self.wrong_arguments(name, arguments, span).help(help));
        };
        if function == Function::Percentile
            && let Some(percent) = self.tree.double(arguments[1])
            && !(0.0..=100.0).contains(&percent)
        {
            return Err(bad_percentile(percent, self.span(arguments[1])));
        }
        Ok(Typed::new(Kind::Call(function), ty).folded(self.fold(function, arguments)))
    }

    /// A call's value, if that is known before any run.
    fn fold(&mut self, function: Function, arguments: &[ExprId]) -> Option<Constant> {
        let doubles: Option<Vec<f64>> = arguments.iter().map(|&id| self.tree.double(id)).collect();
        match function {
            Function::Aggregate(aggregate) => {
                let values = doubles.filter(|values| !values.is_empty())?;
                Some(Constant::Double(aggregate.of(values.iter().copied(), values.len())))
            }
            Function::Logarithm(unary) | Function::Rounding(unary) => {
                let [value] = doubles?[..] else { return None };
                Some(Constant::Double(unary.apply(value)))
            }
            Function::Time => self.fixed_time(*arguments.first()?),
            Function::Percentile | Function::Val | Function::Vec | Function::Rand | Function::Stop => None,
        }
    }

    /// Reports every string that is no time. Which one a run meets may depend on a branch.
    fn fixed_time(&mut self, string: ExprId) -> Option<Constant> {
        let strings = self.tree.possible_strings(string).into_iter();
        let wrong = strings.filter(|(_, text)| !text.is_empty() && !text.contains('{') && dates::parse(text).is_none());
        let problems: Vec<Problem> = wrong.map(|(id, text)| dates::bad_time(text, self.span(id))).collect();
        self.tree.problems.extend(problems);
        match &self.tree.nodes[string].constant {
            Some(Constant::String(text)) => dates::parse(text).map(Constant::Timestamp),
            _ => None,
        }
    }

    pub(super) fn field(&self, receiver: ExprId, span: Span) -> Checked {
        let &Builtin { name, meaning: field, usage } = self.builtin(FIELDS, &span, "member")?;
        match self.ty(receiver) {
            Type::Never => Ok(Typed::UNREACHED),
            Type::Timestamp => {
                let constant = self.tree.timestamp(receiver).map(|instant| Constant::Double(field.of(instant)));
                Ok(Typed::new(Kind::Field(field), Type::Double).folded(constant))
            }
            ty => Err(Problem::new(ProblemKind::Type, span, format!("a {} has no member `{name}`", ty.name()))
                .help(format!("only a timestamp has members, as in `{usage}`"))),
        }
    }

    pub(super) fn method(&mut self, receiver: ExprId, span: Span, arguments: &[ExprId], brackets: &Span) -> Checked {
        let &Builtin { name, meaning: method, usage } = self.builtin(METHODS, &span, "method")?;
        if self.ty(receiver) == Type::Never || self.any_is_never(arguments) {
            return Ok(Typed::UNREACHED);
        }
        let Kind::Metric(metric) = self.tree.nodes[receiver].kind else {
            let message = format!("`{}` is no metric, so it has no samples", excerpt(&self.tree.quote(receiver)));
            return Err(Problem::new(ProblemKind::Type, brackets.clone(), message).help(format!(
                "call `{name}` directly on a metric, such as `$PendingTasks` or `$CurrentDedicatedNodes`"
            )));
        };
        self.tree.nodes[receiver].kind = Kind::Inert;
        let types: Vec<Type> = arguments.iter().map(|&id| self.ty(id)).collect();
        let Some(ty) = method.result_type(&types) else {
            return Err(self.wrong_arguments(name, arguments, brackets.clone()).help(format!("call it as `{usage}`")));
        };
        if let [only] = *arguments
            && let Some(count) = self.tree.double(only)
            && (count < 0.0 || count.is_nan())
        {
            return Err(bad_count(count, brackets.clone()));
        }
        let constant = (method == Method::GetSamplePeriod).then_some(Constant::Interval(PERIOD));
        Ok(Typed::new(Kind::Method(method, metric), ty).folded(constant))
    }
}
