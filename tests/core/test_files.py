from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catdesign.core.errors import InputError
from catdesign.core.files import read_text, write_atomically

WORDS = st.lists(st.sampled_from(["解码", "线性层", "算子", "量化", "的", "，", "：", "省", "×", "é", "→"]), max_size=4)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "saved"

    def text(data, limit=1000):
        path.write_bytes(data)
        return read_text(path, limit)

    return text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@given(words=WORDS)
def test_short_unicode_files(read, encoding, words):
    text = f"m,n\n1,{''.join(words)}"
    assert read(text.encode(encoding)) == text


@given(words=WORDS)
def test_short_gbk_files(read, words):
    text = f"description: 用于{''.join(words)}\n"
    assert read(text.encode("gbk")) == text


def test_a_named_encoding_inside_the_text_changes_nothing(read):
    assert read("# coding: gb18030\n量化é".encode()) == "# coding: gb18030\n量化é"


def test_line_ends_and_the_empty_file(read):
    assert (read(b"a\r\nb\rc\n"), read(b"")) == ("a\nb\nc\n", "")


@pytest.mark.parametrize("data", [b"\x89PNG\r\n\x1a\n\0\0\0\r", b"caf\xe9\n", "a: 1".encode("utf-32")])
def test_other_bytes_are_refused(read, data):
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read(data)


def test_the_size_limit_is_exact(read):
    assert read(b"abcd", 4) == "abcd"
    with pytest.raises(InputError, match="limit of 4 B"):
        read(b"abcde", 4)


def test_a_folder_or_a_missing_file(tmp_path):
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="cannot be read"):
            read_text(path, 10)


def test_writing_keeps_a_link_and_the_mode(tmp_path):
    target, link = tmp_path / "deep" / "file", tmp_path / "link"
    write_atomically(target, "old")
    target.chmod(0o640)
    link.symlink_to(target)
    write_atomically(link, "新")
    assert (link.is_symlink(), target.read_bytes(), target.stat().st_mode & 0o777) == (True, "新".encode(), 0o640)


def test_a_full_disk_leaves_the_old_file_whole(tmp_path, monkeypatch):
    def half_written(path, data):
        path.write_text("ha")
        raise OSError(28, "No space left on device")

    write_atomically(tmp_path / "file", "old")
    monkeypatch.setattr(Path, "write_bytes", half_written)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "file", "half")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
