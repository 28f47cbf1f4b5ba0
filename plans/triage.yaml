description: Sort a support ticket by topic and urgency.
# For a whole file: agentrun plans/triage.yaml --each plans/tickets.csv -o triaged.csv
input:
  properties: {ticket: string}
tools:
  classify:
    description: Say what the support ticket is about. It is urgent if the customer can't work or has lost money.
    properties: {ticket: string}
    _output: {properties: {topic: [billing, bug, question], urgent: boolean}}
plan:
  - {_tool: classify, ticket: †input.ticket, _outputPath: †state.verdict}
return: †state.verdict
output:
  properties: {topic: string, urgent: boolean}
