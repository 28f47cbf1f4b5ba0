imports: [till.py]
model: script:replies.yaml
cache: true
memory: {}
input: {properties: {item: string}}
tools:
  sort: {properties: {item: string}, _output: [small, large]}
  ship: {_confirm: true}
plan:
  - {_tool: sort, item: †input.item, _outputPath: †state.size}
output: string
