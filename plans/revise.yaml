description: Draft a text, critique it, and revise it if the critique finds faults.
input:
  properties:
    brief: {type: string, default: "Tell our users in two sentences that exports now include images."}
tools:
  draft:
    description: Write the text that the brief asks for.
    properties: {brief: string}
  critique:
    description: List the ways in which the text fails the brief. List none if it is good.
    properties: {brief: string, text: string}
    _output: {type: array, items: string, maxItems: 3}
  revise:
    description: Rewrite the text so that it has none of the faults.
    properties: {text: string, faults: "string[]"}
plan:
  - {_tool: draft, brief: †input.brief, _outputPath: †state.draft}
  - {_tool: critique, brief: †input.brief, text: †state.draft, _outputPath: †state.faults}
  - {_tool: revise, _when: †state.faults, text: †state.draft, faults: †state.faults, _outputPath: †state.revised}
return: †state.revised || †state.draft
