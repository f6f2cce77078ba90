import re
import shutil
import subprocess

import pytest

from kerasplaus.report.tables.latex import as_latex
from kerasplaus.report.tables.score_tables import score_tables
from kerasplaus.report.tables.table import DECIMAL, DIFFERENCE, SHARE, Column, Reported, Table

NAMES = [
    "W" * 60,
    "m" * 40,
    "A_B-" * 15,
    "sentence-transformers/all-MiniLM-L6-v2",
    "é中文🙂ж" * 4,
    "`!`--\"'<|>",
    " " * 99,
]


def compile_latex(sources, folder):
    """Set each table in a default article, and fail if one is an error or is wider than the text."""
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    body = "\n\n".join(sources)
    (folder / "paper.tex").write_text(
        "\\documentclass{article}\\usepackage{booktabs}\\begin{document}\n" + body + "\n\\end{document}", "utf-8"
    )
    command = ["pdflatex", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-1000:]
    assert re.findall(r"Overfull \\hbox.*", done.stdout) == []


def wide_table(name, cell, spec):
    columns = [Column("map"), Column("label"), *(Column(heading, spec) for heading in [name, *"abcdefghijklmnop"])]
    return Table("t", name, name, columns, [[name, name, *[cell] * 17]], model=name * 3)


def test_every_table_of_a_report_compiles_and_fits_the_page(full_report, awkward_report, tmp_path):
    files = [path for report in (full_report, awkward_report) for path in report.parent.glob("tables/*.tex")]
    assert len(files) > 25
    compile_latex([path.read_text(encoding="utf-8") for path in files], tmp_path)


def test_the_words_that_a_model_leans_on_compile_as_text(shortcut_scores, tmp_path):
    row = shortcut_scores["shortcuts"][0]
    shortcut_scores["shortcuts"] = [row | {"word": word} for word in [*"\\%&#$[*_{~^=🙂", "n't", "w" * 50]]
    table = score_tables(shortcut_scores)["shortcuts"]
    assert "\n'=," in table.as_csv()
    compile_latex([as_latex(table)], tmp_path)


def test_long_names_many_columns_and_any_script_fit_too(tmp_path):
    cells = [(Reported(-0.5, [-0.7, 0.3]), DIFFERENCE), (Reported(0.5, sd=0.1), DECIMAL), (1.0, SHARE)]
    compile_latex([as_latex(wide_table(name, *cell)) for name in [*NAMES, "a"] for cell in cells], tmp_path)


def test_a_folded_table_loses_no_number_and_repeats_its_names():
    latex = as_latex(wide_table("mine", 0.123, DECIMAL))
    assert latex.count("0.123") == 17 and latex.count("mine & mine & 0.123") == latex.count(r"\toprule") > 1


def test_special_characters_stay_text():
    table = Table("t", "Title", "", [Column("map"), Column("value", DECIMAL)], [["[\\input{x}$^_%&\n", 0.5]])
    assert r"{[}\textbackslash{}input\{x\}\$\textasciicircum{}\_\%\&\textbackslash{}n & 0.500 \\" in as_latex(table)
