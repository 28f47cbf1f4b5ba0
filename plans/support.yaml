description: Answer a customer's question about an order.
imports: [shop.py]
instructions: You work at a shop's help desk. Look things up before you answer, and never guess.
input:
  properties:
    question: {type: string, default: "Where is my order A-1001?"}
tools:  # Their signatures and docstrings in shop.py define them.
  lookup_order:
  track_parcel:
output: string
