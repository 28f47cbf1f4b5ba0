"""Reports as JUnit XML, which CI services read."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Final
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from agentrun.runtime.cases.trial import CaseReport

_NOT_IN_XML: Final = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def junit_xml(reports: Sequence[CaseReport]) -> bytes:
    root = Element("testsuites", _totals("agentrun", reports))
    for plan, group in groupby(reports, lambda report: _allowed(report.plan)):
        suite = SubElement(root, "testsuite", _totals(plan, own := list(group)))
        for report in own:
            name, time = _allowed(report.case), f"{report.seconds:.3f}"
            case = SubElement(suite, "testcase", classname=plan, name=name, time=time)
            if lines := [_allowed(complaint) for complaint in report.complaints]:
                tag = "error" if report.is_broken else "failure"
                SubElement(case, tag, message=lines[0]).text = "\n".join(lines)
            elif lines := [_allowed(line) for line in report.disagreement]:
                SubElement(case, "skipped", message="it differs from a model's answer").text = "\n".join(
                    lines
                )
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _totals(name: str, reports: Sequence[CaseReport]) -> dict[str, str]:
    return {
        "name": name,
        "tests": str(len(reports)),
        "failures": str(sum(bool(report.complaints) and not report.is_broken for report in reports)),
        "errors": str(sum(report.is_broken for report in reports)),
        "skipped": str(sum(bool(report.disagreement) and not report.complaints for report in reports)),
        "time": f"{sum(report.seconds for report in reports):.3f}",
    }


def _allowed(text: str) -> str:
    return _NOT_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)
