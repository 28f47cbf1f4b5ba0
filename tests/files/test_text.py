import pytest

from agentrun.runtime.files.text import decode, read_text
from agentrun.schemas.errors import PlanError

TEXT = "café † „Gruß“\nnext\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_every_encoding_and_line_ending_reads_alike(encoding, ending):
    assert decode(TEXT.replace("\n", ending).encode(encoding)) == TEXT


def test_one_pasted_windows_byte_leaves_the_rest_of_a_utf8_file_alone():
    assert decode("†a †b caf".encode() + b"\xe9") == "†a †b café"


def test_a_byte_that_windows_leaves_undefined_is_no_crash():
    assert decode(b"\x81\xe9") == "\x81é"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("plna.yaml", "did you mean .*plan.yaml"),
        ("nowhere/plan.yaml", "there is no folder"),
        (".", "is a folder"),
        ("image.png", "binary"),
        ("plan.yaml", "limit of 20 bytes"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, said):
    (tmp_path / "plan.yaml").write_text("x" * 21)
    (tmp_path / "image.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR")
    with pytest.raises(PlanError, match=said):
        read_text(tmp_path / name, limit=20)
