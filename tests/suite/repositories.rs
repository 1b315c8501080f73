//! `check` on whole directories: it gives an error only where it is sure, and passes over nothing.

use std::process::Command;

use serde_json::Value;

use crate::support::{Desk, each};

fn folder(name: &str) -> Desk {
    Desk::of(&format!("tests/cases/repositories/{name}"))
}

/// The rules of its errors and warnings, how many formulas it checked, and how many it did not.
#[track_caller]
fn outcome(desk: &Desk) -> (Vec<String>, u64, usize) {
    let answer = desk.json("check .");
    let grave = answer["diagnostics"].as_array().unwrap().iter().filter(|found| found["severity"] != "note");
    let rules = grave.map(|found| found["rule"].as_str().unwrap().to_owned()).collect();
    (rules, answer["checked"].as_u64().unwrap(), answer["unchecked"].as_array().unwrap().len())
}

const SOUND: &str = "$TargetDedicatedNodes = 0;";

#[test]
fn what_is_no_formula_or_no_mistake_draws_nothing() {
    for name in ["braces", "mention", "no-formula", "equal-stand-ins"] {
        folder(name).run("check . --deny warnings").says(0, &["1 formula checked: 0 errors, 0 warnings"]);
    }
    assert_eq!(outcome(&folder("regex").with("a.formula", SOUND)), (vec![], 1, 0));
    let filled = folder("braces").json("eval formula.txt --set node_cap=6 --metric PendingTasks=9");
    assert_eq!(filled["targets"]["dedicated"], 6, "{filled}");
}

#[test]
fn a_piece_or_a_template_is_put_together_or_said_not_to_be_checked() {
    let (rules, _, unchecked) = outcome(&folder("pieces"));
    assert!(rules.is_empty() && unchecked > 0, "{rules:?}");
    for (name, text) in [
        ("a.py", "HEAD = 'n = 3; $TargetLowPriorityNodes = 0;'\nTAIL = '$TargetDedicatedNodes = n;'"),
        ("a.py", "RULE = '$TargetDedicatedNodes = min({cap}, 3);'"),
        ("a.cs", "Write(\"$TargetDedicatedNodes = min(3, \"); Write(cap);"),
        ("a.txt", "$TargetDedicatedNodes = <max nodes>;"),
        ("a.j2", "$TargetDedicatedNodes = {% if big %}9{% else %}1{% endif %};"),
        ("a.md", "```\nn = 3;\n```\nand then\n```\n$TargetDedicatedNodes = n;\n```"),
        ("a.md", "```\n...\n$TargetDedicatedNodes = min(3, ...);\n```"),
    ] {
        let (rules, _, unchecked) = outcome(&Desk::new().with(name, text));
        assert!(rules.is_empty() && unchecked > 0, "{text}: {rules:?}");
    }
}

#[test]
fn a_joined_list_is_put_together_whatever_supplies_the_targets_name() {
    for (name, text) in [
        ("a.py", "f = ';\\n'.join(['n = nope(3)', f'{target} = n', '$NodeDeallocationOption = requeue'])"),
        ("a.py", "f = ';\\n'.join(['n = nope($ActiveTasks.GetSample(1))', '{} = n'.format(target)])"),
        ("a.py", "f = ';\\n'.join(['n = nope($ActiveTasks.GetSample(1))', '$%s = n' % kind])"),
        ("a.py", "t = '$TargetDedicatedNodes'\nf = ';'.join(['n = nope(3)', t + ' = n'])"),
        (
            "a.py",
            "t = '$TargetLowPriorityNodes' if spot else '$TargetDedicatedNodes'\nf = ';'.join(['n = nope($ActiveTasks.GetSample(1))', f'{t} = n'])",
        ),
        ("a.js", "const f = ['n = nope($ActiveTasks.GetSample(1))', `${target} = n`].join(';\\n')"),
        (
            "a.cs",
            "var f = string.Join(\";\", new[] { \"n = nope($ActiveTasks.GetSample(1))\", string.Format(\"{0} = n\", target) });",
        ),
        (
            "a.go",
            "f := strings.Join([]string{\"n = nope(3)\", fmt.Sprintf(\"$TargetDedicatedNodes = min(n, %v)\", most)}, \";\\n\")",
        ),
        (
            "a.go",
            "lines := []string{\n\"n = nope(3)\",\n\"$TargetDedicatedNodes = n\",\n}\nf := strings.Join(lines, \";\")",
        ),
    ] {
        let desk = Desk::new().with(name, text);
        assert_eq!(outcome(&desk), (vec!["unknown-name".to_owned()], 1, 0), "{text}");
        desk.run("check .").says(1, &["`nope`"]);
    }
}

#[test]
fn mistakes_are_found_behind_unknown_values_and_in_notebooks_and_go() {
    assert!(outcome(&folder("hidden-warning")).0.contains(&"ignores-running-tasks".to_owned()));
    folder("never-grows").run("check . --deny warnings").says(1, &["a pool of 0 nodes never grows"]);
    let answer = folder("notebook-and-go").json("check .");
    assert_eq!(answer["checked"], 2);
    assert!(["a.go", "a.ipynb"].iter().all(|file| each(&answer["diagnostics"], "file").contains(&&Value::from(*file))));
    folder("skipped").run("check .").says(1, &["broken.formula"]);
}

