//! The one tree that Terraform, Bicep, ARM and `nextflow.config` are parsed into.

use std::rc::Rc;
use std::sync::Arc;

use indexmap::IndexMap;

use super::overrides::Overrides;
use super::value::{MAX_DEPTH, Members, Value};
use crate::formula::diagnostic::Span;
use crate::formula::mapped::HostFile;
use crate::input::InputError;
use crate::input::spec::Host;

/// One file, or all those of a Terraform directory.
pub(in crate::input) struct Module {
    pub(super) host: Host,
    pub(super) files: Vec<Arc<HostFile>>,
    /// Under the names by which expressions refer to them.
    pub(super) definitions: IndexMap<String, Rc<Definition>>,
    pub(super) resources: Vec<Rc<Resource>>,
    pub(super) overrides: Overrides,
}

/// A variable, parameter, local, function or output.
pub(super) struct Definition {
    /// What a user calls it.
    pub(super) name: String,
    /// What a caller or a file of variables calls it, if they may set it.
    pub(super) input: Option<String>,
    pub(super) value: Option<Rc<Expr>>,
    /// Terraform's `type`, which may hold defaults.
    pub(super) shape: Option<Rc<Expr>>,
}

/// What a module's outputs are defined under, before their names. No expression can spell it.
pub(super) const OUTPUT: &str = "output ";

pub(in crate::input) struct Resource {
    pub(super) label: String,
    pub(super) kind: String,
    pub(super) span: Span,
    pub(super) repeat: Option<Loop>,
    pub(super) condition: Option<Expr>,
    /// Bicep only refers to it.
    pub(super) is_existing: bool,
    /// For a module, its arguments.
    pub(super) body: Expr,
    pub(super) module: Option<ModuleSource>,
    pub(super) children: Vec<Resource>,
}

pub(super) enum ModuleSource {
    Path(String),
    /// A nested ARM template with a scope of its own.
    Inline(Rc<Module>),
}

/// The head of a loop. `key` is the index, in a list.
pub(in crate::input) struct Loop {
    pub(super) key: String,
    pub(super) value: String,
    pub(super) collection: Expr,
}

pub(in crate::input) struct Comprehension {
    pub(super) head: Loop,
    pub(super) filter: Option<Expr>,
    pub(super) item: Expr,
    pub(super) makes: Makes,
}

pub(super) enum Makes {
    List,
    /// Terraform's `dynamic`, whose head is that of `for_each`.
    Blocks,
    /// With the key of each member.
    Object(Expr),
}

pub(in crate::input) struct Expr {
    pub(in crate::input) kind: ExprKind,
    pub(in crate::input) span: Span,
    depth: usize,
}

pub(in crate::input) enum ExprKind {
    Literal(Value),
    Name(String),
    /// A member or an item.
    Index(Box<[Expr; 2]>),
    /// A string with interpolations.
    Joined(Vec<Expr>),
    List(Vec<Expr>),
    /// Keys and values in turn.
    Object(Vec<Expr>),
    /// The function's name is in lower case.
    Call(String, Vec<Expr>),
    For(Box<Comprehension>),
    Lambda(Vec<String>, Box<Expr>),
    /// The outputs of a module.
    Outputs(Rc<Resource>),
}

/// The last argument of a call of this is the list of the other function's remaining arguments: `f(a, rest...)`.
pub(super) const SPREAD: &str = "...";

impl Expr {
    /// What nests too deeply to be walked is unknown.
    pub(in crate::input) fn new(kind: ExprKind, span: Span) -> Expr {
        let deepest = |parts: &[Expr]| parts.iter().map(|part| part.depth).max().unwrap_or(0);
        let depth = 1 + match &kind {
            ExprKind::Joined(parts) | ExprKind::List(parts) | ExprKind::Object(parts) | ExprKind::Call(_, parts) => {
                deepest(parts)
            }
            ExprKind::Index(parts) => deepest(&parts[..]),
            ExprKind::For(each) => each.item.depth.max(each.head.collection.depth),
            ExprKind::Lambda(_, body) => body.depth,
            ExprKind::Literal(_) | ExprKind::Name(_) | ExprKind::Outputs(_) => 0,
        };
        if depth > 3 * MAX_DEPTH { Expr::unknown(span) } else { Expr { kind, span, depth } }
    }

    pub(in crate::input) fn literal(value: Value, span: Span) -> Expr {
        Expr::new(ExprKind::Literal(value), span)
    }

