"""What all formats share: decoding a file's bytes, and writing a file whole."""

import errno
import os
from pathlib import Path

import bs4.dammit
import pytest

import kuhn_jax as kj


def row_labels(data):
    Path("game.csv").write_bytes(data)
    game = kj.load_game("game.csv")
    return kj.policy_table(game, kj.uniform_policy(game)).query("player == 0").action.tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, line_end):
    text = line_end.join([",L,R", "Größe,1,2", "café €,3,4"])
    assert row_labels(text.encode(encoding)) == ["Größe", "café €"]


def test_no_installed_detector_is_asked(monkeypatch):
    monkeypatch.setattr(bs4.dammit, "_chardet_dammit", lambda _: pytest.fail("it was asked"))
    # The byte 0x81 is neither UTF-8 nor Windows-1252.
    assert row_labels(b",L,R\n\xe9\x81,1,2\nb,3,4") == ["é\x81", "b"]


def test_a_binary_file_is_refused():
    with pytest.raises(kj.InputError, match="game.csv: this is not plain text"):
        row_labels(b"PK\x03\x04\x00\x00")


@pytest.mark.parametrize("name", ["policy.csv", "policy.json", "policy.parquet"])
def test_a_file_that_does_not_reach_the_disk_replaces_nothing(name, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    game = kj.games.kuhn()
    Path(name).write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match=f"{name}: cannot be written: No space left"):
        kj.save_policy(game, kj.uniform_policy(game), name)
    assert Path(name).read_text() == "old"
    assert os.listdir() == [name]
