imports: [till.py]
tools:
  pay: {_once: true}
  guess: {description: Guess a colour., _output: string}
plan:
  - {_tool: pay, amount: 20, _outputPath: †state.receipt}
  - {_tool: guess, _outputPath: †state.guess}
  - {_tool: std.ask, question: Which colour?, _after: †state.receipt, _outputPath: †state.colour}
return: [†state.receipt, †state.guess, †state.colour]
