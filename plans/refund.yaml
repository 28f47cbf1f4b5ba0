description: Refund an order. A person approves any refund over 100.
imports: [shop.py]
input:
  properties:
    order: {type: string, default: A-1002}
tools:
  refund:
    _confirm: †params.amount > 100
    _once: true  # After a crash, a person decides whether it runs again.
plan:
  - {_tool: lookup_order, id: †input.order, _outputPath: †state.order}
  - {_tool: refund, order: †input.order, amount: †state.order.total, _outputPath: †state.receipt || †state.error}
return: †state.receipt || †state.error.message
