import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.base.errors import Refused
from apps.workbench.host import edits, files
from apps.workbench.host.bounds import Bounds
from tests.support.clients import ToolError


def edit(bench, path, *pairs):
    return bench.call("edit", path=path, edits=[{"oldText": old, "newText": new} for old, new in pairs])


def test_a_written_file_is_listed_and_read_in_pages(bench):
    bench.call("write", path="src/a.txt", content="one\ntwo\nthree")
    assert bench.call("ls", path="src")["entries"] == [{"name": "a.txt", "type": "file", "size": 13}]
    page = bench.call("read", path=str(bench.folder / "src/a.txt"), offset=2, limit=1)
    assert page == {"path": "src/a.txt", "content": "two\n", "totalLines": 3, "nextOffset": 3}
    assert "nextOffset" not in bench.call("read", path="src/a.txt", offset=3)


def test_reading_is_bounded(bench):
    bench.put("wide", "x" * 200_000 + "\nend")
    bench.put("long", ("y" * 99 + "\n") * 5000)
    wide, long = bench.call("read", path="wide"), bench.call("read", path="long")
    assert (len(wide["content"]), wide["nextOffset"]) == (50_000, 2) and "cut" in wide["note"]
    assert (len(long["content"]), long["nextOffset"]) == (50_000, 501)


def test_what_is_not_a_text_file_is_refused_with_its_cause(bench):
    bench.put("image", b"\x89PNG\0")
    os.mkfifo(bench.folder / "pipe")
    (bench.folder / "loop").symlink_to("loop")
    causes = {
        "image": "binary",
        "pipe": "plain file",
        ".": "folder",
        "none": "no 'none'",
        "loop": "links",
        "a\0": "NUL",
    }
    for path, cause in {**causes, "x" * 300: "too long"}.items():
        with pytest.raises(ToolError, match=cause):
            bench.call("read", path=path)


def test_a_folders_name_is_not_written_as_a_file(bench):
    with pytest.raises(ToolError, match="names a folder"):
        bench.call("write", path="docs/", content="")
    assert not (bench.folder / "docs").exists()


def test_no_path_leads_out_even_in_full_mode(bench, tmp_path):
    (tmp_path / "ws2").mkdir()
    (bench.folder / "out").symlink_to("../ws2")
    (bench.folder / "dangling").symlink_to("../ws2/new")
    bench.set_mode("full")
    for path in ("out/new", "../ws2/new", str(tmp_path / "ws2/new"), "dangling"):
        for tool, more in (("write", {"content": "x"}), ("read", {})):
            with pytest.raises(ToolError, match=f"{tmp_path}/ws2/new, outside"):
                bench.call(tool, path=path, **more)
    assert not list((tmp_path / "ws2").iterdir())

    real = bench.put("real/a", "a")
    (bench.folder / "alias").symlink_to("real/a")
    bench.call("write", path="alias", content="b")
    assert real.read_text() == "b" and (bench.folder / "alias").is_symlink()


def test_a_link_swapped_in_after_the_check_is_not_followed(tmp_path):
    (tmp_path / "ws/sub").mkdir(parents=True)
    bounds = Bounds(tmp_path / "ws")
    real = files.locate(bounds, "sub/file")
    (tmp_path / "ws/sub").rmdir()
    (tmp_path / "ws/sub").symlink_to(tmp_path)
    with pytest.raises(Refused):
        files.rewrite(bounds, real, lambda before: b"x", create=True)
    assert not (tmp_path / "file").exists()


def test_an_edit_keeps_other_bytes_and_the_mode(bench):
    path = bench.put("a", b"\xef\xbb\xbfa\r\nb\r\nc\n\xff end")
    path.chmod(0o751)
    edit(bench, "a", ("a\nb", "x\ny"), ("end", "END"))
    assert path.read_bytes() == b"\xef\xbb\xbfx\r\ny\r\nc\n\xff END"
    assert (path.stat().st_mode & 0o777, list(bench.folder.iterdir())) == (0o751, [path])


@pytest.mark.parametrize(("old", "cause"), [("absent", "isn't in"), ("aa", "more than once"), ("ne t", "overlap")])
def test_a_bad_edit_changes_nothing(bench, old, cause):
    path = bench.put("a", "one two aaa")
    with pytest.raises(ToolError, match=cause):
        edit(bench, "a", ("one", "1"), (old, "x"))
    assert path.read_text() == "one two aaa"


@given(st.lists(st.sampled_from(["\n", "\r\n"]), min_size=1, max_size=8), st.data())
def test_changing_one_line_leaves_every_ending_as_it_was(endings, data):
    lines = [f"<{number}>" for number in range(len(endings))]
    first, last = sorted(data.draw(st.integers(0, len(lines) - 1)) for _ in range(2))
    content, old = "".join(map(str.__add__, lines, endings, strict=False)), "\n".join(lines[first : last + 1])
    result = edits.apply(content.encode(), [(old, old.replace(lines[first], "new"))])
    assert result == content.replace(lines[first], "new").encode()


def test_simultaneous_edits_all_land(bench):
    path = bench.put("a", "a b c d e f")
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda letter: edit(bench, "a", (letter, letter.upper())), "abcdef"))
    assert path.read_text() == "A B C D E F"


def test_a_masked_secret_is_never_written_back(bench, world):
    world.command("set_secret", "key", stdin="s3cret-value-42")
    path = bench.put(".env", "KEY=s3cret-value-42\nDEBUG=0\n")
    masked = bench.call("read", path=".env")["content"]
    assert masked == "KEY=[redacted]\nDEBUG=0\n"
    with pytest.raises(ToolError, match="overwrite"):
        bench.call("write", path=".env", content=masked.replace("0", "1"))
    edit(bench, ".env", ("DEBUG=0", "DEBUG=1"))
    assert path.read_text() == "KEY=s3cret-value-42\nDEBUG=1\n"


def test_a_change_that_grants_trust_waits_with_its_diff(bench):
    bench.git("init")
    bench.git("config", "core.hooksPath", "hooks")
    (bench.folder / "innocent").symlink_to(".git/config")
    for path in (".git/hooks/pre-commit", "innocent", "hooks/pre-push", "lib/.git/config", ".agents/skills/a/SKILL.md"):
        assert "+evil" in bench.item(bench.call("write", path=path, content="evil\n"))["shown"]["diff"]
    path = bench.put(".soba/mcp.json", "old\n")
    arguments = {"path": ".soba/mcp.json", "edits": [{"oldText": "old", "newText": "new"}]}
    assert "-old\n+new" in bench.item(bench.call("edit", **arguments))["shown"]["diff"]
    bench.approved("edit", **arguments)
    assert path.read_text() == "new\n"
