"""Compressing into the folder of an earlier result."""

import pytest

from auricle import compress
from auricle.base.ownership import publishing
from auricle.errors import OptionError


def test_only_an_unedited_result_is_replaced(compressed, tmp_path):
    compressed()
    source, folder = tmp_path / "source", tmp_path / "small"
    (folder / "README.md").write_text("mine")
    with publishing(folder) as stage:
        (stage / "chat_template.jinja").write_text("of another model")
    compress.compress_model(source, folder, method="mixed", ratio=2, calibration_tokens=64)
    assert (folder / "README.md").exists()
    assert not (folder / "chat_template.jinja").exists()

    with (folder / "generation_config.json").open("a") as file:
        file.write("\n")
    with pytest.raises(OptionError, match=r"generation_config\.json was edited"):
        compress.compress_model(source, folder, progress=pytest.fail)
    compress.save(compress.load(folder), None, folder)
