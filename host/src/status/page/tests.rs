use super::*;
use crate::job::{
    Attempt, AttemptOutcome, Fault, InputPath, OperationReport, PhaseReport, Status, WorkerLoss,
};

/// A job whose `tasks`, four fifths of them maps, ran one after another on each of `workers`.
fn job(tasks: u32, workers: u32) -> Report {
    let maps = tasks * 4 / 5;
    let attempt = |n: u32| Attempt {
        task: if n < maps { format!("map-0-{n}") } else { format!("reduce-0-{}", n - maps) },
        worker: format!("worker-{}", n % workers),
        outcome: AttemptOutcome::Succeeded,
        start: f64::from(n / workers),
        end: Some(f64::from(n / workers + 1)),
        bytes_in: 1 << 20,
        ..Attempt::default()
    };
    let phase =
        |phase: &str, tasks| PhaseReport { phase: phase.into(), tasks, ..Default::default() };
    Report {
        phases: vec![phase("map", maps), phase("reduce", tasks - maps)],
        attempts: (0..tasks).map(attempt).collect(),
        ..Report::default()
    }
}

#[test]
fn every_text_in_a_report_stays_text() {
    let text = "'\"><img src=x>&amp;\u{202e}\x1b";
    let mut fault = Fault::input(text).detail(text).in_file(text).help(text);
    (fault.record, fault.repeat) = (Some(text.into()), Some(text.into()));
    fault.backtrace.push(text.into());
    let error = fault.explain(false);
    let mut report = job(5, 1);
    (report.app, report.phases[0].name) = (text.into(), text.into());
    (report.warnings, report.counters) = (vec![text.into()], [(text.into(), 1)].into());
    (report.bad_records, report.bad_files) = (vec![error.clone()], vec![error.clone()]);
    (report.skipped_records, report.error) = (1, Some(error));
    let attempt = &mut report.attempts[0];
    (attempt.worker, attempt.reason, attempt.backup) = (text.into(), Some(text.into()), true);
    report.attempts[1].cause = Some(text.into());
    report.attempts[2].output_lost = Some(text.into());
    report.inputs = vec![InputPath { name: text.into(), path: text.into() }];
    [report.output, report.started, report.listen] = [text; 3].map(|it| Some(it.into()));
    report.losses.push(WorkerLoss {
        worker: text.into(),
        reason: text.into(),
        ..Default::default()
    });
    report.lost_workers = 1;
    (report.conditions, report.data_sets) = (vec![text.into()], vec![text.into()]);
    report.params.insert(text.into(), text.into());
    let [name, source, code] = [text; 3].map(String::from);
    let (phase, reason, compiled) = (Some("map".into()), Some(text.into()), Some(false));
    let operation =
        OperationReport { name, source, code, phase, reason, compiled, ..Default::default() };
    report.operations.push(OperationReport { cpu_seconds: 1.0, ..operation });
    let page = page(&report);
    assert!(!page.contains("<img") && !page.contains("<script"));
    assert!(!page.contains(['\u{202e}', '\x1b']));
    assert!(page.contains(r"&#39;&#34;&#62;&#60;img src=x&#62;&#38;amp;\u{202e}\u{1b}"));
}

#[test]
fn a_huge_job_gives_a_small_page_that_still_shows_its_one_loss_and_its_skew() {
    for workers in [2, 60, 1_000] {
        let mut report = job(200_000, workers);
        report.attempts[100_999].outcome = AttemptOutcome::Lost;
        report.attempts[170_001].bytes_in = 50 << 20;
        let page = page(&report);
        assert!(page.len() < 1 << 20, "{} bytes with {workers} workers", page.len());
        assert_eq!(page.matches("<rect class='lost").count(), 1);
        assert_eq!(page.matches("<rect class='skewed").count(), 1);
        assert!(page.contains("reduce-0-10001: 50.0 MiB"));
    }
}

#[test]
fn throughput_adds_up_the_attempts_that_run_together() {
    assert!(page(&job(10, 2)).contains("<div class='peak'>2.0 MiB/s</div>"));
}

#[test]
fn attempts_that_overlap_get_lanes_of_their_own() {
    let mut report = job(6, 3);
    report.attempts.iter_mut().for_each(|attempt| attempt.worker = "one".into());
    let page = page(&report);
    for y in [0, 22, 44] {
        assert_eq!(page.matches(&format!(" y='{y}' height='20'")).count(), 2);
    }
}

#[test]
fn a_long_or_running_attempt_keeps_its_name_right_after_a_brief_one() {
    let mut report = job(5, 1);
    report.attempts.truncate(4);
    let times = [(0.0, Some(0.1)), (0.1, Some(900.0)), (900.0, Some(900.1)), (900.1, None)];
    for (attempt, times) in report.attempts.iter_mut().zip(times) {
        (attempt.start, attempt.end) = times;
    }
    report.attempts[3].outcome = AttemptOutcome::Running;
    report.seconds = 901.0;
    let page = page(&report);
    assert!(page.contains("<title>map-0-1 succeeded"), "{page}");
    assert!(page.contains("<title>map-0-3 running"), "{page}");
    assert_eq!(page.matches("<rect class='map open").count(), 1);
}

