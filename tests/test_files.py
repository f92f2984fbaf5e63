import pytest

from workbench.errors import InputError
from workbench.files import decode, read_bytes


@pytest.mark.parametrize(
    "text", ["é", "y\n\N{MINUS SIGN}3.1\n", "μ ~ Normal(0, 1)", "北京,1", "~~(([[**]]))", ""]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_short_unicode_text_is_decoded_exactly(text, encoding):
    assert decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize("text", ["é", "town\nMalmö\nZürich\n", "5 €"])
def test_short_western_text_is_decoded_exactly(text):
    assert decode(text.encode("cp1252"), "file") == text


def test_a_folder_and_a_file_past_the_limit_are_refused(tmp_path):
    (tmp_path / "big").write_bytes(b"12345")
    with pytest.raises(InputError, match="larger than the limit"):
        read_bytes(tmp_path / "big", 4)
    with pytest.raises(InputError, match="cannot be read"):
        read_bytes(tmp_path, 10**6)
