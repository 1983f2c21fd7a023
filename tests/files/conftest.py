import pytest

from packhost import Mount
from packhost.files import History, Roots


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "work").mkdir()
    return root


@pytest.fixture
def host_paths():
    return []


@pytest.fixture
def mount(tmp_path, host_paths):
    return Mount("fs", None, tmp_path / "data", tmp_path / "state", tmp_path / "cache", lambda: host_paths)


@pytest.fixture
def roots(mount, root):
    return Roots(mount, [root])


@pytest.fixture
def history(mount, roots):
    return History(mount, roots)
