imports: [till.py]
input:
  properties: {item: string, amount: integer}
tools:
  pay: {_once: true}
  ship: {_confirm: †params.item == 'vase'}
plan:
  - {_tool: pay, amount: †input.amount, _outputPath: †state.receipt}
  - {_tool: ship, item: †input.item, _after: †state.receipt, _outputPath: †state.parcel}
return: †state.parcel