#[test]
fn a_job_that_took_no_time_or_has_not_begun_is_drawn() {
    let mut instant = job(1, 1);
    instant.attempts[0].end = Some(0.0);
    for report in [Report::default(), instant] {
        let sections = sections(&report);
        assert!(sections.contains("0 ms") && !sections.contains("NaN"), "{sections}");
    }
}

/// The partitions that are marked, in a shuffle of which `sizes`, in KiB, have been reduced.
fn skewed(sizes: &[u64], partitions: u32, estimate: u64) -> Vec<usize> {
    let mut report = job(5 * partitions, 1);
    report.attempts.truncate(4 * partitions as usize + sizes.len());
    for (attempt, size) in report.attempts[4 * partitions as usize..].iter_mut().zip(sizes) {
        attempt.bytes_in = *size << 10;
    }
    report.phases[1].bytes = estimate << 10;
    let page = page(&report);
    let titles = page.split("<rect class='skewed").skip(1);
    let index = |rest: &str| rest.split_once("reduce-0-")?.1.split_once(':')?.0.parse().ok();
    titles.map(|rest| index(rest).unwrap()).collect()
}

#[test]
fn only_a_hot_partition_is_marked_however_many_are_empty() {
    assert_eq!(skewed(&[100, 10, 0, 0, 0, 0, 0, 0, 780, 110], 10, 0), [8]);
    assert_eq!(skewed(&[100, 0, 0, 0], 10, 1_000), [0; 0], "the hot one has not begun");
    assert_eq!(skewed(&[0, 90, 0], 3, 0), [1]);
    assert_eq!(skewed(&[0, 9, 0], 3, 0), [0; 0], "it is too small to matter");
    assert_eq!(skewed(&[95, 5], 2, 0), [0]);
    assert_eq!(skewed(&[450, 20, 450, 30, 30, 20], 6, 0), [0, 2]);
    assert_eq!(skewed(&[0, 0], 2, 0), [0; 0]);
}

#[test]
fn a_job_of_many_steps_gives_a_small_page_with_its_largest_shuffle() {
    let mut report = Report::default();
    for step in 0..256 {
        let mut one = job(600, 2);
        one.phases.iter_mut().for_each(|phase| phase.step = step);
        for attempt in &mut one.attempts {
            attempt.task = attempt.task.replacen("-0-", &format!("-{step}-"), 1);
            attempt.bytes_in <<= u32::from(step == 100);
        }
        report.phases.extend(one.phases);
        report.attempts.extend(one.attempts);
    }
    let page = page(&report);
    assert!(page.len() < 3 << 19, "{} bytes", page.len());
    assert!(page.contains("Partitions of step 100<") && page.contains("Not shown: 248 steps"));
}

#[test]
fn the_heading_says_what_the_job_is_doing() {
    let mut report = Report::default();
    let shows =
        |report: &Report, stage: &str| assert!(page(report).contains(&format!(">{stage}<")));
    shows(&report, "starting");
    report = job(5, 1);
    shows(&report, "waiting for workers");
    report.workers = 1;
    shows(&report, "running");
    report.phases.iter_mut().for_each(|phase| phase.done = phase.tasks);
    shows(&report, "writing the result");
    report.status = Status::Succeeded;
    shows(&report, "succeeded");
}

#[test]
fn a_cancelled_attempt_is_listed_only_if_its_task_ran_again() {
    let mut report = job(5, 1);
    let again = Attempt { cause: Some("a wrong guess".into()), ..report.attempts[1].clone() };
    for attempt in &mut report.attempts[..2] {
        attempt.outcome = AttemptOutcome::Cancelled;
        attempt.reason = Some("a wrong guess".into());
    }
    report.attempts.push(again);
    let page = page(&report);
    assert!(page.contains("<td>map-0-1<") && !page.contains("<td>map-0-0<"), "{page}");
    assert!(page.contains("1 task ran again") && page.contains(">a wrong guess<"));
}

#[test]
fn the_figures_of_a_loop_are_summed_over_its_rounds() {
    let mut report = Report::default();
    for round in 0..3 {
        let mut one = job(5, 1);
        one.phases.iter_mut().for_each(|it| (it.round, it.done) = (Some(round), it.tasks));
        for attempt in one.attempts.iter_mut().filter(|_| round > 0) {
            attempt.task = attempt.task.replacen("-0-", &format!("-0.{round}-"), 1);
        }
        report.phases.extend(one.phases);
        report.attempts.extend(one.attempts);
    }
    let whole = page(&report);
    assert!(whole.contains(", 3 rounds<") && whole.contains("'Tasks'>12 / 12"), "{whole}");
    assert!(whole.contains("'Time'>12.0 s"), "{whole}");
    report.drop_attempts(5);
    assert!(page(&report).contains(", the last 2 of 3 rounds<"));
}

#[test]
fn a_total_of_tasks_shows_only_once_it_is_final() {
    let mut report = job(20, 1);
    report.columns.push(Default::default());
    (report.phases[0].done, report.phases[1].done, report.phases[1].bytes) = (16, 2, 1 << 30);
    let shown = page(&report);
    assert!(shown.contains("<dd>18 / 20<") && shown.contains("'reduce' value='0.500'"), "{shown}");
    report.phases.push(PhaseReport { step: 1, phase: "map".into(), ..Default::default() });
    assert!(page(&report).contains("<dd>18<"));
}
