import pytest

from ipmkit.runtime.threads import in_order, thread_count


@pytest.mark.parametrize(("threads", "tasks", "left"), [(1, 3, 1), (7, 1, 7), (7, 3, 1)])
def test_a_task_gets_only_the_threads_that_its_caller_has_left(threads, tasks, left):
    outside = thread_count(None)
    assert list(in_order(thread_count, [None] * tasks, threads)) == [left] * tasks
    assert thread_count(None) == outside
