//! Terraform, Bicep and ARM, worked out as their own tools would.

use serde_json::{Value, json};

use crate::check::diagnostics;
use crate::support::{Desk, each, read};

fn terraform_pool(name: &str, more: &str, formula: &str) -> String {
    format!("resource \"azurerm_batch_pool\" \"{name}\" {{\n {more}\n auto_scale {{\n formula = {formula}\n }}\n}}\n")
}

fn bicep_pool(formula: &str) -> String {
    format!(
        "resource pool 'Microsoft.Batch/batchAccounts/pools@2024-07-01' = {{\n name: 'account/pool'\n properties: {{\n \
         scaleSettings: {{ autoScale: {{ formula: {formula} }} }}\n }}\n}}\n"
    )
}

fn dedicated(desk: &Desk, line: &str) -> Value {
    desk.json(&format!("eval {line}"))["targets"]["dedicated"].take()
}

fn rules(desk: &Desk, arguments: &str) -> Vec<String> {
    diagnostics(desk, arguments).iter().map(|found| found["rule"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn expressions_give_what_their_own_tools_give() {
    let (cases, mut language) = (read("tests/cases/expressions.txt"), "");
    for line in cases.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let Some((expression, expected)) = line.split_once(" ==> ") else {
            language = line;
            continue;
        };
        let rest = "$TargetDedicatedNodes = 1";
        let (file, text) = if language == "terraform" {
            ("main.tf", terraform_pool("p", "", &format!("\"/*${{{expression}}}*/{rest}\"")))
        } else {
            let pool = bicep_pool(&format!("'/*${{{expression}}}*/{rest}'"));
            ("main.bicep", read("tests/cases/expressions/variables.bicep") + &pool)
        };
        let desk = Desk::of("tests/cases/expressions").with(file, text).with("t", "submit,duration\n0,1");
        desk.run(&format!("tune {file} --tasks t --vary @interval=5m --output out")).says(0, &[]);
        assert_eq!(desk.read("out"), format!("/*{}*/{rest}", expected.replace('⏎', "\n")), "{expression}");
    }
}

#[test]
fn the_values_choose_the_formula_and_its_pool() {
    let desk = Desk::of("tests/cases/templates");
    for (line, nodes) in [
        ("condition.bicep", 50),
        ("condition.bicep --set big=false", 2),
        ("union.bicep --metric PendingTasks=16", 2),
        ("merge/main.tf --metric PendingTasks=16", 2),
        ("join/main.tf", 6),
        ("percent-in-format.json", 6),
        ("interpolated.bicep --metric PendingTasks=9", 6),
        ("tfvars/main.tf --metric PendingTasks=99", 40),
        ("tfvars/main.tf --metric PendingTasks=99 --set max=3", 3),
        ("for-each/main.tf --pool-id large --metric PendingTasks=99", 40),
        ("for-each/main.tf --pool-id large --metric PendingTasks=99 --set pools.large.max=9", 9),
        ("plan.json --metric PendingTasks=99", 8),
    ] {
        assert_eq!(dedicated(&desk, line), nodes, "{line}");
    }
    desk.run("eval tfvars/main.tf").says(0, &["terraform.tfvars"]);
    for name in ["cap", "var.cap"] {
        let reply = desk.json(&format!("eval derived/main.tf --metric PendingTasks=100 --set {name}=2"));
        assert_eq!(reply["targets"], json!({ "dedicated": 2, "low_priority": 4 }));
    }
    desk.run("eval derived/main.tf --set cep=2").says(2, &["did you mean `cap`"]);
}

#[test]
fn check_sees_every_branch_and_every_pool() {
    let desk = Desk::of("tests/cases/templates");
    desk.run("check broken-branch.bicep").says(1, &["broken-branch.bicep:6:60", "2 formulas checked: 1 error"]);
    desk.run("check broken-branch.bicep --set big=false").says(1, &["1 error"]);
    desk.run("check conditional-local/main.tf --deny warnings").says(0, &["2 formulas checked"]);
    for file in ["pool-in-module.bicep", "conditional-var.bicep", "pool.py", "nextflow.config"] {
        assert!(rules(&desk, file).contains(&"ignores-running-tasks".to_owned()), "{file}");
    }
    for (file, formulas) in [("interpolated.bicep", 1), ("for-each/main.tf", 2), ("plan.json", 1)] {
        assert_eq!(rules(&desk, file)[..formulas], vec!["ignores-task-slots"; formulas], "{file}");
        assert_eq!(desk.json(&format!("check {file}"))["checked"], formulas);
    }
}

#[test]
fn conditions_on_one_thing_turn_together() {
    // Were they turned apart, `extra` would be read where it is not assigned.
    let formula = "<<EOT\n%{ if var.mode == \"big\" }extra = 1;%{ endif }\n$TargetDedicatedNodes = ${local.plain ? \"0\" : \"extra + oops\"};\nEOT";
    let text = terraform_pool("p", "", formula)
        + "variable \"mode\" { default = \"small\" }\nlocals { plain = var.mode != \"big\" }";
    Desk::new()
        .with("main.tf", text)
        .run("check main.tf")
        .says(1, &["unknown name `oops`", "2 formulas checked: 1 error"]);
}

#[test]
fn a_condition_that_nothing_settles_is_checked_both_ways_and_never_guessed() {
    let desk = Desk::new()
        .with("size.bicep", "param big bool\n".to_owned() + &bicep_pool("big ? '$TargetDedicatedNodes = 50' : '$TargetDedicatedNodes = (2'"))
        .with(
            "main.tf",
            "variable \"auto\" {}\nresource \"azurerm_batch_pool\" \"p\" {\n dynamic \"auto_scale\" {\n for_each = var.auto ? [3] : []\n \
             content { formula = \"$TargetDedicatedNodes = ${auto_scale.value}\" }\n }\n}",
        );
    desk.run("check size.bicep").says(1, &["2 formulas checked: 1 error, 0 warnings, 1 note"]);
    desk.run("eval size.bicep").says(2, &["depends on `big`", "--set"]);
    assert_eq!(dedicated(&desk, "size.bicep --set big=true"), 50);
    desk.run("eval main.tf").says(0, &["is not settled", "$TargetDedicatedNodes=3;"]);
    desk.run("eval main.tf --set auto=false").says(2, &["no pool in this file has an autoscale formula"]);
}

#[test]
fn each_key_of_a_table_that_a_variable_picks_from_is_checked() {
    let table = "variable \"env\" { default = \"dev\" }\nlocals { option = { dev = \"requeue\", prod = \"reqeue\" } }";
    let pool =
        terraform_pool("p", "", "\"$TargetDedicatedNodes = 0; $NodeDeallocationOption = ${local.option[var.env]}\"");
    Desk::new().with("main.tf", pool + table).run("check main.tf").says(1, &["`reqeue`", "2 formulas checked"]);
}

#[test]
fn a_pool_that_is_not_deployed_is_taken_only_by_name() {
    let pools = terraform_pool("off", "count = 0", "\"$TargetDedicatedNodes = 1\"")
        + &terraform_pool("on", "", "\"$TargetDedicatedNodes = 2\"");
    let desk = Desk::new().with("main.tf", pools);
    assert_eq!(dedicated(&desk, "main.tf"), 2);
    desk.run("eval main.tf --pool-id off").says(0, &["does not deploy `off`"]);
}

#[test]
fn a_search_says_when_its_output_changes_other_pools() {
    let pools = terraform_pool(
        "p",
        "for_each = toset([\"a\", \"b\"])\n name = each.key",
        "\"cap = 9; $TargetDedicatedNodes = cap\"",
    );
    let line = "tune main.tf --pool-id b --workload burst --vary cap=8 --output o.tf";
    Desk::new().with("main.tf", pools).run(line).says(0, &["also changes pools that were not simulated: a"]);
}

#[test]
fn files_of_variables_go_in_their_tools_order() {
    let desk = Desk::of("tests/cases/templates/tfvars")
        .with("a.auto.tfvars", "max = 30")
        .with("b.auto.tfvars.json", r#"{"max": 20}"#)
        .with("prod.tfvars", "max = 10\nmxa = 1")
        .with("other.tfvars", "region = \"west\"")
        .with("main.bicep", "param cap int = 1\n".to_owned() + &bicep_pool("'$TargetDedicatedNodes = ${cap}'"))
        .with("p.bicepparam", "using 'main.bicep'\nvar base = 3\nparam cap = base * 2")
        .with("p.json", r#"{"contentVersion": "1.0.0.0", "parameters": {"cap": {"value": 5}}}"#)
        .with("child.bicepparam", "using 'main.bicep'\nextends 'p.bicepparam'")
        .with("arm.json", read("tests/cases/templates/percent-in-format.json"));
    for (line, nodes) in [
        ("main.tf", 20),
        ("main.tf --var-file prod.tfvars", 10),
        ("main.tf --var-file prod.tfvars --set max=4", 4),
        ("main.bicep --var-file p.bicepparam", 6),
        ("main.bicep --var-file p.bicepparam --var-file p.json", 5),
        ("arm.json --var-file p.json", 5),
        ("main.bicep --var-file child.bicepparam", 6),
    ] {
        assert_eq!(dedicated(&desk, &format!("{line} --metric PendingTasks=99")), nodes, "{line}");
    }
    desk.run("eval main.tf --var-file prod.tfvars").says(0, &["not declared: mxa"]);
    desk.run("eval main.tf --var-file other.tfvars").says(2, &["--var-file", "other.tfvars"]);
    desk.with("a.auto.tfvars", "max = = 3").run("eval main.tf").says(2, &["a.auto.tfvars:1: this is not valid"]);
}

#[test]
fn a_local_module_gets_its_arguments_and_its_mistakes_are_placed_in_its_own_files() {
    let call = "module \"pool\" {\n for_each = { small = 2, large = 9 }\n source = \"./modules/pool\"\n name = each.key\n cap = each.value\n}";
    let formula = "templatefile(\"${path.module}/scale.tftpl\", { cap = var.cap })";
    let desk = Desk::new()
        .with("main.tf", call)
        .with("modules/pool/main.tf", terraform_pool("p", "name = var.name", formula))
        .with("modules/pool/variables.tf", "variable \"name\" {}\nvariable \"cap\" {}")
        .with("modules/pool/scale.tftpl", "// The cap.\n$TargetDedicatedNodes = 1 ? ${cap} : nope;")
        .with(
            "main.bicep",
            "module pools './b/pool.bicep' = [for cap in [3, 4]: if (cap > 3) {\n params: { cap: cap }\n}]",
        )
        .with(
            "b/pool.bicep",
            "param cap int\n".to_owned() + &bicep_pool("replace(loadTextContent('f.txt'), 'CAP', string(cap))"),
        )
        .with("b/f.txt", "$TargetDedicatedNodes = CAP");
    assert_eq!(["small", "large"].map(|pool| dedicated(&desk, &format!("main.tf --pool-id {pool}"))), [2, 9]);
    assert_eq!(desk.json("simulate main.bicep --workload burst --duration 1h")["peak_nodes"], 4);
    // Neither a module nor its template is checked again on its own, where `cap` would be unknown.
    let found = desk.json("check .");
    assert_eq!((&found["checked"], &found["unchecked"]), (&json!(4), &json!([])));
    let errors: Vec<&Value> =
        found["diagnostics"].as_array().unwrap().iter().filter(|found| found["severity"] != "note").collect();
    let places = Vec::from_iter(errors.iter().map(|found| json!([found["file"], found["line"], found["column"]])));
    assert_eq!(places, [json!(["modules/pool/scale.tftpl", 2, 38])]);
}

#[test]
fn loops_make_pools_and_lists() {
    let lines = "var lines = [for (name, index) in ['x', 'y']: '${name} = ${index};']\n";
    let desk = Desk::new().with("main.bicep", lines.to_owned() + &bicep_pool("join(lines, '\\n')"));
    assert_eq!(desk.run("eval main.bicep").variables(), "x=0;y=1");
    let template = r#"{"parameters": {"caps": {"defaultValue": [3, 5]}},
        "variables": {"copy": [{"name": "lines", "count": 2, "input": "[format('v{0} = {0};', copyIndex('lines', 1))]"}]},
        "resources": [{"type": "Microsoft.Batch/batchAccounts/pools", "name": "[concat('a/p', copyIndex())]",
            "copy": {"name": "pools", "count": "[length(parameters('caps'))]"},
            "properties": {"scaleSettings": {"autoScale": {"formula":
                "[concat(join(variables('lines'), ''), 'cap = ', parameters('caps')[copyIndex()])]"}}}}]}"#;
    assert_eq!(Desk::new().with("t", template).run("eval t --pool-id p1").variables(), "cap=5;v1=1;v2=2");
}

#[test]
fn a_value_that_is_not_given_is_some_number_and_the_rest_is_checked() {
    let with_formula =
        |formula: &str| Desk::new().with("main.tf", terraform_pool("p", "", formula) + "variable \"cap\" {}");
    let desk = with_formula(
        "\"$TargetDedicatedNodes = min(${var.cap * 2}, $ActiveTasks); $NodeDeallocationOption = taskcompletion\"",
    );
    assert_eq!(rules(&desk, "main.tf"), ["unexpanded-placeholder", "ignores-running-tasks"]);
    assert_eq!(rules(&desk, "main.tf --set cap=3"), ["ignores-running-tasks"]);
    with_formula("\"${var.cap}\\n$TargetDedicatedNodes = mni(own, 1)\"").run("check main.tf").says(
        1,
        &["`mni`", "may be any statements", "0 formulas checked: 1 error, 0 warnings, 0 notes; 1 not checked"],
    );
    // What is merged in may hold the slots.
    let merged = "resource \"azapi_resource\" \"p\" {\n body = { properties = merge(var.common, { scaleSettings = { autoScale = { formula = \"a = $TaskSlotsPerNode\" } } }) }\n}";
    Desk::new().with("t", merged).run("eval t").says(0, &["`taskSlotsPerNode` on line 1 has no value"]);
}

#[test]
fn a_formula_that_no_pool_is_seen_to_use_is_checked_too() {
    let formulas =
        "locals {\n formulas = {\n a = \"$TargetDedicatedNodes = 0\"\n b = \"$TargetDedicatedNodes = (1\"\n }\n}\n";
    let desk = Desk::new().with("main.tf", formulas.to_owned() + &terraform_pool("p", "", "local.formulas[\"a\"]"));
    desk.run("check main.tf").says(1, &["main.tf:4:31", "2 formulas checked: 1 error"]);
    assert_eq!(dedicated(&desk, "main.tf"), 0);
    // Azure's last answer is no formula.
    let pool = json!({ "id": "p", "autoScaleFormula": "$TargetDedicatedNodes = 0", "autoScaleRun": { "results": "$TargetDedicatedNodes=0;t=[1]" } });
    desk.with("pool.json", pool.to_string()).run("check pool.json --deny warnings").says(0, &["1 formula checked"]);
}

#[test]
fn a_search_varies_a_variable_as_set_would() {
    let desk = Desk::of("tests/cases/templates/slots");
    let search = desk.json("tune main.tf --workload burst --vary cap=1..16 --output o.tf");
    let cap = search["best"]["values"]["cap"].as_u64().unwrap();
    assert_eq!(desk.read("o.tf"), desk.read("main.tf").replace("default = 4", &format!("default = {cap}")));
    assert_eq!(search["best"]["summary"], desk.json("simulate o.tf --workload burst"));
    assert_eq!(search["best"]["summary"], desk.json(&format!("simulate main.tf --workload burst --set cap={cap}")));
    assert_ne!(cap, 4);

    let desk = Desk::of("tests/cases/templates/derived");
    let search = desk.json("tune main.tf --workload burst --vary var.cap=2,3");
    assert!(
        each(&search["front"], "summary")
            .iter()
            .all(|summary| [2 + 4, 3 + 6].map(Value::from).contains(&summary["peak_nodes"]))
    );
    assert_eq!(desk.json("tune main.tf")["constants"], json!({ "var.cap": 20 }));
    desk.run("tune main.tf --workload burst --vary cap=1 --vary var.cap=2").says(2, &["varied twice"]);
}

#[test]
fn a_variable_is_never_replaced_by_a_value() {
    for name in ["max", "var.max"] {
        let desk = Desk::of("tests/cases/templates/output");
        desk.run(&format!("tune main.tf --workload burst --vary {name}=10 --output o.tf"))
            .says(0, &["set `var.max` to 10, at variables.tf:1"]);
        assert_eq!(desk.read("o.tf"), desk.read("main.tf"));
    }
    // A new default would change nothing, since the file of variables goes over it.
    let desk = Desk::of("tests/cases/templates/tfvars");
    desk.run("tune main.tf --workload burst --vary max=10 --output o.tf").says(0, &["at terraform.tfvars:1"]);
    assert_eq!(desk.read("o.tf"), desk.read("main.tf"));

    let script = "f = f'least = 1; $TargetDedicatedNodes = max(least, min({cap}, $PendingTasks)); $NodeDeallocationOption = taskcompletion'";
    let desk = Desk::new().with("a.py", script);
    desk.run("tune a.py --workload burst --set cap=9 --vary cap=10 --vary least=0 --output o.py")
        .says(0, &["set `cap` to 10"]);
    assert_eq!(desk.read("o.py"), script.replace("least = 1", "least = 0"));
}

#[test]
fn a_file_that_a_template_leads_to_is_not_overwritten() {
    let desk = Desk::of("tests/cases/templates/output");
    desk.run("simulate main.tf --workload burst --report variables.tf")
        .says(2, &["variables.tf: this command reads it"]);
    assert_eq!(desk.read("variables.tf"), read("tests/cases/templates/output/variables.tf"));
}

#[test]
fn expansion_is_bounded() {
    let nested = "join(\"\", [for a in range(1000) : join(\"\", [for b in range(1000) : join(\"\", [for c in range(1000) : \"\"])])])";
    for (text, limit) in [
        (terraform_pool("p", "", nested), "3 million steps"),
        (terraform_pool("p", "count = 1001", "\"1\""), "1,000 pools"),
        ("module \"again\" {\n source = \"./\"\n}".to_owned(), "refer to itself"),
    ] {
        Desk::new().with("main.tf", text).run("check main.tf").says(2, &[limit]);
    }
}
