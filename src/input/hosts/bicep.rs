//! As much of Bicep as it takes to find pools, parameters and variables.

use rustc_hash::FxHashMap;

use super::strings;
use super::template::{COPIES, KIND, LABEL, MAX_DEPTH, Template, Term, too_deep};
use crate::base::words::line_of;
use crate::formula::source::Mapped;
use crate::input::InputError;

pub(super) fn recognises(text: &str) -> bool {
    let declares = |line: &str| {
        let mut words = line.split_whitespace();
        matches!(words.next(), Some("resource" | "module")) && words.nth(1).is_some_and(|kind| kind.starts_with('\''))
    };
    text.lines().any(declares)
}

pub(super) fn parse(text: &str) -> Result<Template, InputError> {
    let mut parser = BicepParser { text, at: 0, depth: 0 };
    let (mut resources, mut variables) = (Vec::new(), FxHashMap::default());
    while parser.skip_space(true).is_some() {
        match parser.word() {
            "resource" | "module" => resources.push(parser.resource()?),
            "param" | "var" => {
                let name = parser.word();
                parser.skip_until(&['=', '\n'])?;
                if parser.eat("=") {
                    variables.insert(name.to_owned(), parser.expression()?);
                }
            }
            _ => parser.skip_item()?,
        }
        parser.skip_until(&['\n'])?;
    }
    Ok(Template { body: Term::List(resources), variables, foreign_variables: FxHashMap::default() })
}

type ParseResult<T> = Result<T, InputError>;

struct BicepParser<'a> {
    text: &'a str,
    at: usize,
    depth: usize,
}