    pub(in crate::input) fn unknown(span: Span) -> Expr {
        Expr::literal(Value::unknown(&span), span)
    }

    pub(super) fn word(text: &str, span: Span) -> Expr {
        Expr::literal(Value::word(text, &span), span)
    }

    pub(in crate::input) fn name(name: impl Into<String>, span: Span) -> Expr {
        Expr::new(ExprKind::Name(name.into()), span)
    }

    pub(super) fn call(function: &str, arguments: impl Into<Vec<Expr>>, span: Span) -> Expr {
        Expr::new(ExprKind::Call(function.to_lowercase(), arguments.into()), span)
    }

    /// An infix operator of Terraform or Bicep is a call of ARM's function for it.
    pub(super) fn operator(symbol: &str, operands: [Expr; 2], span: Span) -> Expr {
        let function = match symbol {
            "!=" => return Expr::call("not", [Expr::operator("==", operands, span.clone())], span),
            "!~" => return Expr::call("not", [Expr::operator("=~", operands, span.clone())], span),
            "=~" => {
                return Expr::call("equals", operands.map(|text| Expr::call("tolower", [text], span.clone())), span);
            }
            "==" => "equals",
            "<" => "less",
            ">" => "greater",
            "<=" => "lessorequals",
            ">=" => "greaterorequals",
            "&&" => "and",
            "||" => "or",
            "??" => "coalesce",
            "+" => "add",
            "-" => "sub",
            "*" => "mul",
            "/" => "div",
            "%" => "mod",
            _ => return Expr::unknown(span),
        };
        Expr::call(function, operands, span)
    }

    pub(super) fn index(self, key: Expr, span: Span) -> Expr {
        Expr::new(ExprKind::Index(Box::new([self, key])), span)
    }

    pub(super) fn each(head: Loop, filter: Option<Expr>, item: Expr, makes: Makes, span: Span) -> Expr {
        Expr::new(ExprKind::For(Box::new(Comprehension { head, filter, item, makes })), span)
    }

    /// Data is made a value once, however often it is read.
    pub(super) fn list(items: Vec<Expr>, span: Span) -> Expr {
        match items.iter().map(|item| item.as_literal().cloned()).collect::<Option<Vec<Value>>>() {
            Some(values) => Expr::literal(Value::list(values), span),
            None => Expr::new(ExprKind::List(items), span),
        }
    }

    pub(super) fn object(members: Vec<(Expr, Expr)>, span: Span) -> Expr {
        let literal =
            |(key, value): &(Expr, Expr)| Some((key.as_literal()?.as_str()?.to_owned(), value.as_literal()?.clone()));
        match members.iter().map(literal).collect::<Option<Members>>() {
            Some(members) => Expr::literal(Value::object(members, None), span),
            None => Expr::new(ExprKind::Object(members.into_iter().flat_map(<[Expr; 2]>::from).collect()), span),
        }
    }

    pub(in crate::input) fn as_literal(&self) -> Option<&Value> {
        if let ExprKind::Literal(value) = &self.kind { Some(value) } else { None }
    }
}

impl Module {
    pub(in crate::input) fn new(host: Host, file: &Arc<HostFile>) -> Module {
        Module {
            host,
            files: vec![file.clone()],
            definitions: IndexMap::new(),
            resources: Vec::new(),
            overrides: Overrides::default(),
        }
    }

    /// Adds what nothing outside the module may set.
    pub(in crate::input) fn define(&mut self, name: impl Into<String>, value: Expr) {
        let name = name.into();
        self.definitions
            .insert(name.clone(), Rc::new(Definition { name, input: None, value: Some(Rc::new(value)), shape: None }));
    }
}

impl Resource {
    pub(super) fn new(label: &str, kind: &str, body: Expr) -> Resource {
        Resource {
            label: label.to_owned(),
            kind: kind.split('@').next().unwrap_or_default().to_lowercase(),
            span: body.span.clone(),
            repeat: None,
            condition: None,
            is_existing: false,
            body,
            module: None,
            children: Vec::new(),
        }
    }
}

impl Loop {
    /// Counts from 0.
    pub(super) fn times(count: Expr, key: &str, value: &str) -> Loop {
        let span = count.span.clone();
        Loop { key: key.to_owned(), value: value.to_owned(), collection: Expr::call("range", [count], span) }
    }
}

pub(in crate::input) fn too_deep(file: &HostFile, place: usize) -> InputError {
    InputError::at(file.line(place), format!("the file nests more than {MAX_DEPTH} deep, which is the limit"))
}
