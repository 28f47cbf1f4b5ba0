description: Sort a support ticket by topic and urgency.
# The default model gets the topics right, but calls a request for invoices urgent. That needs a stronger model.
# For a whole file: agentrun plans/triage.yaml --each plans/tickets.csv -o triaged.csv
input:
  properties: {ticket: string}
tools:
  classify:
    description: >-
      Sort the support ticket. Anything about payments or invoices is billing.
      Most tickets are not urgent. It is urgent only if the customer has lost money, or if nobody can work.
    properties: {ticket: string}
    _output: {properties: {topic: [billing, bug, question], urgent: boolean}}
    examples:  # A small model learns more from these than from the description.
      - {ticket: You billed us for ten seats and we have five., _output: {topic: billing, urgent: true}}
      - {ticket: The site is down for all of us., _output: {topic: bug, urgent: true}}
      - {ticket: "Where do I change the language?", _output: {topic: question, urgent: false}}
      - {ticket: Please send me a copy of my receipt., _output: {topic: billing, urgent: false}}
      - {ticket: The editor crashes whenever I paste an image., _output: {topic: bug, urgent: false}}
plan:
  - {_tool: classify, ticket: †input.ticket, _outputPath: †state.verdict}
return: †state.verdict
output:
  properties: {topic: string, urgent: boolean}
