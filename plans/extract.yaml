description: Find who wrote a message and where they live, then make a name badge.
imports: [badges.py]
input:
  properties:
    text: {type: string, default: "My name is Maria and I live in Lisbon."}
tools:
  extract:  # No code has this name, so the model runs it.
    description: Extract the person's name and city from the text.
    properties: {text: string}
    _output: {properties: {name: string, city: string}}
plan:
  - {_tool: extract, text: †input.text, _outputPath: †state.person}
  - {_tool: badge, name: †state.person.name, city: †state.person.city, _outputPath: †state.badge}
return: †state.badge
