import pytest


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "my work").mkdir()
    return root


@pytest.fixture
def fs(mount_pack, root):
    return mount_pack("filesystem", roots=[root])


@pytest.fixture
def plant(root):
    """Make files under the root, from their paths and their text or bytes."""

    def plant(files):
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content.encode() if isinstance(content, str) else content)

    return plant
