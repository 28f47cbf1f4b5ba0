"""`plans/invoices.yaml` on its real files. A script that is made from their chunks stands in for the model."""

import shutil
from functools import partial
from pathlib import Path

import openpyxl
import pytest

import agentrun
from agentrun.runtime.builtin.std.chunks import chunk
from agentrun.runtime.builtin.std.documents import read_document
from agentrun.runtime.support.tokens import count_tokens
from tests.command import ROOT

FIELDS = ("vendor", "number", "date", "currency", "total")
READINGS = {
    "TF-2026-18": ("Tarnwick Freight GmbH", "TF-2026-18", "2026-03-31", "EUR", None),
    "Subtotal for February": (None, None, None, None, 995),  # A model's likely slip.
    "Total due: EUR 3,075.00": (None, None, None, "EUR", 3075),
    "FC-310": ("Fennelgate Catering", "FC-310", "2026-03-03", "GBP", 212.4),
    "QP-1077": ("Quillmere Paper Ltd.", "QP-1077", "2026-02-09", "GBP", 99),
    "QP-1041": ("QUILLMERE PAPER LIMITED", "QP-1041", "2026-01-12", "GBP", 144),
    "0077": ("Ombrelune Window Cleaning", "0077", "2026-02-20", "GBP", 65.5),
    "FC-322": ("FENNELGATE CATERING", "FC-322", "2026-04-01", "GBP", 0.2),
}
"""What is read from the chunk that has each phrase."""


def script():
    chunks = [
        each for path in Path("plans/invoices").iterdir() for each in chunk(read_document(str(path)), 500)
    ]
    readings = [
        {"text": text, "_output": dict(zip(FIELDS, values, strict=True))}
        for text in chunks
        for phrase, values in READINGS.items()
        if phrase in text
    ]
    paper = ["Quillmere Paper Ltd", "Quillmere Paper Ltd.", "QUILLMERE PAPER LIMITED"]
    names = [
        {"spellings": paper, "_output": paper[0]},
        {"_tool": "settle", "_output": "Fennelgate Catering Ltd"},
    ]
    return {"latent": readings + names}


@pytest.fixture
def run(shell):
    shutil.copytree(ROOT / "plans", "plans")
    shell.write({"april.txt": "FENNELGATE CATERING\nInvoice FC-322\nTotal due: GBP 0.20"})
    shutil.move("april.txt", "plans/invoices")
    shell.write({"script.json": script()})
    shutil.move("plans/invoices/april.txt", ".")
    return partial(
        agentrun.run, "plans/invoices.yaml", model="script:script.json", store="runs.db", cache=True
    )


def test_the_folder_becomes_a_workbook(run):
    assert count_tokens(read_document("plans/invoices/freight.docx")) > 1000, "it must be past the window"
    run()
    workbook = openpyxl.load_workbook("invoices.xlsx")
    assert list(workbook["Totals"].values) == [
        ("vendor", "account", "currency", "total", "invoices", "to_check"),
        ("Fennelgate Catering Ltd", "6700 Hospitality", "GBP", 212.4, 1, 0),
        ("Ombrelune Window Cleaning", None, "GBP", 65.5, 1, 1),
        ("Quillmere Paper Ltd", "6100 Office supplies", "GBP", 243, 2, 0),
        ("Tarnwick Freight GmbH", "6400 Carriage", "EUR", 3075, 1, 1),
    ]
    assert [(row[4], row[-1]) for row in workbook["Invoices"].values] == [
        ("number", "problem"),
        ("TF-2026-18", "more than one total"),
        ("FC-310", None),
        ("QP-1077", None),
        ("QP-1041", None),
        ("0077", "unknown vendor"),
    ]


def test_a_new_file_pays_only_for_itself_and_its_vendors_name(run):
    assert run().usage.cache_hits == 0
    assert run().usage.requests == 0
    shutil.move("april.txt", "plans/invoices")
    result = run(trace="trace.jsonl")
    extract, settle = Path("trace.jsonl").read_text("utf-8").splitlines()
    assert "FC-322" in extract and "FENNELGATE CATERING" in settle and "Quillmere" not in extract + settle
    assert (result.usage.requests, result.usage.cache_hits) == (2, 8)
    assert (result.output[0]["total"], result.output[0]["invoices"]) == (212.6, 2)
