use std::{
    pin::pin,
    sync::atomic::{AtomicU64, Ordering},
};

use futures_util::{FutureExt as _, future::join_all};
use tokio::{sync::Semaphore, task::yield_now};

use super::*;

/// Takes bytes one at a time, so that instances that run in parallel all get part of the way.
async fn grow(account: &MemoryAccount, bytes: u64, held: &AtomicU64) {
    for _ in 0..bytes {
        assert!(account.take(1).await, "it was refused");
        assert!(held.fetch_add(1, Ordering::SeqCst) < account.0.pool.limit());
        yield_now().await;
    }
}

#[tokio::test]
async fn nested_instances_finish_even_when_their_callers_fill_the_pool() {
    let pool = MemoryPool::new(100);
    let slots = Semaphore::new(2);
    let held = AtomicU64::new(0);
    let tool = async || {
        let tool = pool.open();
        grow(&tool, 10, &held).await;
        held.fetch_sub(10, Ordering::SeqCst);
    };
    let script = async || {
        let script = pool.open();
        let _slot = script.wait_for_slot(slots.acquire()).await;
        grow(&script, 30, &held).await;
        script.run_nested(tool()).await;
        held.fetch_sub(30, Ordering::SeqCst);
    };
    let agent = async |size: u64| {
        let agent = pool.open();
        grow(&agent, size, &held).await;
        agent.run_nested(script()).await;
        held.fetch_sub(size, Ordering::SeqCst);
    };
    join_all((0..40).map(|index| agent(1 + index % 10))).await;
    assert!(pool.open().take(100).await, "some was not given back");
}

#[tokio::test]
async fn the_call_that_others_wait_for_does_not_queue_behind_them() {
    let pool = MemoryPool::new(100);
    let script = pool.open();
    let agent = pool.open();
    assert!(script.take(50).await && agent.take(10).await);
    let nested = agent.run_nested(async { pool.open() }).await;
    let mut queueing = pin!(nested.wait_for_slot(std::future::pending::<()>()));
    assert_eq!((&mut queueing).now_or_never(), None);
    assert_eq!(script.take(1).now_or_never(), None);
    assert_eq!(queueing.now_or_never(), Some(None));
}

#[tokio::test]
async fn what_can_never_fit_is_refused_at_once() {
    let pool = MemoryPool::new(100);
    let agent = pool.open();
    assert_eq!(agent.take(101).now_or_never(), Some(false));
    assert!(agent.take(60).await);
    let tool = agent.run_nested(async { pool.open() }).await;
    assert_eq!(tool.take(41).now_or_never(), Some(false));
    assert_eq!(tool.take(40).now_or_never(), Some(true));
}

#[tokio::test]
async fn a_wait_ends_when_memory_is_freed_and_takes_none_of_its_callers_time() {
    let pool = MemoryPool::new(100);
    let other = pool.open();
    assert!(other.take(100).await);
    let script = pool.open();
    let tool = script.run_nested(async { pool.open() }).await;
    let mut waiting = pin!(tool.take(1));
    assert_eq!((&mut waiting).now_or_never(), None);
    let before = script.now();
    tokio::time::sleep(Duration::from_millis(2)).await;
    assert_eq!(script.now(), before);
    drop(other);
    assert!(waiting.await);
}