#[test]
fn whatever_is_wrong_around_a_formula_is_a_diagnostic() {
    assert_eq!(outcome(&folder("interval")).0, ["interval-too-short"]);
    assert_eq!(outcome(&folder("override")).0, ["syntax"]);
    let raised = folder("override").with("override.tf", "variable \"cap\" { default = 2 }");
    assert_eq!(raised.json("eval main.tf --metric PendingTasks=9")["targets"]["dedicated"], 2);
    let unread = raised.with("more.tf.json", "{}");
    assert!(outcome(&unread).0.contains(&"doubtful-file".to_owned()));
    unread.run("check . --deny warnings").says(1, &["more.tf.json is not read"]);
}

#[test]
fn an_override_file_changes_a_pool_as_terraform_merges_it() {
    let pool = |settings: &str| format!("resource \"azurerm_batch_pool\" \"w\" {{\n{settings}\n}}\n");
    let scale = |formula: &str| format!("auto_scale {{\n formula = \"$TargetDedicatedNodes = {formula};\"\n}}");
    let original = pool(&format!("name = \"w\"\nmax_tasks_per_node = 2\n{}", scale("10 * $TaskSlotsPerNode")));
    let desk = Desk::new().with("main.tf", original);
    let target = |desk: &Desk, file: &str| desk.json(&format!("eval {file}"))["targets"]["dedicated"].clone();

    let desk = desk.with("a_override.tf", pool("max_tasks_per_node = 4"));
    assert_eq!(target(&desk, "main.tf"), 40);

    // The later file replaces the nested block, and keeps the earlier one's slots.
    let desk = desk.with("b_override.tf", pool(&scale("3 * $TaskSlotsPerNode")));
    assert_eq!(target(&desk, "main.tf"), 12);
    assert_eq!(target(&desk, "b_override.tf"), 12);

    let desk = desk.with("b_override.tf", pool(&scale("nope(3)")));
    desk.run("check .").says(1, &["b_override.tf:3", "1 error"]);
}

#[test]
fn an_override_file_changes_the_arguments_of_a_module() {
    let child = "variable \"n\" {}\nvariable \"more\" {}\nresource \"azurerm_batch_pool\" \"w\" {\n auto_scale {\n \
                 formula = \"$TargetDedicatedNodes = ${var.n} + ${var.more};\"\n }\n}";
    let desk = Desk::new()
        .with("pool/main.tf", child)
        .with("main.tf", "module \"p\" {\n source = \"./pool\"\n n = 1\n more = 20\n}")
        .with("override.tf", "module \"p\" {\n n = 7\n}");
    assert_eq!(desk.json("eval main.tf")["targets"]["dedicated"], 27);

    let desk = desk.with("pool/override.tf.json", r#"{"terraform": {"backend": {"local": {}}}}"#);
    desk.run("eval main.tf").says(0, &[]);
    let desk = desk.with("pool/override.tf.json", r#"{"variable": {"n": {"default": 2}}}"#);
    desk.run("eval main.tf").says(2, &["pool/override.tf.json overrides", "terraform show -json"]);
    desk.run("check .").says(0, &["override.tf.json is not read"]);
}

#[test]
fn a_repository_is_checked_as_git_lists_it() {
    let desk =
        Desk::new().with(".gitignore", "*.formula").with("repo/a.formula", SOUND).with("repo/.gitignore", "built/");
    let desk = desk.with("repo/built/tracked.formula", SOUND).with("repo/built/copy.formula", "nope(");
    for arguments in [&["init", "--quiet"][..], &["add", "--force", "built/tracked.formula"]] {
        assert!(Command::new("git").args(arguments).current_dir(desk.path("repo")).status().unwrap().success());
    }
    desk.run("check repo").says(0, &["2 formulas checked"]);
}

#[test]
fn nextflows_own_formula_and_a_link_to_a_large_file_are_no_failure() {
    let config = "azure { batch { pools { a { autoScale = true } } } }";
    Desk::new().with("nextflow.config", config).run("check . --deny warnings").says(0, &[]);
    let desk = Desk::new().with("a.formula", SOUND).with("large.bin", vec![0; 9 << 20]);
    std::os::unix::fs::symlink("large.bin", desk.path("link")).unwrap();
    desk.run("check . --deny warnings").says(0, &["1 formula checked"]);
}

#[test]
fn a_text_that_is_searched_for_or_has_double_braces_draws_no_error() {
    for (name, text, checked) in [
        ("a.py", "is_spot = '$TargetLowPriorityNodes = min' in formula", 1),
        ("a.js", "if (formula.includes('$TargetDedicatedNodes = max')) run()", 1),
        (
            "a.groovy",
            "def f = \"\"\"\n  n = min(\\$PendingTasks.GetSample(1), {{most}});\n  \\$${target} = n;\n\"\"\"",
            2,
        ),
        (
            "a.cs",
            "var f = string.Join(Environment.NewLine, new[] { \"n = 0; // none\", \"$TargetDedicatedNodes = n;\" });",
            2,
        ),
    ] {
        let answer = Desk::new().with(name, text).with("a.formula", SOUND).json("check .");
        assert!(
            each(&answer["diagnostics"], "severity").iter().all(|severity| *severity != "error"),
            "{text}: {answer}"
        );
        assert_eq!((&answer["checked"], &answer["unchecked"]), (&checked.into(), &Value::Array(vec![])), "{text}");
    }
}
