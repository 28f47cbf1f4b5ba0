"""What Word and PowerPoint share: charts, SmartArt and equations."""

from agentrun.runtime.files.documents import markdown
from agentrun.runtime.files.documents.package import Element, Part, attribute, find, integer, tag_of


def read_chart(part: Part, reference: Element) -> str:
    """A chart's titles, and a table of the values that it was last drawn from."""
    chart = part.follow(reference).root
    titles = [_text_of(title) for title in chart.iter("{*}title")]
    rows = []
    categories: list[str] = []
    for series in chart.iter("{*}ser"):
        labels, values = _points(series, "cat", "xVal"), _points(series, "val", "yVal")
        indexes = sorted(labels.keys() | values.keys())
        if (own := [labels.get(index, "") for index in indexes]) != categories:
            categories = own
            rows.append(["Series", *categories])
        name = " ".join(value.text or "" for value in series.iterfind("{*}tx//{*}v"))
        rows.append([name, *(values.get(index, "") for index in indexes)])
    return markdown.blocks([*titles, markdown.table(rows) or "[A chart, whose values were not read]"])


def _points(series: Element, *tags: str) -> dict[int, str]:
    points: dict[int, str] = {}
    for tag in tags:
        for point in series.iterfind(f"{{*}}{tag}//{{*}}pt"):
            index = integer(point, "idx")  # Categories of several levels have a point in each.
            points[index] = f"{point.findtext('{*}v', '')} {points.get(index, '')}".strip()
    return points


def read_diagram(part: Part, reference: Element) -> str:
    """The texts of a SmartArt diagram, as a list."""
    texts = map(_text_of, part.follow(reference, "dm").root.iter("{*}pt"))
    return "\n".join(markdown.list_item(0, "-", text) for text in texts if text)


def _text_of(element: Element) -> str:
    lines = ("".join(run.text or "" for run in line.iter("{*}t")) for line in element.iter("{*}p"))
    return " ".join(lines).strip()


def read_equation(element: Element) -> str:
    """An equation on one line, as in `(a)/(b)` and `x^(2)`."""
    tag = tag_of(element)
    if tag == "t":
        return element.text or ""
    if tag == "del" or tag.endswith("Pr"):
        return ""
    parts = [text for text in map(read_equation, element) if text]
    inner = "".join(parts)
    match tag:
        case "f":
            return "/".join(f"({part})" for part in parts)
        case "sup" | "sub" | "lim" if inner:
            return f"{'^' if tag == 'sup' else '_'}({inner})"
        case "deg" if inner:
            return f"{inner}&"
        case "rad":
            return f"√({inner})"
        case "nary":
            return (attribute(find(element, "naryPr/chr")) or "∫") + inner
        case "d" | "m" | "mr" | "eqArr":
            return f"({', '.join(parts)})"
    return inner
