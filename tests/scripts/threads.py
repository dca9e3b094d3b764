"""Common uses of threads. This passes on native Python and in the sandbox alike."""

import asyncio
import contextvars
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed, wait


def started(target, *args, **options):
    thread = threading.Thread(target=target, args=args, **options)
    thread.start()
    return thread


def test_a_pool_maps_and_reports_errors():
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(abs, [-1, -2])) == [1, 2]
        futures = [pool.submit(pow, 2, power) for power in range(3)]
        assert sorted(future.result() for future in as_completed(futures)) == [1, 2, 4]
        assert isinstance(pool.submit(int, "x").exception(), ValueError)
        assert not wait([pool.submit(time.sleep, 0.01)]).not_done


def test_leaving_a_pool_finishes_its_jobs():
    done = []
    with ThreadPoolExecutor(2) as pool:
        for number in range(2000):
            pool.submit(lambda number=number: (time.sleep(0), done.append(number)))
    assert sorted(done) == list(range(2000))


def test_many_threads_may_sleep():
    done = []
    threads = [started(lambda: (time.sleep(0.001), done.append(1))) for _ in range(1200)]
    for thread in threads:
        thread.join()
    assert len(done) == 1200


def test_a_future_can_be_polled():
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(int, "7")
        while not future.done():
            time.sleep(0.001)
    assert future.result() == 7


def test_a_pools_initializer_prepares_each_thread():
    local = threading.local()
    with ThreadPoolExecutor(2, initializer=lambda: setattr(local, "unit", "km")) as pool:
        assert list(pool.map(lambda _: local.unit, range(3))) == ["km"] * 3
    assert not hasattr(local, "unit")


def test_asyncio_hands_work_to_threads():
    name = contextvars.ContextVar("name")

    async def main():
        name.set("ann")
        inner_loop = asyncio.to_thread(asyncio.run, asyncio.sleep(0, "inner"))
        executor = asyncio.get_running_loop().run_in_executor(None, sum, [1, 2])
        return await asyncio.gather(asyncio.to_thread(name.get), inner_loop, executor)

    assert asyncio.run(main()) == ["ann", "inner", 3]


def test_a_pool_keeps_to_its_size_and_reuses_its_workers():
    started_workers = []
    order = []
    lock = threading.Lock()

    def job(number):
        for _ in range(12):
            with lock:
                time.sleep(0.001)
        threading.Event().wait(0.001)
        order.append(number)

    with ThreadPoolExecutor(1, initializer=lambda: started_workers.append(1)) as pool:
        list(pool.map(job, range(4)))
    assert (order, started_workers) == ([0, 1, 2, 3], [1])


def test_threads_can_be_counted_until_they_end():
    done = []
    before = threading.active_count()
    for number in range(3):
        started(done.append, number)
    while threading.active_count() > before:
        time.sleep(0.001)
    assert sorted(done) == [0, 1, 2]


def test_a_thread_may_poll_for_a_later_one():
    flags = []

    def poll():
        while not flags:
            time.sleep(0.1)

    poller = started(poll)
    started(flags.append, True)
    poller.join()
    assert flags == [True]


def test_a_lock_guards_a_counter():
    lock = threading.Lock()
    counts = [0]

    def add():
        with lock:
            count = counts[0]
            time.sleep(0.001)
            counts[0] = count + 1

    for thread in [started(add) for _ in range(5)]:
        thread.join()
    assert counts == [5]


def test_a_consumer_may_start_before_its_producer():
    items = queue.Queue()
    taken = []
    consumer = started(lambda: taken.extend(iter(items.get, None)))
    started(lambda: [items.put(item) for item in (1, 2, None)])
    consumer.join()
    assert taken == [1, 2]


def test_daemon_workers_empty_a_queue():
    items = queue.Queue()
    taken = []

    def work():
        while True:
            taken.append(items.get())
            items.task_done()

    for _ in range(3):
        started(work, daemon=True)
    for item in range(5):
        items.put(item)
    items.join()
    assert sorted(taken) == [0, 1, 2, 3, 4]


def test_a_timer_fires_unless_it_is_cancelled():
    fired = []
    late = threading.Timer(30, fired.append, ["late"])
    soon = threading.Timer(0.01, fired.append, ["soon"])
    late.start()
    soon.start()
    soon.join()
    late.cancel()
    late.join()
    assert fired == ["soon"]


def test_a_thread_knows_itself():
    seen = []
    thread = started(lambda: seen.append((threading.current_thread(), threading.get_ident())), name="helper")
    while thread.is_alive():
        pass
    assert seen == [(thread, thread.ident)]
    assert thread.ident != threading.get_ident()
    assert threading.current_thread() is threading.main_thread()


def test_a_wait_times_out():
    assert not threading.Event().wait(0.01)


for test in [value for name, value in globals().items() if name.startswith("test_")]:
    test()
started(lambda: print("passed"))
