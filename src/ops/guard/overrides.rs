//! The marked statements that `guard` appends to a pool's formula, and finding them again.

use super::filtered::Filtered;
use crate::base::NodeKind;
use crate::base::time::{Instant, SECOND};
use crate::formula::builtins::{Function, dates};
use crate::formula::syntax::{TokenKind, tokenize};
use crate::formula::types::Kind;
use crate::formula::{DeallocationOption, Formula, Targets};

const BEGIN: &str = "// poolcast guard: begin";
const END: &str = "// poolcast guard: end";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Override {
    /// On the service's clock. From then on it changes nothing.
    pub expires: Instant,
    pub targets: Targets,
    /// The formula's own targets then. No more nodes are ever taken from those than these have beyond `targets`.
    pub(super) own: Targets,
    /// Each pending task beyond these may add a node, so that more work does not wait for `guard`.
    pub(super) pending: u64,
    pub(super) option: DeallocationOption,
}

impl Override {
    pub(super) fn new(filtered: &Filtered, own: Targets, expires: Instant) -> Self {
        // `retaineddata` kills no task either, and whoever chose it wants the data.
        let option = if filtered.option.kills_tasks() { DeallocationOption::TaskCompletion } else { filtered.option };
        let expires = expires - (expires - Instant::UNIX_EPOCH) % SECOND;
        Self { expires, targets: filtered.targets, own, pending: filtered.pending, option }
    }

    /// A pool's own formula, with this after it.
    pub(super) fn after(&self, own: &str) -> String {
        let Override { expires, targets, pending, option, .. } = self;
        let mut tokens = tokenize(own);
        tokens.retain(|token| token.kind != TokenKind::Comment);
        let is_assigned = |name: &str| {
            tokens.windows(2).any(|pair| &own[pair[0].span.clone()] == name && pair[1].kind == TokenKind::Assign)
        };
        let separator = if tokens.last().is_none_or(|token| token.kind == TokenKind::Semicolon) { "" } else { ";\n" };
        let mut text = format!(
            "{own}\n{BEGIN}. It leaves out tasks that can never run, until it expires.\n{separator}\
             poolcastHolds = time() < time(\"{expires}\");\n\
             poolcastNewTasks = max(0, $PendingTasks.GetSample(1) - {pending});\n"
        );
        for kind in NodeKind::BOTH {
            // In the formula's own spelling, since we only assume what one spelling reads of the other.
            let (long, nodes) = (kind.target_variable(), targets.of(kind));
            let short = long.trim_end_matches("Nodes");
            let name = if is_assigned(short) && !is_assigned(long) { short } else { long };
            // The first part follows the formula down, and the second follows it up, whatever the cause.
            let held =
                format!("max(min({name}, {nodes} + poolcastNewTasks), {name} - {} + {nodes})", self.own.of(kind));
            text += &format!("{name} = poolcastHolds ? {held} : {name};\n");
        }
        let variable = DeallocationOption::VARIABLE;
        text + &format!("{variable} = poolcastHolds ? {option} : {variable};\n{END}")
    }

    /// The pool's own formula, and the override that was in it. An error says that someone has edited that.
    pub(crate) fn split(formula: &str) -> Result<(String, Option<Override>), String> {
        let edited =
            || format!("the override in the pool's formula has been edited; take out `{BEGIN}` to `{END}` by hand");
        let Some(begin) = formula.find(BEGIN) else {
            return if formula.contains(END) { Err(edited()) } else { Ok((formula.to_owned(), None)) };
        };
        let end = begin + formula[begin..].find(END).ok_or_else(edited)? + END.len();
        let (before, block, rest) = (&formula[..begin], &formula[begin..end], &formula[end..]);
        let found = Self::read(block).filter(|_| !rest.contains(BEGIN)).ok_or_else(edited)?;
        let mut own = before.strip_suffix('\n').unwrap_or(before).to_owned();
        // Whoever added statements after it relied on its semicolon.
        if !rest.trim().is_empty() {
            own += if block.contains("\n;") { "\n;" } else { "\n" };
            own += rest.trim_start_matches(['\r', '\n']);
        }
        Ok((own, Some(found)))
    }

    /// Only if the block is, but for white space, one that `after` writes.
    fn read(block: &str) -> Option<Override> {
        let texts = |kind: TokenKind| {
            tokenize(block).into_iter().filter(move |token| token.kind == kind).map(|token| &block[token.span])
        };
        let numbers: Vec<u64> = texts(TokenKind::Number).map(|number| number.parse().ok()).collect::<Option<_>>()?;
        let [_, _, pending, dedicated, own_dedicated, _, spot, own_spot, _] = numbers[..] else { return None };
        let found = Override {
            expires: dates::parse(texts(TokenKind::String).next()?.trim_matches('"'))?,
            targets: Targets::new(dedicated.try_into().ok()?, spot.try_into().ok()?),
            own: Targets::new(own_dedicated.try_into().ok()?, own_spot.try_into().ok()?),
            pending,
            option: texts(TokenKind::Name).find_map(DeallocationOption::from_word)?,
        };
        // The spelling of the targets and the first semicolon follow from the text before it, which may have changed.
        let plain = |text: &str| {
            text.replace("Nodes", "").replace(|character: char| character.is_whitespace() || character == ';', "")
        };
        (plain(block) == plain(&found.after(""))).then_some(found)
    }

    /// An error is why no override can work after this formula.
    pub(super) fn require_room(own: &Formula) -> Result<(), String> {
        if own.tree().nodes.iter().any(|node| node.kind == Kind::Call(Function::Stop)) {
            return Err("the formula calls `stop()`, so a run may never reach an override after it".to_owned());
        }
        let (targets, option) = (Targets::new(100_000, 100_000), DeallocationOption::TaskCompletion);
        let largest = Override { expires: Instant::UNIX_EPOCH, targets, own: targets, pending: 1_000_000_000, option };
        match Formula::compile(&largest.after(own.text())) {
            Ok(_) => Ok(()),
            Err(error) => {
                Err(format!("the formula has no room for an override, with which {}", error.problem().message))
            }
        }
    }
}
