//! Files as Excel, PowerShell and people save them give what clean ones give.

use std::time::Duration;

use poolcast::input::{read_pool, read_tasks};
use poolcast::{Pool, Task};

use crate::support::{Desk, after, read, start};

fn encodings(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let (little, big) =
        (windows.encode_utf16().flat_map(u16::to_le_bytes), windows.encode_utf16().flat_map(u16::to_be_bytes));
    vec![
        little.collect(),
        big.collect(),
        windows.into_bytes(),
        format!("\n{}\n\n", text.replace('\n', "\n\n")).into_bytes(),
    ]
}

/// The same table in other dress. Its cells hold neither separators nor quotes.
fn tables(text: &str, separator: char) -> Vec<String> {
    let rejoined = |joint: &str, cell: &dyn Fn(&str) -> String| {
        text.lines()
            .map(|line| line.split(separator).map(cell).collect::<Vec<_>>().join(joint) + "\n")
            .collect::<String>()
    };
    let decimal_comma = |cell: &str| if cell.parse::<f64>().is_ok() { cell.replace('.', ",") } else { cell.to_owned() };
    let (header, rows) = text.split_once('\n').unwrap();
    let empty_row: String = header.matches(separator).collect();
    vec![
        rejoined(";", &decimal_comma),
        rejoined("\t", &str::to_owned),
        rejoined(", ", &str::to_owned),
        "#TYPE System.Management.Automation.PSCustomObject\n".to_owned()
            + &rejoined(",", &|cell| format!("\"{cell}\"")),
        format!("Export of March{empty_row}\n{empty_row}\n{}\n{rows}{empty_row}\n", header.to_uppercase()),
        format!("sep={separator}\n{header}\n{rows}{header}\n"),
    ]
}

#[test]
fn every_format_survives_excel_and_powershell() {
    let swf = "; UnixStartTime: 1772442000\n1 0 5 60.5 1 -1 -1 1 -1 -1 1 1 1 -1 -1 -1 -1 -1\n";
    let sacct = "JobID|Submit|Elapsed|NCPUS|State\n1|2026-03-02T09:00:00|00:10:00|2|COMPLETED\n";
    let simulate = "simulate queue.formula --tasks file --slots 8 --format json";
    let files = [
        (
            "time,ActiveTasks,CPUPercent\n2026-03-02 09:00:00,3,0.25\n2026-03-02 09:00:30,4,1.5\n".to_owned(),
            Some(','),
            "eval -e 'a = $ActiveTasks.GetSample(9); c = $CPUPercent.GetSample(9)' --samples file",
        ),
        (
            "id,submit,duration,requiredSlots\na,2026-03-02T09:00:00Z,90.5,2\nb,2026-03-02T09:10:00Z,1h 5m,1\n"
                .to_owned(),
            Some(','),
            simulate,
        ),
        (read("examples/pipeline.trace.txt"), Some('\t'), simulate),
        (sacct.to_owned(), Some('|'), simulate),
        (read("examples/cyclecloud/events.csv"), Some(','), "audit --events file --pool cyclecloud/autoscale.json"),
        (swf.to_owned(), None, simulate),
        (read("tests/cases/oversized-task/tasks.json"), None, "why --tasks file --slots 4"),
        (read("examples/cyclecloud/qstat.txt"), None, "why --tasks file --pool cyclecloud/buckets.txt"),
        (read("examples/cyclecloud/buckets.txt"), None, "why --tasks cyclecloud/qstat.txt --pool file"),
        (read("examples/cyclecloud/autoscale.json"), None, "audit --events cyclecloud/events.csv --pool file"),
        (read("examples/pool.toml"), None, "simulate queue.formula --workload burst --pool file"),
        (read("examples/queue.formula"), None, "eval file --metric PendingTasks=9"),
        (read("tests/cases/oversized-task/pool.json"), None, "eval file --metric PendingTasks=9"),
        (read("tests/cases/lint/node-per-task.tf"), None, "eval file --metric PendingTasks=99"),
        (
            read("tests/cases/lint/not-interpolated.bicep").replace("${limit}", "8"),
            None,
            "eval file --metric PendingTasks=99",
        ),
        (
            r#"{"timestamp": "2026-03-02T09:00:00Z", "results": "samplesActiveTasks=[1,2]"}"#.to_owned(),
            None,
            "eval -e 'a = $ActiveTasks' --samples file",
        ),
    ];
    let mut desk = Desk::of("examples");
    for (text, separator, line) in files {
        desk = desk.with("file", &text);
        let clean = desk.run(line);
        assert!(clean.status < 2 && !clean.out.is_empty(), "{clean:#?}");
        for variant in separator
            .into_iter()
            .flat_map(|separator| tables(&text, separator))
            .map(String::into_bytes)
            .chain(encodings(&text))
        {
            desk = desk.with("file", &variant);
            let ran = desk.run(line);
            assert_eq!(ran.out, clean.out, "{}\n{}", String::from_utf8_lossy(&variant), ran.err);
        }
    }
}

