"""Methods from outside the package."""

import sys

import pytest

import toy
from labelspace import InputError, load
from labelspace.methods import plugins, registry
from labelspace.study import fingerprint
from project import code_blocks

MODULE = code_blocks("docs/baselines.md", "python")[0]


@pytest.fixture(autouse=True)
def forget_plugins(monkeypatch):
    monkeypatch.setenv(plugins.FILES_VARIABLE, "")
    monkeypatch.setattr(plugins, "_registered", [])
    yield
    registry._defined_in.cache_clear()
    plugins._installed.cache_clear()
    for name in [name for name in sys.modules if name.startswith(("labelspace_plugin", "mine"))]:
        del sys.modules[name]


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An installed package, whose method uses a second module."""
    files = {
        "mine/__init__.py": "",
        "mine/sizes.py": "HIDDEN = 200\n",
        "mine/pool.py": MODULE.replace("Field(200", "Field(HIDDEN").replace(
            "from torch", "from .sizes import HIDDEN\nfrom torch"
        ),
        "my_methods-1.dist-info/METADATA": "Name: my-methods\nVersion: 1\n",
        "my_methods-1.dist-info/entry_points.txt": "[labelspace.methods]\nmy-pool = mine.pool\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    plugins._installed.cache_clear()
    return tmp_path


def test_a_packages_model_names_the_package_once_that_is_gone(package, encoder):
    toy.fitted("my-pool", encoder, epochs=1).save(package / "model")
    assert load(package / "model").method == "my-pool"
    (package / "my_methods-1.dist-info/entry_points.txt").unlink()
    plugins._installed.cache_clear()
    with pytest.raises(InputError, match="Install the package 'my-methods'"):
        load(package / "model")


def test_the_fingerprint_covers_a_plugins_own_package(package):
    def current():
        for cached in (fingerprint.fingerprint, fingerprint._resolve, fingerprint._module):
            cached.cache_clear()
        return fingerprint.fingerprint(registry.method("my-pool").model.__module__)

    before = current()
    (package / "mine/sizes.py").write_text("HIDDEN = 200  # Units.\n")
    assert current() == before
    (package / "mine/sizes.py").write_text("HIDDEN = 100\n")
    assert current() != before


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("cnn.py", MODULE, "define the method cnn"),
        ("needy.py", "import absent_library", "absent_library.*remove it from `plugins`"),
        ("empty.py", "", "defines 0 subclasses"),
        ("absent.py", None, "No such file"),
    ],
)
def test_a_faulty_plugin_is_named(tmp_path, name, text, message):
    if text is not None:
        (tmp_path / name).write_text(text)
    plugins.register([tmp_path / name])
    with pytest.raises(InputError, match=message) as caught:
        registry.methods()
    assert name in str(caught.value)
