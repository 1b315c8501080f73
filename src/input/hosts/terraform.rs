//! Terraform: pools as resources, with the defaults of variables and the values of locals.

use hcl_edit::Span as _;
use hcl_edit::expr::{BinaryOperator, Expression, ObjectKey, TraversalOperator, UnaryOperator};
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::Element;
use rustc_hash::FxHashMap;

use super::strings;
use super::template::{COPIES, KIND, LABEL, MAX_DEPTH, Template, Term};
use crate::formula::diagnostic::Span;
use crate::formula::source::Mapped;
use crate::input::InputError;

pub(super) fn recognises(text: &str) -> bool {
    let opens_block = |line: &str| {
        let mut words = line.split_whitespace();
        match (words.next(), words.next()) {
            (Some("resource" | "variable" | "module" | "provider" | "output" | "data"), Some(label)) => {
                label.starts_with('"')
            }
            (first, second) => matches!(first, Some("locals" | "terraform")) && second == Some("{"),
        }
    };
    text.lines().any(opens_block)
}

pub(super) fn parse(text: &str, neighbours: &[String]) -> Result<Template, InputError> {
    let (body, variables) = file(text)?;
    // A broken neighbour only leaves its variables unfilled, which is then reported where they are used.
    let foreign_variables =
        neighbours.iter().filter_map(|text| file(text).ok()).flat_map(|(_, variables)| variables).collect();
    Ok(Template { body, variables, foreign_variables })
}

fn file(text: &str) -> Result<(Term, FxHashMap<String, Term>), InputError> {
    let invalid = |error: hcl_edit::parser::Error| {
        InputError::at(error.location().line(), format!("this is not valid Terraform: {}", error.message()))
    };
    let body = hcl_edit::parser::parse_body(text).map_err(invalid)?;
    let resources = body.blocks().filter(|block| matches!(block.ident.as_str(), "resource" | "module"));
    Ok((Term::List(resources.map(|block| object(text, block)).collect()), variables(text, &body)))
}

fn variables(host: &str, body: &Body) -> FxHashMap<String, Term> {
    let default = |block: &Block| {
        Some((
            format!("var.{}", block.labels.first()?.as_str()),
            value(host, &block.body.get_attribute("default")?.value, 0),
        ))
    };
    let locals = body.get_blocks("locals").flat_map(|block| block.body.attributes());
    let locals = locals.map(|local| (format!("local.{}", local.key.as_str()), value(host, &local.value, 0)));
    body.get_blocks("variable").filter_map(default).chain(locals).collect()
}

fn object(host: &str, block: &Block) -> Term {
    let attributes = block.body.attributes().filter(|attribute| !attribute.value.is_null());
    let mut members: Vec<(String, Term)> =
        attributes.map(|attribute| (attribute.key.as_str().to_owned(), value(host, &attribute.value, 0))).collect();
    let copies = block.body.get_attribute("count").or(block.body.get_attribute("for_each"));
    members.extend(copies.map(|copies| (COPIES.to_owned(), value(host, &copies.value, 0))));
    for inner in block.body.blocks() {
        if inner.ident.as_str() == "dynamic"
            && let Some((content, name)) = inner.body.get_blocks("content").next().zip(inner.labels.first())
        {
            members.push((name.as_str().to_owned(), object(host, content)));
        } else {
            members.push((inner.ident.as_str().to_owned(), object(host, inner)));
        }
    }
    for (key, label) in [(KIND, block.labels.first()), (LABEL, block.labels.last())] {
        members.extend(label.map(|label| (key.to_owned(), Term::word(label.as_str()))));
    }
    Term::Object(members)
}

