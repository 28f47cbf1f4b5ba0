imports: [till.py]
input:
  properties: {item: string, remarks: {type: array, default: []}}
tools:
  pay: {_once: true}
  ship: {_confirm: †params.item == 'vase'}
plan:
  - {_tool: pay, amount: 10, _outputPath: †state.receipt}
  - {_tool: ship, item: †input.item, _after: †state.receipt, _outputPath: †state.parcel}
return: [†state.receipt, †state.parcel, †input.remarks]
