description: Decide on a proposal with a council of three advisors.
instructions: Hear the advisors, call either `adopt` or `defer`, and give the decision.
input:
  properties:
    proposal: {type: string, default: "Move the database to a new version on Friday evening."}
schemas:
  Opinion: {properties: {opinion: string}}
advisors:
  risk: {role: Look for what could go wrong., on: start, weight: 2, schema: Opinion}
  customer: {role: Speak for the people who use the product., on: start, schema: Opinion}
  editor: {role: Check that the decision gives its reason., on: finish, schema: Opinion}
tools:
  adopt:
    description: Go ahead. The result is the first three steps.
    _output: string[]
    _scopes: [input]
  defer:
    description: Wait. The result is what must be settled first.
    _output: string[]
    _scopes: [input]
output:
  properties: {decision: [adopt, defer], reason: string, next: "string[]"}