fn value(host: &str, expression: &Expression, depth: usize) -> Term {
    let span = expression.span().filter(|span| host.get(span.clone()).is_some()).unwrap_or(0..0);
    let inner = |expression: &Expression| value(host, expression, depth + 1);
    match expression {
        _ if depth > MAX_DEPTH || span.is_empty() => Term::Unknown(span),
        Expression::Bool(_) | Expression::Number(_) => Term::Text(Mapped::verbatim(host, span)),
        Expression::UnaryOp(unary) if *unary.operator == UnaryOperator::Neg && unary.expr.is_number() => {
            Term::Text(Mapped::verbatim(host, span))
        }
        Expression::String(_) => interpolated(host, span.start + 1..span.end - 1, [].iter(), None, &inner),
        Expression::StringTemplate(template) => {
            interpolated(host, span.start + 1..span.end - 1, template.iter(), None, &inner)
        }
        Expression::HeredocTemplate(heredoc) => {
            let written = &host[span.clone()];
            let body = written
                .find('\n')
                .zip(written.trim_end().rfind('\n'))
                .map_or(0..0, |(first, last)| span.start + first + 1..span.start + last + 1);
            interpolated(host, body, heredoc.template.iter(), Some(heredoc.indent().unwrap_or(0)), &inner)
        }
        Expression::Conditional(choice) => {
            Term::call("if", vec![inner(&choice.true_expr), inner(&choice.false_expr)], span)
        }
        Expression::Parenthesis(brackets) => inner(brackets.inner()),
        Expression::Array(items) => Term::List(items.iter().map(inner).collect()),
        Expression::Object(members) => {
            let name = |key: &ObjectKey| {
                key.as_ident().map(|name| name.as_str()).or_else(|| key.as_expr()?.as_str()).map(str::to_owned)
            };
            Term::Object(members.iter().filter_map(|(key, member)| Some((name(key)?, inner(member.expr())))).collect())
        }
        Expression::FuncCall(call) => Term::call(call.name.name.as_str(), call.args.iter().map(inner).collect(), span),
        Expression::Traversal(path)
            if path.expr.is_variable()
                && path.operators.iter().all(|step| matches!(**step, TraversalOperator::GetAttr(_))) =>
        {
            Term::Reference(host[span.clone()].split_whitespace().collect(), span)
        }
        // A chain of operators is left alone, so that precedence cannot be got wrong.
        Expression::BinaryOp(binary) if !binary.lhs_expr.is_binary_op() && !binary.rhs_expr.is_binary_op() => {
            let function = match *binary.operator {
                BinaryOperator::Plus => "add",
                BinaryOperator::Minus => "sub",
                BinaryOperator::Mul => "mul",
                BinaryOperator::Div => "/",
                _ => return Term::Unknown(span),
            };
            Term::call(function, vec![inner(&binary.lhs_expr), inner(&binary.rhs_expr)], span)
        }
        _ => Term::Unknown(span),
    }
}

/// `indent` is what a heredoc drops from each line; a quoted string has none, and has escapes instead.
fn interpolated<'a>(
    host: &str,
    body: Span,
    elements: impl Iterator<Item = &'a Element>,
    indent: Option<usize>,
    inner: &dyn Fn(&Expression) -> Term,
) -> Term {
    let margin =
        |line: &str| line.bytes().take(indent.unwrap_or(0)).take_while(|byte| matches!(byte, b' ' | b'\t')).count();
    let escape = |rest: &str| match rest.as_bytes() {
        [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => Some((rest[1..3].to_owned(), 3)),
        [b'\n', ..] => Some(("\n".to_owned(), 1 + margin(&rest[1..]))),
        // A heredoc has no backslash escapes.
        _ if indent.is_some() => None,
        _ => strings::backslash(rest),
    };
    let literal = |span: Span| host.get(span.clone()).map(|_| Term::Text(strings::decoded(host, span, escape)));
    let (mut parts, mut from) = (Vec::new(), body.start + margin(&host[body.clone()]));
    for element in elements.filter(|element| !element.is_literal()) {
        let Some((hole, span)) = element.as_interpolation().zip(element.span()) else { return Term::Unknown(body) };
        parts.extend(literal(from..span.start));
        parts.push(match inner(&hole.expr) {
            Term::Reference(name, _) => Term::Reference(name, span.clone()),
            other => other,
        });
        from = span.end;
    }
    parts.extend(literal(from..body.end));
    if parts.len() == 1 { parts.remove(0) } else { Term::call("concat", parts, body) }
}
