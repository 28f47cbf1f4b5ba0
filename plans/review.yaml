description: Review a text from one angle.
input:
  properties: {text: string, angle: string}
tools:
  assess:
    description: Review the text from this angle alone, and score it from 1 (poor) to 5 (flawless).
    properties: {text: string, angle: string}
    _output: {properties: {comment: string, score: [1, 2, 3, 4, 5]}}
    _batch: 1
plan:
  - {_tool: assess, text: †input.text, angle: †input.angle, _outputPath: †state.review}
return: †state.review
