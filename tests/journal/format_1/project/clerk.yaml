imports: [till.py]
instructions: Serve the customer.
meta: {domain: shop, path: /clerk, version: 1.0.0}
memory:
  versions: {prices: v2}
tools:
  pay: {_once: true}
  ship: {_confirm: true}
  std.remember:
output: string