impl<'a> BicepParser<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// Moves past space and comments, and returns the next character.
    fn skip_space(&mut self, crosses_lines: bool) -> Option<char> {
        loop {
            let rest = self.rest();
            self.at += match rest.chars().next()? {
                _ if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
                _ if rest.starts_with("/*") => rest.find("*/").map_or(rest.len(), |end| end + 2),
                space if space.is_whitespace() && (crosses_lines || space != '\n') => space.len_utf8(),
                next => return Some(next),
            };
        }
    }

    fn eat(&mut self, symbol: &str) -> bool {
        self.skip_space(false);
        let is_there = self.rest().starts_with(symbol);
        self.at += if is_there { symbol.len() } else { 0 };
        is_there
    }

    /// A name with its members, or a number.
    fn word(&mut self) -> &'a str {
        self.skip_space(false);
        let rest = self.rest();
        let word =
            &rest[..rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '.').unwrap_or(rest.len())];
        self.at += word.len();
        word
    }

    fn unclosed(&self, start: usize, what: &str) -> InputError {
        InputError::at(
            line_of(self.text, start),
            format!("this is not valid Bicep: {what} opens here and is never closed"),
        )
    }

    /// Moves past one string, one bracketed group, or one character of anything else.
    fn skip_item(&mut self) -> ParseResult<()> {
        match self.rest().chars().next() {
            Some('\'' | '(' | '[' | '{') => drop(self.operand()?),
            other => self.at += other.map_or(0, char::len_utf8),
        }
        Ok(())
    }

    /// Returns whether there was anything to skip.
    fn skip_until(&mut self, ends: &[char]) -> ParseResult<bool> {
        let mut has_skipped = false;
        while self.skip_space(false).is_some_and(|next| !ends.contains(&next)) {
            self.skip_item()?;
            has_skipped = true;
        }
        Ok(has_skipped)
    }

    fn resource(&mut self) -> ParseResult<Term> {
        let label = Term::word(self.word());
        let kind = self.operand()?;
        let mut copies = self.eat("existing").then(|| Term::word("0"));
        if self.eat("=") && self.eat("if") {
            copies = copies.or(Some(self.operand()?));
        }
        self.skip_until(&['{', '[', '\n'])?;
        let mut body = self.operand()?;
        // A loop is a list whose last item is the body.
        if let Term::List(items) = &mut body
            && let Some(last) = items.pop()
        {
            body = last;
            copies = copies.or(Some(Term::Unknown(0..0)));
        }
        if let Term::Object(members) = &mut body {
            members.extend([(LABEL.to_owned(), label), (KIND.to_owned(), kind)]);
            members.extend(copies.map(|copies| (COPIES.to_owned(), copies)));
        }
        Ok(body)
    }

    /// A chain of `?:` becomes one call of `if`, with every branch.
    fn expression(&mut self) -> ParseResult<Term> {
        let (start, mut branches, mut unmatched) = (self.at, Vec::new(), 0);
        loop {
            let value = self.term()?;
            let end = self.at;
            match self.skip_space(true) {
                Some('?') => unmatched += 1,
                Some(':') if unmatched > 0 => {
                    unmatched -= 1;
                    branches.push(value);
                }
                _ => {
                    self.at = end;
                    let is_plain = branches.is_empty() && unmatched == 0;
                    return Ok(if is_plain {
                        value
                    } else {
                        Term::call("if", branches.into_iter().chain([value]).collect(), start..end)
                    });
                }
            }
            self.at += 1;
        }
    }

    /// One operand, or two with an arithmetic operator. Anything longer is unknown.
    fn term(&mut self) -> ParseResult<Term> {
        self.skip_space(true);
        let (start, mut value) = (self.at, self.operand()?);
        if let Some((_, function)) =
            [("+", "add"), ("-", "sub"), ("*", "mul"), ("/", "div")].into_iter().find(|(symbol, _)| self.eat(symbol))
        {
            value = Term::call(function, vec![value, self.operand()?], start..self.at);
        }
        Ok(if self.skip_until(&['\n', ',', ')', ']', '}', '?', ':'])? { Term::Unknown(start..self.at) } else { value })
    }

    fn operand(&mut self) -> ParseResult<Term> {
        if self.depth == MAX_DEPTH {
            return Err(too_deep(self.text, self.at));
        }
        self.skip_space(false);
        let start = self.at;
        self.depth += 1;
        let value = if self.eat("'''") {
            self.verbatim_string(start)?
        } else if self.eat("'") {
            self.string(start)?
        } else if self.eat("{") {
            self.object(start)?
        } else if self.eat("[") {
            Term::List(self.items(start, "]")?)
        } else if self.eat("(") {
            self.items(start, ")")?.pop().unwrap_or(Term::Unknown(start..self.at))
        } else {
            self.word_or_call(start)?
        };
        self.depth -= 1;
        Ok(value)
    }

    fn word_or_call(&mut self, start: usize) -> ParseResult<Term> {
        let (is_negated, word) = (self.eat("-"), self.word());
        let span = start..self.at;
        if word.starts_with(|c: char| c.is_ascii_digit()) || word == "true" || word == "false" {
            return Ok(Term::Text(Mapped::verbatim(self.text, span)));
        }
        if is_negated || word.is_empty() {
            return Ok(Term::Unknown(span));
        }
        if word == "null" {
            return Ok(Term::word(""));
        }
        if self.rest().starts_with('(') && self.eat("(") {
            return Ok(Term::call(word.trim_start_matches("sys."), self.items(start, ")")?, start..self.at));
        }
        Ok(Term::Reference(word.to_owned(), span))
    }

    /// Calls `item` until the closing bracket.
    fn each_item(
        &mut self,
        start: usize,
        close: &str,
        mut item: impl FnMut(&mut Self) -> ParseResult<()>,
    ) -> ParseResult<()> {
        loop {
            match self.skip_space(true) {
                _ if self.eat(close) => return Ok(()),
                None | Some(')' | ']' | '}') => return Err(self.unclosed(start, "a bracket")),
                Some(',' | ':') => self.at += 1,
                Some(_) => item(self)?,
            }
        }
    }

    fn items(&mut self, start: usize, close: &str) -> ParseResult<Vec<Term>> {
        let mut items = Vec::new();
        self.each_item(start, close, |parser| {
            if parser.eat("for ") {
                parser.skip_until(&[':', ']'])?;
                parser.eat(":");
                if parser.eat("if") {
                    parser.operand()?;
                }
            }
            parser.expression().map(|item| items.push(item))
        })?;
        Ok(items)
    }

    fn object(&mut self, start: usize) -> ParseResult<Term> {
        let mut members = Vec::new();
        self.each_item(start, "}", |parser| {
            let key = match parser.operand()? {
                Term::Reference(name, _) => name,
                other => other.literal().unwrap_or_default().to_owned(),
            };
            match key.as_str() {
                _ if parser.eat(":") => members.push((key, parser.expression()?)),
                "resource" => members.push((key, parser.resource()?)),
                _ => drop(parser.skip_until(&['\n', ',', ')', ']', '}'])?),
            }
            Ok(())
        })?;
        Ok(Term::Object(members))
    }

    /// Between `'''` nothing is interpolated, and a first line break is dropped.
    fn verbatim_string(&mut self, start: usize) -> ParseResult<Term> {
        let end = self.at + self.rest().find("'''").ok_or_else(|| self.unclosed(start, "a string"))?;
        let first =
            self.at + ["\r\n", "\n"].iter().find(|end| self.rest().starts_with(*end)).map_or(0, |end| end.len());
        self.at = end + 3;
        Ok(Term::Text(Mapped::verbatim(self.text, first..end).sealed()))
    }

    fn string(&mut self, start: usize) -> ParseResult<Term> {
        let (mut parts, mut from) = (Vec::new(), self.at);
        loop {
            let rest = self.rest();
            let next =
                rest.chars().next().filter(|&next| next != '\n').ok_or_else(|| self.unclosed(start, "a string"))?;
            if next != '\'' && !rest.starts_with("${") {
                self.at += rest.chars().take(if next == '\\' { 2 } else { 1 }).map(char::len_utf8).sum::<usize>();
                continue;
            }
            parts.push(Term::Text(strings::decoded(self.text, from..self.at, strings::backslash)));
            if self.eat("'") {
                return Ok(if parts.len() == 1 {
                    parts.remove(0)
                } else {
                    Term::call("concat", parts, start..self.at)
                });
            }
            self.at += 2;
            parts.push(self.expression()?);
            if !self.eat("}") {
                return Err(self.unclosed(start, "a string"));
            }
            from = self.at;
        }
    }
}
