from PIL import Image

from cdplab.scans import loading


def test_work_comes_in_order_and_runs_only_a_few_items_ahead():
    started = []

    def work(item):
        started.append(item)
        return -item

    for item, outcome in enumerate(loading.in_threads(work, range(50), 3)):
        assert outcome.result() == -item
        assert len(started) <= item + 4
    assert len(started) == 50


def test_scans_of_whole_pages_are_read_one_at_a_time(tmp_path, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(4), raising=False)
    Image.new("1", (8000, 8000)).save(tmp_path / "page.png")  # a small file
    assert loading.threads_for([tmp_path / "absent.png"]) == 4
    assert loading.threads_for([tmp_path / "absent.png", tmp_path / "page.png"]) == 1
