//! Python that people already have: the added packages, threads and deep recursion.

use std::process::Command;

use super::{defaults, run, run_in};
use crate::support::*;

const THREADS: &str = include_str!("../../../../../tests/scripts/threads.py");

#[tokio::test]
#[ignore = "downloads Python"]
async fn the_added_packages_work() {
    let execution = run(defaults(), include_str!("../../../../../tests/scripts/packages.py")).await;
    assert_eq!((execution.stderr.as_str(), execution.stdout.as_str()), ("", "passed\n"));
}

#[tokio::test]
#[ignore = "downloads Python, and needs python3"]
async fn threads_give_the_same_results_as_native_ones() {
    assert_succeeds(Command::new("python3").args(["-c", THREADS]));
    let execution = run(defaults(), THREADS).await;
    assert_eq!((execution.stderr.as_str(), execution.stdout.as_str()), ("", "passed\n"));
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn a_thread_that_cannot_continue_fails_the_script() {
    let sandbox = sandbox(defaults()).await;
    let project = Project::new();
    let start = "import queue, threading
from concurrent.futures import ThreadPoolExecutor
def start(target, daemon=False): thread = threading.Thread(target=target, daemon=daemon); thread.start(); return thread
q = queue.Queue(1)
def work():
    while True:
        try: q.get(); q.task_done()
        except Exception: pass
";
    for (code, reason) in [
        (
            "start(lambda: [q.put(n) for n in range(5)]); [q.get() for _ in range(5)]",
            "cannot continue",
        ),
        ("start(lambda: [q.put(n) for n in range(5)], daemon=True); q.get()", "cannot continue"),
        ("start(work); q.put(1); q.join()", "cannot continue"),
        ("start(work, daemon=True); q.put(1); q.join(); q.put(2)", "cannot take more"),
        ("ThreadPoolExecutor().submit(q.get)", "cannot continue"),
        ("try: start(q.get).join()\nexcept Exception: pass", "cannot continue"),
        (
            "import time; start(lambda: q.get(timeout=0.1)); time.sleep(0.01); q.put(1)",
            "cannot take more",
        ),
        ("q.get()", "no thread is left"),
    ] {
        let execution = run_in(&sandbox, &project, &format!("{start}{code}")).await;
        assert_eq!(execution.exit_code, 1, "{code}: {execution:?}");
        assert_has(execution.stderr, reason);
    }
}

#[tokio::test]
#[ignore = "downloads Python"]
async fn deep_nesting_works_or_raises() {
    let sandbox = sandbox(defaults()).await;
    let project = Project::new();
    let start = "import copy, functools, json, pickle, re, sys
sys.setrecursionlimit(10**6)
def nest(wrap, depth=300_000):
    value = None
    for _ in range(depth): value = wrap(value)
    return value
total = functools.cache(lambda n: n and n + total(n - 1))
class Node:
    def __init__(self, next): self.next = next
deep = lambda: nest(lambda inner: [inner])
";
    for (code, expected) in [
        ("total(3000)", "4501500"),
        ("total(10**6)", "RecursionError"),
        ("json.loads('[' * 10**6)", "RecursionError"),
        ("json.loads('{\"a\":' * 10**6)", "RecursionError"),
        ("json.dumps(deep())", "RecursionError"),
        ("repr(deep())", "RecursionError"),
        ("pickle.dumps(deep())", "RecursionError"),
        ("deep() == deep()", "RecursionError"),
        ("len(deep())", "1"),
        ("len(nest(lambda inner: {1: inner}))", "1"),
        ("len(nest(lambda inner: (inner,)))", "1"),
        ("bool(nest(Node))", "True"),
    ] {
        let script =
            format!("{start}try: print({code})\nexcept RecursionError: print('RecursionError')");
        let execution = run_in(&sandbox, &project, &script).await;
        assert_eq!(
            (execution.exit_code, execution.stdout.trim()),
            (0, expected),
            "{code}: {execution:?}"
        );
    }
}
