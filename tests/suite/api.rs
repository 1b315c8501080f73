//! The public API, against the listing in `tests/api.txt`. A line that leaves it is a break.
//!
//! The `unreachable_pub` lint keeps `pub` for what users can reach, so the source tells it all.

use std::collections::BTreeSet;

use quote::ToTokens;
use syn::{Attribute, Fields, ImplItem, Item, UseTree, Visibility};

use crate::support::{ROOT, files_under, read};

fn text(tokens: &impl ToTokens) -> String {
    let tidy = [
        (" :: ", "::"),
        (" < ", "<"),
        (" <", "<"),
        (" >", ">"),
        ("& ", "&"),
        (" ,", ","),
        (" :", ":"),
        (" (", "("),
        (",)", ")"),
        ("(mut self", "(self"),
    ];
    tidy.iter().fold(tokens.to_token_stream().to_string(), |text, (from, to)| text.replace(from, to))
}

fn is_public(visibility: &Visibility) -> bool {
    matches!(visibility, Visibility::Public(_))
}

fn traits(name: &str, attributes: &[Attribute]) -> Vec<String> {
    let lists = attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident("derive"))
        .map(|derive| text(&derive.meta.require_list().unwrap().tokens));
    let derived =
        lists.flat_map(|list| list.split(", ").map(|derived| format!("{name}: {derived}")).collect::<Vec<_>>());
    let is_open = attributes.iter().any(|attribute| attribute.path().is_ident("non_exhaustive"));
    derived.chain([format!("{name}: {}", if is_open { "non_exhaustive" } else { "exhaustive" })]).collect()
}

fn fields(owner: &str, fields: &Fields, are_all_public: bool) -> Vec<String> {
    let public = fields.iter().enumerate().filter(|(_, field)| are_all_public || is_public(&field.vis));
    public
        .map(|(index, field)| {
            format!(
                "{owner}.{}: {}",
                field.ident.as_ref().map_or(index.to_string(), ToString::to_string),
                text(&field.ty)
            )
        })
        .collect()
}

fn exported(tree: &UseTree) -> Vec<String> {
    match tree {
        UseTree::Path(path) => exported(&path.tree),
        UseTree::Group(group) => group.items.iter().flat_map(exported).collect(),
        leaf => vec![text(leaf)],
    }
}

fn lines(module: &str, item: &Item, public_types: &BTreeSet<String>) -> Vec<String> {
    let is_public_module = ["", "sim", "tune", "lint", "input", "autoscaler/audit"].contains(&module);
    match item {
        Item::Use(item) if is_public(&item.vis) && is_public_module => {
            exported(&item.tree).iter().map(|name| format!("use {module}::{name}")).collect()
        }
        Item::Mod(item) if is_public(&item.vis) && item.ident != "cli" => vec![format!("mod {}", item.ident)],
        Item::Fn(item) if is_public(&item.vis) => vec![text(&item.sig)],
        Item::Trait(item) if is_public(&item.vis) => vec![format!("trait {}: {}", item.ident, text(&item.supertraits))],
        Item::Struct(item) if is_public(&item.vis) => {
            [traits(&item.ident.to_string(), &item.attrs), fields(&item.ident.to_string(), &item.fields, false)]
                .concat()
        }
        Item::Enum(item) if is_public(&item.vis) => {
            let variants =
                item.variants.iter().map(|variant| (format!("{}::{}", item.ident, variant.ident), &variant.fields));
            variants
                .flat_map(|(name, inner)| [fields(&name, inner, true), vec![name]].concat())
                .chain(traits(&item.ident.to_string(), &item.attrs))
                .collect()
        }
        Item::Impl(item) if public_types.contains(text(&item.self_ty).split('<').next().unwrap()) => {
            let method = |inner: &ImplItem| match inner {
                ImplItem::Fn(method) if is_public(&method.vis) => {
                    Some(format!("{}: {}", text(&item.self_ty), text(&method.sig)))
                }
                _ => None,
            };
            item.items
                .iter()
                .filter_map(method)
                .chain(item.trait_.iter().map(|(_, path, _)| format!("{}: {}", text(&item.self_ty), text(path))))
                .collect()
        }
        Item::Macro(item) if item.mac.path.is_ident("metrics") => {
            let names = item
                .mac
                .tokens
                .clone()
                .into_iter()
                .map(|token| token.to_string())
                .filter(|token| token.starts_with(char::is_uppercase));
            names.map(|name| format!("Metric::{name}")).collect()
        }
        _ => Vec::new(),
    }
}

/// A macro writes this method, so the listing cannot see it.
const _: fn(poolcast::Metric) -> &'static str = poolcast::Metric::name;

#[test]
fn the_public_api_is_as_listed() {
    let paths: Vec<String> =
        files_under("src").into_iter().filter(|path| path.ends_with(".rs") && !path.starts_with("src/cli")).collect();
    let module = |path: &str| path[4..].trim_end_matches("lib.rs").trim_end_matches("/mod.rs").to_owned();
    let items: Vec<(String, Item)> = paths
        .iter()
        .flat_map(|path| syn::parse_file(&read(path)).unwrap().items.into_iter().map(|item| (module(path), item)))
        .collect();
    let public_type = |(_, item): &(String, Item)| match item {
        Item::Struct(item) if is_public(&item.vis) => Some(item.ident.to_string()),
        Item::Enum(item) if is_public(&item.vis) => Some(item.ident.to_string()),
        _ => None,
    };
    let public_types = items.iter().filter_map(public_type).chain(["Metric".to_owned()]).collect();
    let found: BTreeSet<String> = items.iter().flat_map(|(module, item)| lines(module, item, &public_types)).collect();
    if std::env::var_os("UPDATE_API").is_some() {
        std::fs::write(
            format!("{ROOT}/tests/api.txt"),
            found.iter().map(|line| format!("{line}\n")).collect::<String>(),
        )
        .unwrap();
    }
    let listed: BTreeSet<String> = read("tests/api.txt").lines().map(str::to_owned).collect();
    assert_eq!(listed.difference(&found).collect::<Vec<_>>(), [""; 0], "these are promised, and gone");
    assert_eq!(
        found.difference(&listed).collect::<Vec<_>>(),
        [""; 0],
        "these are new; list them by running with UPDATE_API=1"
    );
}
