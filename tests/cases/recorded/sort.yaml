imports: [shop.py]
instructions: You sort mail.
context: [{type: redact}]
input:
  properties: {texts: "string[]"}
schemas:
  Colour: [red, green]
tools:
  label:
    description: Label the message.
    properties:
      text: {type: string, description: What the customer wrote.}
      tag: {enum: [new, old], default: null}
    _output: {properties: {topic: [billing, bug], colour: {$ref: Colour, default: null}}}
    examples: [{text: It crashed., _output: {topic: bug}}]
  verify: {description: Is the customer known?, properties: {text: string}}
plan:
  - {_tool: label, _each: †input.texts, text: †item, tag: new, _outputPath: †state.labels}
  - {_tool: verify, text: "†input.texts[0]", _outputPath: †state.known || †state.failed}
return: †state.labels[*].topic
