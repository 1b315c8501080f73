//! From text to a syntax tree, collecting one error for each broken statement.
//!
//! The tree is a list in which operands stand before their operator, so every later pass is
//! a loop, and no formula can overflow the stack.

mod advice;
mod parser;
mod tokens;

pub(crate) use tokens::{Token, TokenKind, placeholders, tokenize};

use super::diagnostic::{Problem, ProblemKind, Span};
use crate::base::words::{excerpt, grouped};

pub(crate) const MAX_BYTES: usize = 8_192;
const MAX_STATEMENTS: usize = 100;
pub(super) const SHELL: &str =
    "if a `$name` stood here, a shell has expanded it: put the formula in single quotes or in a file";

/// A position in the list of nodes.
pub(crate) type ExprId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Less,
    LessOrEqual,
    Equal,
    NotEqual,
    GreaterOrEqual,
    Greater,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Logic {
    And,
    Or,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Infix {
    Arithmetic(Arithmetic),
    Comparison(Comparison),
    Logic(Logic),
}

#[derive(Debug)]
pub(crate) enum Form {
    Number(f64),
    String(Span),
    Name(Span),
    /// A placeholder, or the value of a statement that did not parse.
    Hole,
    Negate(ExprId),
    Not(ExprId),
    Infix {
        operator: Infix,
        symbol: Span,
        left: ExprId,
        right: ExprId,
    },
    Conditional([ExprId; 3]),
    Call {
        name: Span,
        arguments: Vec<ExprId>,
    },
    Field {
        receiver: ExprId,
        name: Span,
    },
    Method {
        receiver: ExprId,
        name: Span,
        brackets: Span,
        arguments: Vec<ExprId>,
    },
    Assign {
        name: Span,
        value: ExprId,
    },
}

#[derive(Debug)]
pub(crate) struct Expression {
    pub(crate) form: Form,
    pub(crate) span: Span,
}

#[derive(Debug, Default)]
pub(crate) struct Syntax {
    pub(crate) nodes: Vec<Expression>,
    /// The last node of each statement.
    pub(crate) statements: Vec<ExprId>,
    pub(crate) problems: Vec<Problem>,
}

pub(crate) fn parse(text: &str) -> Syntax {
    let mut syntax = Syntax::default();
    if text.len() > MAX_BYTES {
        let message =
            format!("the formula is {} bytes long, and the limit is {}", grouped(text.len()), grouped(MAX_BYTES));
        let excess = text.floor_char_boundary(MAX_BYTES)..text.ceil_char_boundary(MAX_BYTES + 1);
        syntax.problems.push(
            Problem::new(ProblemKind::Limit, excess, message).help("shorten names, and drop comments and indentation"),
        );
        return syntax;
    }
    let mut tokens = tokenize(text);
    let holes = placeholders(text, &tokens);
    tokens.retain(|token| token.kind != TokenKind::Comment);
    let statements = tokens.split(|token| token.kind == TokenKind::Semicolon).filter(|tokens| !tokens.is_empty());
    for (index, tokens) in statements.enumerate() {
        let span = tokens[0].span.start..tokens[tokens.len() - 1].span.end;
        if index == MAX_STATEMENTS {
            let message = format!("the formula has more than {MAX_STATEMENTS} statements");
            let problem = Problem::new(ProblemKind::Limit, span.clone(), message);
            syntax.problems.insert(0, problem.help("write variables that are used once into their use"));
        }
        let holes: Vec<_> = holes.iter().filter(|(_, hole)| span.contains(&hole.start)).collect();
        for (name, hole) in &holes {
            syntax.problems.push(unfilled(text, name, hole.clone()));
        }
        if let Err(problem) = syntax.add_statement(text, span, tokens) {
            // A placeholder may stand for any text, so it excuses its statement.
            if holes.is_empty() {
                syntax.problems.push(problem);
            }
            syntax.declare_assigned_names(tokens);
        }
    }
    syntax
}

fn unfilled(text: &str, name: &str, span: Span) -> Problem {
    let message = format!("the placeholder `{}` was never filled in", excerpt(&text[span.clone()]));
    Problem::new(ProblemKind::Placeholder, span, message)
        .help(format!("fill it before deploying; to try a value here, pass `--set {}=VALUE`", excerpt(name)))
}

impl Syntax {
    fn add(&mut self, form: Form, span: Span) -> ExprId {
        self.nodes.push(Expression { form, span });
        self.nodes.len() - 1
    }

    fn add_statement(&mut self, text: &str, span: Span, tokens: &[Token]) -> Result<(), Problem> {
        tokens::check_nesting(text, tokens)?;
        let root = parser::statement(self, text, span).map_err(|offset| advice::syntax_error(text, tokens, offset))?;
        self.statements.push(root);
        Ok(())
    }

    /// Keeps the variables of a broken statement from being reported as unknown later.
    fn declare_assigned_names(&mut self, tokens: &[Token]) {
        for (index, name) in tokens.iter().enumerate().filter(|(_, token)| token.kind == TokenKind::Name) {
            if index == 0 || tokens.get(index + 1).is_some_and(|next| next.kind == TokenKind::Assign) {
                let value = self.add(Form::Hole, name.span.clone());
                let root = self.add(Form::Assign { name: name.span.clone(), value }, name.span.clone());
                self.statements.push(root);
            }
        }
    }
}
