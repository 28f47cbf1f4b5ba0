"""What is found in a folder of documents or skills, and what is left out with a warning."""

from pathlib import Path

import pytest

import agentrun

SKILL = "---\ndescription: {}\n---\nBe brief."


@pytest.fixture
def project(bench):
    files = {"outside.md": "tea OUTSIDE", "p/.env": "tea HIDDEN", "p/readme.md": "tea LINKED"}
    bench.write(files | {"p/docs/a.md": "tea PLAIN", "script.yaml": "turns: [{output: done}]"})

    def run(plan):
        """All that the model is shown, and the warnings."""
        bench.write({"p/plan.yaml": plan})
        agentrun.run("p/plan.yaml", {"q": "tea"}, model="script:script.yaml", trace="trace.jsonl")
        return bench.shown(-1), "\n".join(map(str, agentrun.load("p/plan.yaml").warnings))

    return run


@pytest.mark.parametrize("written", ["docs", "docs/*.md", "'*/*.md'"])
def test_a_link_among_documents_is_followed_only_inside_the_project(project, written):
    for name, target in {"out": "../../outside.md", "env": "../.env", "in": "../readme.md"}.items():
        Path(f"p/docs/{name}.md").symlink_to(target)
    shown, warnings = project(f"documents: [{written}]")
    assert [word in shown for word in ("PLAIN", "LINKED", "OUTSIDE", "HIDDEN")] == [True, True, False, False]
    assert "plan.yaml:1:13: warning: docs/env.md, docs/out.md aren't searched" in warnings


def test_a_glob_does_not_leave_by_a_linked_folder_but_what_is_named_is_read(project):
    Path("p/docs/up").symlink_to("../..")
    shown, warnings = project("documents: ['docs/*/*.md']")
    assert "OUTSIDE" not in shown and "docs/up/outside.md isn't searched" in warnings
    shown, warnings = project("documents: [../outside.md]")
    assert "OUTSIDE" in shown and not warnings


def test_each_document_that_cannot_be_searched_is_named(project, bench):
    bench.write({"p/docs/deep/terms.zip": b"PK\3\4\0tea", "p/docs/.DS_Store": b"\0", "p/more/b.md": "b"})
    Path("p/docs/gone.md").symlink_to("nowhere.md")
    Path("p/docs/more").symlink_to("../more")
    shown, warnings = project("documents: [docs]")
    assert "PLAIN" in shown and "DS_Store" not in warnings
    assert "docs/deep/terms.zip isn't searched, since it is not text" in warnings
    assert "docs/gone.md isn't searched, since it is a broken link" in warnings
    assert "docs/more isn't searched, since it is a link to a folder" in warnings


def test_a_skill_is_not_taken_from_outside_the_project(project, bench):
    bench.write({"far/SKILL.md": SKILL.format("FAR"), "p/.agents/near/SKILL.md": SKILL.format("NEAR")})
    Path("p/skills").mkdir()
    Path("p/skills/far").symlink_to("../../far")
    Path("p/skills/near").symlink_to("../.agents/near")
    shown, warnings = project("skills: [skills]")
    assert "NEAR" in shown and "FAR" not in shown and "skills/far is left out" in warnings
    Path("p/docs/SKILL.md").symlink_to("../../far/SKILL.md")
    with pytest.raises(agentrun.PlanError, match="leads out of the project"):
        project("skills: [docs]")