fn tasks(rows: &str) -> Result<Vec<Task>, String> {
    read_tasks(&format!("submit;duration\n{rows}"), &Pool::default())
        .map(|parsed| parsed.value)
        .map_err(|error| error.to_string())
}

#[test]
fn a_time_is_read_in_any_spelling_that_is_not_ambiguous() {
    let spellings = [
        "2026-03-02T10:00:00+01:00",
        "2026-03-02 09:00",
        "2026-03-02 14:30:00 +0530",
        "2026/03/02 9:00:00 UTC",
        "02.03.2026 09:00:00,000",
        "2-Mar-26 9:00",
        "Mon, 02 Mar 2026 09:00:00 GMT",
        "Mon Mar  2 09:00:00 2026",
        "Monday, March 2, 2026 9:00:00 AM",
        "March 2nd, 2026 at 4:00 a.m. -05:00",
        "20260302T090000Z",
        "202603020900",
        "1772442000",
        "1772442000000",
        "/Date(1772442000000)/",
        "2026-03-02t09:00:00z",
    ];
    for spelling in spellings {
        assert_eq!(tasks(spelling).map(|tasks| tasks[0].submit_time()), Ok(start()), "{spelling}");
    }
    assert_eq!(tasks("02/03/2026 09:00\n13/03/2026 09:00").unwrap()[0].submit_time(), start());
    assert_eq!(tasks("3/2/2026 12:00 PM\n3/13/2026 9:00 AM").unwrap()[0].submit_time(), after(3 * 3_600));
    assert_eq!(tasks("0\n46000").unwrap()[1].submit_time().timestamp(), 46_000);
}

#[test]
fn a_duration_is_read_in_any_spelling_that_is_not_ambiguous() {
    for spelling in [
        "3900",
        "3.9e3",
        "3 900",
        "3.900,0",
        "3,900.0",
        "1h 5m",
        "1H5M",
        "65 min",
        "1 hour, 5 minutes",
        "PT1H5M",
        "pt65m",
        "01:05:00",
        "0-01:05:00",
        "0.01:05:00",
        "0 days, 1:05:00",
    ] {
        assert_eq!(
            tasks(&format!("0;{spelling}")).map(|tasks| tasks[0].run_time()),
            Ok(Some(Duration::from_mins(65))),
            "{spelling}"
        );
    }
    assert_eq!(tasks("0;1.200\n0;0,5").unwrap()[0].run_time(), Some(Duration::from_mins(20)));
    assert_eq!(tasks("0;1.200\n0;0.5").unwrap()[0].run_time(), Some(Duration::from_millis(1_200)));
}

#[test]
fn what_is_ambiguous_or_broken_names_its_line_and_cause() {
    let cases = [
        ("03/04/2026 09:00", "day or the month"),
        ("0;1,200", "decimals or group thousands"),
        ("0;1:05", "hours and minutes"),
        ("46083.375", "spreadsheet's day number"),
        ("1.77244E+09", "scientific notation"),
        ("2026-03-02 09:00 CET", "zone name"),
        ("26-03-17 09:00", "year may stand first or last"),
        ("26/03/02", "year may stand first or last"),
        ("20260302", "without separators"),
        ("0;\"5\n1;6\n2;\"7\"", "never closed"),
        ("2026-02-30", "not a time"),
        ("0;-5", "negative"),
        ("0;5;7", "more cells"),
        (";5", "no `submit`"),
        ("0;\"5\n1;6", "never closed"),
    ];
    for (rows, cause) in cases {
        assert!(
            tasks(rows).is_err_and(|error| error.starts_with("line 2: ") && error.contains(cause)),
            "{rows}: {:?}",
            tasks(rows)
        );
    }
}

#[test]
fn pool_toml_refuses_what_it_does_not_know() {
    let error = |text: &str| read_pool(text).unwrap_err().to_string();
    assert_eq!(error("slots = 2\nboot_tme = 60"), "line 2: `boot_tme` is no setting; did you mean `boot_time`?");
    assert_eq!(error("slots = 300"), "line 1: `slots` must be from 1 to 256");
    assert!(error("[resources]\ngpus = 1\nprice = 2").contains("holds the setting `price`"));
    assert!(error("shiny = 1\nformat = 2").contains("only format"));
    assert_eq!(read_pool("Boot-Time = \"PT1M\"").unwrap().value.boot_time, Duration::from_mins(1));
}
