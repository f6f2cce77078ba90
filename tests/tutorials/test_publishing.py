"""The outputs that the lessons' pages show."""

import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SCRIPTS = sorted(ROOT.glob("tutorials/*.py"))
LESSON = """\
# %% [markdown]
# # A title

# %%
from pathlib import Path

answer = 6 * 7  # a comment
print("<b>", answer)

# %%
Path("plot.png").write_bytes(b"a figure")
print("Saved plot.png", answer + 1, sep="\\n")
"""


@pytest.fixture
def publishing(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tutorials/publishing")
    return importlib.import_module


@pytest.fixture
def recorded(publishing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", [])
    script = tmp_path / "lesson.py"
    script.write_text(LESSON)
    publishing("record").record(script, ["--data", "folder"])
    return script


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)
def test_the_stored_outputs_are_of_a_real_run_of_the_script_as_it_is(publishing, script):
    recordings = publishing("recordings")
    recording = recordings.Recording.read(script)
    assert "--quick" not in recording.options
    stored = sorted(path.name for path in recordings.folder_of(script).glob("*.png"))
    assert stored and stored == sorted(path.name for path in recording.figures)


def test_every_lesson_is_in_the_navigation_and_in_the_list_and_no_other_has_outputs():
    names = [script.name for script in SCRIPTS]
    assert re.findall(r"tutorials/(\d\w+\.py)", (ROOT / "mkdocs.yml").read_text()) == names
    assert re.findall(r"\]\((\d\w+\.py)\)", (ROOT / "tutorials/README.md").read_text(encoding="utf-8")) == names
    assert sorted(f"{folder.name}.py" for folder in ROOT.glob("tutorials/outputs/*")) == names


def test_a_recording_has_what_each_cell_printed_and_drew(publishing, recorded):
    recording = publishing("recordings").Recording.read(recorded)
    assert [output.lines for output in recording.outputs] == [["<b> 42"], ["Saved plot.png", "43"]]
    assert Path("outputs/lesson/plot.png").read_bytes() == b"a figure"


@pytest.mark.parametrize(
    ("old", "new"),
    [("6 * 7", "6 * 8"), ('"<b>"', '"#0072b2"'), ("# %%\nPath", "Path"), ('\\n")\n', '\\n")\n\n# %%\npass\n')],
)
def test_a_change_of_code_is_refused_with_the_command_that_mends_it(publishing, recorded, old, new):
    recorded.write_text(LESSON.replace(old, new))
    with pytest.raises(ValueError, match=r"record\.py lesson\.py --data folder"):
        publishing("recordings").Recording.read(recorded)


@pytest.mark.parametrize(("old", "new"), [("A title", "Another"), ("a comment", "other words"), ("  # a comment", "")])
def test_prose_and_comments_may_change(publishing, recorded, old, new):
    recorded.write_text(LESSON.replace(old, new))
    assert len(publishing("recordings").Recording.read(recorded).outputs) == 2
