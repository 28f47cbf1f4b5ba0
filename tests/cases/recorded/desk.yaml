imports: [shop.py]
instructions: You work at a help desk.
context: [{type: mood}]
input:
  properties: {question: string}
tools:
  price:
  catalogue:
  poem: {description: Write a verse., _load: on_demand}
documents: [notes/]
skills: [skills/]
memory:
  records: [{id: hours, text: We close at six.}]
advisors:
  risk: {role: Find faults.}
meta: {domain: shop, path: /desk, version: "1"}
window: {value_tokens: 200}
output: integer
