from bearingflow.engine import syntax
from bearingflow.engine.syntax import summarise_module

DISTINCT_SOURCES = [
    *("x = 1", "x = 1.0", "x = True", "x = '1'", "x = b'1'", "x = None", "x = 'None'", "x = y", "x = 'y'", "y = x"),
    *("x = [[a], b]", "x = [[a, b]]", "x = [a, [b]]", "x = (a, b)", "x = a - b", "x = b - a", "x = a + b"),
    *("f(a, b=c)", "f(a, b, c)", "f(*a)", "f(**a)", "x[a:]", "x[:a]", "x = f'{a}'", "x = f'{a!r}'", "x = f'{a:3}'"),
    *("if a:\n b()\n c()", "if a:\n b()\nc()", "if a:\n b()\nelse:\n c()", "assert a", "from . import a", "import a"),
    *("def f(a, *, b=1): g()", "def f(a, b=1): g()", "def f(*, a=1, b): g()", "def f(*, a, b=1): g()"),
]


def test_different_programs_have_different_digests(tmp_path):
    digests = set()
    for source in DISTINCT_SOURCES:
        (tmp_path / "module.py").write_text(source)
        digests.add(summarise_module(tmp_path / "module.py", use_shared_cache=False)["syntax"])
    assert len(digests) == len(DISTINCT_SOURCES)


def test_shared_cache_is_keyed_by_content_and_recovers_from_corruption(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    file = tmp_path / "module.py"
    file.write_text("import a")
    summary = summarise_module(file, use_shared_cache=True)
    next(tmp_path.glob("cache/**/*.json")).write_text("{")
    assert summarise_module(file, use_shared_cache=True) == summary
    file.write_text("import b")
    assert summarise_module(file, use_shared_cache=True)["imports"] == ["b"]
    monkeypatch.delattr(syntax, "parse_source_file")
    assert summarise_module(file.rename(tmp_path / "moved.py"), use_shared_cache=True)["imports"] == ["b"]
